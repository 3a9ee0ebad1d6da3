//! One pass over the index file's entries that builds nothing, for questions too small for a full parse.

use std::fs::File;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::platform::map_file;
use crate::git::{ObjectKind, Repo, nul_separated};

const HEADER: usize = 12;
/// Times, device, inode, mode, owner and size.
const STAT_DATA: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
/// The extension by which a split index names the file with the rest of its entries.
const SPLIT_INDEX: &[u8] = b"link";

/// A hash of the entries without the extensions. `None` if the file does not hold them all.
pub fn fingerprint(repo: &Repo) -> Option<u64> {
    with_index(repo, |bytes, hash_size| Some(xxh3_64(&bytes[..read(bytes, hash_size, |_| {})?])))
}

/// A path may come more than once. A directory outside a sparse index ends in a slash.
pub fn for_each_tracked_path(repo: &Repo, mut visit: impl FnMut(&[u8])) -> Result<()> {
    if with_index(repo, |bytes, hash_size| read(bytes, hash_size, &mut visit)).is_none() && repo.index_path().exists() {
        nul_separated(&repo.git(["ls-files", "--sparse", "-z"]).output()?).for_each(visit);
    }
    Ok(())
}

fn with_index<T>(repo: &Repo, look: impl FnOnce(&[u8], usize) -> Option<T>) -> Option<T> {
    // Git replaces the index by renaming, so the mapped bytes stay as they are.
    let map = map_file(&File::open(repo.index_path()).ok()?).ok()?;
    look(&map, repo.hash(ObjectKind::Blob, b"").ok()?.as_bytes().len())
}

/// Returns where the entries end.
fn read(bytes: &[u8], hash_size: usize, mut visit: impl FnMut(&[u8])) -> Option<usize> {
    let number = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let version = number(4).filter(|version| bytes.starts_with(b"DIRC") && (2..=4).contains(version))?;
    let up_to_nul = |at: usize| Some(std::ffi::CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_bytes());
    let (mut at, mut path) = (HEADER, Vec::new());
    for _ in 0..number(8)? {
        let start = at;
        at += STAT_DATA + hash_size;
        let flags = u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?);
        at += if flags & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        if version == 4 {
            let dropped = variable_number(bytes, &mut at)?;
            let suffix = up_to_nul(at)?;
            path.truncate(path.len().checked_sub(dropped)?);
            path.extend_from_slice(suffix);
            visit(&path);
            at += suffix.len() + 1;
        } else {
            let name = match flags & NAME_LENGTH {
                NAME_LENGTH => up_to_nul(at)?,
                length => bytes.get(at..at + usize::from(length))?,
            };
            visit(name);
            at = start + (at - start + name.len() + 1).next_multiple_of(8);
        }
    }
    let (end, checksum) = (at, bytes.len().checked_sub(hash_size)?);
    while at < checksum {
        if bytes[at..].starts_with(SPLIT_INDEX) {
            return None;
        }
        at += 8 + number(at + 4)?;
    }
    (at == checksum).then_some(end)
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
