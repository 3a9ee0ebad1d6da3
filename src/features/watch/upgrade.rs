//! A watcher outlives many commands, so it hands over to whichever executable replaces its own.
//!
//! The process stays the same, for its service manager, and its lock is never free: the successor
//! finds it as its standard input.

use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::base::{Fault, executables, words};

/// How long `cp` may take to write the new executable.
const COPY_PATIENCE: Duration = Duration::from_secs(10);

/// A path that must keep leading to the same file.
pub struct Anchor {
    pub path: PathBuf,
    pub identity: (u64, u64),
}

fn identity(found: std::io::Result<Metadata>) -> std::io::Result<(u64, u64)> {
    found.map(|found| (found.dev(), found.ino()))
}

impl Anchor {
    pub fn at(path: PathBuf) -> Result<Anchor> {
        let identity = identity(path.metadata()).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Anchor { path, identity })
    }

    pub fn is_in_place(&self) -> bool {
        identity(self.path.metadata()).is_ok_and(|found| found == self.identity)
    }
}

pub fn our_executable() -> Option<Anchor> {
    // A package manager changes where its link leads, and then removes the old version.
    executables::lasting_path().and_then(Anchor::at).ok()
}

/// Returns only if there is nothing to hand over to.
pub fn hand_over(executable: &Path, lock: File) -> anyhow::Error {
    // A temporary watcher comes here only once it has been asked to stay.
    let arguments = std::env::args_os().skip(1).filter(|word| word != "--temporary");
    let (mut command, began) = (Command::new(executable), Instant::now());
    let mut error = command.args(arguments).stdin(lock).exec();
    while error.kind() == ErrorKind::ExecutableFileBusy && began.elapsed() < COPY_PATIENCE {
        std::thread::sleep(Duration::from_millis(20));
        error = command.exec();
    }
    Fault::Failed.error(
        format!("cannot run {} any more: {error}", executable.display()),
        words("if git-milestone is installed, start the watcher again: ").command("milestone watch"),
    )
}

/// The lock at this path, if a predecessor has handed it over.
pub fn inherited_lock(path: &Path) -> Option<File> {
    let input = File::from(std::io::stdin().as_fd().try_clone_to_owned().ok()?);
    (identity(input.metadata()).ok()? == identity(path.metadata()).ok()? && input.try_lock().is_ok()).then_some(input)
}
