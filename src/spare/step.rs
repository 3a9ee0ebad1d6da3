//! One git command's list of spare copies, and the verdict on which of their files it destroyed.
//!
//! The verdict has to be reached the moment that git ends, or what the user does next would be taken for
//! git's doing. So a small process of ours waits for that moment. It creates no file, and so does not get
//! in the way of a script that deletes the repository next. If it is killed, our next run judges instead.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{copies_directory, obstacle_to, steps_directory};
use crate::platform::processes::Process;
use crate::platform::watching::detach;
use crate::platform::{FileStat, sync_file_system, sync_to_device};
use crate::repo::{Repo, detached_command, lock_within};
use crate::snapshot::{Skipped, companions};
use crate::text::Text;
use crate::timeline::{About, HeldFile, Position};
use crate::workspace::Checkpointed;

const FORMAT_VERSION: u32 = 1;
/// After `git-milestone guard`, and before git's process id and the step's file.
pub const OBSERVER_FLAG: &str = "--observe";
/// From this many copies on, one sync of the file system is cheaper than one for each.
const SYNC_EACH_UP_TO: usize = 128;

/// The first line of its file. The verdict is the second, and an empty file has nothing left to settle.
#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    version: u32,
    /// Git's process, as [`Process::identity`] names it.
    process: Option<String>,
    root: Text,
    /// The name of the directory with the copies.
    worktree: String,
    /// The file system's time just before git went on.
    began: i64,
    pub about: About,
    pub record: Position,
    /// False if an earlier record stood in for the command's checkpoint.
    pub is_own_record: bool,
    pub spares: Vec<Spare>,
    pub not_kept: Vec<Skipped>,
    pub vacant: Vec<Text>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Spare {
    pub path: Text,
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
    pub created: Vec<Text>,
}

impl Verdict {
    pub fn everything(step: &Step) -> Verdict {
        Verdict { destroyed: (0..step.spares.len()).collect(), lost: step.not_kept.clone(), created: Vec::new() }
    }
}

impl Spare {
    pub fn new(path: Text, name: String, stat: &FileStat, is_link: bool, is_held: bool) -> Spare {
        let FileStat { mode, size, inode, modified, .. } = *stat;
        Spare { path, name, mode, size, inode, modified, is_link, is_held }
    }

    pub fn as_held(&self) -> HeldFile {
        HeldFile { path: self.path.clone(), name: self.name.clone(), size: self.size }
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

impl Step {
    pub const MAX_NOT_KEPT: usize = 1000;

    pub fn new(repo: &Repo, worktree: String, taken: &Checkpointed, about: About, spares: Vec<Spare>) -> Result<Step> {
        Ok(Step {
            version: FORMAT_VERSION,
            process: None,
            root: repo.root()?.into(),
            worktree,
            began: repo.scratch()?.file_system_time()?,
            about,
            record: taken.record.position.context("the checkpoint is not on a timeline")?,
            is_own_record: taken.is_new,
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
    pub fn parse(content: &[u8]) -> Option<(Step, Option<Verdict>)> {
        let mut lines = content.split(|&byte| byte == b'\n');
        let step = serde_json::from_slice(lines.next()?).ok().filter(|step: &Step| step.version <= FORMAT_VERSION)?;
        Some((step, lines.find_map(|line| serde_json::from_slice(line).ok())))
    }

    pub fn is_running(&self) -> bool {
        self.process.as_deref().is_some_and(Process::is_running)
    }

    pub fn copies(&self, repo: &Repo) -> PathBuf {
        copies_directory(repo).join(&self.worktree)
    }

    /// Compares the files with what they were, and lets go of the links that were not needed.
    pub fn judge(&self, copies: &Path) -> Verdict {
        let root = self.root.as_path();
        let gone = self.spares.iter().filter(|spare| spare.is_destroyed(root, self.began));
        let gone: BTreeSet<&[u8]> = gone.map(|spare| &spare.path[..]).collect();
        let is_missing = |skipped: &&Skipped| FileStat::of_path(&root.join(skipped.path.as_path())).is_err();
        let mut verdict =
            Verdict { lost: self.not_kept.iter().filter(is_missing).cloned().collect(), ..Verdict::default() };
        let has_file = |path: &&Text| obstacle_to(root, path).is_some_and(|found| found.is_file_at(path));
        verdict.created = self.vacant.iter().filter(has_file).cloned().collect();
        for (position, spare) in self.spares.iter().enumerate() {
            let path = &spare.path[..];
            if gone.contains(path) || companions::database_of(path).is_some_and(|database| gone.contains(database)) {
                verdict.destroyed.insert(position);
            } else if spare.is_link {
                let _ = fs::remove_file(copies.join(&spare.name));
            }
        }
        verdict
    }
}

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok([serde_json::to_vec(value)?, vec![b'\n']].concat())
}

/// Opens a step's file, and keeps others from judging or settling it meanwhile.
pub(super) fn open_locked(path: &Path, patience: Duration) -> io::Result<File> {
    let file = File::options().read(true).append(true).open(path)?;
    if lock_within(&file, patience, || {})? { Ok(file) } else { Err(io::ErrorKind::WouldBlock.into()) }
}

/// The guard's handle on the process that waits for git's end.
pub struct Observer {
    git: Process,
    step: PathBuf,
    child: Option<Child>,
}

impl Observer {
    /// Start it early: it gets ready while the checkpoint is written.
    pub fn start(repo: &Repo, git: Process) -> Observer {
        let step = Step::new_path(repo);
        let start = || {
            let mut command = detached_command(std::env::current_exe()?);
            command.args(["guard", OBSERVER_FLAG, &git.id().to_string()]).arg(&step).current_dir("/");
            detach(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()));
            command.spawn()
        };
        Observer { git, child: start().ok(), step }
    }

    /// Writes the step, and returns once the observer has read it.
    pub(super) fn hand_over(self, repo: &Repo, step: Step) -> Result<()> {
        Step { process: Some(self.git.identity()), ..step }.write(repo, &self.step, None)?;
        if let Some(mut child) = self.child {
            drop(child.stdin.take());
            let _ = child.stdout.map(|mut ready| ready.read(&mut [0]));
        }
        Ok(())
    }
}

/// The observer's work. The end of its input says that the step is written, and it answers with one byte.
pub fn observe(git: Process, path: &Path) -> Result<()> {
    let ending = git.ending();
    io::stdin().read_to_end(&mut Vec::new())?;
    let content = fs::read(path)?;
    let (step, _) = Step::parse(&content).context("cannot read the step")?;
    let copies =
        path.parent().and_then(Path::parent).context("the step has no directory")?.join("copies").join(&step.worktree);
    // If the guard is gone, git may still go on.
    let _ = io::stdout().write_all(b"\n").and_then(|()| io::stdout().flush());
    ending.wait();

    let mut file = open_locked(path, Duration::ZERO)?;
    if file.seek(io::SeekFrom::End(0))? != content.len() as u64 {
        return Ok(());
    }
    let verdict = step.judge(&copies);
    if verdict == Verdict::default() {
        return Ok(file.set_len(0)?);
    }
    file.write_all(&line(&verdict)?)?;
    file.unlock()?;
    // The copies are now all that is left of these files.
    if verdict.destroyed.len() > SYNC_EACH_UP_TO {
        return Ok(sync_file_system(&file)?);
    }
    let copied = verdict.destroyed.iter().filter_map(|&position| step.spares.get(position));
    for (copy, _) in copied.flat_map(|spare| crate::snapshot::open_regular(rustix::fs::CWD, copies.join(&spare.name))) {
        sync_to_device(&copy)?;
    }
    Ok(file.sync_all()?)
}
