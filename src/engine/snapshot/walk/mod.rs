//! The first pass: on all cores, find the directories and files that differ from the cache.
//!
//! A directory whose stamp is unchanged is not listed again, so an unchanged worktree costs one
//! `lstat` for each file and little else. With a watcher, only the paths that it reports are looked at.

mod descend;
mod files;
mod reuse;
mod untracked;

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::changed_paths::ChangedPaths;
use super::node::{Below, DirectoryContent, Entry, Kind, Node, Outline, RuleFile, Stamp};
use super::respelling::Twins;
use super::rules::{IGNORE_FILE, Ignores, Source};
use super::{Files, Scan, SkipReason};
use crate::base::BytePath;
use crate::base::platform::{FileStat, keeps_directory_times};
use crate::git::{ATTRIBUTES_FILE, Folding, IndexDirectory, IndexState};

pub enum Visited<'a> {
    Unchanged(Summary),
    Changed(Box<Directory<'a>>),
    /// A nested repository, or a directory that was skipped.
    Opaque(DirectoryContent),
}

#[derive(Clone, Copy)]
pub struct Summary {
    pub block: u64,
    /// With its own block counted in.
    pub below: Below,
    pub files: Files,
}

impl Summary {
    pub fn new(block: u64, size: u64, outline: &Outline) -> Summary {
        Summary { block, below: Below { bytes: outline.below.bytes + size, ..outline.below }, files: outline.files }
    }
}

pub struct Directory<'a> {
    pub path: BytePath,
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
struct Inherited<'p> {
    path: BytePath,
    depth: usize,
    index: IndexState,
    twins: &'p Twins,
    is_ignored: bool,
    ignores: &'p Ignores<'p>,
    ignores_in_effect: u64,
    attributes_in_effect: u64,
    /// Inside an untracked directory: how many entries have been seen in it.
    untracked_seen: Option<&'p AtomicUsize>,
    changed_paths: &'p ChangedPaths,
}

impl Inherited<'_> {
    fn inherited_rules(&self) -> u64 {
        xxh3_64_with_seed(&self.ignores_in_effect.to_le_bytes(), self.attributes_in_effect)
    }
}

struct Walk<'a> {
    scan: &'a Scan<'a>,
    /// The device on which directory stamps can be trusted.
    trusted_device: Option<u64>,
    untracked_overall: AtomicUsize,
    /// One directory at a time, by name.
    is_in_order: bool,
}

pub fn worktree<'a>(
    scan: &'a Scan<'a>,
    root: &File,
    index: IndexState,
    global_ignores: &[u8],
    changed_paths: &ChangedPaths,
) -> Result<Visited<'a>> {
    let device = FileStat::of(root)?.device;
    let trusted_device = keeps_directory_times(root).then_some(device);
    let spelling = [
        scan.repo.config_bool("core.ignoreCase") == Some(true),
        scan.repo.precomposes(),
        scan.repo.folding() == Folding::CaseAndForm,
    ];
    scan.attributes.use_index(index);
    let place = Inherited {
        path: BytePath::default(),
        depth: 0,
        index,
        twins: &Twins::default(),
        is_ignored: false,
        ignores: &Ignores { outer: None, source: Source::Global(global_ignores), list: OnceLock::new() },
        ignores_in_effect: xxh3_64_with_seed(global_ignores, xxh3_64(&spelling.map(u8::from))),
        attributes_in_effect: xxh3_64_with_seed(format!("{:?}", scan.modes).as_bytes(), scan.attributes.fingerprint()),
        untracked_seen: None,
        changed_paths,
    };
    let run = |is_in_order| {
        scan.note(|notes| *notes = Default::default());
        if scan.limits.files == 0 {
            scan.skip(BytePath::default(), SkipReason::Untracked);
        }
        let walk = Walk { scan, trusted_device, untracked_overall: AtomicUsize::new(0), is_in_order };
        let cached = scan.cache.and_then(|cache| Some((cache.header.top, cache.node(cache.header.top)?)));
        walk.directory(root.as_fd(), &place, cached).map(|visited| (visited, walk.has_given_up()))
    };
    match run(false)? {
        (_, true) => Ok(run(true)?.0),
        (visited, false) => Ok(visited),
    }
}

/// A block's offset, its directory and its size.
type Cached<'a> = Option<(u64, (Node<'a>, u64))>;

impl<'a> Walk<'a> {
    fn directory(&self, handle: BorrowedFd<'_>, place: &Inherited<'_>, cached: Cached<'a>) -> Result<Visited<'a>> {
        let scan = self.scan;
        let stat = FileStat::of(handle)?;
        if scan.own_directories.include(&stat) {
            scan.skip(place.path.clone(), SkipReason::Repository);
            return Ok(Visited::Opaque(DirectoryContent::NotCovered));
        }
        let stamp =
            if Some(stat.device) == self.trusted_device { Stamp::of(&stat, scan.started) } else { Stamp::UNSETTLED };
        let (summary, mut node) = match cached {
            Some((block, (node, size))) => (Some(Summary::new(block, size, &node.outline)), node),
            None => (None, Node::default()),
        };
        let index = LazyIndex { scan, state: place.index, directory: OnceLock::new() };
        let is_same_index = summary.is_some() && node.outline.index == place.index;

        // An unchanged directory has no new rule files, so only those in the cache are looked at.
        let is_same_listing = node.stamp.matches(stamp);
        let refresh = |name, cached: RuleFile, inherited| {
            let name = (!is_same_listing || !is_same_index || cached.own.is_some()).then_some(name);
            RuleFile::refresh(scan, handle, name, cached, inherited, (&place.path, place.depth, &place.index))
        };
        let ignore = refresh(IGNORE_FILE, node.ignore, place.ignores_in_effect);
        let attributes = refresh(ATTRIBUTES_FILE, node.attributes, place.attributes_in_effect);
        let own_ignores = Ignores {
            outer: Some(place.ignores),
            source: Source::Directory(handle, &place.path, &place.index),
            list: OnceLock::new(),
        };
        let ignores = if ignore.own.is_some() { &own_ignores } else { place.ignores };

        let mut is_changed = !is_same_index
            || node.outline.inherited_rules != place.inherited_rules()
            || (node.stamp, node.ignore, node.attributes) != (stamp, ignore, attributes);
        let is_same_attributes = node.attributes.in_effect == attributes.in_effect;
        if !(is_same_listing && is_same_index && node.ignore.in_effect == ignore.in_effect) {
            let Some((entries, is_complete)) = self.list(handle, place, index.get()?, &node.entries, ignores)? else {
                return Ok(Visited::Opaque(DirectoryContent::NotCovered));
            };
            is_changed |= entries != node.entries || node.is_partial == is_complete;
            node.is_partial = !is_complete;
            (node.entries, node.stamp) = (entries, if is_complete { stamp } else { Stamp::UNSETTLED });
        }
        if place.depth > 0 && place.index.is_empty() && node.is_git_directory() {
            scan.skip(place.path.clone(), SkipReason::Repository);
            return Ok(Visited::Opaque(DirectoryContent::NotCovered));
        }
        (node.ignore, node.attributes) = (ignore, attributes);
        (node.outline.index, node.outline.inherited_rules) = (place.index, place.inherited_rules());
        if !self.admit_untracked(place, &mut node, &mut is_changed) {
            return Ok(Visited::Opaque(DirectoryContent::NotCovered));
        }
        scan.repo.caller.progress.advance(node.entries.len() as u64);

        let unread = self.check_files(handle, place, &mut node, is_same_attributes, &mut is_changed);
        let visit = |(position, entry): (usize, &Entry<'_>)| {
            let Kind::Directory { is_ignored, holds } = entry.kind else { return None };
            let twins = match entry.has_twin {
                true => index.get().and_then(|index| place.twins.below(scan.repo, index, &entry.name)),
                false => Ok(Twins::default()),
            };
            let visited = twins.and_then(|twins| {
                let place = Inherited {
                    path: place.path.join(&entry.name),
                    depth: place.depth + 1,
                    index: IndexState::default(),
                    twins: &twins,
                    is_ignored,
                    ignores,
                    ignores_in_effect: twins.mixed_into(ignore.in_effect),
                    attributes_in_effect: attributes.in_effect,
                    untracked_seen: place.untracked_seen,
                    changed_paths: place.changed_paths.below(&entry.name),
                };
                self.subdirectory(handle, entry, holds, place, &index, is_same_index)
            });
            Some(visited.map(|visited| (position, visited)))
        };
        let is_directory = |(_, entry): &(usize, &Entry<'_>)| matches!(entry.kind, Kind::Directory { .. });
        let subdirectories: Vec<_> = node.entries.iter().enumerate().filter(is_directory).collect();
        let children: Vec<_> = match self.is_in_order {
            true => subdirectories.into_iter().filter_map(visit).collect::<Result<_>>()?,
            false => subdirectories.into_par_iter().filter_map(visit).collect::<Result<_>>()?,
        };
        is_changed |= children.iter().any(|(position, child)| match (child, node.entries[*position].kind) {
            (Visited::Opaque(now), Kind::Directory { holds, .. }) => *now != holds,
            _ => matches!(child, Visited::Changed(_)),
        });
        Ok(match summary {
            Some(summary) if !is_changed && unread.is_empty() => Visited::Unchanged(summary),
            _ => Visited::Changed(Box::new(Directory { path: place.path.clone(), node, children, unread })),
        })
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
