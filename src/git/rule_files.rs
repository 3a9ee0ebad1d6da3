//! Where the content of an ignore or attributes file comes from: the disk, the index or a tree.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rustix::fs::{CWD, OFlags};
use tempfile::TempDir;

use super::{ATTRIBUTES_FILE, Oid, Repo, TreeId};
use crate::base::{BytePath, as_path};

/// Git does not read larger rule files either.
const MAX_RULE_FILE: u64 = 100 << 20;

/// A rule file of the user's, the system's or the git directory's. It may be a symlink.
pub fn read_outer(path: &Path) -> Option<Vec<u8>> {
    read(CWD, path.as_os_str().as_encoded_bytes(), OFlags::empty())
}

/// As in git, a symlink in the worktree counts as no file.
pub fn read_rule_file(directory: BorrowedFd<'_>, name: &[u8]) -> Option<Vec<u8>> {
    read(directory, name, OFlags::NOFOLLOW)
}

pub fn read_in_worktree(path: &Path) -> Option<Vec<u8>> {
    read_rule_file(CWD, path.as_os_str().as_encoded_bytes())
}

/// Never waits on a pipe.
fn read(directory: BorrowedFd<'_>, name: &[u8], more_flags: OFlags) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC | more_flags;
    let file = File::from(rustix::fs::openat(directory, name, flags, rustix::fs::Mode::empty()).ok()?);
    file.metadata().ok().filter(|found| found.is_file() && found.len() < MAX_RULE_FILE)?;
    let mut content = Vec::new();
    file.take(MAX_RULE_FILE).read_to_end(&mut content).ok().map(|_| content)
}

/// The attribute files and sparse directories in the index, and the fingerprint of that index.
#[derive(Default)]
pub struct IndexedAttributes(Mutex<Option<(Option<u64>, Arc<Entries>)>>);

/// The path of a sparse directory ends in a slash.
type Entries = HashMap<BytePath, Oid>;

impl Repo {
    /// The tree that `GIT_ATTR_SOURCE` or `attr.tree` puts in place of the worktree's attribute files.
    pub(super) fn attribute_source(&self) -> Result<Option<TreeId>> {
        let from_variable = std::env::var_os("GIT_ATTR_SOURCE").map(|name| (name.as_encoded_bytes().into(), (2, 41)));
        let from_config = self.config.value("attr.tree").map(|name| (name.clone(), (2, 43)));
        let Some((name, known_since)): Option<(BytePath, _)> = from_variable.or(from_config) else { return Ok(None) };
        let version = self.git(["version"]).text()?;
        let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
        if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < known_since {
            return Ok(None);
        }
        let tree = |oid: Oid| match self.header(oid) {
            Some((super::ObjectKind::Commit, _)) => self.tree_of(Some(oid)),
            _ => Ok(self.tree_id(oid)),
        };
        self.resolve_commit_or_tree(&name)?.map(tree).transpose()
    }

    /// The index's version of an attribute file, which applies if there is none on disk.
    pub(super) fn indexed_attribute_file(&self, path: &BytePath) -> Result<Option<Oid>> {
        let entries = self.indexed_attribute_entries()?;
        for length in path.parents().map(|parent| parent.len() + 1) {
            if let Some(&tree) = entries.get(&path[..length]) {
                return Ok(self.find_leaf(self.tree_id(tree), &path[length..])?.map(|item| item.oid));
            }
        }
        Ok(entries.get(path).copied())
    }

    fn indexed_attribute_entries(&self) -> Result<Arc<Entries>> {
        let mut known = self.indexed_attributes.0.lock().unwrap_or_else(PoisonError::into_inner);
        let fingerprint = self.index_fingerprint(i64::MAX);
        if let Some((_, entries)) = known.as_ref().filter(|(known, _)| *known == fingerprint) {
            return Ok(Arc::clone(entries));
        }
        let mut entries = Entries::new();
        if fingerprint.is_some() {
            // One thread, because the caller may be one of several that wait for this.
            let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
            let index = gix::index::File::at(self.index_path(), self.gix().object_hash(), true, options)?;
            // In a conflict git takes our side.
            for entry in index.entries().iter().filter(|entry| matches!(entry.stage_raw(), 0 | 2)) {
                let path: &[u8] = entry.path(&index);
                if path.ends_with(ATTRIBUTES_FILE) || path.ends_with(b"/") {
                    entries.insert(path.into(), Oid(entry.id));
                }
            }
        }
        Ok(Arc::clone(&known.insert((fingerprint, Arc::new(entries))).1))
    }

    /// `hash-object` and `cat-file` do not look in the index for attributes. If a path gets some from
    /// there, this is a worktree for them that has those files on disk. Everything else in it is a
    /// symlink into the real one, where a filter may keep its script or key.
    pub(super) fn worktree_with_indexed_attributes(&self, path: &BytePath) -> Result<Option<TempDir>> {
        let root = self.root()?;
        let directories: Vec<&[u8]> = [&b""[..]].into_iter().chain(path.parents()).collect();
        let mut missing = Vec::new();
        for file in directories.iter().map(|&directory| BytePath::from(directory).join(ATTRIBUTES_FILE)) {
            if read_in_worktree(&root.join(file.as_path())).is_none() {
                missing.extend(self.indexed_attribute_file(&file)?.map(|blob| (file, blob)));
            }
        }
        if missing.is_empty() {
            return Ok(None);
        }
        let stand_in = self.scratch()?.directory()?;
        fs::create_dir_all(stand_in.path().join(as_path(path.split_name().0)))?;
        for (file, blob) in missing {
            fs::write(stand_in.path().join(file.as_path()), self.read(blob)?)?;
        }
        for directory in directories.into_iter().map(as_path) {
            for entry in root.join(directory).read_dir().into_iter().flatten().flatten() {
                let place = stand_in.path().join(directory).join(entry.file_name());
                if place.exists() {
                    continue;
                } else if entry.file_name().as_encoded_bytes() == ATTRIBUTES_FILE {
                    fs::write(place, read_in_worktree(&entry.path()).unwrap_or_default())?;
                } else {
                    std::os::unix::fs::symlink(entry.path(), place)?;
                }
            }
        }
        Ok(Some(stand_in))
    }
}
