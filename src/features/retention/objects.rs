//! Facts about the object store that only upkeep needs.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::base::if_present;
use crate::git::{Oid, Repo};

pub fn loose_objects(repo: &Repo) -> Result<HashSet<Oid>> {
    let mut found = HashSet::new();
    for prefix in (0..=u8::MAX).map(|byte| format!("{byte:02x}")) {
        let files = if_present(fs::read_dir(repo.location.common_dir.join("objects").join(&prefix)))?;
        let names = files.into_iter().flatten().flatten().map(|file| file.file_name());
        found.extend(names.filter_map(|name| Oid::parse([prefix.as_bytes(), name.as_encoded_bytes()].concat())));
    }
    Ok(found)
}

/// The bytes that each object takes where it is stored, compressed or as a delta.
pub fn stored_sizes(repo: &Repo, objects: impl Iterator<Item = Oid>) -> Result<Vec<u64>> {
    let input: String = objects.map(|oid| format!("{oid}\n")).collect();
    if input.is_empty() {
        return Ok(Vec::new());
    }
    let sizes = repo.git(["cat-file", "--buffer", "--batch-check=%(objectsize:disk)"]).input(input).text()?;
    Ok(sizes.lines().map(|line| line.parse().unwrap_or(0)).collect())
}

/// Sets a file's time, in seconds since 1970. It need not be writable.
pub fn set_time(path: &Path, seconds: i64) -> std::io::Result<()> {
    let time = rustix::fs::Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = rustix::fs::Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(rustix::fs::CWD, path, &times, rustix::fs::AtFlags::empty())?)
}
