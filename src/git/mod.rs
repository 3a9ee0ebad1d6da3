//! Git's objects, refs, index and rules. Only this module knows whether gix or the git executable
//! does the work.

mod attribute_stack;
mod attributes;
mod checkout;
mod command;
mod commits;
mod config;
mod database;
mod hooks;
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
mod packs;
mod path_pattern;
mod pathspec;
mod pipes;
mod raw_index;
mod reflog;
mod refs;
mod rule_files;
mod scratch;
mod setup;
mod spelling;
mod stale_entries;
mod status;
mod tree;
mod usage;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use thread_local::ThreadLocal;

pub use attributes::{ATTRIBUTES_FILE, Attributes, Conversion};
pub use command::{Git, detached_command, nul_separated, own_command, unquote};
pub use commits::CommitInfo;
pub use ignore::IgnoreList;
pub use index::{IndexDirectory, IndexEntry, IndexFile, IndexState, Layer};
pub use index_edit::{IndexChange, IndexEdit};
pub use lfs::LfsPointer;
pub use line_counts::{FileDiff, FileStatus, Stats};
pub use location::Location;
pub use lock::{GitLock, Lock, is_locked, lock_within};
pub use merge::ConflictChoice;
pub use objects::{IN_MEMORY_LIMIT, ObjectKind};
pub use oid::Oid;
pub use own_directories::{OwnDirectories, alternates_of};
pub use packs::{LARGE_OBJECT, Pack};
pub use pathspec::{PathPatterns, Pathspec};
pub use reflog::{ReflogEntry, ReflogMark, StashEntry};
pub use refs::{Head, RefMove, Refs, is_valid_ref_name};
pub use rule_files::read_rule_file;
pub use scratch::Scratch;
pub use spelling::{Folding, is_one_file, precomposed};
pub use stale_entries::stale_paths;
pub use tree::{Change, Item, Mode, Tree, TreeId, is_safe_name, passes_fsck};

use config::Config;
use database::Database;
use scratch::Sharing;
use setup::Setup;

use crate::base::{Caller, Fault, words};

pub struct Repo {
    pub location: Location,
    pub refs: Refs,
    pub caller: Arc<Caller>,
    /// How long to wait for one of our own locks.
    pub lock_wait: Duration,
    config: Config,
    store: Arc<gix::odb::Store>,
    handles: ThreadLocal<Database>,
    indexed_attributes: rule_files::IndexedAttributes,
    pending: loose::Pending,
    trees: tree::TreeCache,
    scratch: OnceLock<Scratch>,
    folding: OnceLock<Folding>,
}

impl Repo {
    /// For hooks and background work. Whatever a user asks for starts in `ops::open`.
    pub fn open(location: Location) -> Result<Repo> {
        Repo::open_for(location, &Caller::unattended())
    }

    pub fn open_for(location: Location, caller: &Arc<Caller>) -> Result<Repo> {
        if location.is_linked_worktree()
            && location.work_dir.as_ref().is_none_or(|root| !root.exists())
            && let Some(root) = location.linked_root().filter(|root| !root.exists())
        {
            return Err(Fault::NotFound.error(
                format!("the worktree {} is gone", root.display()),
                words("change into another worktree; its snapshots are in: ").command("milestone log --all"),
            ));
        }
        Repo::read_setup(&location, caller).map_err(|error| {
            Fault::Failed.error(
                format!("cannot open the repository in {}: {error}", location.git_dir.display()),
                "check that `git status` works here; another user's repository must be listed in safe.directory",
            )
        })
    }

    fn read_setup(found: &Location, caller: &Arc<Caller>) -> Result<Repo> {
        let setup = Setup::read(found)?;
        let (location, hash) = (setup.apply_to(found.clone()), setup.hash()?);
        let config = setup.whole_config(&location)?;
        setup::check_trust(found, &config)?;
        let refs = Refs::new(&location, hash, setup.has_plain_refs());
        Ok(Repo {
            store: database::open(&location, hash, &refs, &config)?,
            refs,
            location,
            config,
            caller: Arc::clone(caller),
            lock_wait: Duration::from_secs(120),
            handles: ThreadLocal::new(),
            indexed_attributes: Default::default(),
            pending: Default::default(),
            trees: Default::default(),
            scratch: OnceLock::new(),
            folding: OnceLock::new(),
        })
    }

    /// The worktree's root.
    pub fn root(&self) -> Result<&Path> {
        self.location.work_dir.as_deref().ok_or_else(|| {
            Fault::Conflict.error(
                format!("{} is a bare repository: it has no working tree", self.location.git_dir.display()),
                "run this in a worktree; make one with: git worktree add <path>",
            )
        })
    }

    /// A plumbing command in this repository, run from the worktree's root.
    pub fn git(&self, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Git {
        Git::plumbing_in(&self.location).without_hooks_of(&self.config).args(arguments)
    }

    /// For comparing trees. With an index, git reads a file on disk in place of a blob that it
    /// believes to be the same, and it is wrong about edits that keep a file's size and time.
    pub fn git_without_index(&self, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Git {
        self.git(arguments).env("GIT_INDEX_FILE", self.location.worktree_state_dir().join("no-index"))
    }

    pub fn config_bool(&self, key: &str) -> Option<bool> {
        self.config.boolean(key)
    }

    pub fn config_text(&self, key: &str) -> Option<String> {
        self.config.value(key).map(|value| value.lossy().into_owned())
    }

    pub fn config_path(&self, key: &str) -> Option<PathBuf> {
        self.config.path(key, &self.location)
    }

    pub fn is_sparse(&self) -> bool {
        self.config_bool("core.sparseCheckout") == Some(true)
    }

    /// Whether `core.sharedRepository` lets other users write here.
    pub fn is_shared(&self) -> bool {
        Sharing::of(&self.config).lets_others_write()
    }

    /// Where temporary files go. Using it first clears what crashed runs left behind.
    pub fn scratch(&self) -> Result<&Scratch> {
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch);
        }
        let scratch = Scratch::open(&self.location.shared_state_dir(), Sharing::of(&self.config))?;
        Ok(self.scratch.get_or_init(|| scratch))
    }

    pub fn is_read_only(&self) -> bool {
        let is_refused = |path: &Path| {
            rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err_and(|error| error != rustix::io::Errno::NOENT)
        };
        is_refused(&self.location.common_dir.join("objects")) || is_refused(&self.location.shared_state_dir())
    }

    /// For reading a repository that cannot be written. Nothing can be flushed afterwards.
    pub fn use_scratch_elsewhere(&self) -> Result<()> {
        let scratch = Scratch::temporary()?;
        self.scratch.get_or_init(|| scratch);
        Ok(())
    }

    fn gix(&self) -> &Database {
        self.handles.get_or(|| Database::of(&self.store))
    }
}
