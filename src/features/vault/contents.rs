//! The files of a backup, as they were at one moment.
//!
//! Git changes several files in a row, so a copy that is made file by file can be torn. Here the small files, refs among
//! them, are read at once. Objects never change, so they are only listed. If a second listing is the same, nothing
//! moved in between. An object can still be gone when it is read, and then the upload starts again.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::manifest::{FILES, GIT};
use crate::base::if_present;
use crate::git::alternates_of;

const LARGEST_READ_AT_ONCE: u64 = 4 << 20;
const READ_AT_ONCE: u64 = 64 << 20;
/// In `milestones/`: caches, and what only a running process or this very worktree can use.
#[rustfmt::skip]
const PASSING_STATE: [&str; 14] = [
    "tmp", "lock", "stat-cache", "line-counts", "usage", "restless", "crowded", "guard.json", "background", "upkeep",
    "restore.journal", "spare-", "watch", "agents",
];
/// Among git's and LFS's objects: unfinished files, and caches.
const PASSING_OBJECTS: [&str; 7] = ["tmp", ".tmp-", "incomplete", "info", "cache", "logs", "multi-pack-index"];

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub mode: u32,
    pub size: u64,
    pub modified: Option<SystemTime>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Directory,
    Symlink(PathBuf),
    Read(Vec<u8>),
    /// To be read from a path. The number changes whenever the content does.
    At(PathBuf, i64),
}

/// By their paths in the backup, each directory just before what it holds.
pub type Contents = BTreeMap<PathBuf, Item>;

/// What a directory is part of.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    GitDirectory {
        is_covered: bool,
    },
    /// Anywhere else in a git directory.
    Other,
    State,
    /// Git's or LFS's. Their names follow from their content.
    Objects,
    /// The user's files, of which none is left out.
    Files,
}

struct Lister<'a> {
    covered: &'a HashSet<PathBuf>,
    contents: Contents,
    room: u64,
}

/// The index of a git directory in `covered` is left out: it is large, changes all the time, and is in a record.
pub fn of_git_directory(git_dir: &Path, covered: &HashSet<PathBuf>) -> Result<Contents> {
    let mut lister = Lister { covered, contents: Contents::new(), room: READ_AT_ONCE };
    lister.add(git_dir, GIT.into(), git_dir.metadata()?, Part::Other)?;
    Ok(lister.contents)
}

/// Adds a file or an empty directory of the user's, with the modes of the directories above it. One that is gone is
/// passed over. `place` is below [`FILES`] and its worktree's folder, or is that folder.
pub fn add_file(contents: &mut Contents, place: &Path, path: &Path) {
    let mut lister = Lister { covered: &HashSet::new(), contents: std::mem::take(contents), room: 0 };
    for (place, path) in place.ancestors().zip(path.ancestors()).take_while(|(place, _)| *place != Path::new(FILES)) {
        match path.symlink_metadata() {
            _ if lister.contents.contains_key(place) => break,
            Ok(found) if found.is_dir() => _ = lister.contents.insert(place.to_owned(), directory(&found)),
            Ok(found) => _ = lister.add(path, place.to_owned(), found, Part::Files),
            Err(_) => break,
        }
    }
    *contents = lister.contents;
}

fn directory(found: &Metadata) -> Item {
    Item { mode: found.mode() & 0o777, size: 0, modified: None, content: Content::Directory }
}

impl Lister<'_> {
    fn add(&mut self, path: &Path, place: PathBuf, found: Metadata, part: Part) -> Result<()> {
        let cannot_read = || format!("cannot read {}", path.display());
        let mut item = Item { modified: found.modified().ok(), ..directory(&found) };
        let content = match found.file_type() {
            kind if kind.is_dir() => {
                self.contents.entry(place.clone()).or_insert(directory(&found));
                return self.add_directory(path, &place, part);
            }
            kind if kind.is_symlink() => fs::read_link(path).map(Content::Symlink),
            kind if !kind.is_file() => return Ok(()),
            // Git renews an object's time when it writes it again, which must not make a backup read it again.
            _ if part == Part::Objects => {
                item.modified = found.created().ok().or(item.modified);
                Ok(Content::At(path.to_owned(), 0))
            }
            _ if found.len() <= LARGEST_READ_AT_ONCE.min(self.room) => fs::read(path).map(Content::Read),
            _ => Ok(Content::At(path.to_owned(), found.ctime() * 1_000_000_000 + found.ctime_nsec())),
        };
        let Some(content) = if_present(content).with_context(cannot_read)? else { return Ok(()) };
        item.size = match &content {
            Content::Read(bytes) => bytes.len() as u64,
            Content::At(..) => found.len(),
            Content::Directory | Content::Symlink(_) => 0,
        };
        self.room = self.room.saturating_sub(if matches!(content, Content::Read(_)) { item.size } else { 0 });
        self.contents.entry(place).or_insert(Item { content, ..item });
        Ok(())
    }

    fn add_directory(&mut self, path: &Path, place: &Path, mut part: Part) -> Result<()> {
        let listed = path.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries =
            if_present(listed).with_context(|| format!("cannot read {}", path.display()))?.unwrap_or_default();
        let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        if part == Part::Other && has("HEAD") && (has("objects") || has("commondir")) {
            part = Part::GitDirectory { is_covered: self.covered.contains(path) };
        }
        for entry in &entries {
            let name = entry.file_name();
            let is_lock =
                name.as_encoded_bytes().ends_with(b".lock") && entry.file_type().is_ok_and(|kind| !kind.is_dir());
            let Some(inner) = part_of(&name, part).filter(|_| !is_lock || part == Part::Files) else { continue };
            // Some tools make a git directory of links to another one's parts.
            let follows = matches!(part, Part::GitDirectory { .. }) && name != "HEAD" && name != "hooks";
            let found = if follows { entry.path().metadata() } else { entry.metadata() };
            let Some(found) = if_present(found)? else { continue };
            self.add(&entry.path(), place.join(&name), found, inner)?;
            if name == "objects" && follows {
                self.add_borrowed_objects(&entry.path(), &place.join(&name))?;
            }
        }
        Ok(())
    }

    /// A clone that shares another's objects comes back with its own.
    fn add_borrowed_objects(&mut self, own: &Path, place: &Path) -> Result<()> {
        let (mut waiting, mut seen) = (alternates_of(own), HashSet::new());
        while let Some(store) = waiting.pop() {
            if store.canonicalize().is_ok_and(|real| seen.insert(real)) {
                self.add_directory(&store, place, Part::Objects)?;
                waiting.extend(alternates_of(&store));
            }
        }
        Ok(())
    }
}

/// What an entry of a directory is part of. `None` if it is left out.
fn part_of(name: &OsStr, outer: Part) -> Option<Part> {
    let name = name.as_encoded_bytes();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start.as_bytes()));
    Some(match (outer, name) {
        (Part::Files, _) => Part::Files,
        (Part::GitDirectory { is_covered: true }, _) if name == b"index" || name.starts_with(b"sharedindex.") => {
            return None;
        }
        (Part::GitDirectory { .. }, _) if starts_with_any(&["gc.pid", "gc.log", "fsmonitor--daemon"]) => return None,
        (Part::GitDirectory { .. }, b"objects" | b"lfs") | (Part::State, b"lfs") => Part::Objects,
        (Part::GitDirectory { .. }, b"milestones") => Part::State,
        (Part::GitDirectory { .. }, b"milestones-aside") | (Part::State, b"held" | b"sessions") => Part::Files,
        (Part::State, _) if starts_with_any(&PASSING_STATE) => return None,
        (Part::Objects, _) if starts_with_any(&PASSING_OBJECTS) => return None,
        (Part::Objects, _) => Part::Objects,
        _ => Part::Other,
    })
}
