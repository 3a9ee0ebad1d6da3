//! Backing off from a large untracked file that changes constantly, such as a log or a database.
//!
//! Each stored version costs a file some time, in proportion to its size. While it owes more than its credit,
//! the checkpoints that nobody asked for leave it out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::BytePath;
use crate::base::platform::FileStat;
use crate::git::Repo;

pub const SMALLEST: u64 = 256 << 10;
const HOUR: i64 = 3_600_000_000_000;
/// A version of this size or more costs an hour.
const BYTES_IN_AN_HOUR: u64 = 4 << 20;
const CREDIT: i64 = 2 * HOUR;
/// A file that has not changed for this long is always saved.
const AT_REST_AFTER: i64 = HOUR / 12;

/// Losing it only starts the credit afresh.
#[derive(Default, Serialize, Deserialize)]
pub struct Debts(BTreeMap<u64, Debt>);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Debt {
    paid_at: i64,
    /// Of the version that was stored last.
    modified: i64,
}

fn path(repo: &Repo) -> PathBuf {
    repo.location.worktree_state_dir().join("restless-1")
}

impl Debts {
    pub fn read(repo: &Repo) -> Debts {
        std::fs::read(path(repo)).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_default()
    }

    /// Whether this version of a file may be stored. If so, the file is charged for it.
    pub fn admit(&mut self, file: &BytePath, stat: &FileStat, now: i64) -> bool {
        let debt = self.0.entry(xxhash_rust::xxh3::xxh3_64(file)).or_default();
        if debt.modified == stat.modified {
            return true;
        }
        // More than any version can cost is from a clock that ran ahead.
        let owed =
            Some(debt.paid_at.saturating_sub(now)).filter(|owed| (0..=CREDIT + HOUR).contains(owed)).unwrap_or(0);
        if owed > CREDIT && now.saturating_sub(stat.modified) < AT_REST_AFTER {
            return false;
        }
        let cost = HOUR / BYTES_IN_AN_HOUR as i64 * stat.size.min(BYTES_IN_AN_HOUR) as i64;
        *debt = Debt { paid_at: now + owed.min(CREDIT) + cost, modified: stat.modified };
        true
    }

    pub fn save(mut self, repo: &Repo, now: i64) {
        self.0.retain(|_, debt| debt.paid_at > now);
        let _ = repo.scratch().and_then(|scratch| scratch.replace(&path(repo), &postcard::to_stdvec(&self)?, false));
    }
}
