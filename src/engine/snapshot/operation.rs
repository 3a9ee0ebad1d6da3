//! A merge, rebase, cherry-pick or revert in progress: the files in the git directory that say so.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::store_file;
use crate::base::{BytePath, if_present};
use crate::git::{Change, Item, Oid, RefMove, Repo, TreeId};

/// Each of these means that an operation is in progress.
const SIGNS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick"),
    ("SQUASH_MSG", "squash merge"),
];
/// These belong to an operation, but git also leaves them lying around.
const COMPANIONS: [&str; 6] = ["MERGE_MSG", "MERGE_MODE", "MERGE_RR", "MERGE_AUTOSTASH", "AUTO_MERGE", "REBASE_HEAD"];
/// With reftable these are refs rather than files.
const REFS: [&str; 5] = ["CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_AUTOSTASH", "AUTO_MERGE", "REBASE_HEAD"];

fn is_ref(repo: &Repo, name: &[u8]) -> bool {
    !repo.refs.are_files() && REFS.iter().any(|known| known.as_bytes() == name)
}

pub fn capture(repo: &Repo) -> Result<TreeId> {
    let mut files = Vec::new();
    for (name, _) in SIGNS {
        collect(repo, name.into(), &mut files)?;
    }
    if !files.is_empty() {
        for name in COMPANIONS {
            collect(repo, name.into(), &mut files)?;
        }
    }
    repo.edit_tree(None, &files)
}

fn collect(repo: &Repo, name: BytePath, files: &mut Vec<(BytePath, Option<Item>)>) -> Result<()> {
    if is_ref(repo, &name) {
        if let Some(oid) = repo.refs.get(&name)? {
            files.push((name, Some(Item::file(repo.write_blob(format!("{oid}\n"))?))));
        }
        return Ok(());
    }
    let path = repo.location.git_dir.join(name.as_path());
    match if_present(fs::symlink_metadata(&path))? {
        Some(found) if found.is_dir() => {
            for entry in if_present(fs::read_dir(&path))?.into_iter().flatten() {
                collect(repo, name.join(entry?.file_name().as_encoded_bytes()), files)?;
            }
        }
        Some(_) => files.extend(store_file(repo, &path)?.ok().map(|stored| (name, Some(Item::file(stored.item.oid))))),
        None => {}
    }
    Ok(())
}

/// "merge", "rebase" and so on.
pub fn name(repo: &Repo, operation: TreeId) -> Result<Option<&'static str>> {
    let files = repo.tree(operation)?;
    Ok(SIGNS.iter().find(|(sign, _)| files.contains_key(sign.as_bytes())).map(|(_, name)| *name))
}

/// The commits that an operation needs in order to go on or be aborted.
pub fn commits(repo: &Repo, operation: TreeId) -> Result<Vec<Oid>> {
    Ok(commits_in(repo, operation, "MERGE_HEAD")?.into_iter().chain(autostash(repo, operation)?).collect())
}

/// The stash entry in which an operation keeps the user's edits until it ends.
pub fn autostash(repo: &Repo, operation: TreeId) -> Result<Option<Oid>> {
    let files = ["MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash"];
    Ok(files.iter().map(|path| commits_in(repo, operation, path)).collect::<Result<Vec<_>>>()?.concat().pop())
}

fn commits_in(repo: &Repo, operation: TreeId, path: &str) -> Result<Vec<Oid>> {
    let content = repo.find_leaf(operation, path.as_bytes())?.map(|file| repo.read(file.oid)).transpose()?;
    Ok(content.unwrap_or_default().split(|&byte| byte == b'\n').filter_map(Oid::parse).collect())
}

/// Applies the difference between two captures to the git directory.
pub fn apply(repo: &Repo, changes: &[Change]) -> Result<()> {
    let git_dir = &repo.location.git_dir;
    for Change { path, after, .. } in changes {
        let content = after.map(|item| repo.read(item.oid)).transpose()?;
        let file = git_dir.join(path.as_path());
        if is_ref(repo, path) {
            let moved = RefMove { name: path.clone(), from: repo.refs.get(path)?, to: content.and_then(Oid::parse) };
            repo.move_refs(&[moved], "milestone: restore")?;
        } else if let Some(content) = content {
            repo.scratch()?.replace(&file, &content, false)?;
        } else {
            if_present(fs::remove_file(&file)).with_context(|| format!("cannot remove {}", file.display()))?;
            // An empty `rebase-merge` would still mean a rebase to git.
            let parents = file.ancestors().skip(1).take_while(|parent: &&Path| parent != git_dir);
            parents.map_while(|parent| fs::remove_dir(parent).ok()).for_each(drop);
        }
    }
    Ok(())
}
