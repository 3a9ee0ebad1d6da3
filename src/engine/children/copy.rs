//! A nested repository's records are in its own `.git`, and go when it is deleted. So its parent keeps a copy of that
//! directory, made of hard links. Git replaces a file instead of writing into it, so they keep what they had.
//! Only a reflog grows in place, and is copied.

use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::io;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::files::{files_in, is_directory, remove};
use crate::base::platform::FileStat;
use crate::base::{if_present, trace};
use crate::engine::snapshot::Link;
use crate::engine::store::Timelines;
use crate::git::Repo;

/// A git directory with more files and folders than this gets no copy.
const MAX_ENTRIES: usize = 50_000;
/// Beside a copy: what the original was like when it was last looked at.
const MARK: &str = "mark";

fn directory(parent: &Repo) -> PathBuf {
    parent.location.shared_state_dir().join("repositories")
}

/// The folder that has a child's copy and its mark.
pub fn folder(parent: &Repo, link: &Link) -> PathBuf {
    directory(parent).join(format!("{}-{:016x}", link.record.timeline, xxh3_64(&link.path)))
}

pub fn folders(parent: &Repo) -> impl Iterator<Item = PathBuf> {
    files_in(directory(parent))
}

pub fn path(parent: &Repo, link: &Link) -> PathBuf {
    folder(parent, link).join("git")
}

/// Whether a child's records outlive its directory.
pub fn is_safe(parent: &Repo, link: &Link) -> bool {
    link.git_dir.is_some() || path(parent, link).is_dir()
}

/// Brings the copy up to date. One that cannot be is deleted.
pub fn update(parent: &Repo, link: &Link, child: &Repo) -> Result<()> {
    if link.git_dir.is_some() {
        return Ok(());
    }
    let (original, copy, folder) = (&child.location.git_dir, path(parent, link), folder(parent, link));
    let time = |name| FileStat::of_path(&original.join(name)).map_or(0, |found| found.modified);
    let mark = format!(
        "{} {:?}",
        child.tree_oid(Timelines::load(child)?.root()),
        ["config", "hooks", "objects/pack"].map(time)
    );
    if fs::read(folder.join(MARK)).is_ok_and(|noted| noted == mark.as_bytes()) {
        return Ok(());
    }
    let scratch = parent.scratch()?;
    scratch.create_directories(&folder)?;
    if let Err(error) = link_all(original, &copy, &mut { MAX_ENTRIES }) {
        trace!("no copy of {}/.git: {error}", link.path);
        remove(&copy)?;
    }
    scratch.replace(&folder.join(MARK), mark.as_bytes(), false)
}

/// Makes `to` have the same files as `from`. `room` counts down the entries that it may look at.
pub(super) fn link_all(from: &Path, to: &Path, room: &mut usize) -> io::Result<()> {
    let list = |directory: &Path| directory.read_dir()?.collect::<io::Result<Vec<DirEntry>>>();
    // Git removes directories that have become empty.
    let Some(originals) = if_present(list(from))? else { return Ok(()) };
    if !is_directory(to) {
        fs::create_dir(to)?;
        fs::set_permissions(to, from.metadata()?.permissions())?;
    }
    let mut stale: HashMap<_, _> = list(to)?.into_iter().map(|entry| (entry.file_name(), entry)).collect();
    for entry in originals.into_iter().filter(|entry| !is_passing(entry)) {
        *room = room.checked_sub(1).ok_or_else(|| io::Error::other("it has too many files"))?;
        let (known, copy) = (stale.remove(&entry.file_name()), to.join(entry.file_name()));
        let is_dir = entry.file_type()?.is_dir();
        let is_reflog = !is_dir && is_reflog(&entry.path());
        match known {
            Some(known) if known.ino() == entry.ino() && !is_reflog => continue,
            Some(known) if !(is_dir && known.file_type()?.is_dir()) => remove(&copy).map_err(io::Error::other)?,
            _ => {}
        }
        if is_dir {
            link_all(&entry.path(), &copy, room)?
        } else if is_reflog {
            if_present(fs::copy(entry.path(), &copy))?;
        } else {
            if_present(fs::hard_link(entry.path(), &copy))?;
        }
    }
    stale.values().try_for_each(|entry| remove(&entry.path()).map_err(io::Error::other))
}

/// A lock, a socket or our temporary files, which mean something only to a running process.
fn is_passing(entry: &DirEntry) -> bool {
    let path = entry.path();
    (path.extension().is_some_and(|ending| ending == "lock") && !is_directory(&path))
        || ["milestones/tmp", "milestones/locks", "gc.pid"].iter().any(|name| path.ends_with(name))
        || entry.file_type().is_ok_and(|kind| !(kind.is_dir() || kind.is_file() || kind.is_symlink()))
}

fn is_reflog(path: &Path) -> bool {
    path.ends_with("logs/HEAD") || path.ancestors().any(|directory| directory.ends_with("logs/refs"))
}
