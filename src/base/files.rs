//! Listing, measuring and deleting files.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::if_present;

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
