//! One file of a snapshot, named as `<snapshot>:<path>`.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use crate::base::{BytePath, Fault, words};
use crate::engine::children::holder_of;
use crate::engine::history::age::parse_time;
use crate::engine::history::resolve_moment;
use crate::engine::store::{Record, held_path};
use crate::git::{Mode, Oid, PathPatterns, Repo};

pub enum Shown {
    Snapshot(Box<Record>),
    Content(Vec<u8>),
    /// A large file that is kept outside the object store.
    Held(PathBuf),
}

/// A time has colons of its own, so the path starts after the longest start of the word that is a time.
pub fn find(repo: &Repo, word: &[u8]) -> Result<Shown> {
    let start = |end: usize| String::from_utf8_lossy(&word[..end]);
    let ends: Vec<_> = (0..word.len()).filter(|at| word[*at] == b':').chain([word.len()]).collect();
    let end = *ends.iter().rfind(|end| parse_time(&start(**end), chrono::Local::now()).is_some()).unwrap_or(&ends[0]);
    match resolve_moment(repo, &start(end)) {
        Ok(record) if end < word.len() => file(repo, &record, &word[end + 1..]),
        Ok(record) => Ok(Shown::Snapshot(Box::new(record))),
        // The words that a milestone was saved with can hold a colon too.
        Err(error) => {
            resolve_moment(repo, &start(word.len())).map(|record| Shown::Snapshot(Box::new(record))).or(Err(error))
        }
    }
}

/// As in git, the path starts at the worktree's root, unless it starts with `./` or `../`.
pub(super) fn file(repo: &Repo, record: &Record, typed: &[u8]) -> Result<Shown> {
    let is_relative = typed.starts_with(b"./") || typed.starts_with(b"../");
    let start = if is_relative { PathPatterns::typed(repo, &[".".into()])?.directory } else { BytePath::default() };
    let mut path = start.as_path().to_owned();
    for part in crate::base::as_path(typed).components().filter(|part| *part != Component::CurDir) {
        if part != Component::ParentDir || !path.pop() {
            path.push(part);
        }
    }
    let path = BytePath::from(Path::new(&path));
    let mut spellings = Vec::new();
    for tree in [record.state().files.disk, record.at_risk.files] {
        spellings.extend(repo.find_spellings(tree, &path)?.into_iter().map(|(spelling, _)| spelling));
    }
    let path = spellings.pop().filter(|_| !spellings.contains(&path)).unwrap_or(path);
    let in_child =
        || holder_of(repo, &record.snapshot, &path).map(|(child, inner)| held_in(&child.repo, &child.record, &inner));
    held_in(repo, record, &path).transpose().or_else(|| in_child()?.transpose()).transpose()?.ok_or_else(|| {
        let hint = words("find the snapshots that hold a file with: ").command("milestone log -- <path>");
        Fault::NotFound.error(format!("{} has no file {path}", record.short_id()), hint)
    })
}

fn held_in(repo: &Repo, record: &Record, path: &BytePath) -> Result<Option<Shown>> {
    if let Some(item) = repo.find_leaf(record.state().files.in_git_form, path)?.filter(|item| item.mode.is_regular()) {
        return checked_out(repo, path, item.oid).map(Some);
    }
    for tree in [record.state().files.disk, record.at_risk.files] {
        if let Some(item) = repo.find_leaf(tree, path)?.filter(|item| item.mode != Mode::Gitlink) {
            return Ok(Some(Shown::Content(repo.read(item.oid)?)));
        }
    }
    let held = record.at_risk.held.iter().find(|file| file.path == *path).map(|file| held_path(repo, &file.name));
    Ok(held.filter(|file| file.exists()).map(Shown::Held))
}

/// What a checkout would write. LFS content is never downloaded: if it is not here, its pointer stands for it.
fn checked_out(repo: &Repo, path: &BytePath, stored: Oid) -> Result<Shown> {
    match repo.lfs_pointer(stored).map(|pointer| repo.lfs_content_path(&pointer.id)) {
        Some(content) if content.is_file() => Ok(Shown::Held(content)),
        None if repo.root().is_ok() => {
            let converted = tempfile::NamedTempFile::new()?;
            repo.smudge(path, stored, None, converted.as_file())?;
            Ok(Shown::Content(std::fs::read(converted.path())?))
        }
        _ => Ok(Shown::Content(repo.read(stored)?)),
    }
}
