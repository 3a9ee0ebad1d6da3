//! Listing, measuring, copying, moving and deleting files and directories. None of it follows a symlink.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{BytePath, as_path, if_present};

/// What a directory holds, if it exists.
pub fn files_in(directory: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Creates a directory and those above it, with `mode` less the umask.
pub fn create_with_mode(directory: &Path, mode: u32) -> std::io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(mode).create(directory)
}

/// The room that deleting a file would give back.
pub fn occupied(path: &Path) -> u64 {
    path.symlink_metadata().map_or(0, |file| if file.nlink() > 1 { 0 } else { file.blocks() * 512 })
}

/// The same for a file or a whole directory.
pub fn room_taken(path: &Path) -> u64 {
    if is_directory(path) { files_in(path).map(|inner| room_taken(&inner)).sum() } else { occupied(path) }
}

/// The time since a file was last written, if it exists.
pub fn age(path: &Path) -> Option<Duration> {
    Some(path.symlink_metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Deletes a file, and returns the room that it took.
pub fn delete(path: &Path) -> Result<u64> {
    let room = occupied(path);
    let removed = if_present(fs::remove_file(path));
    Ok(removed.with_context(|| format!("cannot remove {}", path.display()))?.map_or(0, |()| room))
}

/// One of the XDG base directories. A variable that is not an absolute path does not count.
pub fn base_directory(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(in_home)))
}

pub fn config_home() -> Option<PathBuf> {
    let explicit = std::env::var_os("XDG_CONFIG_HOME").filter(|path| !path.is_empty());
    explicit.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")))
}

/// True for a dangling symlink too.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Whether `path` can be created below `root` without replacing anything or passing a symlink.
pub fn is_vacant(root: &Path, path: &BytePath) -> bool {
    let mut parents = path.parents().map(|parent| root.join(as_path(parent)));
    parents.all(|parent| is_directory(&parent) || !exists(&parent)) && !exists(&root.join(path.as_path()))
}

/// Copies what `is_wanted` accepts, by reflink where the file system can. Pipes and sockets are left out.
pub fn copy(from: &Path, to: &Path, is_wanted: &(impl Fn(&Path, bool) -> bool + Sync)) -> io::Result<()> {
    let Some(found) = if_present(from.symlink_metadata())? else { return Ok(()) };
    if !is_wanted(from, found.is_dir()) {
        Ok(())
    } else if found.is_dir() {
        fs::create_dir(to)?;
        fs::set_permissions(to, Permissions::from_mode(found.permissions().mode() | 0o700))?;
        let entries = fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()?;
        entries.par_iter().try_for_each(|entry| copy(&entry.path(), &to.join(entry.file_name()), is_wanted))
    } else if found.is_symlink() {
        symlink(fs::read_link(from)?, to)
    } else if found.is_file() {
        reflink_copy::reflink_or_copy(from, to)?;
        // Build tools go by modification times.
        let _ = fs::File::open(to).and_then(|file| file.set_modified(found.modified()?));
        fs::set_permissions(to, found.permissions())
    } else {
        Ok(())
    }
}

/// Moves a file or a directory, also to another file system. It is at `to` whole or not at all.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    let cannot_move = || format!("cannot move {} to {}", from.display(), to.display());
    fs::create_dir_all(to.parent().unwrap_or(to)).with_context(cannot_move)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let partial = to.with_added_extension("milestone-partial");
            remove(&partial)?;
            copy(from, &partial, &|_, _| true).and_then(|()| fs::rename(&partial, to)).with_context(cannot_move)?;
            super::platform::sync_file_system(&fs::File::open(to.parent().unwrap_or(to))?)?;
            remove(from)
        }
        moved => moved.with_context(cannot_move),
    }
}

/// Deletes a file or a directory, read-only directories in it too.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match is_directory(path) {
        true => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        }),
        false => fs::remove_file(path),
    };
    if_present(removed).map(drop).with_context(|| format!("cannot remove {}", path.display()))
}

fn make_writable(directory: &Path) {
    let _ = fs::set_permissions(directory, Permissions::from_mode(0o700));
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// The path without symlinks, as git will report it, although its end may not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        resolved = resolved.canonicalize().unwrap_or(resolved);
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}
