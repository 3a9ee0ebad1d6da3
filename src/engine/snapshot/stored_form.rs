//! Files that a snapshot holds in git's form alone, because their filter gives exactly the same bytes
//! back. A copy of an LFS file would be large, and one of a git-crypt file would be plain text.

use std::path::Path;

use anyhow::Result;
use rustix::fs::CWD;

use super::loose_files::open_regular;
use crate::base::BytePath;
use crate::git::{Oid, Repo};

/// Whether LFS has this file's content, under the pointer in `blob`.
pub fn is_in_lfs(repo: &Repo, blob: Oid, file: &Path) -> bool {
    let is_same = || {
        let (pointer, (file, stat)) = (repo.lfs_pointer(blob)?, open_regular(CWD, file).ok()?);
        let stored = repo.lfs_content_path(&pointer.id).metadata().ok()?;
        Some(stat.size == pointer.size && stored.len() == pointer.size && pointer.describes(file))
    };
    is_same() == Some(true)
}

/// Stores a file as git-crypt encrypts it. `None` if it does not, and the file must be saved as it is.
pub fn store_encrypted(repo: &Repo, path: &BytePath) -> Result<Option<Oid>> {
    const SIGNATURE: &[u8] = b"\0GITCRYPT\0";
    let git = repo.git(["-c", "core.safecrlf=false", "-c", "core.fsync=loose-object", "hash-object", "-w", "--"]);
    let Some(blob) = Oid::parse(git.arg(path).outcome()?.stdout) else { return Ok(None) };
    Ok(repo.read(blob)?.starts_with(SIGNATURE).then_some(blob))
}
