//! The one place that starts the git executable.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};

use anyhow::{Context, Result};

use super::config::Config;
use super::pipes::RulePipes;
use super::setup::Setup;
use super::{Location, hooks};
use crate::base::{BytePath, Fault, executables, trace, tracing};

/// What a calling git or hook exports about *its* repository and command.
const INHERITED_VARIABLES: [&str; 13] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// Keeps a git that works for us from calling the guard, the user's hooks or maintenance.
const QUIET_CONFIG: [&str; 4] =
    ["core.fsmonitor=false", "core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"];

/// A command for any program, cut loose from the repository that we were started in.
pub fn detached_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in INHERITED_VARIABLES {
        command.env_remove(variable);
    }
    command
}

#[must_use]
pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
    subcommand: Option<String>,
}

impl Git {
    /// Git as the user would run it in `directory`, hooks and all.
    pub fn as_user(directory: &Path) -> Git {
        let mut command = detached_command("git");
        command.current_dir(directory);
        Git { command, input: None, subcommand: None }
    }

    /// Git as plumbing in `directory`: no hooks, no fsmonitor, no maintenance.
    pub fn plumbing(directory: &Path) -> Git {
        let config = match Location::discover(directory) {
            Ok(location) => Setup::read(&location).and_then(|setup| setup.whole_config(&location)),
            Err(_) => Config::load(None, &[]),
        };
        // Git itself reports a config that cannot be read.
        Git::quiet(directory).without_hooks_of(&config.unwrap_or_default())
    }

    /// For a command that writes, add [`Git::without_hooks_of`].
    pub(super) fn plumbing_in(location: &Location) -> Git {
        Git::quiet(location.directory_to_run_in()).in_repository(location)
    }

    fn quiet(directory: &Path) -> Git {
        let mut git = Git::as_user(directory).env("GIT_OPTIONAL_LOCKS", "0");
        git.command.args(QUIET_CONFIG.iter().flat_map(|setting| ["-c", setting]));
        git
    }

    pub(super) fn in_repository(self, location: &Location) -> Git {
        let git = self.env("GIT_DIR", location.git_dir_as_typed());
        match &location.work_dir {
            Some(root) => git.env("GIT_WORK_TREE", root),
            None => git,
        }
    }

    /// `core.hooksPath` does not reach the hooks that are set in the config.
    pub(super) fn without_hooks_of(mut self, config: &Config) -> Git {
        for name in hooks::names(config) {
            // Unlike `-c`, this option takes a name with `=` in it.
            let option = [b"--config-env=hook.", name, b".enabled=GIT_MILESTONE_RUN_HOOKS"].concat();
            self.command.arg(OsStr::from_bytes(&option)).env("GIT_MILESTONE_RUN_HOOKS", "false");
        }
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Git {
        let word = argument.as_ref().to_string_lossy();
        if self.subcommand.is_none() && !word.starts_with('-') && !word.contains('=') {
            self.subcommand = Some(word.into_owned());
        }
        self.command.arg(argument);
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git {
        arguments.into_iter().fold(self, Git::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Git {
        self.command.env(name, value);
        self
    }

    pub(super) fn without_env(mut self, name: &str) -> Git {
        self.command.env_remove(name);
        self
    }

    pub fn current_dir(mut self, directory: &Path) -> Git {
        self.command.current_dir(directory);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Git {
        self.input = Some(bytes.into());
        self
    }

    /// Limits the command to exactly these paths, however many there are and whatever is in their names.
    pub fn on_paths<'p>(self, paths: impl IntoIterator<Item = &'p BytePath>) -> Git {
        let git = self.env("GIT_LITERAL_PATHSPECS", "1").args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
        git.input(paths.into_iter().flat_map(|path| path.iter().copied().chain([0])).collect::<Vec<_>>())
    }

    /// Lets the command finish, and release its locks, even if our process group is killed.
    pub fn uninterruptible(mut self) -> Git {
        self.command.process_group(0);
        self
    }

    /// Standard output. Any exit status but 0 is an error that carries git's message.
    pub fn output(self) -> Result<Vec<u8>> {
        self.checked(Stdio::piped())
    }

    /// Standard output as text, without the final newline.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output()?).trim_end_matches('\n').to_owned())
    }

    pub fn run(self) -> Result<()> {
        self.output().map(drop)
    }

    /// Streams standard output into a file or a pipe.
    pub fn write_to(self, destination: impl Into<Stdio>) -> Result<()> {
        self.checked(destination.into()).map(drop)
    }

    /// At most the first `limit` bytes of standard output, without waiting for the rest.
    pub fn head_of_output(mut self, limit: u64) -> Result<Vec<u8>> {
        self.command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = self.command.spawn().map_err(cannot_start)?;
        let mut head = Vec::new();
        // Closing the pipe ends git.
        RulePipes::of(&self.command).answer_during(|| {
            let read = child.stdout.take().map(|pipe| pipe.take(limit).read_to_end(&mut head)).transpose();
            child.wait().and(read).context("cannot read from git")
        })?;
        Ok(head)
    }

    /// For commands whose exit status is an answer.
    pub fn outcome(self) -> Result<Output> {
        self.finish(Stdio::piped())
    }

    /// Runs on our own standard streams, with git's pager and colours.
    pub fn interactive(mut self) -> Result<ExitStatus> {
        RulePipes::of(&self.command).answer_during(|| self.command.status()).map_err(cannot_start)
    }

    fn checked(self, stdout: Stdio) -> Result<Vec<u8>> {
        let subcommand = self.subcommand.clone().unwrap_or_default();
        let output = self.finish(stdout)?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            let message = match message.trim() {
                "" => output.status.to_string(),
                said => said.trim_start_matches("fatal: ").trim_start_matches("error: ").to_owned(),
            };
            // In any language, git names the lock file that is in its way.
            let fault = if message.contains(".lock'") { Fault::Conflict } else { Fault::Failed };
            return Err(fault.error(
                format!("git {subcommand} failed: {message}"),
                "fix what git reports, then run the command again",
            ));
        }
        Ok(output.stdout)
    }

    fn finish(mut self, stdout: Stdio) -> Result<Output> {
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        let mut child =
            self.command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn().map_err(cannot_start)?;
        std::thread::scope(|scope| {
            if let (Some(mut pipe), Some(input)) = (child.stdin.take(), &self.input) {
                // If git stops reading, its exit status tells why.
                scope.spawn(move || pipe.write_all(input));
            }
            RulePipes::of(&self.command).answer_during(|| child.wait_with_output()).context("cannot read from git")
        })
        // Not its arguments: a remote's address may hold a password.
        .inspect(|output| trace!("ran git {}: {}", self.subcommand.as_deref().unwrap_or_default(), output.status))
    }
}

fn cannot_start(error: std::io::Error) -> anyhow::Error {
    Fault::Failed.error(format!("cannot run git: {error}"), "install git 2.39 or newer and put it on your PATH")
}

/// The fields of `-z` output.
pub fn nul_separated(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// `git-milestone` as a process that may outlive its caller, aimed at this worktree.
pub fn own_command<const N: usize>(location: &Location, arguments: [&str; N]) -> Result<Command> {
    let mut command = detached_command(executables::find(executables::MILESTONE)?);
    command.args(arguments).arg("--color=never").stdin(Stdio::null());
    // Elsewhere it would keep a directory from being unmounted.
    command.current_dir("/").env("GIT_DIR", &location.git_dir);
    command.env("GIT_WORK_TREE", location.work_dir.as_ref().context("the repository has no working tree")?);
    // These were meant for one command.
    command.env_remove("GIT_CONFIG_PARAMETERS").env_remove(tracing::VARIABLE);
    Ok(command)
}

/// A path as git prints it, without the quotes and escapes that it may have.
pub fn unquote(printed: &[u8]) -> Option<BytePath> {
    gix::quote::ansi_c::undo(printed.into()).ok().map(|(path, _)| BytePath(path.to_vec()))
}
