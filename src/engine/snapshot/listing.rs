//! The names in one directory, sorted into tracked, untracked and ignored.

use std::borrow::Cow;
use std::io;
use std::os::fd::BorrowedFd;

use rustix::fs::{Dir, FileType};

use super::companions::database_of;
use super::node::{DirectoryContent, Entry, Kind, Stamp};
use crate::base::platform::FileStat;
use crate::git::{IndexDirectory, Mode, passes_fsck};

pub struct Name {
    pub name: Vec<u8>,
    pub file_type: FileType,
    /// The index has it in another spelling too. See [`super::respelling`].
    pub has_twin: bool,
    /// The file on disk is held under its twin's name.
    pub is_shadowed: bool,
}

impl Name {
    pub fn new(name: &[u8], file_type: FileType) -> Name {
        Name { name: name.to_vec(), file_type, has_twin: false, is_shadowed: false }
    }
}

/// Every name, sorted. `None` if there are more than `limit`.
pub fn read(directory: BorrowedFd<'_>, limit: usize) -> io::Result<Option<Vec<Name>>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(directory)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name == b"." || name == b".." {
            continue;
        }
        if names.len() >= limit {
            return Ok(None);
        }
        let file_type = match entry.file_type() {
            FileType::Unknown => FileStat::at(directory, name).map_or(FileType::Unknown, |stat| stat.file_type()),
            known => known,
        };
        names.push(Name::new(name, file_type));
    }
    names.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(Some(names))
}

/// The tracked names that exist, without listing the directory.
pub fn tracked_only(directory: BorrowedFd<'_>, index: &IndexDirectory) -> Vec<Name> {
    let names: std::collections::BTreeSet<_> = index.names().collect();
    let look = |name: &[u8]| Some(Name::new(name, FileStat::at(directory, name).ok()?.file_type()));
    names.into_iter().filter_map(|name| look(name)).collect()
}

/// Makes entries of names, keeping what `cached` knows about each.
pub fn classify(
    names: Vec<Name>,
    index: &IndexDirectory,
    cached: &[Entry<'_>],
    is_ignored: impl Fn(&[u8], bool) -> bool,
) -> Vec<Entry<'static>> {
    let is_held_file = |name: &[u8]| {
        let found = names.binary_search_by(|other| other.name[..].cmp(name));
        found.is_ok_and(|at| names[at].file_type == FileType::RegularFile)
            && (index.entry(name).item().is_some() || !is_ignored(name, false))
    };
    let beside_database: Vec<bool> =
        names.iter().map(|file| database_of(&file.name).is_some_and(is_held_file)).collect();
    let entry = |(Name { name, file_type, has_twin, is_shadowed }, is_beside_database): (Name, bool)| {
        let mode = match file_type {
            FileType::Directory => Mode::Tree,
            FileType::Symlink => Mode::Symlink,
            FileType::RegularFile | FileType::Unknown => Mode::File,
            // Git does not store pipes, sockets or devices either.
            _ => return None,
        };
        let is_dir = mode == Mode::Tree;
        let is_tracked = index.tracks(&name, is_dir);
        let is_ignored = (is_dir || !is_tracked) && is_ignored(&name, is_dir);
        let is_companion = is_ignored && is_beside_database && mode == Mode::File;
        let known = cached.binary_search_by(|entry| entry.name.as_ref().cmp(&name)).ok().map(|at| cached[at].kind);
        let kind = match known {
            _ if name == b".git" => Kind::Refused,
            _ if is_shadowed => Kind::Shadowed,
            _ if is_ignored && !is_tracked && !is_companion => Kind::Ignored { is_dir },
            _ if !is_tracked && !passes_fsck(&name, mode) => Kind::Refused,
            Some(Kind::Directory { holds, .. }) if is_dir => Kind::Directory { is_ignored, holds },
            _ if is_dir => Kind::Directory { is_ignored, holds: DirectoryContent::NotCovered },
            Some(file @ Kind::File { .. }) => file,
            _ => Kind::File { stamp: Stamp::UNSETTLED, mode, content: None, is_private: false },
        };
        Some(Entry { name: Cow::Owned(name), is_tracked, is_companion, has_twin, kind })
    };
    names.into_iter().zip(beside_database).filter_map(entry).collect()
}
