//! The least that any snapshot must do: readdir and lstat, on two threads.

use std::collections::HashMap;
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use rayon::prelude::*;

pub fn bare(root: &Path) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
    pool.install(|| walk(root, &|_, _| {}))
}

/// Each file's inode and change time, which any write alters.
pub fn stamps(root: &Path) -> Result<HashMap<PathBuf, (u64, i64, i64)>> {
    let stamps = Mutex::new(HashMap::new());
    walk(root, &|entry, meta| {
        let stamp = (meta.ino(), meta.ctime(), meta.ctime_nsec());
        let mut stamps = stamps.lock().expect("no visitor panics");
        stamps.insert(entry.path(), stamp);
    })?;
    Ok(stamps.into_inner()?)
}

fn walk(dir: &Path, visit: &(impl Fn(&DirEntry, &Metadata) + Sync)) -> Result<()> {
    let mut children = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            visit(&entry, &entry.metadata()?);
        } else if entry.file_name() != ".git" {
            children.push(entry.path());
        }
    }
    children.par_iter().try_for_each(|child| walk(child, visit))
}
