//! Putting staged files in place, through directory handles so that no symlink is ever followed.
//!
//! An editor can write to a file at any moment, also between our last look and its replacement. So the
//! old file is only moved aside, and is let go once it is known to be the one that was saved.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use tempfile::TempPath;

use super::plan::{Effect, LeftAlone};
use super::staging::Staged;
use crate::base::platform::{FileStat, has_writer};
use crate::base::{BytePath, as_path, if_present};
use crate::engine::snapshot::{identify_file, open_regular};
use crate::engine::store::{REPLACED_PREFIX, held_path};
use crate::git::{Item, Repo};

/// How long, in all, a restore waits for programs to finish writing the files that it replaced.
const WRITERS_WAIT: Duration = Duration::from_millis(250);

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
    let mut disk = Disk {
        repo,
        root: repo.root()?,
        handle: File::open(repo.root()?)?.into(),
        scanned_at,
        displaced: Vec::new(),
        patience: WRITERS_WAIT,
        applied: Applied::default(),
    };
    let changes = || effect.files.iter().enumerate();
    let deletions = changes().filter(|(_, change)| change.after.is_none());
    for (position, change) in deletions.clone() {
        let outcome = disk.delete(&change.path, change.before, &staged.file(position));
        disk.note(&change.path, outcome);
    }
    // A file that has to be put back needs its directory, which another file may be about to replace.
    disk.check_displaced();
    let files = changes().filter(|(_, change)| change.after.is_some());
    // Before the writes, so that `src` can come back as `Src` where letter case is ignored.
    let mut emptied: BTreeSet<&[u8]> = deletions.flat_map(|(_, change)| change.path.parents()).collect();
    for path in files.clone().map(|(_, change)| &change.path).chain(effect.held.iter().map(|file| &file.path)) {
        path.parents().for_each(|parent| _ = emptied.remove(parent));
    }
    emptied.into_iter().rev().for_each(|directory| disk.remove_if_empty(&directory.into()));
    let files = files.map(|(position, change)| (&change.path, change.before, staged.file(position)));
    let held = effect.held.iter().enumerate().map(|(position, file)| (&file.path, None, staged.held_file(position)));
    for (path, saved, new) in files.chain(held) {
        let outcome =
            staged.failure(path).map_or_else(|| disk.put(path, saved, &new), |cause| Err(io::Error::other(cause)));
        disk.note(path, outcome);
    }
    disk.check_displaced();
    Ok(disk.applied)
}

struct Disk<'a> {
    repo: &'a Repo,
    root: &'a Path,
    handle: OwnedFd,
    scanned_at: i64,
    displaced: Vec<Displaced>,
    /// What is left of [`WRITERS_WAIT`].
    patience: Duration,
    applied: Applied,
}

/// A file that has left the worktree.
struct Displaced {
    path: BytePath,
    saved: Option<Item>,
    /// As it was at our last look.
    found: FileStat,
    now_at: Spot,
    /// The file that we put in its place.
    successor: Option<FileStat>,
}

/// A name from which a file can be renamed into the worktree.
enum Spot {
    Staging(PathBuf),
    /// A linked worktree can be on another file system than its git directory.
    InWorktree(TempPath),
}

impl Spot {
    fn path(&self) -> &Path {
        match self {
            Spot::Staging(path) => path,
            Spot::InWorktree(path) => path,
        }
    }
}

impl Disk<'_> {
    fn note(&mut self, path: &BytePath, outcome: io::Result<bool>) {
        match outcome {
            Ok(true) => {}
            Ok(false) => self.applied.overtaken.push(LeftAlone::new(path, "it changed while the restore ran")),
            Err(error) => {
                self.applied.is_disk_full |= matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
                self.applied.failed.push(LeftAlone::new(path, error.to_string()));
            }
        }
    }

    /// False if the file is no longer the one that was saved.
    fn delete(&mut self, path: &BytePath, saved: Option<Item>, aside: &Path) -> io::Result<bool> {
        let (directory_path, name) = path.split_name();
        let Some(directory) = if_present(self.open_directory(directory_path, false))? else { return Ok(true) };
        let Some(found) = if_present(FileStat::at(&directory, name))? else { return Ok(true) };
        if !self.is_saved(&self.root.join(path.as_path()), &found, saved) {
            return Ok(false);
        }
        let now_at = match rustix::fs::renameat(&directory, name, CWD, aside) {
            Err(Errno::XDEV) => {
                let beside = self.temporary_in(directory_path, None)?;
                rustix::fs::renameat(&directory, name, CWD, &*beside).map(|()| Spot::InWorktree(beside))?
            }
            moved => moved.map(|()| Spot::Staging(aside.to_owned()))?,
        };
        self.hold(Displaced { path: path.clone(), saved, found, now_at, successor: None });
        Ok(true)
    }

    fn remove_if_empty(&self, directory: &BytePath) {
        let identity = |found: io::Result<FileStat>| found.ok().map(|found| (found.device, found.inode));
        let (parent, name) = directory.split_name();
        let Ok(parent) = self.open_directory(parent, false) else { return };
        // As git does, keep the directory that the user is in.
        if identity(FileStat::at(&parent, name)) != identity(FileStat::at(CWD, ".")) {
            let _ = rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
        }
    }

    fn put(&mut self, path: &BytePath, saved: Option<Item>, staged: &Path) -> io::Result<bool> {
        let (directory_path, name) = path.split_name();
        let (directory, full) = (self.open_directory(directory_path, true)?, self.root.join(path.as_path()));
        let found = match if_present(FileStat::at(&directory, name))? {
            Some(found) if found.is_dir() => remove_empty_directories(&full).map(|()| None)?,
            Some(found) if !self.is_saved(&full, &found, saved) => return Ok(false),
            found => found,
        };
        let move_in = |new: Spot| {
            let successor = FileStat::of_path(new.path())?;
            let moved =
                if found.is_some() { swap(new.path(), &directory, name) } else { create(new.path(), &directory, name) };
            moved.map(|()| (new, successor))
        };
        let (now_at, successor) = match move_in(Spot::Staging(staged.to_owned())) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                move_in(Spot::InWorktree(self.temporary_in(directory_path, Some(staged))?))?
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            moved => moved?,
        };
        if let Some(found) = found {
            self.hold(Displaced { path: path.clone(), saved, found, now_at, successor: Some(successor) });
        }
        Ok(true)
    }

    fn hold(&mut self, file: Displaced) {
        // After a crash, a temporary file here would be left among the user's files.
        let is_urgent = matches!(file.now_at, Spot::InWorktree(_));
        self.displaced.push(file);
        if is_urgent {
            self.check_displaced();
        }
    }

    fn check_displaced(&mut self) {
        for file in std::mem::take(&mut self.displaced) {
            let outcome = self.check(&file);
            self.note(&file.path, outcome);
        }
    }

    /// False if the file was written to at the last moment, and has its place back.
    fn check(&mut self, file: &Displaced) -> io::Result<bool> {
        let aside = file.now_at.path();
        let is_open = self.stays_open(aside);
        // This file system cannot swap files, so the old one was simply replaced.
        let Some(now) = if_present(FileStat::of_path(aside))? else { return Ok(true) };
        // Moving a file updates its change time, so compare with the time from before the move.
        let was_left_alone = is_same_version(&now, &file.found);
        if self.is_saved(
            aside,
            &FileStat { changed: if was_left_alone { file.found.changed } else { i64::MAX }, ..now },
            file.saved,
        ) {
            return if is_open {
                self.keep(file, "which another program still has open").map(|()| true)
            } else {
                Ok(true)
            };
        }
        let (directory, name) = file.path.split_name();
        let returned = self.open_directory(directory, true).and_then(|directory| match file.successor {
            None => create(aside, &directory, name),
            Some(ours) if is_same_version(&FileStat::at(&directory, name)?, &ours) => swap(aside, &directory, name),
            Some(_) => Err(ErrorKind::AlreadyExists.into()),
        });
        // What is aside now is our own file, unless that has been written to as well.
        let is_ours = |now: FileStat| file.successor.is_some_and(|ours| is_same_version(&now, &ours));
        if returned.is_err() || self.stays_open(aside) || FileStat::of_path(aside).is_ok_and(|now| !is_ours(now)) {
            self.keep(file, "which was written to while the restore ran")?;
        }
        Ok(false)
    }

    /// Waits a moment for whoever is writing to a file.
    fn stays_open(&mut self, path: &Path) -> bool {
        let Ok((file, _)) = open_regular(CWD, path) else { return false };
        while has_writer(&file) {
            if self.patience.is_zero() {
                return true;
            }
            let began = Instant::now();
            std::thread::sleep(Duration::from_millis(2));
            self.patience = self.patience.saturating_sub(began.elapsed());
        }
        false
    }

    /// Gives a displaced file a lasting name, and tells the user.
    fn keep(&mut self, file: &Displaced, why: &str) -> io::Result<()> {
        let name = format!("{REPLACED_PREFIX}{:08x}", fastrand::u32(..));
        let kept = match &file.now_at {
            Spot::Staging(_) => held_path(self.repo, &name),
            Spot::InWorktree(path) => path.with_file_name(format!(".milestone-{name}")),
        };
        kept.parent().map(fs::create_dir_all).transpose()?;
        fs::rename(file.now_at.path(), &kept)?;
        let shown = BytePath::from(kept.strip_prefix(self.root).unwrap_or(&kept));
        self.applied.overtaken.push(LeftAlone::new(&shown, format!("the replaced {}, {why}", file.path)));
        Ok(())
    }

    fn is_saved(&self, file: &Path, found: &FileStat, saved: Option<Item>) -> bool {
        saved.is_some()
            && (found.changed < self.scanned_at - found.tick() || identify_file(self.repo, file).ok() == saved)
    }

    /// A new file in a directory of the worktree: a copy of `original`, or else empty.
    fn temporary_in(&self, directory: &[u8], original: Option<&Path>) -> io::Result<TempPath> {
        let make = |path: &Path| match original.and_then(|original| fs::read_link(original).ok()) {
            Some(target) => std::os::unix::fs::symlink(target, path),
            None => File::options().write(true).create_new(true).mode(0o600).open(path).map(drop),
        };
        let directory = self.root.join(as_path(directory));
        let temporary = tempfile::Builder::new().prefix(".milestone-").make_in(directory, make)?.into_temp_path();
        if let Some(original) = original.filter(|original| !original.is_symlink()) {
            fs::copy(original, &temporary)?;
        }
        Ok(temporary)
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

fn is_same_version(a: &FileStat, b: &FileStat) -> bool {
    (a.inode, a.size, a.modified) == (b.inode, b.size, b.modified)
}

fn is_unsupported(error: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&error)
}

/// Moves a file to a name that must be free.
fn create(from: &Path, directory: &OwnedFd, name: &[u8]) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, from, directory, name, RenameFlags::NOREPLACE) {
        Err(error) if is_unsupported(error) => match FileStat::at(directory, name) {
            Ok(_) => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => Ok(rustix::fs::renameat(CWD, from, directory, name)?),
        },
        moved => Ok(moved?),
    }
}

/// Makes two files change places. The name in the directory is never free meanwhile.
fn swap(other: &Path, directory: &OwnedFd, name: &[u8]) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, other, directory, name, RenameFlags::EXCHANGE) {
        Err(error) if is_unsupported(error) => {
            let second_name = TempPath::try_from_path(other.with_added_extension("old"))?;
            let is_linked = rustix::fs::linkat(directory, name, CWD, &*second_name, AtFlags::empty()).is_ok();
            rustix::fs::renameat(CWD, other, directory, name)?;
            if is_linked { fs::rename(&second_name, other) } else { Ok(()) }
        }
        swapped => Ok(swapped?),
    }
}

/// Fails, with every file intact, if there is any.
fn remove_empty_directories(path: &Path) -> io::Result<()> {
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_directories(&entry.path())?;
        }
    }
    fs::remove_dir(path)
}
