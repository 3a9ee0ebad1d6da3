//! The note that a restore is under way, and finishing one that was interrupted.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::children::in_child;
use super::execute::carry_out;
use super::plan::{Arrival, Effect, FileChange, LeftAlone};
use super::planner::Planner;
use super::staging::{Staged, StagedChild, Staging};
use crate::base::files::files_in;
use crate::base::platform::FileStat;
use crate::base::{Access, BytePath, Fault, Notice, check_version, if_present, words};
use crate::engine::snapshot::{Link, identify_file};
use crate::engine::store::{Kind, RecordMeta, RefChanges, short_id};
use crate::engine::workspace::Workspace;
use crate::git::{Head, Location, Pathspec, Repo};

/// Only a restore that reaches into children or outside the worktree has this version. The others have version 1.
const FORMAT_VERSION: u32 = 2;
/// The detail that marks a record of a half-done restore. It is a state that nobody wants back.
pub const HALFWAY: &str = "halfway_from";

#[derive(Serialize, Deserialize)]
pub struct Journal {
    version: u32,
    pub action: String,
    /// The id of the record from before the restore. Empty in a child.
    safety: String,
    pub effect: Effect,
    pub landing: Option<RecordMeta>,
}

pub fn journal_path(repo: &Repo) -> PathBuf {
    repo.location.worktree_state_dir().join("restore.journal")
}

impl Journal {
    pub fn new(action: String, safety: String, effect: Effect, landing: Option<RecordMeta>) -> Journal {
        let version = if effect.reaches_further() { FORMAT_VERSION } else { 1 };
        Journal { version, action, safety, effect, landing }
    }

    /// While a child's part is under way, a command in that child finds it there too.
    pub fn for_child(&self, effect: &Effect) -> Journal {
        Journal::new(self.action.clone(), String::new(), effect.clone(), None)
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
    // If staging fails, the record below is still written, and needs these objects.
    repo.flush()?;
    let mut left_alone = Vec::new();
    let staging = stage_remaining(&planner, &mut journal.effect, &mut left_alone);

    let basis = planner.basis();
    let Planner { locked, scanned, .. } = planner;
    let mut meta = RecordMeta::now(Kind::Safety, format!("before finishing an interrupted {}", journal.action));
    meta.details.insert(HALFWAY.to_owned(), journal.safety.clone());
    locked.record_unless_held(scanned, meta, Default::default())?;
    let finished = staging.and_then(|staging| carry_out(&locked, &journal, &staging, basis));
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
    let mut message = words(lines.join("\n"));
    if !journal.safety.is_empty() {
        let way_back = format!("rewind --to {}", short_id(&journal.safety));
        message = message.words(format!("\nTo take that back{there}: ")).command(way_back);
    }
    repo.caller.tell(Notice::Done(message));
    Ok(())
}

/// Cuts an effect down to what is still to do, in its children too, and writes the new files aside.
fn stage_remaining(planner: &Planner<'_>, effect: &mut Effect, left_alone: &mut Vec<LeftAlone>) -> Result<Staging> {
    *effect = remaining(planner, effect.clone(), left_alone)?;
    settle_begun_arrivals(planner, &mut effect.arrivals, left_alone)?;
    let mut children = Vec::new();
    for (path, mut inner) in std::mem::take(&mut effect.children) {
        let Ok(workspace) = planner.locked.workspace.child(&path) else {
            left_alone.push(LeftAlone::new(&path, "the repository is gone"));
            continue;
        };
        let (child, mut left) = (Planner::of_child(&workspace, Pathspec::all(), None)?, Vec::new());
        let (staging, basis) = (stage_remaining(&child, &mut inner, &mut left)?, child.basis());
        drop(child);
        left_alone.extend(left.into_iter().map(|left| left.below(&path)));
        children.push(StagedChild { staging, basis, workspace });
        effect.children.push((path, inner));
    }
    Ok(Staging { files: Staged::write(planner.repo(), effect)?, children })
}

/// A repository that has files again may have been worked in since, so only its own journal may finish it.
fn settle_begun_arrivals(
    planner: &Planner<'_>,
    arrivals: &mut Vec<Arrival>,
    left_alone: &mut Vec<LeftAlone>,
) -> Result<()> {
    let root = planner.repo().root()?;
    let today =
        |link: &Link| planner.current().link(&link.path).filter(|now| now.record.timeline == link.record.timeline);
    let has_begun = |Arrival { link, .. }: &mut Arrival| {
        today(link).is_some() && files_in(root.join(link.path.as_path())).any(|file| !file.ends_with(".git"))
    };
    for Arrival { link, .. } in arrivals.extract_if(.., has_begun) {
        let child = planner.locked.workspace.child(&link.path)?;
        if journal_path(&child.repo).exists() {
            finish_interrupted(&child).map_err(|error| in_child(&link.path, error))?;
        } else if today(&link).is_some_and(|now| now.state != link.state) {
            left_alone.push(LeftAlone::new(&link.path, "the repository is back, but differs from the snapshot"));
        }
    }
    Ok(())
}

/// The part of an effect that is still to do: wherever things are as the restore found them.
fn remaining(planner: &Planner<'_>, mut effect: Effect, left_alone: &mut Vec<LeftAlone>) -> Result<Effect> {
    let (repo, now) = (planner.repo(), &planner.current().state);
    let mut files = Vec::new();
    for change in &effect.files {
        let FileChange { path, before, after, .. } = change;
        let held_as = planner.held_spelling(path)?;
        let is_another_change =
            held_as != *path && effect.files.binary_search_by(|other| other.path.cmp(&held_as)).is_ok();
        let on_disk = repo.root()?.join(path.as_path());
        let found = match repo.find_leaf(now.files.disk, path)? {
            _ if is_another_change || FileStat::of_path(&on_disk).map_or(true, |found| found.is_dir()) => None,
            None => identify_file(repo, &on_disk).ok(),
            held => held,
        };
        if found == *before {
            files.push(change.clone());
        } else if after.is_none() && FileStat::of_path(&on_disk).is_err() {
            // The file is gone, but the directories that it emptied may be left.
            files.push(FileChange::new(path.clone(), None, None));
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
