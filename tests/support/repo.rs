//! A handle on one directory of a sandbox, usually a worktree.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::sandbox::{NOBODY, RERUN};
use super::{Cmd, Sandbox};

/// A JSON value that must be a string.
#[track_caller]
pub fn text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.into(),
        None => panic!("expected a string, found {value}"),
    }
}

#[derive(Clone)]
pub struct Repo {
    pub sandbox: Sandbox,
    pub root: PathBuf,
}

impl Repo {
    pub fn at(sandbox: Sandbox, root: PathBuf) -> Self {
        Self { sandbox, root }
    }

    /// A repository with no commit, in a sandbox of its own.
    pub fn unborn() -> Self {
        Sandbox::new().init("repo")
    }

    /// A repository in a sandbox of its own, with the one commit that `seed` makes.
    pub fn new() -> Self {
        let repo = Self::unborn();
        repo.seed();
        repo
    }

    /// Commits `a.txt`, `b.txt` and `dir/c.txt`, which hold `a\n`, `b\n` and `c\n`.
    pub fn seed(&self) {
        self.write("a.txt", "a\n").write("b.txt", "b\n").write("dir/c.txt", "c\n");
        self.git(&["add", "-A"]).ok();
        self.git(&["commit", "-qm", "Start"]).ok();
    }

    /// Adds a linked worktree beside this one, on a new branch of the same name.
    pub fn worktree(&self, name: &str) -> Self {
        let path = self.sandbox.path(name);
        self.git(&["worktree", "add", "-q", "-b", name]).arg(&path).ok();
        Self::at(self.sandbox.clone(), path)
    }

    /// The same directory, with commands run by a user whom permissions bind. When the tests run
    /// as root, the repository is foreign to that user until `give_away`.
    pub fn unprivileged(&self) -> Self {
        Self::at(self.sandbox.unprivileged(), self.root.clone())
    }

    /// Makes the unprivileged user the owner, and returns that user's handle.
    pub fn give_away(&self) -> Self {
        if Sandbox::is_root() {
            self.command("chown").args(&["-Rh", &format!("{NOBODY}:{NOBODY}"), "."]).ok();
        }
        self.unprivileged()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        self.sandbox.command(program).cwd(&self.root)
    }

    /// The current test again, as a process in this directory. There [`super::is_rerun`] is true.
    pub fn rerun_test(&self) -> Cmd {
        let (executable, thread) = (std::env::current_exe().unwrap(), std::thread::current());
        self.command(executable).args(&["--exact", thread.name().unwrap(), "--nocapture"]).env(RERUN, "1")
    }

    pub fn git(&self, arguments: &[&str]) -> Cmd {
        self.command("git").args(arguments)
    }

    /// Git for looking only: it refreshes no index and calls no fsmonitor.
    pub fn peek(&self, arguments: &[&str]) -> Cmd {
        self.git(&["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "safe.directory=*"]).args(arguments)
    }

    pub fn milestone(&self, arguments: &[&str]) -> Cmd {
        self.git(&["milestone"]).args(arguments)
    }

    pub fn rewind(&self, arguments: &[&str]) -> Cmd {
        self.git(&["rewind"]).args(arguments)
    }

    /// A script for `sh -e`.
    pub fn script(&self, script: &str) -> Cmd {
        self.command("sh").args(&["-ec", script])
    }

    /// Runs a script that must succeed, and returns its stdout without the final newlines.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.script(script).text()
    }

    /// Commits everything and returns the commit's id.
    #[track_caller]
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]).ok();
        self.git(&["commit", "-qm", message]).ok();
        self.rev("HEAD")
    }

    #[track_caller]
    pub fn rev(&self, revision: &str) -> String {
        self.peek(&["rev-parse", "--verify", revision]).text()
    }

    #[track_caller]
    pub fn git_dir(&self) -> PathBuf {
        self.peek(&["rev-parse", "--absolute-git-dir"]).text().into()
    }

    /// Saves a milestone and returns its JSON object.
    #[track_caller]
    pub fn save(&self, name: &str) -> Value {
        self.milestone(&["save", name]).json()
    }

    /// Takes a checkpoint and returns its id.
    #[track_caller]
    pub fn checkpoint(&self) -> String {
        text(&self.milestone(&["checkpoint"]).json()["id"])
    }

    /// This worktree's whole timeline, newest first.
    #[track_caller]
    pub fn log(&self) -> Vec<Value> {
        let log = self.milestone(&["log", "-n", "100000"]).json();
        log.as_array().expect("log prints an array").clone()
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// Writes a file, creating its directories.
    #[track_caller]
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes an executable shell script, such as a hook. A child process writes it, because a
    /// file that this process has open for writing cannot be executed while another thread forks.
    #[track_caller]
    pub fn write_script(&self, relative: impl AsRef<Path>, body: &str) -> &Self {
        let write = r#"mkdir -p "$(dirname "$0")"; cat >"$0"; chmod 755 "$0""#;
        let content = format!("#!/bin/sh\n{body}\n");
        self.script(write).arg(self.path(relative)).stdin(content).ok();
        self
    }

    #[track_caller]
    pub fn chmod(&self, relative: impl AsRef<Path>, mode: u32) -> &Self {
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    /// Removes a file, a symlink or a whole directory.
    #[track_caller]
    pub fn remove(&self, relative: impl AsRef<Path>) -> &Self {
        let path = self.path(relative);
        if path.symlink_metadata().unwrap().is_dir() {
            fs::remove_dir_all(path).unwrap();
        } else {
            fs::remove_file(path).unwrap();
        }
        self
    }

    #[track_caller]
    pub fn bytes(&self, relative: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(relative);
        match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(error) => panic!("cannot read {path:?}: {error}"),
        }
    }

    #[track_caller]
    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        String::from_utf8(self.bytes(relative)).unwrap()
    }

    /// True for a dangling symlink too.
    pub fn exists(&self, relative: impl AsRef<Path>) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub fn fsck(&self) {
        self.peek(&["fsck", "--strict", "--no-dangling"]).ok();
    }
}
