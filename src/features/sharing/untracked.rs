//! The files in a milestone that nobody asked git to track, and that may not be meant for others.

use anyhow::Result;

use crate::engine::milestone::Milestone;
use crate::git::{Mode, Pathspec, Repo};

/// The files of a milestone's commit that neither its parent nor the index of its time had. For a
/// milestone from elsewhere only the parent is known.
pub(super) fn files_of(repo: &Repo, milestone: &Milestone) -> Result<Vec<String>> {
    let commit = repo.commit(milestone.commit)?;
    let committed = repo.tree_of(commit.parents.first().copied().filter(|parent| repo.has(*parent)))?;
    let index = milestone.own_record(repo)?.map(|record| record.state().index).unwrap_or_default();
    let mut untracked = Vec::new();
    for change in repo.diff_trees(committed, commit.tree, &Pathspec::all())? {
        let is_new_file = change.before.is_none() && change.after.is_some_and(|item| item.mode != Mode::Gitlink);
        if is_new_file && repo.index_entry(&index, &change.path)?.item().is_none() {
            untracked.push(change.path.lossy().into_owned());
        }
    }
    Ok(untracked)
}
