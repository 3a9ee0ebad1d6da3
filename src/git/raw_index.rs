//! The index file's bytes, for questions that are too small or too frequent for a full parse.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use gix::hash::Kind;
use memmap2::Mmap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Repo, nul_separated};
use crate::base::platform::{FileStat, map_file};

const HEADER: usize = 12;
/// Times, device, inode, mode, owner and size.
const STAT_DATA: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
/// The extension by which a split index names the file with the rest of its entries.
const SPLIT_INDEX: &[u8] = b"link";

pub(super) struct RawIndex {
    bytes: Mmap,
    pub hash: Kind,
    /// In nanoseconds since 1970.
    pub written: i64,
}

/// An entry without its path.
#[derive(Clone, Copy)]
pub(super) struct RawEntry<'a> {
    pub stat: &'a [u8; STAT_DATA],
    pub id: &'a [u8],
    /// Whether it is in conflict, or has a flag such as assume-unchanged.
    pub is_flagged: bool,
}

/// What surrounds the entries.
pub(super) struct Sections<'a> {
    /// The header and the entries.
    entries: &'a [u8],
    /// Each with its four-letter name.
    pub extensions: Vec<(&'a [u8], &'a [u8])>,
}

impl Sections<'_> {
    pub fn extension(&self, name: &[u8]) -> Option<&[u8]> {
        self.extensions.iter().find(|(found, _)| *found == name).map(|(_, content)| *content)
    }
}

impl Repo {
    /// A hash of the index's entries without its extensions. `None` if the file does not hold them all.
    pub fn index_entries_fingerprint(&self) -> Option<u64> {
        Some(xxh3_64(self.raw_index()?.read(|_, _| {})?.entries))
    }

    /// A path may come more than once. A directory outside a sparse index ends in a slash.
    pub fn for_each_tracked_path(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let is_read = self.raw_index().is_some_and(|index| index.read(|path, _| visit(path)).is_some());
        if !is_read && self.index_path().exists() {
            nul_separated(&self.git(["ls-files", "--sparse", "-z"]).output()?).for_each(visit);
        }
        Ok(())
    }

    fn raw_index(&self) -> Option<RawIndex> {
        RawIndex::open(&self.index_path(), self.gix().object_hash())
    }
}

impl RawIndex {
    pub fn open(path: &Path, hash: Kind) -> Option<RawIndex> {
        // Git replaces the index by renaming, so the mapped bytes stay as they are.
        let file = File::open(path).ok()?;
        Some(RawIndex { bytes: map_file(&file).ok()?, hash, written: FileStat::of(&file).ok()?.modified })
    }

    /// Visits each entry with its path. `None` if the file is damaged, or is half of a split index.
    pub fn read<'a>(&'a self, mut visit: impl FnMut(&[u8], RawEntry<'a>)) -> Option<Sections<'a>> {
        let (bytes, hash_size) = (&self.bytes[..], self.hash.len_in_bytes());
        let number = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        let version = number(4).filter(|version| bytes.starts_with(b"DIRC") && (2..=4).contains(version))?;
        let up_to_nul = |at: usize| Some(std::ffi::CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_bytes());
        let (mut at, mut path) = (HEADER, Vec::new());
        for _ in 0..number(8)? {
            let start = at;
            let (stat, rest) = bytes.get(at..)?.split_first_chunk()?;
            let (id, rest) = rest.split_at_checked(hash_size)?;
            let flags = u16::from_be_bytes(*rest.first_chunk()?);
            let entry = RawEntry { stat, id, is_flagged: flags & !NAME_LENGTH != 0 };
            at += STAT_DATA + hash_size + if flags & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
            if version == 4 {
                let dropped = variable_number(bytes, &mut at)?;
                let suffix = up_to_nul(at)?;
                path.truncate(path.len().checked_sub(dropped)?);
                path.extend_from_slice(suffix);
                visit(&path, entry);
                at += suffix.len() + 1;
            } else {
                let name = match flags & NAME_LENGTH {
                    NAME_LENGTH => up_to_nul(at)?,
                    length => bytes.get(at..at + usize::from(length))?,
                };
                visit(name, entry);
                at = start + (at - start + name.len() + 1).next_multiple_of(8);
            }
        }
        let mut sections = Sections { entries: bytes.get(..at)?, extensions: Vec::new() };
        let checksum = bytes.len().checked_sub(hash_size)?;
        while at < checksum {
            let end = at + 8 + number(at + 4)?;
            sections.extensions.push((&bytes[at..at + 4], bytes.get(at + 8..end)?));
            at = end;
        }
        (at == checksum && sections.extension(SPLIT_INDEX).is_none()).then_some(sections)
    }
}

/// Git's encoding: seven bits to a byte, and each further byte adds one first.
fn variable_number(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}
