//! The small process that waits for git's end.
//!
//! The verdict has to be reached at that moment, or what the user does next would be taken for git's
//! doing. It creates no file then, and so does not get in the way of a script that deletes the repository
//! next. If it is killed, our next run judges instead.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::copies::Copier;
use super::selection::Chosen;
use super::step::{Spare, SparedCommand, Verdict, line, open_locked};
use crate::base::platform::processes::{Ending, Process};
use crate::base::platform::watching::detach;
use crate::base::platform::{FileStat, sync_file_system, sync_to_device};
use crate::base::{BytePath, executables};
use crate::engine::snapshot::open_regular;
use crate::git::{Repo, detached_command};

/// After `git-milestone guard`, and before git's process id and the step's file.
pub const OBSERVER_FLAG: &str = "--observe";
/// From this many copies on, one sync of the file system is cheaper than one for each.
const SYNC_EACH_UP_TO: usize = 128;
/// The time between two looks at a git that is still running grows from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(15), Duration::from_millis(300)];

/// The guard's handle on it.
pub struct Observer {
    git: Process,
    step: PathBuf,
    child: Option<Child>,
}

impl Observer {
    /// Start it early: it gets ready while the checkpoint is written.
    pub fn start(repo: &Repo, git: Process) -> Observer {
        let step = SparedCommand::new_path(repo);
        let start = || {
            let mut command =
                detached_command(executables::find(executables::MILESTONE).map_err(std::io::Error::other)?);
            command.args(["guard", OBSERVER_FLAG, &git.id().to_string()]).arg(&step).current_dir("/");
            detach(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()));
            command.spawn()
        };
        Observer { git, child: start().ok(), step }
    }

    /// Writes the step, and returns once the observer has read it.
    pub(super) fn hand_over(self, repo: &Repo, mut step: SparedCommand) -> Result<()> {
        step.process = Some(self.git.identity());
        step.write(repo, &self.step, None)?;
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
    let (mut step, _) = SparedCommand::parse(&fs::read(path)?).context("cannot read the step")?;
    let copies = step.copies(path)?;
    // If the guard is gone, git may still go on.
    let _ = io::stdout().write_all(b"\n").and_then(|()| io::stdout().flush());
    follow_the_user_until(&ending, git, &mut step, path, &copies)?;

    let mut file = open_locked(path)?;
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
    for (copy, _) in copied.flat_map(|spare| open_regular(rustix::fs::CWD, copies.join(&spare.name))) {
        sync_to_device(&copy)?;
    }
    Ok(file.sync_all()?)
}

/// Git can wait for minutes, as for the editor of `rebase -i`, while the user goes on working. What changes
/// while git sleeps is not git's doing, so the spare copies follow it.
fn follow_the_user_until(
    ending: &Ending,
    git: Process,
    step: &mut SparedCommand,
    path: &Path,
    copies: &Path,
) -> Result<()> {
    let (began, mut pause) = (Instant::now(), PAUSES[0]);
    // Git's counters when it was first seen waiting, and the files that were destroyed by then.
    let mut sleep: Option<(Option<u64>, BTreeSet<BytePath>)> = None;
    let mut deleted: Vec<Spare> = Vec::new();
    while !ending.comes_within(pause) {
        let (look_began, before) = (Instant::now(), git.sleep_mark());
        let (destroyed, edited) = if before.is_some() { step.changes() } else { Default::default() };
        pause = (began.elapsed() / 20).clamp(PAUSES[0], PAUSES[1]).max(look_began.elapsed() * 20);
        if before.is_none() || git.sleep_mark() != before {
            continue;
        }
        sleep = sleep.filter(|(mark, _)| *mark == before);
        let (_, gits_doing) = sleep.get_or_insert_with(|| (before, destroyed.clone()));
        let users: BTreeSet<&BytePath> = destroyed.difference(gits_doing).chain(&edited).collect();
        if !users.is_empty() || deleted.iter().any(|spare| file_at(step.root.as_path(), &spare.path).is_some()) {
            renew(step, &users, &mut deleted, copies);
            // The observer reports destroyed files by their position in this list.
            open_locked(path)?.write_all(&line(step)?)?;
        }
    }
    Ok(())
}

/// Takes these files as they are now. Those that are gone move to `deleted`, in case they come back.
fn renew(step: &mut SparedCommand, paths: &BTreeSet<&BytePath>, deleted: &mut Vec<Spare>, copies: &Path) {
    let copier = Copier { root: step.root.as_path(), directory: copies.to_owned(), started: 0 };
    let changed: Vec<Spare> = step.spares.extract_if(.., |spare| paths.contains(&spare.path)).collect();
    for spare in changed.into_iter().chain(std::mem::take(deleted)) {
        let Some(stat) = file_at(copier.root, &spare.path) else {
            spare.release(copies);
            deleted.push(spare);
            continue;
        };
        let newer = copier.keep(&spare.path, &Chosen { stat, is_held: spare.is_held });
        step.spares.push(newer.inspect(|_| spare.release(copies)).unwrap_or(spare));
    }
}

fn file_at(root: &Path, path: &BytePath) -> Option<FileStat> {
    FileStat::of_path(&root.join(path.as_path())).ok().filter(|found| !found.is_dir())
}
