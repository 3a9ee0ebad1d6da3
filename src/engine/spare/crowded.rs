//! What one command learned for the next: which ignored directories are over the budget, so that
//! `node_modules` is not counted every time, and which of them the user has been told about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::listing::{Budget, Listing};
use crate::base::BytePath;
use crate::base::platform::FileStat;
use crate::git::Repo;

const FORMAT_VERSION: u32 = 1;
const SAMPLES: usize = 8;
const MAX_NAMED: usize = 200;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Crowded {
    version: u32,
    budget: Option<Budget>,
    directories: BTreeMap<BytePath, Evidence>,
    named: BTreeSet<BytePath>,
}

/// While these are as they were, a directory has not been emptied or thinned out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    changed: i64,
    /// Some of its files, each with its size.
    samples: Vec<(BytePath, u64)>,
}

impl Evidence {
    pub fn of(directory: &FileStat, listing: &Listing) -> Evidence {
        let spread = listing.files.iter().step_by(listing.files.len().div_ceil(SAMPLES).max(1));
        let largest = listing.files.iter().max_by_key(|(_, stat)| stat.size);
        let samples = spread.chain(largest).map(|(path, stat)| (path.clone(), stat.size)).collect();
        Evidence { changed: directory.changed, samples }
    }

    fn still_holds(&self, root: &Path, directory: &FileStat) -> bool {
        let is_there = |(path, size): &(BytePath, u64)| {
            FileStat::of_path(&root.join(path.as_path())).is_ok_and(|now| now.size >= *size)
        };
        self.changed == directory.changed && self.samples.iter().all(is_there)
    }
}

fn path(repo: &Repo) -> PathBuf {
    repo.location.worktree_state_dir().join("crowded.json")
}

impl Crowded {
    pub fn read(repo: &Repo) -> Crowded {
        std::fs::read(path(repo)).ok().and_then(|content| serde_json::from_slice(&content).ok()).unwrap_or_default()
    }

    /// A fresh start that remembers only what was named.
    pub fn successor(&self, budget: Budget) -> Crowded {
        Crowded { version: FORMAT_VERSION, budget: Some(budget), named: self.named.clone(), ..Crowded::default() }
    }

    pub fn evidence_for(&self, root: &Path, path: &BytePath, found: &FileStat, budget: Budget) -> Option<Evidence> {
        let known = self.directories.get(path).filter(|_| self.budget == Some(budget));
        known.filter(|evidence| evidence.still_holds(root, found)).cloned()
    }

    pub fn add(&mut self, path: BytePath, evidence: Evidence) {
        self.directories.insert(path, evidence);
    }

    /// True the first time that it is asked about a path.
    pub fn is_news(&mut self, path: &BytePath) -> bool {
        self.named.len() < MAX_NAMED && self.named.insert(path.clone())
    }

    /// Forgetting only costs a count and a repeated message, so errors are dropped.
    pub fn save_in_place_of(&self, earlier: &Crowded, repo: &Repo) {
        let is_same = (&self.directories, &self.named) == (&earlier.directories, &earlier.named)
            && (self.directories.is_empty() || self.budget == earlier.budget);
        if !is_same && earlier.version <= FORMAT_VERSION {
            let _ = repo.scratch().and_then(|scratch| scratch.replace(&path(repo), &serde_json::to_vec(self)?, false));
        }
    }
}
