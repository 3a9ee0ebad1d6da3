//! One git command's list of spare copies, and the verdict on which of their files it destroyed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{COPIES, obstacle_to, steps_directory, worktree_key};
use crate::base::BytePath;
use crate::base::platform::FileStat;
use crate::base::platform::processes::Process;
use crate::engine::snapshot::{Skipped, companions};
use crate::engine::store::{HeldFile, Position, Record, RecordMeta};
use crate::git::{Repo, lock_within};

const FORMAT_VERSION: u32 = 1;
/// How long to wait for a step's lock. Its holder ends soon, and what we do next may depend on the result.
const PATIENCE: Duration = Duration::from_secs(3);

/// Stored as a line of JSON. A later line supersedes it, and the verdict comes last. An empty file is settled.
#[derive(Serialize, Deserialize)]
pub(super) struct SparedCommand {
    version: u32,
    /// Git's process, as [`Process::identity`] names it.
    pub process: Option<String>,
    pub root: BytePath,
    /// The name of the directory with the copies.
    worktree: String,
    /// The file system's time just before git went on.
    began: i64,
    pub meta: RecordMeta,
    pub record: Position,
    /// False if an earlier record stood in for the command's checkpoint.
    pub is_own_record: bool,
    pub spares: Vec<Spare>,
    pub not_kept: Vec<Skipped>,
    pub vacant: Vec<BytePath>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Spare {
    pub path: BytePath,
    /// Of the copy.
    pub name: String,
    pub mode: u32,
    size: u64,
    inode: u64,
    modified: i64,
    /// It serves this command alone.
    is_link: bool,
    /// It stays outside the object store even if its file is destroyed.
    pub is_held: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Verdict {
    /// Positions among the spares.
    pub destroyed: BTreeSet<usize>,
    /// Those that were not kept, and are gone.
    pub lost: Vec<Skipped>,
    /// The vacant paths that have a file now.
    pub created: Vec<BytePath>,
}

impl Verdict {
    pub fn everything(step: &SparedCommand) -> Verdict {
        Verdict { destroyed: (0..step.spares.len()).collect(), lost: step.not_kept.clone(), created: Vec::new() }
    }
}

impl Spare {
    pub fn new(path: BytePath, name: String, stat: &FileStat, is_link: bool, is_held: bool) -> Spare {
        let FileStat { mode, size, inode, modified, .. } = *stat;
        Spare { path, name, mode, size, inode, modified, is_link, is_held }
    }

    pub fn as_held(&self) -> HeldFile {
        HeldFile { path: self.path.clone(), name: self.name.clone(), size: self.size }
    }

    /// Deletes a link, which would keep a large file's room after the file has gone.
    pub fn release(&self, copies: &Path) {
        if self.is_link {
            let _ = fs::remove_file(copies.join(&self.name));
        }
    }

    /// Git deletes a file or puts a new one in its place. An edit in place is somebody else's.
    fn is_destroyed(&self, root: &Path, began: i64) -> bool {
        let Ok(now) = root.join(self.path.as_path()).symlink_metadata() else { return true };
        let born = now.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        // A new file often gets the inode that the old one has just given up.
        let is_older_than_git = born.is_some_and(|born| born < Duration::from_nanos(began.unsigned_abs()));
        let FileStat { inode, size, modified, .. } = FileStat::from(&now);
        let is_untouched = (size, modified) == (self.size, self.modified) && modified != began;
        inode != self.inode || !(is_older_than_git || is_untouched)
    }
}

impl SparedCommand {
    pub const MAX_NOT_KEPT: usize = 1000;

    pub fn new(repo: &Repo, checkpoint: &Record, is_new: bool, meta: RecordMeta, spares: Vec<Spare>) -> Result<Self> {
        Ok(SparedCommand {
            version: FORMAT_VERSION,
            process: None,
            root: repo.root()?.into(),
            worktree: worktree_key(repo),
            began: repo.scratch()?.file_system_time()?,
            meta,
            record: checkpoint.position.context("the checkpoint is not on a timeline")?,
            is_own_record: is_new,
            spares,
            not_kept: Vec::new(),
            vacant: Vec::new(),
        })
    }

    /// Names sort by time.
    pub fn new_path(repo: &Repo) -> PathBuf {
        steps_directory(repo).join(format!("{:016x}-{}", chrono::Utc::now().timestamp_micros(), std::process::id()))
    }

    pub fn write(&self, repo: &Repo, path: &Path, verdict: Option<Verdict>) -> Result<()> {
        let mut content = line(self)?;
        content.extend(verdict.as_ref().map(line).transpose()?.into_iter().flatten());
        repo.scratch()?.replace(path, &content, false)
    }

    /// `None` if it is empty, damaged or a later release's.
    pub fn parse(content: &[u8]) -> Option<(SparedCommand, Option<Verdict>)> {
        let lines = || content.split(|&byte| byte == b'\n').rev();
        let step = lines().find_map(|line| serde_json::from_slice::<SparedCommand>(line).ok())?;
        let verdict = lines().find(|line| !line.is_empty()).and_then(|line| serde_json::from_slice(line).ok());
        (step.version <= FORMAT_VERSION).then_some((step, verdict))
    }

    pub fn is_running(&self) -> bool {
        self.process.as_deref().is_some_and(Process::is_running)
    }

    pub fn is_of(&self, repo: &Repo) -> bool {
        self.worktree == worktree_key(repo)
    }

    /// The directory with its copies, given its own file.
    pub fn copies(&self, file: &Path) -> Result<PathBuf> {
        Ok(file.parent().and_then(Path::parent).context("the step has no directory")?.join(COPIES).join(&self.worktree))
    }

    /// The files that are gone or replaced, and those that were edited in place since they were copied.
    pub fn changes(&self) -> (BTreeSet<BytePath>, BTreeSet<BytePath>) {
        let (root, mut destroyed, mut edited) = (self.root.as_path(), BTreeSet::new(), BTreeSet::new());
        for spare in &self.spares {
            let is_edited = |now: FileStat| (now.size, now.modified) != (spare.size, spare.modified);
            if spare.is_destroyed(root, self.began) {
                destroyed.insert(spare.path.clone());
            } else if FileStat::of_path(&root.join(spare.path.as_path())).is_ok_and(is_edited) {
                edited.insert(spare.path.clone());
            }
        }
        (destroyed, edited)
    }

    /// Compares the files with what they were, and lets go of the links that were not needed.
    pub fn judge(&self, copies: &Path) -> Verdict {
        let root = self.root.as_path();
        let gone = self.spares.iter().filter(|spare| spare.is_destroyed(root, self.began));
        // A database and its companions are of use only together.
        let gone: BTreeSet<&[u8]> =
            gone.map(|spare| companions::database_of(&spare.path).unwrap_or(&spare.path)).collect();
        let is_missing = |skipped: &&Skipped| FileStat::of_path(&root.join(skipped.path.as_path())).is_err();
        let mut verdict =
            Verdict { lost: self.not_kept.iter().filter(is_missing).cloned().collect(), ..Verdict::default() };
        let has_file = |path: &&BytePath| obstacle_to(root, path).is_some_and(|found| found.is_file_at(path));
        verdict.created = self.vacant.iter().filter(has_file).cloned().collect();
        for (position, spare) in self.spares.iter().enumerate() {
            if gone.contains(companions::database_of(&spare.path).unwrap_or(&spare.path)) {
                verdict.destroyed.insert(position);
            } else {
                spare.release(copies);
            }
        }
        verdict
    }
}

pub(super) fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok([serde_json::to_vec(value)?, vec![b'\n']].concat())
}

/// Opens a step's file, and keeps others from judging or settling it meanwhile.
pub(super) fn open_locked(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).append(true).open(path)?;
    if !lock_within(&file, PATIENCE, || {})? {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    // The process that held the lock before us may have finished this step.
    if path.exists() { Ok(file) } else { Err(io::ErrorKind::NotFound.into()) }
}
