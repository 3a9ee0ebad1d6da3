//! The stat cache's file: one block for each directory, then a header.
//!
//! A scan appends only the blocks that changed and a new header, so saving costs what changed. The
//! file is never synced. Every block carries a checksum instead, and a bad one is a cache miss.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use memmap2::Mmap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Files;
use super::index::IndexMarks;
use super::node::{DirectoryContent, Kind, Node, Outline};
use super::rules::StoredRules;
use super::watcher::Token;
use crate::git::{IndexState, Repo};

/// Seeds the checksums, so that another version's cache is simply rebuilt.
const FORMAT_VERSION: u64 = 6;
const TOLERATED_GARBAGE: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The sequence number of the record that keeps the cached objects alive.
    pub record: u32,
    pub top: u64,
    pub live_bytes: u64,
    pub files: Files,
    pub index: IndexState,
    pub ignore_rules: StoredRules,
    pub index_marks: IndexMarks,
    /// Everything that changed before the watcher gave out this token is in the cache.
    pub token: Option<Token>,
}

pub struct Cache {
    map: Mmap,
    pub header: Header,
}

fn cache_path(repo: &Repo) -> PathBuf {
    repo.location.worktree_state_dir().join("stat-cache")
}

impl Cache {
    pub fn open(repo: &Repo) -> Option<Cache> {
        let map = crate::base::platform::map_file(&File::open(cache_path(repo)).ok()?).ok()?;
        let header = read_block(&map, u64::from_le_bytes(*map.last_chunk()?))?.0;
        Some(Cache { map, header })
    }

    /// A directory, and the size of its block.
    pub fn node(&self, block: u64) -> Option<(Node<'_>, u64)> {
        read_block(&self.map, block)
    }

    pub fn outline(&self, block: u64) -> Option<(Outline, u64)> {
        read_block(&self.map, block)
    }
}

fn read_block<'a, T: Deserialize<'a>>(bytes: &'a [u8], offset: u64) -> Option<(T, u64)> {
    let (length, rest) = bytes.get(offset as usize..)?.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    if xxh3_64_with_seed(body, FORMAT_VERSION) != u64::from_le_bytes(*checksum) {
        return None;
    }
    Some((postcard::from_bytes(body).ok()?, body.len() as u64 + 12))
}

/// Blocks to be appended.
pub struct Blocks {
    start: u64,
    bytes: Vec<u8>,
}

impl Blocks {
    pub fn after(cache: Option<&Cache>) -> Blocks {
        Blocks { start: cache.map_or(0, |cache| cache.map.len() as u64), bytes: Vec::new() }
    }

    /// Returns the block's offset and size.
    pub fn push(&mut self, value: &impl Serialize) -> Result<(u64, u64)> {
        let offset = self.end();
        let body = postcard::to_stdvec(value)?;
        self.bytes.extend(u32::try_from(body.len())?.to_le_bytes());
        self.bytes.extend(xxh3_64_with_seed(&body, FORMAT_VERSION).to_le_bytes());
        self.bytes.extend(body);
        Ok((offset, self.end() - offset))
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

/// What a scan learned, to be saved once a record holds the same trees.
pub struct CacheUpdate {
    old: Option<Cache>,
    blocks: Blocks,
    header: Header,
}

impl CacheUpdate {
    pub(super) fn new(old: Option<Cache>, blocks: Blocks, header: Header) -> CacheUpdate {
        CacheUpdate { old, blocks, header }
    }

    /// Hold [`Repo::lock_worktree`]. A failure costs the next scan some time and nothing else.
    pub fn save(mut self, repo: &Repo, record: u32) -> Result<()> {
        self.header.record = record;
        if self.old.as_ref().is_some_and(|old| old.header == self.header) {
            return Ok(());
        }
        if self.blocks.end() > 2 * self.header.live_bytes + TOLERATED_GARBAGE {
            let mut compact = Blocks::after(None);
            self.header.top = self.copy(self.header.top, &mut compact)?;
            self.blocks = compact;
        }
        let (header, _) = self.blocks.push(&self.header)?;
        self.blocks.bytes.extend(header.to_le_bytes());
        match self.blocks.start {
            0 => repo.scratch()?.replace(&cache_path(repo), &self.blocks.bytes, false),
            end => Ok(File::options().write(true).open(cache_path(repo))?.write_all_at(&self.blocks.bytes, end)?),
        }
    }

    fn copy(&self, block: u64, into: &mut Blocks) -> Result<u64> {
        let found = match (block.checked_sub(self.blocks.start), &self.old) {
            (Some(offset), _) => read_block(&self.blocks.bytes, offset),
            (None, old) => old.as_ref().and_then(|old| old.node(block)),
        };
        let (mut node, _): (Node<'_>, _) = found.context("the stat cache is damaged")?;
        for entry in &mut node.entries {
            if let Kind::Directory { holds: DirectoryContent::Block(child), .. } = &mut entry.kind {
                *child = self.copy(*child, into)?;
            }
        }
        Ok(into.push(&node)?.0)
    }
}
