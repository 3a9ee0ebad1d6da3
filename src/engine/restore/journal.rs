//! The note that a restore is under way, and finishing one that was interrupted.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::execute::carry_out;
use super::plan::{Effect, FileChange, LeftAlone};
use super::planner::Planner;
use super::staging::Staged;
use crate::base::platform::FileStat;
use crate::base::{Access, BytePath, Fault, Notice, check_version, if_present, words};
use crate::engine::snapshot::identify_file;
use crate::engine::store::{Kind, RecordMeta, RefChanges, short_id};
use crate::engine::workspace::Workspace;
use crate::git::{Head, Location, Repo};

const FORMAT_VERSION: u32 = 1;
/// The detail that marks a record of a half-done restore. It is a state that nobody wants back.
pub const HALFWAY: &str = "halfway_from";

#[derive(Serialize, Deserialize)]
pub struct Journal {
    version: u32,
    pub action: String,
    /// The id of the record from before the restore.
    safety: String,
    pub effect: Effect,
    pub landing: Option<RecordMeta>,
}

pub fn journal_path(repo: &Repo) -> PathBuf {
    repo.location.worktree_state_dir().join("restore.journal")
}

impl Journal {
    pub fn new(action: String, safety: String, effect: Effect, landing: Option<RecordMeta>) -> Journal {
        Journal { version: FORMAT_VERSION, action, safety, effect, landing }
    }

    pub fn write(&self, repo: &Repo) -> Result<()> {
        repo.flush()?;
        repo.scratch()?.replace(&journal_path(repo), &serde_json::to_vec(self)?, true)
    }

    pub fn remove(repo: &Repo) -> Result<()> {
        std::fs::remove_file(journal_path(repo))
            .with_context(|| format!("cannot remove {}", journal_path(repo).display()))
    }

    fn read(repo: &Repo) -> Result<Option<Journal>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = journal_path(repo);
        let Some(content) = if_present(std::fs::read(&path))? else { return Ok(None) };
        let damaged = |_| {
            Fault::Failed.error(
                format!("a restore was interrupted, and its journal {} is damaged", path.display()),
                words("run ")
                    .command("milestone doctor --fix")
                    .words("; ")
                    .command("milestone log")
                    .words(" then shows the checkpoint from before that restore"),
            )
        };
        check_version(
            "the restore journal",
            serde_json::from_slice::<Versioned>(&content).map_err(damaged)?.version,
            FORMAT_VERSION,
        )?;
        serde_json::from_slice(&content).map(Some).map_err(damaged)
    }
}

/// Fails if there is a journal that cannot be read.
pub fn check_journal(repo: &Repo) -> Result<()> {
    Journal::read(repo).map(drop)
}

/// Takes a checkpoint and finishes an interrupted restore, leaving what has changed since. A caller that
/// may not change files is only warned.
pub fn finish_interrupted(workspace: &Workspace) -> Result<()> {
    let repo = &workspace.repo;
    repo.clear_stale_git_locks();
    if !journal_path(repo).exists() {
        return Ok(());
    }
    if repo.caller.access != Access::Write {
        return warn_of_interruption(workspace);
    }
    let planner = Planner::new(workspace, &Default::default())?;
    // Read the journal again: it may have belonged to a restore that held the lock and has now finished.
    let Some(mut journal) = Journal::read(repo)? else { return Ok(()) };
    let mut left_alone = Vec::new();
    journal.effect = remaining(&planner, journal.effect, &mut left_alone)?;

    let Planner { locked, scanned, .. } = planner;
    let (state, scanned_at) = (&scanned.snapshot.state, scanned.started);
    let found = (state.index, state.files.staged);
    let mut meta = RecordMeta::now(Kind::Safety, format!("before finishing an interrupted {}", journal.action));
    meta.details.insert(HALFWAY.to_owned(), journal.safety.clone());
    locked.record_unless_held(scanned, meta, Default::default())?;
    let finished = Staged::write(repo, &journal.effect)
        .and_then(|staged| carry_out(&locked, &journal, &staged, found, scanned_at));
    let applied = finished.map_err(|error| {
        Fault::Failed.error(
            format!("cannot finish an interrupted {}: {error:#}", journal.action),
            format!(
                "fix that and run the command again, or delete {} to leave things as they are",
                journal_path(repo).display()
            ),
        )
    })?;
    left_alone.extend(applied.overtaken.into_iter().chain(applied.failed));
    report_finished(repo, &journal, &left_alone)
}

fn warn_of_interruption(workspace: &Workspace) -> Result<()> {
    let _locked = workspace.lock()?;
    if let Some(Journal { action, .. }) = Journal::read(&workspace.repo)? {
        let root = BytePath::from(workspace.repo.root()?);
        workspace
            .repo
            .caller
            .warn(format!("the {action} in {root} was interrupted; the next change there finishes it"));
    }
    Ok(())
}

fn report_finished(repo: &Repo, journal: &Journal, left_alone: &[LeftAlone]) -> Result<()> {
    let root = BytePath::from(repo.root()?);
    let is_here = Location::from_environment().is_ok_and(|here| here.git_dir == repo.location.git_dir);
    let (place, there) = if is_here { Default::default() } else { (format!(" in {root}"), " there") };
    let mut lines = vec![format!("Finished an interrupted {}{place}", journal.action)];
    lines.extend(LeftAlone::lines(left_alone));
    lines.push(format!("To take that back{there}: "));
    repo.caller
        .tell(Notice::Done(words(lines.join("\n")).command(format!("rewind --to {}", short_id(&journal.safety)))));
    Ok(())
}

/// The part of an effect that is still to do: wherever things are as the restore found them.
fn remaining(planner: &Planner<'_>, mut effect: Effect, left_alone: &mut Vec<LeftAlone>) -> Result<Effect> {
    let (repo, now) = (planner.repo(), &planner.current().state);
    let mut files = Vec::new();
    for change in effect.files {
        let FileChange { path, before, after, .. } = &change;
        let on_disk = repo.root()?.join(path.as_path());
        let found = match repo.find_leaf(now.files.disk, path)? {
            _ if FileStat::of_path(&on_disk).map_or(true, |found| found.is_dir()) => None,
            None => identify_file(repo, &on_disk).ok(),
            held => held,
        };
        if found == *before {
            files.push(change);
        } else if found != *after && repo.find_leaf(now.files.staged, path)? != *after
            || (found.is_some() && after.is_none())
        {
            left_alone.push(LeftAlone::new(path, "it was edited after the interruption"));
        }
    }
    effect.files = files;
    let root = repo.root()?;
    effect.held.retain(|file| {
        FileStat::of_path(&root.join(file.path.as_path())).map_or(true, |found| found.is_dir())
            || effect.files.binary_search_by(|change| change.path.cmp(&file.path)).is_ok()
    });

    let head = remaining_refs(repo, &now.head, &mut effect.refs)?;
    let is_on_course = head == effect.head;
    effect.index.retain(|change| {
        is_on_course && repo.index_entry(&now.index, &change.path).is_ok_and(|entry| entry == change.before)
    });
    // Companion files are not captured once the operation is gone, so deletions always stay.
    effect.operation.retain(|change| {
        is_on_course
            && repo.find_leaf(now.operation, &change.path).is_ok_and(|found| found == change.before || found.is_none())
    });
    Ok(effect)
}

/// Returns where HEAD will be.
fn remaining_refs(repo: &Repo, head: &Head, refs: &mut RefChanges) -> Result<Head> {
    refs.moves.retain(|moved| repo.refs.get(&moved.name).is_ok_and(|now| now == moved.from));
    refs.switch
        .take_if(|(from, _)| from.branch != head.branch || (from.branch.is_none() && from.commit != head.commit));
    if let Some((before, after)) = &mut refs.stash {
        let newer: Vec<_> = repo
            .refs
            .stash()?
            .into_iter()
            .filter(|entry| !before.iter().chain(&*after).any(|known| known.commit == entry.commit))
            .collect();
        after.extend(newer);
    }
    let mut head = refs.switch.as_ref().map_or(head, |(_, to)| to).clone();
    if let Some(branch) = &head.branch {
        head.commit = refs
            .moves
            .iter()
            .find(|moved| moved.name == *branch)
            .map_or_else(|| repo.refs.get(branch), |moved| Ok(moved.to))?;
    }
    Ok(head)
}
