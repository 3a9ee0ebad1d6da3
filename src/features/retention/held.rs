//! The large files that are kept outside the object store.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;

use super::needs::{Candidate, Fate};
use super::{HOUR, days};
use crate::base::files;
use crate::base::platform::FileStat;
use crate::engine::milestone;
use crate::engine::store::{REPLACED_PREFIX, Timelines, held_files, held_path, kept_lfs};
use crate::git::Repo;

/// Deletes the LFS content that no snapshot points to any more, and returns the room that it took.
pub fn release_lfs_content(repo: &Repo) -> Result<u64> {
    let searched = Timelines::load(repo)?.root();
    let milestones = milestone::all(repo)?.into_iter().filter_map(|found| repo.tree_of(Some(found.commit)).ok()?);
    let candidates = kept_lfs::unused(repo, searched.into_iter().chain(milestones))?;
    if candidates.is_empty() {
        return Ok(0);
    }
    // A checkpoint links its content before it is on the timeline. If one came meanwhile, the next run frees these.
    let _worktrees = repo.lock_every_worktree()?;
    if Timelines::load(repo)?.root() != searched {
        return Ok(0);
    }
    candidates.iter().map(|path| files::delete(path)).sum()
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
    let unclaimed = |path: &PathBuf| {
        let is_replaced =
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(REPLACED_PREFIX.as_bytes()));
        let grace = if is_replaced { days(hold_days) } else { HOUR };
        FileStat::of_path(path).map_or(i64::MAX, |file| file.changed / 1_000_000_000 + grace)
    };
    let dated = |path: PathBuf| {
        let deadline = deadlines.get(&path).copied().unwrap_or_else(|| unclaimed(&path));
        (deadline < i64::MAX).then_some((path, deadline))
    };
    held_files(repo).into_iter().filter_map(dated).collect()
}
