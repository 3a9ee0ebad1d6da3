//! The timelines' root tree. The ref keeps it from `git gc`; a private copy of its id outlives a
//! mirror fetch or push that deletes or replaces the ref.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Timelines;
use crate::git::{ObjectKind, Oid, Repo, TreeId};

/// One level deep, like `refs/stash`, because git does not push such names with `--mirror`.
pub const TIMELINE_REF: &str = "refs/milestones-timeline";

pub fn copy_path(repo: &Repo) -> PathBuf {
    repo.location.shared_state_dir().join("tip")
}

/// Exists from when new timelines were begun in place of a lost root until `doctor --fix` has looked for the old.
pub fn loss_note_path(repo: &Repo) -> PathBuf {
    repo.location.shared_state_dir().join("lost-root")
}

/// Whether there has ever been a root.
pub(super) fn was_written(repo: &Repo) -> bool {
    std::fs::read(copy_path(repo)).ok().and_then(Oid::parse).is_some()
}

pub(super) fn read(repo: &Repo) -> Result<TreeId> {
    let is_tree = |oid: &Oid| repo.header(*oid).is_some_and(|(kind, _)| kind == ObjectKind::Tree);
    // A power cut can leave the ref unreadable.
    let named = repo.refs.get(TIMELINE_REF.as_bytes()).ok().flatten();
    let copy = std::fs::read(copy_path(repo)).ok().and_then(Oid::parse);
    match (named.filter(is_tree), copy.filter(|copy| Some(*copy) != named).filter(is_tree)) {
        (Some(named), Some(copy)) => reconcile(repo, named, copy),
        (named, copy) => Ok(named.or(copy)),
    }
}

/// The copy is written first but not synced, so after a power cut the ref can be ahead of it. Any
/// other difference is a stale or foreign ref. So the ref wins only where a timeline of ours is longer.
fn reconcile(repo: &Repo, named: Oid, copy: Oid) -> Result<TreeId> {
    let (theirs, ours) = (Timelines { repo, root: Some(named) }, Timelines { repo, root: Some(copy) });
    let (known, mut edits) = (ours.ids()?, Vec::new());
    for timeline in theirs.ids()? {
        let is_ours = known.contains(&timeline) || ours.is_live(timeline);
        if is_ours && theirs.next_sequence(timeline)? > ours.next_sequence(timeline)? {
            let name = timeline.to_string();
            edits.push((name.as_str().into(), repo.find(Some(named), name.as_bytes())?));
        }
    }
    repo.edit_tree(Some(copy), &edits)
}

/// Hold [`Repo::lock_refs`].
pub fn write(repo: &Repo, root: Oid) -> Result<()> {
    repo.flush()?;
    let (path, line) = (copy_path(repo), format!("{root}\n"));
    let previous = std::fs::read(&path).ok().filter(|previous| previous.len() == line.len());
    // Write in place: ext4 would sync a file that is renamed over another, which is slow.
    let overwrite = |content: &[u8]| File::options().write(true).open(&path)?.write_all_at(content, 0);
    match previous {
        Some(_) => overwrite(line.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?,
        None => repo.scratch()?.replace(&path, line.as_bytes(), false)?,
    }
    // Take it back, or a record that we report as failed would appear later.
    repo.set_own_ref(TIMELINE_REF, root).inspect_err(|_| {
        let _ = previous.map_or_else(|| std::fs::remove_file(&path), |previous| overwrite(&previous));
    })
}

/// After a power cut an older copy would win over a ref whose timelines are no longer than its own,
/// and bring back what was dropped.
pub(super) fn sync_copy(repo: &Repo) {
    let _ = File::open(copy_path(repo)).and_then(|copy| copy.sync_all());
}
