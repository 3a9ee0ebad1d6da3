//! A watcher outlives many commands, so it hands over to whichever executable replaces its own.
//!
//! The process stays the same, for its service manager, and its lock is never free: the successor
//! finds it as its standard input.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::{Fault, executables, words};

pub struct Executable {
    path: PathBuf,
    identity: Option<(u64, u64)>,
}

fn identity(found: std::io::Result<std::fs::Metadata>) -> Option<(u64, u64)> {
    found.ok().map(|found| (found.dev(), found.ino()))
}

impl Executable {
    pub fn ours() -> Executable {
        // A package manager changes where its link leads, and then removes the old version.
        let path = executables::lasting_path().unwrap_or_default();
        Executable { identity: identity(path.metadata()), path }
    }

    /// Whether it was replaced or removed.
    pub fn has_changed(&self) -> bool {
        self.identity.is_some() && identity(self.path.metadata()) != self.identity
    }

    /// Returns only if there is nothing to hand over to.
    pub fn hand_over(&self, lock: File) -> anyhow::Error {
        // A temporary watcher comes here only once it has been asked to stay.
        let arguments = std::env::args_os().skip(1).filter(|word| word != "--temporary");
        let error = Command::new(&self.path).args(arguments).stdin(lock).exec();
        Fault::Failed.error(
            format!("cannot run {} any more: {error}", self.path.display()),
            words("if git-milestone is installed, start the watcher again: ").command("milestone watch"),
        )
    }
}

/// The lock at this path, if a predecessor has handed it over.
pub fn inherited_lock(path: &Path) -> Option<File> {
    let input = File::from(std::io::stdin().as_fd().try_clone_to_owned().ok()?);
    (identity(input.metadata())? == identity(path.metadata())? && input.try_lock().is_ok()).then_some(input)
}
