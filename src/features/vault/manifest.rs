//! What a backup says about itself, and where its parts are.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::BytePath;
use crate::engine::store::parse_versioned;
use crate::git::Oid;

const FORMAT_VERSION: u32 = 1;
pub const MANIFEST: &str = "backup.toml";
/// The git directory.
pub const GIT: &str = "git";
/// For each worktree, the large and ignored files that no checkpoint holds.
pub const FILES: &str = "files";
/// In the git directory, until a restore has finished: the manifest, and [`FILES`].
pub const UNFINISHED: &str = "milestones/vault-restore";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    /// The main worktree's root, or a bare repository's git directory.
    pub root: BytePath,
    /// The main one comes first.
    #[serde(default, rename = "worktree")]
    pub worktrees: Vec<SavedWorktree>,
    #[serde(default)]
    pub not_saved: Vec<NotSaved>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedWorktree {
    /// Its git directory's name under `worktrees/`. `None` for the main one.
    pub name: Option<BytePath>,
    pub root: BytePath,
    /// The tree of the record that has its files and index.
    pub record: Oid,
    /// Some of the names in its root, by which it is recognised without its `.git`.
    pub names: Vec<BytePath>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NotSaved {
    /// From the root, or absolute in another worktree.
    pub path: BytePath,
    pub reason: String,
}

impl Manifest {
    pub fn new(root: &Path) -> Manifest {
        Manifest { version: FORMAT_VERSION, root: root.into(), worktrees: Vec::new(), not_saved: Vec::new() }
    }

    pub fn parse(content: &[u8]) -> Result<Manifest> {
        parse_versioned("the backup", content, FORMAT_VERSION)
    }

    /// `None` for a bare repository.
    pub fn main(&self) -> Option<&SavedWorktree> {
        self.worktrees.first().filter(|worktree| worktree.name.is_none())
    }
}

impl SavedWorktree {
    /// Where its large and ignored files are in a backup.
    pub fn files(&self) -> PathBuf {
        let folder = self.name.as_ref().map_or("main".into(), |name| BytePath([b"worktree-", &name[..]].concat()));
        Path::new(FILES).join(folder.as_path())
    }

    pub fn git_dir(&self, common_dir: &Path) -> PathBuf {
        self.name.as_ref().map_or(common_dir.to_owned(), |name| common_dir.join("worktrees").join(name.as_path()))
    }
}
