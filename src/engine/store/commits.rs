//! Commits kept as data. A tree keeps no commit alive, and a ref would show in `git log --all`.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Timelines;
use crate::base::{BytePath, Fault, words};
use crate::git::{CommitInfo, Item, ObjectKind, Oid, Repo, Tree, TreeId};

/// A step that drops more than this leaves them to the reflog: a part of a history is of no use.
pub const MAX_KEPT_COMMITS: usize = 10_000;

/// The tree for [`super::AtRisk::commits`]: what `tips` reach and will be on no branch or tag once
/// the refs in `moving` stand at `destinations`.
pub fn keep_commits(repo: &Repo, tips: &[Oid], destinations: &[Oid], moving: &[BytePath]) -> Result<TreeId> {
    let commits = repo.commits_left_behind(tips, destinations, moving, MAX_KEPT_COMMITS + 1)?;
    commits_as_data(repo, if commits.len() <= MAX_KEPT_COMMITS { &commits } else { &[] })
}

/// Exactly these commits, in the form of [`super::AtRisk::commits`].
pub fn commits_as_data(repo: &Repo, commits: &[Oid]) -> Result<TreeId> {
    let mut tree = Tree::new();
    for oid in commits {
        let content = repo.read(*oid)?;
        tree.extend(
            CommitInfo::parse(repo, &content)?.tree.map(|files| (format!("{oid}.tree").into(), Item::tree(files))),
        );
        tree.insert(format!("{oid}.commit").into(), Item::file(repo.write_blob(content)?));
    }
    repo.write_tree(&tree)
}

/// Writes back, with the same ids, whatever `git gc` has removed of these commits' history.
pub fn revive_commits(repo: &Repo, tips: impl IntoIterator<Item = Oid>) -> Result<()> {
    let mut missing: Vec<Oid> = tips.into_iter().filter(|tip| !repo.has(*tip)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let (kept, mut seen) = (all_kept(repo)?, HashSet::new());
    while let Some(oid) = missing.pop() {
        let blob = kept.get(&oid).ok_or_else(|| {
            Fault::Failed.error(
                format!("the commit {} is no longer in the repository", oid.short()),
                words("restore the files alone, with ")
                    .command("milestone restore")
                    .words(" or ")
                    .command("rewind --no-head"),
            )
        })?;
        let content = repo.read(*blob)?;
        let commit = CommitInfo::parse(repo, &content)?;
        missing.extend(commit.parents.into_iter().filter(|parent| !repo.has(*parent) && seen.insert(*parent)));
        if commit.tree.is_none() {
            repo.write(ObjectKind::Tree, Vec::new())?;
        }
        repo.write(ObjectKind::Commit, content)?;
    }
    Ok(())
}

/// From every record, since an older commit may have lost its branch in a later step.
fn all_kept(repo: &Repo) -> Result<HashMap<Oid, Oid>> {
    let (timelines, mut kept) = (Timelines::load(repo)?, HashMap::new());
    for entry in timelines.all_entries()? {
        let entry = entry?;
        if entry.holds_at_risk {
            kept.extend(kept_commits(repo, entry.load(repo)?.at_risk.commits)?);
        }
    }
    Ok(kept)
}

/// The commits in a tree that [`keep_commits`] made, each with the blob of its bytes.
pub fn kept_commits(repo: &Repo, tree: TreeId) -> Result<Vec<(Oid, Oid)>> {
    let files = repo.tree(tree)?;
    Ok(files.iter().filter_map(|(name, item)| Some((Oid::parse(name.strip_suffix(b".commit")?)?, item.oid))).collect())
}
