//! Spare copies of large files for a coding agent's tool calls. Unlike git, a shell can also write into a file, which a
//! hard link does not survive. So a file gets a real copy where the budget allows.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{copies_directory, worktree_key};
use crate::base::BytePath;
use crate::base::files::{create_with_mode, files_in, remove, room_taken};
use crate::base::platform::{FileStat, copy_keeping_holes};
use crate::base::settings::Settings;
use crate::engine::store::disk::low_disk;
use crate::engine::store::{HeldFile, held_path};
use crate::git::{Mode, Repo};

/// For all real copies together. A reflink costs nothing.
const COPIED_BYTES: u64 = 256 << 20;

/// One version of a regular file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LargeFile {
    pub path: BytePath,
    pub size: u64,
    pub inode: u64,
    modified: i64,
}

impl LargeFile {
    pub fn at(root: &Path, path: &BytePath) -> Option<LargeFile> {
        let stat = FileStat::of_path(&root.join(path.as_path())).ok()?;
        let FileStat { size, inode, modified, .. } = stat;
        Mode::of_file(stat.mode).filter(|mode| mode.is_regular()).map(|_| LargeFile {
            path: path.clone(),
            size,
            inode,
            modified,
        })
    }

    fn name(&self) -> String {
        format!("{:x}-{:x}-{:x}", self.inode, self.size, self.modified)
    }

    fn is_in(&self, copy: &FileStat) -> bool {
        (copy.size, copy.modified) == (self.size, self.modified)
    }
}

/// One session's copies in one worktree.
pub struct LargeCopies<'a> {
    repo: &'a Repo,
    settings: &'a Settings,
    directory: PathBuf,
}

impl<'a> LargeCopies<'a> {
    pub fn of(repo: &'a Repo, settings: &'a Settings, session: &str) -> Self {
        let name = format!("{}-{:016x}", worktree_key(repo), xxh3_64(session.as_bytes()));
        LargeCopies { repo, settings, directory: copies_directory(repo).join(name) }
    }

    /// Keeps these files, and no others. Only one that `deserves_copy` gets more than a link.
    pub fn keep(&self, files: &[LargeFile], deserves_copy: impl Fn(&LargeFile) -> bool) -> Result<()> {
        let names: HashSet<PathBuf> = files.iter().map(|file| self.directory.join(file.name())).collect();
        files_in(&self.directory).filter(|copy| !names.contains(copy)).try_for_each(|copy| remove(&copy))?;
        if files.is_empty() {
            return Ok(());
        }
        create_with_mode(&self.directory, 0o700)?;
        let mut room = if low_disk(self.repo, &self.settings.retention).is_some() { 0 } else { COPIED_BYTES };
        let mut files: Vec<_> = files.iter().collect();
        files.sort_by_key(|file| file.size);
        for file in files {
            let left = room.checked_sub(file.size).filter(|_| deserves_copy(file));
            room = left.unwrap_or(room);
            // One that has no copy is named if it is destroyed.
            let _ = self.keep_one(&self.repo.root()?.join(file.path.as_path()), file, left.is_some());
        }
        Ok(())
    }

    fn keep_one(&self, source: &Path, file: &LargeFile, may_copy: bool) -> io::Result<()> {
        let copy = self.directory.join(file.name());
        if FileStat::of_path(&copy).is_ok_and(|found| found.inode != file.inode || !may_copy) {
            return Ok(());
        }
        let partial = tempfile::TempPath::try_from_path(copy.with_added_extension("partial"))?;
        let is_copied = reflink_copy::reflink(source, &partial).is_ok()
            || (may_copy && copy_keeping_holes(source, &partial).is_ok());
        if !is_copied {
            return fs::hard_link(source, &copy);
        }
        // If the file was written to meanwhile, the copy gets the wrong time and is never used.
        File::open(&partial)?.set_modified(source.metadata()?.modified()?)?;
        Ok(partial.persist(&copy)?)
    }

    /// Makes a destroyed file's copy a held file. `None` if no intact one is left, or held files fill the budget.
    pub fn hold(&self, file: &LargeFile) -> Option<HeldFile> {
        let (copy, held) = (self.directory.join(file.name()), held_path(self.repo, &file.name()));
        FileStat::of_path(&copy).ok().filter(|found| file.is_in(found))?;
        if !held.exists() {
            let directory =
                held.parent().filter(|directory| room_taken(directory) < self.settings.retention.max_size)?;
            self.repo.scratch().ok()?.create_directories(directory).and_then(|()| fs::hard_link(&copy, &held)).ok()?;
        }
        Some(HeldFile { path: file.path.clone(), name: file.name(), size: file.size })
    }

    /// Deletes the hard links, which would keep a file's room after its owner has deleted it.
    pub fn release_links(&self, files: &[LargeFile]) {
        for (file, copy) in files.iter().map(|file| (file, self.directory.join(file.name()))) {
            if FileStat::of_path(&copy).is_ok_and(|found| found.inode == file.inode) {
                let _ = fs::remove_file(copy);
            }
        }
    }

    pub fn discard(&self) {
        let _ = remove(&self.directory);
    }
}
