//! Making the spare copies, and deleting those that no file matches any more.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustix::fs::CWD;

use super::observer::Observer;
use super::selection::{Chosen, Deadline, LARGEST_COPY, Selection};
use super::step::{Spare, SparedCommand, Verdict};
use super::{copies_directory, steps_directory, worktree_key};
use crate::base::BytePath;
use crate::base::files::{create_with_mode, files_in, occupied};
use crate::base::platform::FileStat;
use crate::engine::snapshot::{SkipReason, Skipped, open_regular};
use crate::engine::store::{HeldFile, Record, RecordMeta, held_path};
use crate::git::Repo;

/// What the user is told.
#[derive(Default)]
pub struct Kept {
    /// How many of the files in the forecast were kept.
    pub forecast_files: usize,
    /// Those of them that will be held outside the object store.
    pub held: Vec<HeldFile>,
    pub not_kept: Vec<Skipped>,
    /// The files that are too large for the object store, and were kept. Sorted.
    pub large: Vec<BytePath>,
}

/// Keeps the selected files for the command that `checkpoint` was taken or reused for. Without an `observer`,
/// the forecast is taken for the truth.
pub fn keep(
    repo: &Repo,
    mut selection: Selection,
    checkpoint: &Record,
    is_new: bool,
    meta: RecordMeta,
    observer: Option<Observer>,
    started: i64,
) -> Result<Kept> {
    let copier = Copier { root: repo.root()?, directory: copies_directory(repo).join(worktree_key(repo)), started };
    if !selection.is_empty() {
        for directory in [&copier.directory, &steps_directory(repo)] {
            create_with_mode(directory, 0o700).with_context(|| format!("cannot write to {}", directory.display()))?;
        }
    }
    let (mut kept, mut spares, mut deadline) = (Kept::default(), Vec::new(), Deadline::from_now());
    for group in std::mem::take(&mut selection.groups) {
        let mut leave_out = |path, reason| _ = selection.left_out.insert(Skipped { path, reason }, group.is_forecast);
        if !group.is_forecast && deadline.has_passed() {
            leave_out(group.path, SkipReason::OverBudget);
            continue;
        }
        deadline.files += if group.is_forecast { 0 } else { group.files.len() };
        let outcomes: Vec<_> =
            group.files.par_iter().with_min_len(64).map(|(path, file)| copier.keep(path, file)).collect();
        for ((path, file), outcome) in group.files.into_iter().zip(outcomes) {
            match outcome {
                Ok(spare) => {
                    kept.forecast_files += usize::from(group.is_forecast);
                    kept.held.extend((group.is_forecast && spare.is_held).then(|| spare.as_held()));
                    spares.push(spare);
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(_) => leave_out(path, if file.is_held { SkipReason::TooLarge } else { SkipReason::Unreadable }),
            }
        }
    }
    if spares.iter().any(|spare| spare.is_held) {
        // Create it now: on a full disk, `prune --held` must still be able to move files into it.
        repo.scratch()?.create_directories(&held_path(repo, ""))?;
    }
    kept.large = spares.iter().filter(|spare| spare.is_held).map(|spare| spare.path.clone()).collect();
    kept.large.sort();
    let mut needed: HashSet<String> = spares.iter().map(|spare| spare.name.clone()).collect();
    if !spares.is_empty() || !selection.vacant.is_empty() {
        let mut step = SparedCommand::new(repo, checkpoint, is_new, meta, spares)?;
        step.vacant = std::mem::take(&mut selection.vacant);
        step.not_kept = selection.left_out.keys().take(SparedCommand::MAX_NOT_KEPT).cloned().collect();
        match observer {
            Some(observer) => observer.hand_over(repo, step)?,
            None => step.write(repo, &SparedCommand::new_path(repo), Some(Verdict::everything(&step)))?,
        }
    }
    if copier.directory.exists() {
        needed.extend(names_in_use(repo));
        remove_others(&copier.directory, &needed);
    }
    kept.not_kept = selection.forecast_losses().cloned().collect();
    kept.not_kept.extend(selection.newly_unprotected(repo, &checkpoint.snapshot.skipped));
    Ok(kept)
}

pub(super) struct Copier<'a> {
    pub root: &'a Path,
    pub directory: PathBuf,
    /// The file system's time before any file was looked at.
    pub started: i64,
}

impl Copier<'_> {
    pub fn keep(&self, path: &BytePath, Chosen { stat, is_held }: &Chosen) -> io::Result<Spare> {
        let source = self.root.join(path.as_path());
        let spare = |name, stat: &FileStat, is_link| Spare::new(path.clone(), name, stat, is_link, *is_held);
        if *is_held || stat.size > LARGEST_COPY {
            let name = unique_name();
            let kept = self.directory.join(&name);
            // A reflink first: it stays as it is even if the file is then changed in place.
            match reflink_copy::reflink(&source, &kept).or_else(|_| fs::hard_link(&source, &kept)) {
                Ok(()) => return Ok(spare(name, stat, true)),
                Err(error) if *is_held => return Err(error),
                Err(_) => {}
            }
        }
        let name = self.name_for(stat);
        // A crash or a power cut can leave a copy short.
        if FileStat::of_path(&self.directory.join(&name)).is_ok_and(|copy| copy.size == stat.size) {
            return Ok(spare(name, stat, false));
        }
        if stat.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(&source)?, self.directory.join(&name))?;
            return Ok(spare(name, stat, false));
        }
        let (mut file, stat) = open_regular(CWD, &source)?;
        let name = self.name_for(&stat);
        let mut copy =
            File::options().write(true).create(true).truncate(false).mode(0o600).open(self.directory.join(&name))?;
        io::copy(&mut file, &mut copy)?;
        Ok(spare(name, &stat, false))
    }

    /// The same name for as long as the file is unchanged. One that changed just now could change again
    /// and keep its times, so its copy serves only once.
    fn name_for(&self, stat: &FileStat) -> String {
        match stat.changed < self.started - stat.tick() {
            true => format!("{:x}-{:x}-{:x}-{:x}", stat.inode, stat.size, stat.modified, stat.changed),
            false => unique_name(),
        }
    }
}

fn unique_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// The copies that unsettled commands count on.
fn names_in_use(repo: &Repo) -> impl Iterator<Item = String> {
    let steps = files_in(steps_directory(repo)).filter_map(|path| SparedCommand::parse(&fs::read(path).ok()?));
    steps.flat_map(|(step, _)| step.spares).map(|spare| spare.name)
}

fn remove_others(directory: &Path, needed: &HashSet<String>) {
    let is_needed =
        |path: &PathBuf| path.file_name().and_then(|name| name.to_str()).is_some_and(|name| needed.contains(name));
    files_in(directory).filter(|path| !is_needed(path)).for_each(|path| drop(fs::remove_file(path)));
}

/// Deletes the copies of each worktree in which none was made for this long. The next command makes them again.
pub fn discard_copies(repo: &Repo, idle_for: Duration) {
    let is_idle = |directory: &PathBuf| {
        let changed = directory.metadata().and_then(|found| found.modified());
        changed.is_ok_and(|time| time.elapsed().unwrap_or_default() >= idle_for)
    };
    let idle: Vec<PathBuf> = files_in(copies_directory(repo)).filter(is_idle).collect();
    if idle.is_empty() {
        return;
    }
    // A guard that is running right now has made copies that no step lists yet.
    let Ok(_locks) = repo.lock_every_worktree() else { return };
    let needed = names_in_use(repo).collect();
    for directory in idle {
        remove_others(&directory, &needed);
        let _ = fs::remove_dir(directory);
    }
}

/// What deleting every copy would free.
pub fn room_taken(repo: &Repo) -> u64 {
    files_in(copies_directory(repo)).flat_map(files_in).map(|path| occupied(&path)).sum()
}
