//! The directories that make up the repository itself. Any of them can lie inside the worktree, under
//! any name, and must then be neither saved nor restored.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Repo;
use crate::base::as_path;
use crate::base::platform::FileStat;

/// These often link to a directory of the project's own, which is the user's work.
const SCRIPTS_AND_RULES: [&str; 2] = ["hooks", "info"];

/// Known by device and inode, so that no symlink, mount or other spelling hides one.
#[derive(Default)]
pub struct OwnDirectories(Vec<(u64, u64)>);

impl OwnDirectories {
    pub fn include(&self, found: &FileStat) -> bool {
        self.0.contains(&(found.device, found.inode))
    }

    /// Whether a path is one of them, or a symlink to one.
    pub fn are_reached_at(&self, path: &Path) -> bool {
        identity(path).is_some_and(|found| self.0.contains(&found))
    }

    /// False if it is known already, or is no directory.
    fn add(&mut self, path: &Path) -> bool {
        identity(path).filter(|found| !self.0.contains(found)).map(|found| self.0.push(found)).is_some()
    }

    /// Adds a directory, and the directories that its entries link to.
    fn add_with_links(&mut self, directory: &Path) {
        self.add(directory);
        for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if is_link && !SCRIPTS_AND_RULES.iter().any(|name| entry.file_name() == *name) {
                self.add(&entry.path());
            }
        }
    }
}

impl Repo {
    pub fn own_directories(&self) -> OwnDirectories {
        let (mut own, location) = (OwnDirectories::default(), &self.location);
        let mut stores = vec![location.common_dir.join("objects")];
        for variable in ["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"] {
            stores.extend(std::env::var_os(variable).iter().flat_map(std::env::split_paths));
        }
        while let Some(store) = stores.pop() {
            if own.add(&store) {
                own.add(&store.join("pack"));
                stores.extend(alternates_of(&store));
            }
        }
        own.add_with_links(&location.common_dir);
        if location.is_linked_worktree() {
            own.add_with_links(&location.git_dir);
        }
        let ref_storage = self.config_text("extensions.refStorage").unwrap_or_default();
        if let Some((_, directory)) = ref_storage.split_once("://") {
            own.add(&location.common_dir.join(directory));
        }
        own.add(&self.lfs_store());
        own
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|found| found.is_dir()).map(|found| (found.dev(), found.ino()))
}

/// The stores that an object store borrows from.
pub fn alternates_of(store: &Path) -> Vec<PathBuf> {
    let listing = std::fs::read(store.join("info/alternates")).unwrap_or_default();
    let lines = listing.split(|&byte| byte == b'\n').filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    lines.filter_map(|line| Some(store.join(as_path(&gix::quote::ansi_c::undo(line.into()).ok()?.0)))).collect()
}
