//! Commits kept as data. A tree keeps no commit alive, and a ref would show in `git log --all`.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Timelines;
use crate::base::{BytePath, Fault, words};
use crate::engine::store::Record;
use crate::git::{CommitInfo, Item, ObjectKind, Oid, RefMove, Repo, Tree, TreeId};

/// A step that drops more than this leaves them to the reflog: a part of a history is of no use.
pub const MAX_KEPT_COMMITS: usize = 10_000;

/// The tree for [`super::AtRisk::commits`]: what `tips` reach and will be on no branch or tag once
/// the refs in `moving` stand at `destinations`.
pub fn keep_commits(repo: &Repo, tips: &[Oid], destinations: &[Oid], moving: &[BytePath]) -> Result<TreeId> {
    let commits = repo.commits_left_behind(tips, destinations, moving, MAX_KEPT_COMMITS + 1)?;
    commits_as_data(repo, if commits.len() <= MAX_KEPT_COMMITS { &commits } else { &[] })
}

/// Adds to a new record the commits and tags that lost their ref since the record before it, whoever did that.
pub fn keep_dropped_tips(repo: &Repo, previous: &Record, record: &mut Record) -> Result<()> {
    let (before, after) = (&previous.snapshot.refs, &record.snapshot.refs);
    let (head, mut moves) = (&previous.state().head, before.changes(repo, after)?);
    moves.retain(|moved| !moved.name.starts_with(b"refs/remotes/"));
    if head.branch.is_none() && record.state().operation.is_none() {
        moves.push(RefMove { name: "HEAD".into(), from: head.commit, to: record.state().head.commit });
    }
    // The usual move, one new commit, needs no git to be started.
    let is_built_on = |old: Oid, new: Oid| old == new || repo.commit(new).is_ok_and(|new| new.parents.contains(&old));
    let dropped = |moved: &RefMove| moved.from.filter(|old| !moved.to.is_some_and(|new| is_built_on(*old, new)));
    let mut tips: Vec<Oid> = moves.iter().filter_map(dropped).collect();
    if before.tree != after.tree && after.tree.is_some() {
        let stash = after.stash(repo)?;
        tips.extend(before.stash(repo)?.iter().filter(|entry| !stash.contains(entry)).map(|entry| entry.commit));
    }
    let kept = kept_commits(repo, previous.at_risk.commits)?;
    tips.retain(|tip| repo.has(*tip) && kept.iter().all(|(commit, _)| commit != tip));

    let commits = keep_commits(repo, &tips, record.state().head.commit.as_slice(), &[])?;
    let mut edits: Vec<_> = repo.tree(commits)?.iter().map(|(name, item)| (name.clone(), Some(*item))).collect();
    for tag in tips.into_iter().filter(|tip| repo.header(*tip).is_some_and(|(kind, _)| kind == ObjectKind::Tag)) {
        edits.push((format!("{tag}.tag").into(), Some(Item::file(repo.write_blob(repo.read(tag)?)?))));
    }
    record.at_risk.commits = repo.edit_tree(record.at_risk.commits, &edits)?;
    Ok(())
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
        if let Some(tagged) = content.strip_prefix(b"object ") {
            let tagged = tagged.split(|&byte| byte == b'\n').next().and_then(Oid::parse);
            missing.extend(tagged.filter(|tagged| !repo.has(*tagged) && seen.insert(*tagged)));
            repo.write(ObjectKind::Tag, content)?;
            continue;
        }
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
            let tree = entry.load(repo)?.at_risk.commits;
            kept.extend([kept_commits(repo, tree)?, kept_objects(repo, tree, b".tag")?].concat());
        }
    }
    Ok(kept)
}

/// The commits in a tree that [`keep_commits`] made, each with the blob of its bytes.
pub fn kept_commits(repo: &Repo, tree: TreeId) -> Result<Vec<(Oid, Oid)>> {
    kept_objects(repo, tree, b".commit")
}

fn kept_objects(repo: &Repo, tree: TreeId, ending: &[u8]) -> Result<Vec<(Oid, Oid)>> {
    let files = repo.tree(tree)?;
    Ok(files.iter().filter_map(|(name, item)| Some((Oid::parse(name.strip_suffix(ending)?)?, item.oid))).collect())
}
