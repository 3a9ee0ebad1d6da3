//! Children's changed files as part of their parent's trees, so that one diff shows them all.

use anyhow::Result;

use super::find;
use crate::base::BytePath;
use crate::engine::snapshot::Snapshot;
use crate::git::{Item, Mode, Pathspec, Repo, TreeId};

/// Two trees of `repo`, in which each child whose files differ between the two snapshots is a directory of those files.
/// Without the first snapshot, a child's files are compared with its HEAD.
pub fn with_children(
    repo: &Repo,
    mut trees: [TreeId; 2],
    (from, to): (Option<&Snapshot>, &Snapshot),
) -> Result<[TreeId; 2]> {
    for link in &to.children {
        let earlier = from.map(|from| from.link(&link.path));
        // One that came or went shows as its commit, as in git.
        if earlier.is_some_and(|earlier| earlier.is_none_or(|earlier| earlier.state == link.state)) {
            continue;
        }
        let Some(child) = find(repo, link) else { continue };
        let earlier = match earlier.flatten().map(|earlier| find(repo, earlier)) {
            Some(Some(earlier)) if earlier.repo.location == child.repo.location => Some(earlier.record.snapshot),
            Some(_) => continue,
            None => None,
        };
        let later = &child.record.snapshot;
        let base = match &earlier {
            Some(earlier) => earlier.state.files.staged,
            None => child.repo.tree_of(later.state.head.commit.filter(|commit| child.repo.has(*commit)))?,
        };
        let inner = with_children(&child.repo, [base, later.state.files.staged], (earlier.as_ref(), later))?;
        trees = graft(repo, trees, &link.path, &child.repo, inner)?;
    }
    Ok(trees)
}

/// Puts what differs between two trees of a child into two trees of its parent, at `path`.
pub fn graft(
    repo: &Repo,
    trees: [TreeId; 2],
    path: &BytePath,
    child: &Repo,
    inner: [TreeId; 2],
) -> Result<[TreeId; 2]> {
    let mut edits = [Vec::new(), Vec::new()];
    for change in child.diff_trees(inner[0], inner[1], &Pathspec::all())? {
        for (edits, item) in edits.iter_mut().zip([change.before, change.after]) {
            let fits = |item: &Item| item.mode != Mode::Gitlink || child.null_oid() == repo.null_oid();
            let Some(item) = item.filter(fits) else { continue };
            let oid = if item.mode == Mode::Gitlink { item.oid } else { repo.write_blob(child.read(item.oid)?)? };
            edits.push((path.join(&change.path), Some(Item { oid, ..item })));
        }
    }
    if edits.iter().all(Vec::is_empty) {
        return Ok(trees);
    }
    let side = |at: usize| {
        let has_commit = repo.find_leaf(trees[at], path)?.is_some();
        edits[at].extend(has_commit.then(|| (path.clone(), None)));
        repo.edit_tree(trees[at], &edits[at])
    };
    let [before, after] = [0, 1].map(side);
    Ok([before?, after?])
}
