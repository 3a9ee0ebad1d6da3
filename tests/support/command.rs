//! Running one command and judging what it printed.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use super::{Sandbox, inheritance};

/// Turns a hang into a failure; it is no speed target.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_micros(500));
    }
}

#[must_use = "nothing runs until ok, fails, run, json, spawn or terminal is called"]
pub struct Cmd {
    pub(super) sandbox: Sandbox,
    pub(super) argv: Vec<OsString>,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) cwd: PathBuf,
    stdin: Vec<u8>,
}

impl Cmd {
    pub(super) fn new(sandbox: Sandbox, program: &OsStr) -> Self {
        Self {
            argv: vec![program.into()],
            env: sandbox.environment().into_iter().collect(),
            cwd: sandbox.root().into(),
            stdin: Vec::new(),
            sandbox,
        }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.argv.push(argument.as_ref().into());
        self
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.argv.extend(arguments.iter().map(OsString::from));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.env.remove(OsStr::new(name));
        self
    }

    /// Changes directory, relative to the one that the command had.
    pub fn cwd(mut self, directory: impl AsRef<Path>) -> Self {
        self.cwd.push(directory);
        self
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.stdin = bytes.as_ref().into();
        self
    }

    /// Stands in for a full disk: no file can grow past `bytes`, rounded down to a multiple of 512.
    pub fn full_disk(self, bytes: u64) -> Self {
        let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", bytes / 512);
        self.through(&["sh", "-c", &script, "sh"])
    }

    /// Puts a program that starts others, such as `env`, in front of the command.
    pub fn through(mut self, launcher: &[&str]) -> Self {
        self.argv.splice(0..0, launcher.iter().map(OsString::from));
        self
    }

    /// Starts the command in a process group of its own.
    #[track_caller]
    pub fn spawn(self) -> Running {
        // With a full path, std spawns without forking this process first.
        let found = which::which_in(&self.argv[0], self.env.get(OsStr::new("PATH")), &self.cwd).ok();
        // Another user searches the PATH itself, and passes over a git in a directory that is closed to it.
        let found = found.filter(|_| self.sandbox.user().is_none());
        let mut command = Command::new(found.map_or_else(|| self.argv[0].clone(), OsString::from));
        command.arg0(&self.argv[0]).args(&self.argv[1..]).current_dir(&self.cwd);
        inheritance::detach(&mut command);
        command.env_clear().envs(&self.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(id) = self.sandbox.user() {
            command.uid(id).gid(id);
        }
        let label = format!("{:?}", self.argv);
        let mut child = command.spawn().expect(&label);
        let group = Pid::from_child(&child);
        let mut pipe = child.stdin.take().unwrap();
        if !self.stdin.is_empty() {
            thread::spawn(move || pipe.write_all(&self.stdin));
        } else {
            drop(pipe);
        }
        let (sender, result) = mpsc::channel();
        let waiter = thread::spawn(move || drop(sender.send(child.wait_with_output().unwrap())));
        Running { label, group, result, waiter, _sandbox: self.sandbox }
    }

    /// Runs to the end, whatever the exit status. A panic always fails the test.
    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        self.run().exited(code)
    }

    #[track_caller]
    pub fn ok(self) -> Output {
        self.exits(0)
    }

    /// Expects one of our own errors: exit status 1, a cause and a next step.
    #[track_caller]
    pub fn fails(self) -> Output {
        self.exits(1).err_has("error:").err_has("hint:")
    }

    /// Expects success and returns stdout without its final newlines.
    #[track_caller]
    pub fn text(self) -> String {
        self.ok().stdout.trim_end_matches('\n').into()
    }

    #[track_caller]
    pub fn lines(self) -> Vec<String> {
        self.ok().stdout.lines().map(String::from).collect()
    }

    /// Adds `--json` (before any `--`), expects success and parses stdout.
    #[track_caller]
    pub fn json(mut self) -> Value {
        let paths = self.argv.iter().position(|argument| argument == "--");
        self.argv.insert(paths.unwrap_or(self.argv.len()), "--json".into());
        self.ok().json()
    }
}

/// A started command. Dropping it kills what is left of it.
pub struct Running {
    label: String,
    group: Pid,
    result: mpsc::Receiver<std::process::Output>,
    waiter: thread::JoinHandle<()>,
    _sandbox: Sandbox,
}

impl Running {
    pub fn pid(&self) -> i32 {
        self.group.as_raw_nonzero().get()
    }

    pub fn finished(&self) -> bool {
        self.waiter.is_finished()
    }

    /// Signals the command and its children, as a terminal does on Ctrl-C.
    pub fn signal(&self, signal: Signal) {
        if !self.finished() {
            // It may end by itself at any moment.
            let _ = kill_process_group(self.group, signal);
        }
    }

    #[track_caller]
    pub fn wait(self) -> Output {
        let Ok(raw) = self.result.recv_timeout(PATIENCE) else {
            panic!("{} hangs", self.label);
        };
        while !self.finished() {
            thread::yield_now();
        }
        let output = Output {
            label: self.label.clone(),
            status: raw.status,
            stdout: String::from_utf8_lossy(&raw.stdout).into(),
            stderr: String::from_utf8_lossy(&raw.stderr).into(),
            bytes: raw.stdout,
        };
        output.err_lacks("panicked at")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

pub struct Output {
    label: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// Stdout, exactly.
    pub bytes: Vec<u8>,
}

impl Output {
    #[track_caller]
    fn expect(self, holds: bool, expectation: fmt::Arguments) -> Self {
        assert!(holds, "expected {expectation}\n{self}");
        self
    }

    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        let holds = self.status.code() == Some(code);
        self.expect(holds, format_args!("exit status {code}"))
    }

    #[track_caller]
    pub fn out_has(self, words: &str) -> Self {
        let holds = self.stdout.contains(words);
        self.expect(holds, format_args!("{words:?} on stdout"))
    }

    #[track_caller]
    pub fn out_lacks(self, words: &str) -> Self {
        let holds = !self.stdout.contains(words);
        self.expect(holds, format_args!("no {words:?} on stdout"))
    }

    #[track_caller]
    pub fn err_has(self, words: &str) -> Self {
        let holds = self.stderr.contains(words);
        self.expect(holds, format_args!("{words:?} on stderr"))
    }

    #[track_caller]
    pub fn err_lacks(self, words: &str) -> Self {
        let holds = !self.stderr.contains(words);
        self.expect(holds, format_args!("no {words:?} on stderr"))
    }

    /// Expects the words on either stream.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let holds = self.both().contains(words);
        self.expect(holds, format_args!("{words:?} in the output"))
    }

    pub fn both(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.bytes) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { label, status, stdout, stderr, .. } = self;
        write!(f, "{label}: {status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
