//! The first pass: on all cores, find the directories and files that differ from the cache.
//!
//! A directory whose stamp is unchanged is not listed again, so an unchanged worktree costs one
//! `lstat` for each file and little else.

use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;
use rustix::fs::OFlags;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::listing::{self, Name};
use super::node::{Entry, Form, Holds, Kind, Node, RuleFile, Stamp};
use super::rules::{self, ATTRIBUTES_FILE, IGNORE_FILE, Ignores, Source};
use super::{Files, Scan, SkipReason, Unconverted};
use crate::platform::{FileStat, keeps_directory_times};
use crate::repo::{IndexDirectory, IndexState, Item, Mode};
use crate::text::Text;

/// All untracked directories together may hold this many times the limit for one.
const OVERALL_FACTOR: usize = 5;
const MAX_DEPTH: usize = 512;
const FILES_PER_TASK: usize = 256;

pub enum Visited<'a> {
    Unchanged(Summary),
    Changed(Box<Directory<'a>>),
    /// A nested repository, or a directory that was skipped.
    Opaque(Holds),
}

#[derive(Clone, Copy)]
pub struct Summary {
    pub block: u64,
    /// The size of its block and of all those below.
    pub bytes: u64,
    pub files: Files,
}

pub struct Directory<'a> {
    pub path: Text,
    /// Its `files` are still those of the previous scan.
    pub node: Node<'a>,
    /// Each subdirectory's position among the entries.
    pub children: Vec<(usize, Visited<'a>)>,
    pub unread: Vec<Unread>,
}

/// A file for the second pass.
pub struct Unread {
    pub position: usize,
    pub stat: FileStat,
}

/// What a directory gets from its parent.
struct Place<'p> {
    path: Text,
    depth: usize,
    index: IndexState,
    is_ignored: bool,
    ignores: &'p Ignores<'p>,
    ignores_in_effect: u64,
    attributes_in_effect: u64,
    /// Inside an untracked directory: how many entries have been seen in it.
    untracked_seen: Option<&'p AtomicUsize>,
}

struct Walk<'a> {
    scan: &'a Scan<'a>,
    /// The device on which directory stamps can be trusted.
    trusted_device: Option<u64>,
    untracked_overall: AtomicUsize,
}

pub fn worktree<'a>(scan: &'a Scan<'a>, root: &File, index: IndexState, global_ignores: &[u8]) -> Result<Visited<'a>> {
    let device = FileStat::of(root)?.device;
    let walk = Walk {
        scan,
        trusted_device: keeps_directory_times(root).then_some(device),
        untracked_overall: AtomicUsize::new(0),
    };
    let ignore_case = scan.repo.config_bool("core.ignoreCase") == Some(true);
    let place = Place {
        path: Text::default(),
        depth: 0,
        index,
        is_ignored: false,
        ignores: &Ignores { outer: None, source: Source::Global(global_ignores), list: OnceLock::new() },
        ignores_in_effect: xxh3_64_with_seed(global_ignores, ignore_case.into()),
        attributes_in_effect: xxh3_64_with_seed(format!("{:?}", scan.modes).as_bytes(), scan.attributes.fingerprint()),
        untracked_seen: None,
    };
    if scan.limits.files == 0 {
        scan.skip(Text::default(), SkipReason::Untracked);
    }
    walk.directory(
        root.as_fd(),
        &place,
        scan.cache.and_then(|cache| Some((cache.header.top, cache.node(cache.header.top)?))),
    )
}

/// A block's offset, its directory and its size.
type Cached<'a> = Option<(u64, (Node<'a>, u64))>;

impl<'a> Walk<'a> {
    fn directory(&self, handle: BorrowedFd<'_>, place: &Place<'_>, cached: Cached<'a>) -> Result<Visited<'a>> {
        let scan = self.scan;
        let stat = FileStat::of(handle)?;
        let stamp =
            if Some(stat.device) == self.trusted_device { Stamp::of(&stat, scan.started) } else { Stamp::UNSETTLED };
        let (summary, mut node) = match cached {
            Some((block, (node, size))) => {
                (Some(Summary { block, bytes: size + node.bytes_below, files: node.files }), node)
            }
            None => (None, Node::default()),
        };
        let index = LazyIndex { scan, state: place.index, directory: OnceLock::new() };
        let is_same_index = summary.is_some() && node.index == place.index;

        // With the same stamp there are the same names, so only the known rule files can exist.
        let is_same_listing = node.stamp.matches(stamp);
        let refresh = |name, cached: RuleFile, inherited| {
            RuleFile::refresh(
                scan,
                handle,
                (!is_same_listing || cached.own.is_some()).then_some(name),
                cached,
                inherited,
            )
        };
        let ignore = refresh(IGNORE_FILE, node.ignore, place.ignores_in_effect);
        let attributes = refresh(ATTRIBUTES_FILE, node.attributes, place.attributes_in_effect);
        let own_ignores = Ignores {
            outer: Some(place.ignores),
            source: Source::Directory(handle, &place.path),
            list: OnceLock::new(),
        };
        let ignores = if ignore.own.is_some() { &own_ignores } else { place.ignores };

        let mut is_changed =
            !is_same_index || (node.stamp, node.ignore, node.attributes) != (stamp, ignore, attributes);
        let is_same_attributes = node.attributes.in_effect == attributes.in_effect;
        if !(is_same_listing && is_same_index && node.ignore.in_effect == ignore.in_effect) {
            let Some((entries, is_complete)) = self.list(handle, place, index.get()?, &node.entries, ignores)? else {
                return Ok(Visited::Opaque(Holds::NotCovered));
            };
            is_changed |= entries != node.entries;
            (node.entries, node.stamp) = (entries, if is_complete { stamp } else { Stamp::UNSETTLED });
        }
        (node.index, node.ignore, node.attributes) = (place.index, ignore, attributes);
        if !self.admit_untracked(place, &mut node, &mut is_changed) {
            return Ok(Visited::Opaque(Holds::NotCovered));
        }
        scan.repo.progress.advance(node.entries.len() as u64);

        let unread = self.check_files(handle, place, &mut node, is_same_attributes, &mut is_changed)?;
        let visit = |(position, entry): (usize, &Entry<'_>)| {
            let Kind::Directory { is_ignored, holds } = entry.kind else { return None };
            let place = Place {
                path: place.path.join(&entry.name),
                depth: place.depth + 1,
                index: IndexState::default(),
                is_ignored,
                ignores,
                ignores_in_effect: ignore.in_effect,
                attributes_in_effect: attributes.in_effect,
                untracked_seen: place.untracked_seen,
            };
            Some(
                self.subdirectory(handle, entry, holds, place, &index, is_same_index)
                    .map(|visited| (position, visited)),
            )
        };
        let is_directory = |(_, entry): &(usize, &Entry<'_>)| matches!(entry.kind, Kind::Directory { .. });
        let subdirectories: Vec<_> = node.entries.iter().enumerate().filter(is_directory).collect();
        let children: Vec<_> = subdirectories.into_par_iter().filter_map(visit).collect::<Result<_>>()?;
        is_changed |= children.iter().any(|(position, child)| match (child, node.entries[*position].kind) {
            (Visited::Opaque(now), Kind::Directory { holds, .. }) => *now != holds,
            _ => matches!(child, Visited::Changed(_)),
        });
        Ok(match summary {
            Some(summary) if !is_changed && unread.is_empty() => Visited::Unchanged(summary),
            _ => Visited::Changed(Box::new(Directory { path: place.path.clone(), node, children, unread })),
        })
    }

    /// The entries, and whether they are all of them. `None` for a crowded untracked directory.
    fn list(
        &self,
        handle: BorrowedFd<'_>,
        place: &Place<'_>,
        index: &IndexDirectory,
        cached: &[Entry<'_>],
        ignores: &Ignores<'_>,
    ) -> Result<Option<(Vec<Entry<'a>>, bool)>> {
        let limits = self.scan.limits;
        let limit = limits.files.saturating_mul(OVERALL_FACTOR).saturating_add(index.names().count());
        let listed: Result<Vec<Name>, _> = match limits.files {
            0 => Err(None),
            _ => match listing::read(handle, limit) {
                Ok(Some(names)) => Ok(names),
                Ok(None) if place.untracked_seen.is_some() => {
                    place.untracked_seen.inspect(|seen| _ = seen.fetch_add(limit, Relaxed));
                    return Ok(None);
                }
                Ok(None) => Err(Some(SkipReason::TooManyFiles)),
                Err(_) => Err(Some(SkipReason::Unreadable)),
            },
        };
        let is_complete = listed.is_ok();
        let names = listed.unwrap_or_else(|reason| {
            reason.inspect(|reason| self.scan.skip(place.path.clone(), *reason));
            listing::tracked_only(handle, index)
        });
        let is_ignored =
            |name: &[u8], is_dir| place.is_ignored || ignores.exclude(self.scan.repo, &place.path.join(name), is_dir);
        Ok(Some((listing::classify(names, index, cached, is_ignored), is_complete)))
    }

    /// Applies the limit on untracked files. False if the untracked directory around is over it.
    fn admit_untracked(&self, place: &Place<'_>, node: &mut Node<'_>, is_changed: &mut bool) -> bool {
        let limit = self.scan.limits.files;
        let is_untracked = |entry: &Entry<'_>| !entry.is_tracked && !matches!(entry.kind, Kind::Ignored { .. });
        let count = node.entries.iter().filter(|entry| is_untracked(entry)).count();
        if count == 0 {
            return true;
        }
        let is_over_overall =
            self.untracked_overall.fetch_add(count, Relaxed) + count > limit.saturating_mul(OVERALL_FACTOR);
        match place.untracked_seen {
            Some(seen) => {
                let added = if is_over_overall { limit + 1 } else { count };
                seen.fetch_add(added, Relaxed) + added <= limit
            }
            None if count > limit => {
                if limit > 0 {
                    self.scan.skip(place.path.clone(), SkipReason::TooManyFiles);
                }
                node.entries.retain(|entry| !is_untracked(entry));
                (node.stamp, *is_changed) = (Stamp::UNSETTLED, true);
                true
            }
            None => true,
        }
    }

    /// Compares each file with its stamp, and returns those that have to be read.
    fn check_files(
        &self,
        handle: BorrowedFd<'_>,
        place: &Place<'_>,
        node: &mut Node<'_>,
        is_same_attributes: bool,
        is_changed: &mut bool,
    ) -> Result<Vec<Unread>> {
        let scan = self.scan;
        let is_new_index = scan.index_file.get().is_some();
        let differs = |(position, entry): (usize, &Entry<'_>)| {
            let Kind::File { stamp, content, .. } = entry.kind else {
                return matches!(entry.kind, Kind::Ignored { .. } | Kind::Refused).then_some((position, None));
            };
            let stat = FileStat::at(handle, &*entry.name);
            let is_settled = content.is_some_and(|content| !content.form.is_unconverted());
            let is_same = stat.as_ref().is_ok_and(|stat| stamp.matches(Stamp::of(stat, scan.started)));
            (!(is_same && is_settled && is_same_attributes)).then_some((position, Some(stat)))
        };
        let noteworthy: Vec<_> = match node.entries.len() {
            ..FILES_PER_TASK => node.entries.iter().enumerate().filter_map(differs).collect(),
            _ => node.entries.par_iter().enumerate().with_min_len(FILES_PER_TASK / 2).filter_map(differs).collect(),
        };

        let mut unread = Vec::new();
        for (position, stat) in noteworthy {
            let entry = &mut node.entries[position];
            let path = place.path.join(&entry.name);
            let (Kind::File { stamp, mode, content }, Some(stat)) = (&mut entry.kind, stat) else {
                self.note_left_out(handle, path, entry)?;
                continue;
            };
            let Some((stat, found_mode)) = stat.as_ref().ok().and_then(|stat| Some((*stat, Mode::of_file(stat.mode)?)))
            else {
                // Gone or replaced since the directory was listed, or not ours to look at.
                if !stat.is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                    scan.skip(path, SkipReason::Unreadable);
                }
                (*content, node.stamp, *is_changed) = (None, Stamp::UNSETTLED, true);
                continue;
            };
            let found_stamp = Stamp::of(&stat, scan.started);
            if !stamp.matches(found_stamp) || !is_same_attributes {
                *is_changed |= content.take().is_some() || (*stamp, *mode) != (found_stamp, found_mode);
                (*stamp, *mode) = (found_stamp, found_mode);
            }
            match content {
                // The index may have learned since what the filter makes of this file.
                Some(content) if !is_new_index => {
                    scan.note(|notes| {
                        notes.unconverted.push(Unconverted { path, has_filter: content.form == Form::NeedsFilter })
                    });
                }
                None if !entry.is_tracked && stat.size > scan.limits.file_size => scan.skip(path, SkipReason::TooLarge),
                _ => unread.push(Unread { position, stat }),
            }
        }
        Ok(unread)
    }

    fn note_left_out(&self, handle: BorrowedFd<'_>, path: Text, entry: &Entry<'_>) -> Result<()> {
        let Kind::Ignored { is_dir } = entry.kind else {
            self.scan.skip(path, SkipReason::UnsafeName);
            return Ok(());
        };
        if let Some(content) = (*entry.name == *IGNORE_FILE).then(|| rules::read(handle, IGNORE_FILE)).flatten() {
            let file = Item::file(self.scan.repo.write_blob(content)?);
            self.scan.note(|notes| notes.hidden_ignore_files.push((path.clone(), Some(file))));
        }
        self.scan.note(|notes| notes.ignored.push((path, is_dir)));
        Ok(())
    }

    fn subdirectory(
        &self,
        parent: BorrowedFd<'_>,
        entry: &Entry<'_>,
        holds: Holds,
        place: Place<'_>,
        parent_index: &LazyIndex<'_>,
        is_same_index: bool,
    ) -> Result<Visited<'a>> {
        let scan = self.scan;
        let cached = match (holds, scan.cache) {
            (Holds::Block(block), Some(cache)) => cache.node(block).map(|node| (block, node)),
            _ => None,
        };
        let index = match &cached {
            Some((_, (node, _))) if is_same_index => node.index,
            _ if entry.is_tracked => parent_index.get()?.subdirectory(&entry.name),
            _ => IndexState::default(),
        };
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let opened = rustix::fs::openat(parent, &*entry.name, flags, rustix::fs::Mode::empty());
        let (Ok(handle), ..MAX_DEPTH) = (opened.as_ref(), place.depth) else {
            if opened.err() != Some(rustix::io::Errno::NOENT) {
                scan.skip(place.path, SkipReason::Unreadable);
            }
            return Ok(Visited::Opaque(Holds::NotCovered));
        };

        // As in git, a directory with tracked files in it is never a repository of its own.
        if index.is_empty() {
            let root = scan.repo.root()?.join(place.path.as_path());
            let head = FileStat::at(handle, ".git").ok().and_then(|_| scan.repo.nested_head(&root));
            if head.is_some() {
                scan.skip(place.path.clone(), SkipReason::Repository);
            }
            if head.is_some() || entry.is_tracked {
                return Ok(Visited::Opaque(Holds::Repository(head.and_then(|head| head.commit))));
            }
        }
        if entry.is_tracked || place.untracked_seen.is_some() {
            let is_crowded = place.untracked_seen.is_some_and(|seen| seen.load(Relaxed) > scan.limits.files);
            return if is_crowded {
                Ok(Visited::Opaque(Holds::NotCovered))
            } else {
                self.directory(handle.as_fd(), &Place { index, ..place }, cached)
            };
        }
        let seen = AtomicUsize::new(0);
        let place = Place { untracked_seen: Some(&seen), ..place };
        let visited = self.directory(handle.as_fd(), &place, cached)?;
        if seen.load(Relaxed) <= scan.limits.files {
            return Ok(visited);
        }
        scan.note(|notes| notes.forget_below(&place.path));
        scan.skip(place.path, SkipReason::TooManyFiles);
        Ok(Visited::Opaque(Holds::NotCovered))
    }
}

/// One directory of the index, read only if something in the directory changed.
struct LazyIndex<'a> {
    scan: &'a Scan<'a>,
    state: IndexState,
    directory: OnceLock<IndexDirectory>,
}

impl LazyIndex<'_> {
    fn get(&self) -> Result<&IndexDirectory> {
        if let Some(directory) = self.directory.get() {
            return Ok(directory);
        }
        let directory = self.scan.repo.index_directory(&self.state)?;
        Ok(self.directory.get_or_init(|| directory))
    }
}
