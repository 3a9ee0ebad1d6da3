//! A second name for the LFS content that snapshots point to, because `git lfs prune` knows nothing of
//! them. A hard link takes no room until LFS deletes its own name.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Record, Timelines};
use crate::git::{Item, Layer, LfsPointer, Oid, Repo, TreeId};

pub fn directory(repo: &Repo) -> PathBuf {
    repo.location.shared_state_dir().join("lfs")
}

/// Keeps the content that a new record points to. Only what differs from the newest record is looked at.
pub fn keep_for(repo: &Repo, record: &Record) -> Result<()> {
    if !repo.lfs_store().is_dir() {
        return Ok(());
    }
    // Without the directory, no earlier record's content was kept.
    let previous = directory(repo).is_dir().then(|| Timelines::load(repo).ok()?.newest().ok()?).flatten();
    let previous = previous.unwrap_or_default();
    let parts = |record: &Record| [record.state().files.in_git_form].into_iter().chain(record.state().index.0);
    let mut search = PointerSearch::new(repo);
    for (tree, known) in parts(record).zip(parts(&previous)) {
        search.add(tree, known)?;
    }
    let staged = record.state().index.get(Layer::Staged);
    for commit in repo.tree(record.at_risk.commits)?.values() {
        search.add(commit.as_tree(), staged)?;
    }
    if link(repo, &search.found)? {
        return Ok(());
    }
    // Without hard links only what was never committed is worth a copy.
    let mut uncommitted = PointerSearch::new(repo);
    uncommitted.add(staged, repo.tree_of(record.state().head.commit)?)?;
    for id in uncommitted.found.iter().filter(|id| repo.lfs_content_path(id).is_file()) {
        let (scratch, kept) = (repo.scratch()?, directory(repo).join(id));
        if !kept.exists() {
            let copy = scratch.shared_file(0o666)?.into_temp_path();
            fs::copy(repo.lfs_content_path(id), &copy).context("cannot keep a staged LFS file")?;
            scratch.move_to(copy, &kept)?;
        }
    }
    Ok(())
}

/// Keeps the content that `tree` points to and `known` does not.
pub fn keep_tree(repo: &Repo, tree: TreeId, known: TreeId) -> Result<()> {
    if directory(repo).is_dir() || repo.lfs_store().is_dir() {
        let mut search = PointerSearch::new(repo);
        search.add(tree, known)?;
        link(repo, &search.found)?;
    }
    Ok(())
}

/// False if the file system refused a link.
fn link(repo: &Repo, ids: &BTreeSet<String>) -> Result<bool> {
    let directory = directory(repo);
    repo.scratch()?.create_directories(&directory)?;
    let is_refused = |id: &&String| {
        let (content, kept) = (repo.lfs_content_path(id), directory.join(id));
        fs::hard_link(&content, &kept).is_err() && content.exists() && !kept.exists()
    };
    Ok(ids.iter().filter(is_refused).count() == 0)
}

/// Gives LFS back whatever it has pruned, before git is asked to check out or push a snapshot.
pub fn return_to_store(repo: &Repo) {
    for (id, kept) in list(repo) {
        let content = repo.lfs_content_path(&id);
        if !content.exists() {
            // LFS names a file whose content it still lacks.
            let _ = content.parent().map(fs::create_dir_all);
            let _ = fs::hard_link(&kept, &content).or_else(|_| fs::copy(&kept, &content).map(drop));
        }
    }
}

/// Each kept file, after its id.
pub fn list(repo: &Repo) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(directory(repo)).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        Some((entry.file_name().into_string().ok().filter(|id| LfsPointer::is_id(id))?, entry.path()))
    })
}

/// The kept files that none of these trees points to.
pub fn unused(repo: &Repo, trees: impl IntoIterator<Item = Oid>) -> Result<Vec<PathBuf>> {
    let kept: Vec<_> = list(repo).collect();
    let mut search = PointerSearch::new(repo);
    for tree in trees.into_iter().take_while(|_| !kept.is_empty()) {
        search.add(Some(tree), None)?;
    }
    Ok(kept.into_iter().filter(|(id, _)| !search.found.contains(id)).map(|(_, path)| path).collect())
}

struct PointerSearch<'r> {
    repo: &'r Repo,
    seen: HashSet<Oid>,
    found: BTreeSet<String>,
}

impl<'r> PointerSearch<'r> {
    fn new(repo: &'r Repo) -> Self {
        PointerSearch { repo, seen: HashSet::new(), found: BTreeSet::new() }
    }

    /// Looks at the files of `tree` that differ from those of `known`.
    fn add(&mut self, tree: TreeId, known: TreeId) -> Result<()> {
        let mut waiting = vec![(tree, known)];
        while let Some((tree, known)) = waiting.pop() {
            if tree == known {
                continue;
            }
            let known = self.repo.tree(known).unwrap_or_default();
            for (name, item) in self.repo.tree(tree)?.iter() {
                let before = known.get(name).copied();
                if before == Some(*item) || !self.seen.insert(item.oid) {
                    continue;
                }
                match item.as_tree() {
                    None => self.found.extend(self.repo.lfs_pointer(item.oid).map(|pointer| pointer.id)),
                    below => waiting.push((below, before.and_then(Item::as_tree))),
                }
            }
        }
        Ok(())
    }
}
