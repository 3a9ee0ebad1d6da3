//! Putting staged files in place, through directory handles so that no symlink is ever followed.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::Result;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

use super::plan::{Effect, LeftAlone};
use super::staging::Staged;
use crate::error::if_present;
use crate::platform::FileStat;
use crate::repo::{Item, Repo};
use crate::snapshot::store_file;
use crate::text::{Text, as_path};

#[derive(Default)]
pub struct Applied {
    /// Changed by someone else after the safety checkpoint.
    pub overtaken: Vec<LeftAlone>,
    pub failed: Vec<LeftAlone>,
    /// Something failed only for lack of space.
    pub is_disk_full: bool,
}

/// `scanned_at` is when the safety checkpoint began to read the worktree.
pub fn apply(repo: &Repo, effect: &Effect, staged: &Staged, scanned_at: i64) -> Result<Applied> {
    let disk = Disk { repo, root: repo.root()?, handle: File::open(repo.root()?)?.into(), scanned_at };
    let mut applied = Applied::default();
    let mut note = |path: &Text, outcome: io::Result<bool>| match outcome {
        Ok(true) => {}
        Ok(false) => applied.overtaken.push(LeftAlone::new(path, "it changed while the restore ran")),
        Err(error) => {
            applied.is_disk_full |= matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            applied.failed.push(LeftAlone::new(path, error.to_string()));
        }
    };
    let deletions = effect.files.iter().filter(|change| change.after.is_none());
    for change in deletions.clone() {
        note(&change.path, disk.delete(&change.path, change.before));
    }
    for (position, change) in effect.files.iter().enumerate().filter(|(_, change)| change.after.is_some()) {
        note(&change.path, disk.put(&change.path, change.before, &staged.file(position)));
    }
    for (position, file) in effect.held.iter().enumerate() {
        note(&file.path, disk.put(&file.path, None, &staged.held_file(position)));
    }
    let mut emptied: Vec<&[u8]> = deletions.flat_map(|change| change.path.parents()).collect();
    emptied.sort_unstable_by(|a, b| b.cmp(a));
    emptied.dedup();
    let here = std::env::current_dir().unwrap_or_default();
    // As git does, keep the directory that the user is in.
    for directory in emptied.into_iter().filter(|directory| disk.root.join(as_path(directory)) != here) {
        let directory = Text::from(directory);
        let (parent, name) = directory.split_name();
        let _ = disk.open_directory(parent, false).map(|parent| rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR));
    }
    Ok(applied)
}

struct Disk<'a> {
    repo: &'a Repo,
    root: &'a Path,
    handle: OwnedFd,
    scanned_at: i64,
}

impl Disk<'_> {
    /// False if the file is no longer the one that was saved.
    fn delete(&self, path: &Text, saved: Option<Item>) -> io::Result<bool> {
        let (directory, name) = path.split_name();
        let Some(directory) = if_present(self.open_directory(directory, false))? else { return Ok(true) };
        let Some(found) = if_present(FileStat::at(&directory, name))? else { return Ok(true) };
        if !self.is_saved(path, &found, saved) {
            return Ok(false);
        }
        rustix::fs::unlinkat(&directory, name, AtFlags::empty())?;
        Ok(true)
    }

    fn put(&self, path: &Text, saved: Option<Item>, staged: &Path) -> io::Result<bool> {
        let (directory_path, name) = path.split_name();
        let directory = self.open_directory(directory_path, true)?;
        match if_present(FileStat::at(&directory, name))? {
            Some(found) if found.is_dir() => remove_empty_directories(&self.root.join(path.as_path()))?,
            Some(found) if !self.is_saved(path, &found, saved) => return Ok(false),
            _ => {}
        }
        match rustix::fs::renameat(CWD, staged, &directory, name) {
            // A linked worktree can be on another file system than its git directory.
            Err(Errno::XDEV) => {
                let beside = self.root.join(as_path(directory_path));
                let copy =
                    tempfile::Builder::new().prefix(".milestone-").make_in(beside, |copy| match std::fs::read_link(
                        staged,
                    ) {
                        Ok(target) => std::os::unix::fs::symlink(target, copy),
                        Err(_) => File::options().write(true).create_new(true).mode(0o600).open(copy).map(drop),
                    })?;
                if !staged.is_symlink() {
                    std::fs::copy(staged, copy.path())?;
                }
                rustix::fs::renameat(CWD, copy.path(), &directory, name)?;
            }
            renamed => renamed?,
        }
        Ok(true)
    }

    fn is_saved(&self, path: &Text, found: &FileStat, saved: Option<Item>) -> bool {
        let read_again = || store_file(self.repo, &self.root.join(path.as_path())).ok()?.ok().map(|stored| stored.item);
        saved.is_some() && (found.changed < self.scanned_at - found.tick() || read_again() == saved)
    }

    fn open_directory(&self, path: &[u8], create: bool) -> io::Result<OwnedFd> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut directory = self.handle.try_clone()?;
        for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            let open = || rustix::fs::openat(&directory, name, flags, Mode::empty());
            directory = match open() {
                Err(Errno::NOENT) if create => {
                    rustix::fs::mkdirat(&directory, name, Mode::from_raw_mode(0o777)).and_then(|()| open())?
                }
                Err(Errno::LOOP) => return Err(ErrorKind::NotADirectory.into()),
                opened => opened?,
            };
        }
        Ok(directory)
    }
}

/// Fails, with every file intact, if there is any.
fn remove_empty_directories(path: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(path)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_directories(&entry.path())?;
        }
    }
    std::fs::remove_dir(path)
}
