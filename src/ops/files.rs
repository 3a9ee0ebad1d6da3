//! A worktree's files, on disk or in a snapshot: listing them, and reading one.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::Result;

use super::show::{self, Shown};
use super::target::Target;
use crate::base::{BytePath, Fault, printable, shown};
use crate::engine::children::{self, holder_of};
use crate::engine::history::resolve_moment;
use crate::engine::restore::check_path;
use crate::engine::snapshot::{SkipReason, Snapshot};
use crate::git::{Item, Mode, Pathspec, Repo};

const MAX_PART: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum EntryKind {
    File,
    Executable,
    Symlink,
    Directory,
    Repository,
}

pub struct Entry {
    pub path: BytePath,
    pub kind: EntryKind,
}

/// What a snapshot has, or would have if one were taken now.
pub struct View {
    repo: Repo,
    snapshot: Snapshot,
    is_on_disk: bool,
}

impl View {
    pub fn of(target: &Target<'_>, at: Option<&str>) -> Result<View> {
        let (snapshot, repo) = match at {
            Some(word) => target.repo_for([word]).and_then(|repo| Ok((resolve_moment(&repo, word)?.snapshot, repo)))?,
            None => {
                let workspace = target.workspace()?;
                let snapshot = workspace.lock()?.scan(workspace.automatic_limits())?.snapshot;
                (snapshot, workspace.repo)
            }
        };
        Ok(View { repo, snapshot, is_on_disk: at.is_none() })
    }

    /// What is directly in a directory, or with `is_deep` every file below it.
    pub fn entries(&self, directory: &str, is_deep: bool) -> Result<Vec<Entry>> {
        let (directory, mut all) = (checked(directory)?, BTreeMap::new());
        collect(&self.repo, &self.snapshot, &BytePath::default(), &mut all)?;
        let is_directory = |kind: EntryKind| matches!(kind, EntryKind::Directory | EntryKind::Repository);
        let is_known = directory.is_empty() || all.get(&directory).is_some_and(|kind| is_directory(*kind));
        all.retain(|path, _| *path != directory && path.is_within(&directory));
        if all.is_empty() && !is_known {
            return Err(Fault::NotFound.error(format!("there is no directory {directory}"), "list the one above it"));
        }
        let mut found = BTreeMap::new();
        for (path, kind) in all.into_iter().filter(|(_, kind)| !(is_deep && is_directory(*kind))) {
            let below = path.parents().find(|parent| parent.len() > directory.len()).map(BytePath::from);
            match below.filter(|_| !is_deep) {
                Some(below) => _ = found.entry(below).or_insert(EntryKind::Directory),
                None => _ = found.insert(path, kind),
            }
        }
        Ok(found.into_iter().map(|(path, kind)| Entry { path, kind }).collect())
    }

    pub fn size_of(&self, Entry { path, kind }: &Entry) -> Option<u64> {
        if matches!(kind, EntryKind::Directory | EntryKind::Repository) {
            return None;
        }
        if self.is_on_disk {
            return Some(self.repo.root().ok()?.join(path.as_path()).symlink_metadata().ok()?.len());
        }
        with_item(&self.repo, &self.snapshot, path, |repo, item| {
            let pointer = repo.lfs_pointer(item.oid).filter(|pointer| repo.lfs_content_path(&pointer.id).is_file());
            pointer.map(|pointer| pointer.size).or_else(|| Some(repo.header(item.oid)?.1))
        })
    }
}

fn with_item<T>(
    repo: &Repo,
    snapshot: &Snapshot,
    path: &BytePath,
    look: impl FnOnce(&Repo, Item) -> Option<T>,
) -> Option<T> {
    let child = holder_of(repo, snapshot, path);
    let (repo, snapshot, path) =
        child.as_ref().map_or((repo, snapshot, path), |(child, inner)| (&child.repo, &child.record.snapshot, inner));
    look(repo, repo.find_leaf(snapshot.state.files.disk, path).ok()??)
}

fn collect(repo: &Repo, snapshot: &Snapshot, start: &BytePath, all: &mut BTreeMap<BytePath, EntryKind>) -> Result<()> {
    for skipped in snapshot.skipped.iter().filter(|skipped| !skipped.path.is_empty()) {
        let kind = match skipped.reason {
            SkipReason::TooLarge | SkipReason::OverBudget | SkipReason::Restless => EntryKind::File,
            SkipReason::TooManyFiles => EntryKind::Directory,
            SkipReason::Repository if skipped.path.split_name().1 != b".git" => EntryKind::Repository,
            _ => continue,
        };
        all.insert(start.join(&skipped.path), kind);
    }
    for (path, item) in repo.leaves(snapshot.state.files.disk, &Pathspec::all())? {
        let kind = match item.mode {
            Mode::Executable => EntryKind::Executable,
            Mode::Symlink => EntryKind::Symlink,
            Mode::Gitlink => EntryKind::Repository,
            _ => EntryKind::File,
        };
        all.insert(start.join(&path), kind);
    }
    for (link, child) in snapshot.children.iter().filter_map(|link| Some((link, children::find(repo, link)?))) {
        all.insert(start.join(&link.path), EntryKind::Repository);
        collect(&child.repo, &child.record.snapshot, &start.join(&link.path), all)?;
    }
    Ok(())
}

/// Empty for the root.
fn checked(typed: &str) -> Result<BytePath> {
    let path = BytePath::from(typed.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/"));
    match !typed.starts_with('/') && !typed.contains('\0') && (path.is_empty() || check_path(&path, Mode::File).is_ok())
    {
        true => Ok(path),
        false => Err(Fault::Invalid.error(
            format!("\"{}\" is no path in the worktree", printable(typed)),
            "start at its root, without .. or .git",
        )),
    }
}

pub struct Part {
    pub bytes: Vec<u8>,
    /// Of the whole file.
    pub size: u64,
    pub is_symlink: bool,
}

/// A symlink is never followed: its content is where it points.
pub fn read(target: &Target<'_>, at: Option<&str>, typed: &str, offset: u64) -> Result<Part> {
    let path = checked(typed)?;
    let missing = || Fault::NotFound.error(format!("there is no file \"{path}\""), "list its directory");
    let of_bytes = |whole: Vec<u8>, is_symlink| {
        let bytes =
            whole.iter().skip(usize::try_from(offset).unwrap_or(usize::MAX)).take(MAX_PART as usize).copied().collect();
        Ok(Part { bytes, size: whole.len() as u64, is_symlink })
    };
    if let Some(word) = at {
        let repo = &target.repo_for([word])?;
        let record = resolve_moment(repo, word)?;
        let is_symlink = with_item(repo, &record.snapshot, &path, |_, item| Some(item.mode)) == Some(Mode::Symlink);
        return match show::file(repo, &record, &path)? {
            Shown::Content(content) => of_bytes(content, is_symlink),
            Shown::Held(file) => read_part(&file, offset)?.ok_or_else(missing),
            Shown::Snapshot(_) => Err(missing()),
        };
    }
    let repo = target.workspace()?.repo;
    let (root, own) = (repo.root()?, repo.own_directories());
    let is_plain = |parent: &[u8]| {
        let directory = root.join(crate::base::as_path(parent));
        crate::base::files::is_directory(&directory) && !own.are_reached_at(&directory)
    };
    if !path.parents().all(is_plain) {
        return Err(missing());
    }
    let file = root.join(path.as_path());
    match file.read_link() {
        Ok(destination) => of_bytes(shown(&destination).0, true),
        Err(_) => read_part(&file, offset)?.ok_or_else(missing),
    }
}

/// `None` for anything but a regular file.
fn read_part(path: &Path, offset: u64) -> Result<Option<Part>> {
    let Some(size) = path.symlink_metadata().ok().filter(std::fs::Metadata::is_file).map(|found| found.len()) else {
        return Ok(None);
    };
    let mut file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset.min(size)))?;
    file.take(MAX_PART).read_to_end(&mut bytes)?;
    Ok(Some(Part { bytes, size, is_symlink: false }))
}
