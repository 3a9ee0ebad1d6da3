//! Entering a subdirectory, unless it is unchanged, a repository of its own or too crowded.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use rustix::fs::OFlags;

use super::{Inherited, LazyIndex, Summary, Visited, Walk};
use crate::base::platform::FileStat;
use crate::engine::snapshot::SkipReason;
use crate::engine::snapshot::node::{DirectoryContent, Entry};
use crate::git::{IndexState, Oid};

const MAX_DEPTH: usize = 512;

impl<'a> Walk<'a> {
    pub(super) fn subdirectory(
        &self,
        parent: BorrowedFd<'_>,
        entry: &Entry<'_>,
        holds: DirectoryContent,
        place: Inherited<'_>,
        parent_index: &LazyIndex<'_>,
        is_same_index: bool,
    ) -> Result<Visited<'a>> {
        if self.has_given_up() {
            return Ok(Visited::Opaque(DirectoryContent::NotCovered));
        }
        let scan = self.scan;
        let known = match holds {
            DirectoryContent::Block(block) => scan.cache.map(|cache| (cache, block)),
            _ => None,
        };
        let index_here = |cached: Option<IndexState>| match cached {
            Some(index) if is_same_index => anyhow::Ok(index),
            _ if entry.is_tracked => Ok(parent_index.get()?.subdirectory(&entry.name)),
            _ => Ok(IndexState::default()),
        };
        if place.changed_paths.is_none()
            && let Some((cache, block)) = known
            && let Some((outline, size)) = cache.outline(block)
            && outline.index == index_here(Some(outline.index))?
            // Without tracked files below it, a tracked directory is a submodule.
            && entry.is_tracked != outline.index.is_empty()
            && self.reuse(&place, cache, block, &outline)
        {
            return Ok(Visited::Unchanged(Summary::new(block, size, &outline)));
        }

        let cached = known.and_then(|(cache, block)| Some((block, cache.node(block)?)));
        let index = index_here(cached.as_ref().map(|(_, (node, _))| node.outline.index))?;
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let opened = rustix::fs::openat(parent, &*entry.name, flags, rustix::fs::Mode::empty());
        let (Ok(handle), ..MAX_DEPTH) = (opened.as_ref(), place.depth) else {
            if opened.err() != Some(rustix::io::Errno::NOENT) {
                scan.skip(place.path, SkipReason::Unreadable);
            }
            return Ok(Visited::Opaque(DirectoryContent::NotCovered));
        };

        // As in git, a directory with tracked files in it is never a repository of its own.
        if index.is_empty() {
            let root = scan.repo.root()?.join(place.path.as_path());
            let head = FileStat::at(handle, ".git").ok().and_then(|_| scan.repo.nested_head(&root));
            if head.is_some() {
                scan.skip(place.path.clone(), SkipReason::Repository);
            }
            if head.is_some() || entry.is_tracked {
                // A tree cannot name a commit of another hash function.
                let fits = |commit: &Oid| commit.as_bytes().len() == scan.repo.null_oid().as_bytes().len();
                return Ok(Visited::Opaque(DirectoryContent::Repository(
                    head.and_then(|head| head.commit).filter(fits),
                )));
            }
        }
        if entry.is_tracked || place.untracked_seen.is_some() {
            let is_crowded = place.untracked_seen.is_some_and(|seen| seen.load(Relaxed) > scan.limits.files);
            return if is_crowded {
                Ok(Visited::Opaque(DirectoryContent::NotCovered))
            } else {
                self.directory(handle.as_fd(), &Inherited { index, ..place }, cached)
            };
        }
        let seen = AtomicUsize::new(0);
        let place = Inherited { untracked_seen: Some(&seen), ..place };
        let visited = self.directory(handle.as_fd(), &place, cached)?;
        if seen.load(Relaxed) <= scan.limits.files {
            return Ok(visited);
        }
        scan.note(|notes| notes.forget_below(&place.path));
        scan.skip(place.path, SkipReason::TooManyFiles);
        Ok(Visited::Opaque(DirectoryContent::NotCovered))
    }
}
