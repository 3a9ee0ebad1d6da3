//! Guarded repositories, and work to lose in them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Cmd, Output, Repo, Sandbox};

pub const NO_CHECKPOINT: &str = "milestone: no checkpoint was taken";

/// Leaves `main` and `side` with different versions of `a.txt` and `b.txt`.
pub const DIVERGE: &str = "
    git switch -qc side
    echo side >a.txt; echo side >b.txt; git commit -qam Side
    echo later >later.txt; git add later.txt; git commit -qm Later
    git switch -q main
    echo main >a.txt; echo main >b.txt; git commit -qam Main";

/// A seeded repository with the guard in its own config.
pub fn guarded() -> Repo {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    repo
}

/// A seeded repository with the guard in the user's global config.
pub fn globally_guarded() -> Repo {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install", "--global"]).ok();
    repo
}

/// Gives `a.txt` a staged and an unstaged edit, edits `dir/c.txt` and adds an untracked file.
pub fn add_work(repo: &Repo) {
    repo.write("a.txt", "staged\n");
    repo.git(&["add", "a.txt"]).ok();
    repo.write("a.txt", "on disk\n").write("dir/c.txt", "edited\n").write("notes/new.txt", "untracked\n");
}

/// Checks that `command` changes something, `git rewind` takes that back, and `--redo` repeats it.
#[track_caller]
pub fn assert_rewinds(repo: &Repo, command: Cmd) -> Output {
    let before = repo.state();
    let output = command.ok();
    let after = repo.state();
    assert_ne!(before, after, "the command changed nothing");
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&after);
    output
}

/// The guard's checkpoints, newest first.
#[track_caller]
pub fn guard_log(repo: &Repo) -> Vec<Value> {
    let log = repo.milestone(&["log", "--guard", "-n", "1000"]).json();
    log.as_array().expect("log prints an array").clone()
}

/// The id in the command that the guard offered.
#[track_caller]
pub fn offered_id(output: &Output) -> String {
    let Some((_, rest)) = output.stderr.split_once("git rewind --undo ") else {
        panic!("no way back was offered\n{output}");
    };
    rest.chars().take_while(char::is_ascii_hexdigit).collect()
}

pub fn has_timeline(repo: &Repo) -> bool {
    let lookup = repo.peek(&["rev-parse", "-q", "--verify", "refs/milestones-timeline"]);
    lookup.run().status.success()
}

/// Bytes that do not compress.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

pub fn shipped(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A `PATH` with git and the system's tools, but none of our executables.
fn path_without_us(sandbox: &Sandbox) -> OsString {
    std::env::join_paths([sandbox.path("bin"), "/usr/bin".into(), "/bin".into()]).unwrap()
}

/// Copies our executables to a folder of the sandbox, and returns a `PATH` that finds only those.
pub fn copy_executables(sandbox: &Sandbox, folder: &str) -> OsString {
    let folder = sandbox.dir(folder);
    let built = [env!("CARGO_BIN_EXE_git-milestone"), env!("CARGO_BIN_EXE_git-rewind")];
    folder.command("cp").args(&built).arg(".").ok();
    let mut path = folder.root.into_os_string();
    path.push(":");
    path.push(path_without_us(sandbox));
    path
}
