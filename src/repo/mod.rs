//! Git's objects, refs, index and rules. Only this module knows whether gix or the git executable
//! does the work.

mod attributes;
mod checkout;
mod commits;
mod git;
mod ignore;
mod index;
mod index_edit;
mod lfs;
mod line_counts;
mod location;
mod lock;
mod loose;
mod merge;
mod objects;
mod oid;
mod own_directories;
mod pathspec;
mod reflog;
mod refs;
mod scratch;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use thread_local::ThreadLocal;

pub use attributes::{ATTRIBUTES_FILE, Attributes, Conversion};
pub use commits::CommitInfo;
pub use git::{Git, detached_command, nul_separated};
pub use ignore::{IgnoreList, config_home};
pub use index::{IndexDirectory, IndexEntry, IndexFile, IndexState, Layer};
pub use index_edit::{IndexChange, IndexEdit};
pub use lfs::LfsPointer;
pub use line_counts::{FileDiff, Stats, Status};
pub use location::Location;
pub use lock::{GitLock, Lock, is_locked, lock_within};
pub use merge::{ConflictChoice, Merged};
pub use objects::{IN_MEMORY_LIMIT, ObjectKind};
pub use oid::Oid;
pub use own_directories::OwnDirectories;
pub use pathspec::{PathPatterns, Pathspec};
pub use reflog::{ReflogEntry, ReflogMark, StashEntry};
pub use refs::{Head, RefMove, Refs};
pub use scratch::Scratch;
pub use tree::{Change, Item, Mode, Tree, TreeId, is_safe_name, passes_fsck};

use crate::error::problem;
use crate::progress::Progress;

pub struct Repo {
    pub location: Location,
    pub refs: Refs,
    pub progress: Arc<Progress>,
    /// How long to wait for one of our own locks.
    pub lock_wait: Duration,
    shared: gix::ThreadSafeRepository,
    handles: ThreadLocal<gix::Repository>,
    pending: loose::Pending,
    trees: tree::TreeCache,
    scratch: OnceLock<Scratch>,
}

impl Repo {
    pub fn open(mut location: Location) -> Result<Repo> {
        let shared = gix::ThreadSafeRepository::open_opts(&location.git_dir, open_options()).map_err(|error| {
            // gix cannot tell who owns a directory that is not there, and calls that unsafe.
            if let Some(root) = location.linked_root().filter(|root| !root.exists()) {
                return problem(
                    format!("the worktree {} is gone", root.display()),
                    "change into another worktree; its snapshots are in: git milestone log --all",
                );
            }
            problem(
                format!("cannot open the repository in {}: {error}", location.git_dir.display()),
                "check that `git status` works here; another user's repository must be listed in safe.directory",
            )
        })?;
        let handle = shared.to_thread_local();
        if !location.work_dir_is_explicit && !location.is_linked_worktree() {
            let config = handle.config_snapshot();
            if config.boolean("core.bare") == Some(true) {
                location.work_dir = None;
            } else if let Some(root) = config.string("core.worktree") {
                location.work_dir = location.git_dir.join(crate::text::as_path(&root)).canonicalize().ok();
            }
        }
        let repo = Repo {
            refs: Refs::new(&location, handle.object_hash()),
            location,
            progress: Arc::default(),
            lock_wait: Duration::from_secs(120),
            shared,
            handles: ThreadLocal::new(),
            pending: Default::default(),
            trees: Default::default(),
            scratch: OnceLock::new(),
        };
        repo.handles.get_or(|| handle);
        Ok(repo)
    }

    /// The worktree's root.
    pub fn root(&self) -> Result<&Path> {
        self.location.work_dir.as_deref().ok_or_else(|| {
            problem(
                format!("{} is a bare repository: it has no working tree", self.location.git_dir.display()),
                "run this in a worktree; make one with: git worktree add <path>",
            )
        })
    }

    /// A plumbing command in this repository, run from the worktree's root.
    pub fn git(&self, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Git {
        Git::plumbing_in(&self.location).args(arguments)
    }

    /// For comparing trees. With an index, git reads a file on disk in place of a blob that it
    /// believes to be the same, and it is wrong about edits that keep a file's size and time.
    pub fn git_without_index(&self, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Git {
        self.git(arguments).env("GIT_INDEX_FILE", self.location.worktree_state_dir().join("no-index"))
    }

    pub fn config_bool(&self, key: &str) -> Option<bool> {
        self.gix().config_snapshot().boolean(key)
    }

    pub fn config_text(&self, key: &str) -> Option<String> {
        self.gix().config_snapshot().string(key).map(|value| value.to_string())
    }

    pub fn config_path(&self, key: &str) -> Option<PathBuf> {
        self.gix().config_snapshot().trusted_path(key).ok().flatten()
    }

    pub fn is_sparse(&self) -> bool {
        self.config_bool("core.sparseCheckout") == Some(true)
    }

    /// Where temporary files go. Using it first clears what crashed runs left behind.
    pub fn scratch(&self) -> Result<&Scratch> {
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch);
        }
        let sharing = self.config_text("core.sharedRepository");
        let scratch = Scratch::open(&self.location.shared_state_dir(), sharing.as_deref())?;
        Ok(self.scratch.get_or_init(|| scratch))
    }

    fn gix(&self) -> &gix::Repository {
        self.handles.get_or(|| self.shared.to_thread_local())
    }
}

fn open_options() -> gix::open::Options {
    let mut options = gix::open::Options::default().open_path_as_is(true).bail_if_untrusted(true);
    // gix does not read what `git -c` hands down.
    if let Some(words) = std::env::var("GIT_CONFIG_PARAMETERS").ok().and_then(|text| shell_words::split(&text).ok()) {
        options = options.cli_overrides(words);
    }
    if let Some(path) = system_config_of_other_prefix() {
        options = options.system_config_path(path);
    }
    options
}

/// gix assumes `/etc/gitconfig`; a git from Homebrew or conda keeps its own.
fn system_config_of_other_prefix() -> Option<PathBuf> {
    if std::env::var_os("GIT_CONFIG_SYSTEM").is_some() || std::env::var_os("GIT_CONFIG_NOSYSTEM").is_some() {
        return None;
    }
    let inside_prefix = std::env::var_os("GIT_EXEC_PATH").map(PathBuf::from).or_else(|| which::which("git").ok())?;
    Some(inside_prefix.parent()?.parent()?.join("etc/gitconfig")).filter(|path| path.is_file())
}
