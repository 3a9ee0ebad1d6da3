//! Keeping every directory that matters watched, and noting what happens in them.
//!
//! Whenever a directory's watch may be stale, its whole subtree is watched anew and noted as changed.
//! That one rule covers renames, lost events, new ignore rules, and files that came before the watch.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::ignores::Ignores;
use super::journal::Journal;
use crate::base::platform::watching::{FileEvent, FileEvents, Native, reports_all_changes};
use crate::base::{BytePath, Fault};
use crate::engine::snapshot::IGNORE_FILE;
use crate::engine::snapshot::watcher::{Change, Extent, Token};
use crate::git::{Folding, Location};

pub const GIT_DIR: &[u8] = b".git";
/// These make a `.git` directory a repository.
const REPOSITORY_PARTS: [&[u8]; 3] = [b"HEAD", b"objects", b"refs"];

pub struct Coverage {
    root: PathBuf,
    device: u64,
    folding: Folding,
    max_directories: usize,
    events: Native,
    ignores: Ignores,
    journal: Journal,
    pub watched: BTreeSet<BytePath>,
    pub ignored: BTreeSet<BytePath>,
    /// Directories that could not be watched. They are in every answer.
    pub blind: BTreeMap<BytePath, Extent>,
}

impl AsFd for Coverage {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }
}

impl Coverage {
    pub fn new(location: &Location, root: &Path, own_directory: &Path, max_directories: usize) -> Result<Coverage> {
        let events = Native::new(root, own_directory).map_err(|error| {
            Fault::Failed.error(
                format!("cannot watch files: {error}"),
                "close other programs that watch files, or raise fs.inotify.max_user_instances",
            )
        })?;
        let mut coverage = Coverage {
            root: root.to_owned(),
            device: root.metadata()?.dev(),
            folding: if location.ignores_case() { Folding::CaseAndForm } else { Folding::None },
            max_directories,
            events,
            ignores: Ignores::load(location)?,
            journal: Journal::new(),
            watched: BTreeSet::new(),
            ignored: BTreeSet::new(),
            blind: BTreeMap::new(),
        };
        coverage.renew([BytePath::default()].into())?;
        coverage.follow_rules_and_index()?;
        Ok(coverage)
    }

    pub fn now(&self) -> Token {
        self.journal.now()
    }

    /// Call [`Coverage::catch_up`] and [`Coverage::follow_rules_and_index`] first.
    pub fn since(&self, token: Token) -> Option<Vec<Change>> {
        let mut changes = self.journal.since(token)?;
        changes.extend(self.blind.iter().map(|(path, &extent)| Change { path: path.clone(), extent }));
        Some(changes)
    }

    /// Notes every change that was complete before this call.
    pub fn catch_up(&mut self) -> Result<()> {
        let events: BTreeSet<FileEvent> = self.events.drain().context("cannot read file events")?.into_iter().collect();
        let mut stale = BTreeSet::new();
        for event in events {
            let (FileEvent::Written(path) | FileEvent::Named(path) | FileEvent::Directory(path)) = &event;
            let (directory, name) = path.split_name();
            let directory = BytePath::from(directory);
            if directory.split_name().1 == GIT_DIR {
                if REPOSITORY_PARTS.contains(&name) {
                    self.journal.note(directory, Extent::File);
                }
                continue;
            }
            if name.eq_ignore_ascii_case(IGNORE_FILE) {
                stale.insert(directory);
            }
            match event {
                _ if **path == *GIT_DIR => {}
                FileEvent::Directory(path) => _ = stale.insert(path),
                // The file's other names changed too, and only this one has an event.
                FileEvent::Written(path) if self.has_other_names(&path) => self.journal.forget(),
                FileEvent::Written(path) | FileEvent::Named(path) => self.journal.note(path, Extent::File),
            }
        }
        self.renew(stale)
    }

    /// Starts watching the directories that were left out and matter now. False if that cannot be
    /// told, because the config or the index cannot be read just now.
    pub fn follow_rules_and_index(&mut self) -> Result<bool> {
        if self.ignored.is_empty() {
            return Ok(true);
        }
        let Ok(has_new_rules) = self.ignores.reload_global() else { return Ok(false) };
        if has_new_rules {
            self.renew([BytePath::default()].into())?;
        }
        let Ok(tracked) = self.ignores.newly_tracked(&self.ignored) else { return Ok(false) };
        self.renew(tracked).map(|()| true)
    }

    fn has_other_names(&self, file: &BytePath) -> bool {
        self.root.join(file.as_path()).symlink_metadata().is_ok_and(|found| found.is_file() && found.nlink() > 1)
    }

    fn renew(&mut self, mut stale: BTreeSet<BytePath>) -> Result<()> {
        // An event can spell a directory as the program that caused it did.
        if self.folding != Folding::None && !stale.is_empty() {
            let keys: BTreeSet<_> = stale.iter().map(|path| self.folding.key(path).into_owned()).collect();
            let known = self.watched.iter().chain(&self.ignored).chain(self.blind.keys());
            stale.extend(known.filter(|path| keys.contains(&*self.folding.key(path))).cloned());
        }
        let is_inside_another =
            |path: &BytePath| !path.is_empty() && path.parents().chain([&b""[..]]).any(|parent| stale.contains(parent));
        let outermost: Vec<&BytePath> = stale.iter().filter(|path| !is_inside_another(path)).collect();
        // Drop all the old watches first, or a directory that moved would be found under its old name.
        for directory in &outermost {
            self.release(directory);
        }
        for directory in outermost {
            self.journal.note(directory.clone(), Extent::Directory);
            let on_disk = self.folding.as_listed(&self.root, directory);
            if !self.watched.contains(&on_disk) {
                self.cover(&on_disk)?;
            }
        }
        self.ignores.end_batch();
        Ok(())
    }

    fn release(&mut self, top: &BytePath) {
        // In byte order, `a` and all that lies below it come before `a0`.
        let end = if top.is_empty() { Bound::Unbounded } else { Bound::Excluded(BytePath([top, &b"0"[..]].concat())) };
        let range = (Bound::Included(top), end.as_ref());
        let is_inside = |directory: &BytePath| directory.is_within(top);
        self.watched.extract_if(range, is_inside).for_each(|directory| self.events.remove(&directory));
        self.ignored.extract_if(range, is_inside).for_each(drop);
        self.blind.retain(|directory, _| !directory.is_within(top));
    }

    fn cover(&mut self, top: &BytePath) -> Result<()> {
        let found = self.root.join(top.as_path()).symlink_metadata();
        let is_directory = found.map_or_else(|error| !is_gone(&error), |found| found.is_dir());
        let mut waiting = Vec::from_iter(is_directory.then(|| top.clone()));
        let own_directories = self.ignores.own_directories();
        while let Some(directory) = waiting.pop() {
            let is_git_dir = directory.split_name().1 == GIT_DIR;
            if !directory.is_empty() && !is_git_dir && self.ignores.leaves_out(&self.root, &directory) {
                self.ignored.insert(directory);
                continue;
            }
            // Don't watch the git directory: each checkpoint writes to it, and would trigger the next.
            if !is_git_dir && own_directories.are_reached_at(&self.root.join(directory.as_path())) {
                self.blind.insert(directory, Extent::Unwatched);
                continue;
            }
            if !top.is_empty() {
                self.journal.note(directory.clone(), Extent::Directory);
            }
            if self.watched.len() >= self.max_directories {
                return Err(Fault::Conflict.error(
                    format!("the worktree has more than {} directories to watch", self.max_directories),
                    "ignore those that git need not see, or raise max_directories under [watch]",
                ));
            }
            match self.watch(&directory) {
                Ok(_) if is_git_dir => {}
                Ok(subdirectories) => waiting.extend(subdirectories.into_iter().filter(|path| **path != *GIT_DIR)),
                // The directory is gone, and an event from its parent will say so.
                Err(error) if is_gone(&error) => {}
                Err(error) if error.kind() == ErrorKind::StorageFull => {
                    return Err(Fault::Failed.error(
                        format!("the system's limit on watches was reached after {} directories", self.watched.len()),
                        "raise fs.inotify.max_user_watches with sysctl, or ignore directories that git need not see",
                    ));
                }
                // Git cannot list it either, so it knows of no directory inside.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.blind.insert(directory, Extent::Directory);
                }
                Err(_) => _ = self.blind.insert(directory, Extent::Unwatched),
            }
        }
        Ok(())
    }

    /// Returns the subdirectories. It lists after watching, so that none comes unseen in between.
    fn watch(&mut self, directory: &BytePath) -> io::Result<Vec<BytePath>> {
        if let Some(displaced) = self.events.add(directory)? {
            self.watched.remove(&displaced);
            self.blind.insert(displaced, Extent::Unwatched);
        }
        self.watched.insert(directory.clone());
        let path = self.root.join(directory.as_path());
        if path.metadata()?.dev() != self.device && !reports_all_changes(File::open(path.join("."))?) {
            return Err(ErrorKind::Unsupported.into());
        }
        let mut subdirectories = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            // One whose type cannot be told is tried, and found out then.
            if entry.file_type().map_or(true, |kind| kind.is_dir()) {
                subdirectories.push(directory.join(entry.file_name().as_encoded_bytes()));
            }
        }
        Ok(subdirectories)
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
