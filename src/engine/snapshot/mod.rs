//! Reading a worktree's whole state into trees, without changing anything that the user can see.
//!
//! A scan has three passes: `walk` finds what differs from the stat cache, `content` reads those
//! files, and `assemble` writes the trees of the directories above them.

mod assemble;
mod cache;
mod changed_paths;
pub mod companions;
mod content;
mod ignored_paths;
mod index;
mod links;
mod listing;
mod loose_files;
mod node;
pub mod operation;
mod ref_table;
mod respelling;
mod restless;
mod rules;
mod staging;
mod stored_form;
mod walk;
pub mod watcher;

use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use cache::CacheUpdate;
pub use ignored_paths::IgnoredPaths;
pub use links::Link;
pub use loose_files::{identify_file, open_regular, store_file};
pub use ref_table::RefTable;
pub use rules::{IGNORE_FILE, PastIgnores, read_ignore_file, refuse_pipes};
pub use staging::Unconverted;

use crate::base::platform::FileStat;
use crate::base::platform::watching::REPORTS_WRITES_AT_ONCE;
use crate::base::settings::CheckpointSettings;
use crate::base::{BytePath, Fault, Unit, trace};
use crate::git::{Attributes, Head, IndexFile, IndexState, OwnDirectories, ReflogMark, Repo, TreeId};
use cache::{Cache, Header};
use changed_paths::ChangedPaths;

/// The passes recurse as deep as the directories go, so they run on workers with this much stack.
const WORKER_STACK: usize = 32 << 20;

/// The files of a worktree, or of one directory in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    /// What `git add -A` would stage, short of running external filters.
    pub staged: TreeId,
    /// The exact bytes and modes on disk. Usually the same tree.
    pub disk: TreeId,
    /// The entries of `disk` that are in git's form instead, and need a checkout's conversions:
    /// unchanged LFS files, git-crypt files, and files outside a sparse checkout.
    pub in_git_form: TreeId,
    /// The entries of `disk` that only their owner may use. Git stores no such permission, and a key
    /// must not come back readable by everyone.
    pub owner_only: TreeId,
}

impl Files {
    /// The files of a tree from git, which all need a checkout's conversions.
    pub fn in_git_form(tree: TreeId) -> Files {
        Files { staged: tree, disk: tree, in_git_form: tree, owner_only: None }
    }
}

/// Two snapshots with equal states restore to the same result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub files: Files,
    pub index: IndexState,
    pub head: Head,
    /// The files in the git directory that describe a merge, rebase or cherry-pick in progress.
    pub operation: TreeId,
    /// A hash of the paths and states of [`Snapshot::children`]. 0 without any.
    pub children: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub state: State,
    /// The ignore rules that are not among the files. See [`PastIgnores`].
    pub ignore_rules: TreeId,
    pub skipped: Vec<Skipped>,
    pub unconverted: Vec<Unconverted>,
    pub head_log: Option<ReflogMark>,
    pub refs: RefTable,
    /// Sorted by path. Their directories are among the skipped too, since this snapshot has none of their files.
    pub children: Vec<Link>,
}

impl Snapshot {
    /// Keeps [`Snapshot::skipped`] sorted, which lookups depend on.
    pub fn add_skipped(&mut self, more: impl IntoIterator<Item = Skipped>) {
        self.skipped.extend(more);
        self.skipped.sort();
        self.skipped.dedup();
    }
}

/// A file or directory that a snapshot does not hold. A restore never deletes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    pub path: BytePath,
    pub reason: SkipReason,
}

impl Skipped {
    /// As seen from the repository that has this one at `child`.
    pub fn below(&self, child: &BytePath) -> Skipped {
        Skipped { path: child.join(&self.path), reason: self.reason }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SkipReason {
    TooLarge,
    TooManyFiles,
    OverBudget,
    Untracked,
    Unreadable,
    Repository,
    UnsafeName,
    Forgotten,
    Restless,
}

impl SkipReason {
    pub fn explanation(self) -> &'static str {
        match self {
            SkipReason::TooLarge => "over the size limit",
            SkipReason::TooManyFiles => "too many untracked files",
            SkipReason::OverBudget => "over the size budget",
            SkipReason::Untracked => "untracked files are not covered here",
            SkipReason::Unreadable => "cannot be read",
            SkipReason::Repository => "a repository of its own",
            SkipReason::UnsafeName => "a name that git refuses",
            SkipReason::Forgotten => "removed by git milestone forget",
            SkipReason::Restless => "large, and changes constantly",
        }
    }
}

/// Bounds on untracked content. Tracked files are always held.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub file_size: u64,
    /// For each untracked directory with everything below it. 0 leaves out all untracked files.
    pub files: usize,
    /// For everything that one scan has to read.
    pub new_bytes: u64,
    /// Whether to look only at the paths that a running watcher names.
    pub trusts_watcher: bool,
    /// Whether a large file that changes constantly is left out at times.
    pub backs_off: bool,
}

impl Limits {
    pub const NONE: Limits =
        Limits { file_size: u64::MAX, files: usize::MAX, new_bytes: u64::MAX, trusts_watcher: false, backs_off: false };

    pub fn automatic(repo: &Repo, settings: &CheckpointSettings) -> Limits {
        Limits {
            file_size: settings.max_file_size,
            files: if is_home(repo) { 0 } else { settings.max_untracked_files },
            new_bytes: settings.max_new_size,
            trusts_watcher: REPORTS_WRITES_AT_ONCE,
            backs_off: false,
        }
    }

    /// For a milestone, which holds files of any size.
    pub fn for_saving(repo: &Repo, wants_untracked: bool) -> Limits {
        if is_home(repo) && !wants_untracked { Limits { files: 0, ..Limits::NONE } } else { Limits::NONE }
    }

    /// Looks at every file, and so finds the writes that no watcher is told of.
    pub fn thorough(self) -> Limits {
        Limits { trusts_watcher: false, ..self }
    }
}

/// In a dotfiles repository the untracked files are everything that the user owns.
fn is_home(repo: &Repo) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    repo.root().is_ok_and(|root| Some(root) == home.as_deref() || root.parent().is_none())
}

pub struct Scanned {
    pub snapshot: Snapshot,
    /// Ignored paths, and whether each is a directory. Wholly ignored directories are not entered.
    pub ignored: Vec<(BytePath, bool)>,
    /// The same for all children, and the files that they skipped, by their paths from this root.
    pub ignored_in_children: Vec<(BytePath, bool)>,
    pub skipped_in_children: Vec<Skipped>,
    /// Attribute files that are named pipes. The scan passes over them, but git does not.
    pub pipes: Vec<BytePath>,
    /// The file system's time when the scan began.
    pub started: i64,
    pub cache_update: CacheUpdate,
}

/// Takes a snapshot. Its objects are queued, not yet flushed. Hold [`Repo::lock_worktree`].
///
/// The cache names objects that only a record keeps alive, so `is_recorded` is asked whether the
/// record that it was saved with still holds those trees.
pub fn take(
    repo: &Repo,
    limits: Limits,
    is_recorded: impl FnOnce(u32, &Files, &IndexState) -> bool,
) -> Result<Scanned> {
    // Fails only if the pool is in use already. Stack that is never touched costs nothing.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK).build_global();
    let root = repo.root()?;
    let root = std::fs::File::open(root).with_context(|| format!("cannot open {}", root.display()))?;
    let own_directories = repo.own_directories();
    if own_directories.include(&FileStat::of(&root)?) {
        return Err(Fault::Conflict
            .error("the worktree is the git directory itself", "give the worktree a directory of its own"));
    }
    let started = repo.scratch()?.file_system_time()?;
    let cache =
        Cache::open(repo).filter(|cache| is_recorded(cache.header.record, &cache.header.files, &cache.header.index));
    let scan = Scan {
        repo,
        limits,
        started,
        cache: cache.as_ref(),
        attributes: Attributes::new(repo)?,
        modes: Modes::of(repo),
        own_directories,
        index_file: OnceLock::new(),
        notes: Mutex::default(),
    };

    let (head, head_log) = (repo.refs.head()?, repo.refs.head_log_mark()?);
    // Asked before anything is looked at, so that whatever the scan misses is in the next answer.
    let since =
        cache.as_ref().and_then(|cache| cache.header.token).filter(|_| limits.trusts_watcher && limits.files > 0);
    let answer = watcher::changes(&repo.location, since, false);
    let changed_paths = ChangedPaths::among(answer.as_ref().and_then(|answer| answer.changes.as_deref()));
    let (index, mut index_marks) = index::describe(&scan, head.commit)?;
    let global_ignores = repo.global_ignores();
    let mut blocks = cache::Blocks::after(cache.as_ref());
    let top = rayon::scope(|_| {
        let phase = repo.caller.progress.begin("Scanning", Unit::Files, None);
        let mut visited = walk::worktree(&scan, &root, index, &global_ignores, &changed_paths)?;
        drop(phase);
        content::read_changed(&scan, &mut visited)?;
        assemble::directory(&scan, visited, &mut blocks)
    })?;

    let mut notes = scan.notes.into_inner().unwrap_or_else(PoisonError::into_inner);
    notes.skipped.sort();
    notes.skipped.dedup();
    notes.unconverted.sort();
    notes.ignored.sort();
    let (has_cache, is_watched) = (cache.is_some(), answer.is_some());
    trace!("scanned the files: {} skipped; stat cache: {has_cache}; watcher: {is_watched}", notes.skipped.len());
    if !notes.unconverted.is_empty() {
        // An index with the same entries, written later, can vouch for more files.
        index_marks.entries = None;
    }
    let cached_rules = cache.as_ref().map(|cache| cache.header.ignore_rules);
    let ignore_rules = rules::store(repo, global_ignores, notes.hidden_ignore_files, cached_rules)?;
    let mut snapshot = Snapshot {
        state: State { files: top.files, index, head, operation: operation::capture(repo)?, children: 0 },
        ignore_rules: ignore_rules.tree,
        skipped: notes.skipped,
        unconverted: notes.unconverted,
        head_log,
        refs: RefTable::default(),
        children: Vec::new(),
    };
    snapshot.note_ignored_paths(repo, notes.ignored.iter().map(|(path, is_dir)| (path, *is_dir)))?;
    let header = Header {
        record: 0,
        top: top.block,
        live_bytes: top.below.bytes,
        files: top.files,
        index,
        ignore_rules,
        index_marks,
        token: answer.map(|answer| answer.token),
    };
    let cache_update = CacheUpdate::new(cache, blocks, header);
    let (ignored_in_children, skipped_in_children) = Default::default();
    let Notes { ignored, pipes, .. } = notes;
    Ok(Scanned { snapshot, ignored, ignored_in_children, skipped_in_children, pipes, started, cache_update })
}

/// What the three passes share.
struct Scan<'a> {
    repo: &'a Repo,
    limits: Limits,
    started: i64,
    cache: Option<&'a Cache>,
    attributes: Attributes<'a>,
    modes: Modes,
    own_directories: OwnDirectories,
    /// Parsed only if it changed, or if it can save reading many files.
    index_file: OnceLock<IndexFile>,
    notes: Mutex<Notes>,
}

impl Scan<'_> {
    fn index_file(&self) -> Result<&IndexFile> {
        if let Some(file) = self.index_file.get() {
            return Ok(file);
        }
        let file = self.repo.read_index()?;
        Ok(self.index_file.get_or_init(|| file))
    }

    fn note(&self, add: impl FnOnce(&mut Notes)) {
        add(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner));
    }

    fn was_skipped(&self, path: &BytePath) -> bool {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).skipped.iter().any(|skipped| skipped.path == *path)
    }

    /// Whether looking up a path's attributes would open a named pipe.
    fn has_pipe_above(&self, path: &BytePath) -> bool {
        let governs = |pipe: &BytePath| path.is_within(pipe.split_name().0);
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).pipes.iter().any(governs)
    }

    fn skip(&self, path: BytePath, reason: SkipReason) {
        self.note(|notes| notes.skipped.push(Skipped { path, reason }));
    }
}

#[derive(Default)]
struct Notes {
    skipped: Vec<Skipped>,
    unconverted: Vec<Unconverted>,
    ignored: Vec<(BytePath, bool)>,
    /// `.gitignore` files that are ignored themselves, with the hash of their content.
    hidden_ignore_files: Vec<(BytePath, u64)>,
    pipes: Vec<BytePath>,
}

impl Notes {
    /// `rules` is the ignore file of the directory that the path is in.
    fn add_ignored(&mut self, path: BytePath, is_dir: bool, rules: node::RuleFile) {
        if let Some((_, hash)) = rules.own.filter(|_| path.split_name().1 == IGNORE_FILE) {
            self.hidden_ignore_files.push((path.clone(), hash));
        }
        self.ignored.push((path, is_dir));
    }

    /// Drops what was noted inside a directory that is skipped after all.
    fn forget_below(&mut self, directory: &BytePath) {
        self.skipped.retain(|skipped| !skipped.path.is_within(directory));
        self.unconverted.retain(|file| !file.path.is_within(directory));
        self.ignored.retain(|(path, _)| !path.is_within(directory));
        self.hidden_ignore_files.retain(|(path, _)| !path.is_within(directory));
    }
}

/// The config that decides how the disk maps to trees.
#[derive(Clone, Copy, Debug)]
struct Modes {
    trust_executable_bit: bool,
    has_symlinks: bool,
    is_sparse: bool,
}

impl Modes {
    fn of(repo: &Repo) -> Modes {
        Modes {
            trust_executable_bit: repo.config_bool("core.fileMode") != Some(false),
            has_symlinks: repo.config_bool("core.symlinks") != Some(false),
            is_sparse: repo.is_sparse(),
        }
    }
}
