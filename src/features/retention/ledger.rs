//! What upkeep remembers between runs. Without it, our packs are simply left to git.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::Fault;
use crate::engine::store::parse_versioned;
use crate::git::{Lock, Repo, is_locked};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    version: u32,
    /// Why the last unattended run failed.
    pub failure: Option<String>,
    /// Bytes of expired checkpoints that wait for `git gc`.
    pub garbage: u64,
    /// The hashes in the names of the packs that we wrote.
    pub packs: Vec<String>,
    /// Packs of nothing but superseded scaffold, oldest first.
    pub spent_packs: Vec<String>,
}

/// Holds the lock that lets one process at a time prune, forget or purge. Take it before any other.
pub struct Ledger<'r> {
    repo: &'r Repo,
    pub content: Content,
    stored: Content,
    _lock: Lock,
}

fn lock_path(repo: &Repo) -> PathBuf {
    repo.location.shared_state_dir().join("upkeep.lock")
}

fn path(repo: &Repo) -> PathBuf {
    repo.location.shared_state_dir().join("upkeep.toml")
}

fn read(repo: &Repo) -> Result<Content> {
    let Ok(bytes) = fs::read(path(repo)) else { return Ok(Content::default()) };
    // A newer version is refused; a damaged file starts afresh.
    parse_versioned(&path(repo).display().to_string(), &bytes, FORMAT_VERSION)
        .or_else(|error| if Fault::of(&error) == Fault::NewerFormat { Err(error) } else { Ok(Content::default()) })
}

/// The packs that upkeep looks after.
pub fn packs(repo: &Repo) -> Vec<String> {
    read(repo).map(|content| [content.packs, content.spent_packs].concat()).unwrap_or_default()
}

/// Why automatic upkeep failed, if no run has succeeded since.
pub fn last_failure(repo: &Repo) -> Option<String> {
    read(repo).ok()?.failure
}

impl<'r> Ledger<'r> {
    pub fn open(repo: &'r Repo) -> Result<Self> {
        let lock = Ledger::lock(repo)?;
        let stored = read(repo)?;
        Ok(Ledger { repo, content: stored.clone(), stored, _lock: lock })
    }

    pub fn lock(repo: &Repo) -> Result<Lock> {
        repo.lock(&lock_path(repo))
    }

    pub fn is_in_use(repo: &Repo) -> bool {
        is_locked(&lock_path(repo))
    }

    pub fn save(&mut self) -> Result<()> {
        if self.content != self.stored {
            self.content.version = FORMAT_VERSION;
            self.repo.scratch()?.replace(&path(self.repo), toml::to_string(&self.content)?.as_bytes(), true)?;
            self.stored = self.content.clone();
        }
        Ok(())
    }
}
