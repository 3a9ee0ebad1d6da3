//! Changing many records without keeping a checkpoint waiting.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::engine::store::{Editor, Entry, TIMELINE_REF, git_dir_of};
use crate::git::{Lock, Repo};

/// Locks are let go after this many records.
const BATCH: usize = 256;

/// Calls `edit` on runs of entries of one timeline, and commits after each.
///
/// It holds that worktree's lock meanwhile: a scan in progress counts on the objects of the record
/// that its stat cache names, and a restore on those of its target.
pub fn in_batches(
    repo: &Repo,
    entries: &[Entry],
    mut edit: impl FnMut(&mut Editor<'_>, &[Entry]) -> Result<()>,
) -> Result<()> {
    let timelines = entries.chunk_by(|a, b| a.position.timeline == b.position.timeline);
    for (number, batch) in timelines.flat_map(|entries| entries.chunks(BATCH)).enumerate() {
        if number > 0 {
            // Pause between batches, so that a process that is polling for the lock gets it.
            std::thread::sleep(Duration::from_millis(25));
        }
        let git_dir = git_dir_of(repo, batch[0].position.timeline);
        let _worktree = git_dir.map(|git_dir| lock_worktree(repo, &git_dir)).transpose()?;
        let mut editor = Editor::begin(repo)?;
        edit(&mut editor, batch)?;
        editor.commit()?;
    }
    if entries.is_empty() { Ok(()) } else { empty_reflog(repo) }
}

/// With `core.logAllRefUpdates=always`, a reflog would go on naming every earlier root.
pub fn empty_reflog(repo: &Repo) -> Result<()> {
    if repo.git(["reflog", "exists", TIMELINE_REF]).outcome()?.status.success() {
        let _lock = repo.lock_refs()?;
        repo.git(["reflog", "expire", "--expire=all", TIMELINE_REF]).uninterruptible().run()?;
    }
    Ok(())
}

pub fn lock_worktree(repo: &Repo, git_dir: &Path) -> Result<Lock> {
    repo.lock(&git_dir.join("milestones/worktree.lock"))
}
