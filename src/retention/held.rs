//! The large files that are kept outside the object store.

use std::collections::HashMap;
use std::path::PathBuf;

use super::needs::{Candidate, Fate};
use super::{HOUR, days, store};
use crate::platform::FileStat;
use crate::repo::Repo;
use crate::restore::held_path;

pub fn list(repo: &Repo) -> Vec<PathBuf> {
    store::files_in(&held_path(repo, "")).collect()
}

/// Each file with the time at which it expires. A pinned record's never do, and are not listed.
pub fn with_deadlines(repo: &Repo, candidates: &[Candidate], hold_days: u32) -> Vec<(PathBuf, i64)> {
    let mut deadlines = HashMap::new();
    for candidate in candidates {
        let deadline = match candidate.fate {
            Fate::Pinned => i64::MAX,
            Fate::Kept => candidate.entry.time + days(hold_days),
            Fate::TooOld | Fate::OverBudget => i64::MIN,
        };
        for name in &candidate.held {
            let latest = deadlines.entry(held_path(repo, name)).or_insert(deadline);
            *latest = deadline.max(*latest);
        }
    }
    // A file is held a moment before its record is written.
    let unclaimed =
        |path: &PathBuf| FileStat::of_path(path).map_or(i64::MAX, |file| file.changed / 1_000_000_000 + HOUR);
    let dated = |path: PathBuf| {
        let deadline = deadlines.get(&path).copied().unwrap_or_else(|| unclaimed(&path));
        (deadline < i64::MAX).then_some((path, deadline))
    };
    list(repo).into_iter().filter_map(dated).collect()
}
