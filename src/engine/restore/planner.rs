//! From the worktree as it is and a snapshot, to a plan.

use std::collections::BTreeSet;

use anyhow::Result;

use super::plan::{Basis, Effect, Plan};
use super::refs::RefPlan;
use super::{HeadChoice, files, obstacles};
use crate::base::{BytePath, Fault, some_of, words};
use crate::engine::children;
use crate::engine::snapshot::{Limits, Scanned, SkipReason, Snapshot, operation, refuse_pipes};
use crate::engine::store::{Kind, Record, RecordMeta, RefAt, commits_as_data, keep_commits, revive_commits};
use crate::engine::workspace::{LockedWorkspace, Workspace};
use crate::git::{IndexChange, Layer, Oid, PathPatterns, Pathspec, Repo};

/// More commits than this leaving a branch are not counted.
const MAX_LEAVING: usize = 10_000;

/// Holds the worktree's lock and a fresh snapshot, from planning until the plan is carried out.
pub struct Planner<'w> {
    pub locked: LockedWorkspace<'w>,
    pub(super) scanned: Scanned,
    pub(super) limits: Limits,
    pub(super) typed_paths: PathPatterns,
    pub(super) paths: Pathspec,
    /// How children's HEADs follow a snapshot. With any choice, a submodule's goes back: it is one of the files.
    pub children_heads: Option<HeadChoice>,
}

impl<'w> Planner<'w> {
    pub fn new(workspace: &'w Workspace, paths: &PathPatterns) -> Result<Self> {
        Planner::with(workspace.lock()?, paths)
    }

    pub(super) fn with(locked: LockedWorkspace<'w>, paths: &PathPatterns) -> Result<Self> {
        let workspace = locked.workspace;
        let (pathspec, limits) = (Pathspec::new(&workspace.repo, paths)?, workspace.automatic_limits().thorough());
        let scanned = locked.scan(limits)?;
        refuse_pipes(workspace.repo.root()?, &scanned.pipes)?;
        Ok(Planner { scanned, locked, limits, typed_paths: paths.clone(), paths: pathspec, children_heads: None })
    }

    pub fn repo(&self) -> &'w Repo {
        self.locked.repo()
    }

    pub fn current(&self) -> &Snapshot {
        &self.scanned.snapshot
    }

    /// The worktree as it is, as a record that is not stored.
    pub fn present(&self) -> Record {
        Record::new(RecordMeta::now(Kind::Checkpoint, ""), self.current().clone(), Default::default())
    }

    /// How the current snapshot spells the file that is on disk at a path.
    pub(super) fn held_spelling(&self, path: &BytePath) -> Result<BytePath> {
        self.repo().spelling_in(self.current().state.files.disk, path)
    }

    pub fn paths(&self) -> &Pathspec {
        &self.paths
    }

    pub(super) fn basis(&self) -> Basis {
        let state = &self.current().state;
        Basis { index: state.index, files: state.files.staged, scanned_at: self.scanned.started }
    }

    /// `passed` are the records of the later steps that are undone with it, oldest first: the
    /// ignored files that those steps destroyed come back too.
    pub fn plan(&self, target: &Record, passed: &[&Record], refs: RefPlan) -> Result<Plan> {
        let (repo, now, then) = (self.repo(), &self.current().state, target.state());
        let mut plan = Plan {
            is_files_only: refs.head.commit != then.head.commit,
            effect: Effect { refs: refs.changes, head: refs.head, ..Effect::default() },
            ..Plan::default()
        };
        self.plan_children(target, passed, &mut plan)?;
        let wanted = files::wanted(self, target, passed, &mut plan)?;
        obstacles::clear_the_way(self, target, wanted, &mut plan)?;
        files::name_unsaved(self, target, &mut plan);
        files::name_lost(self, &[&[target], passed].concat(), &mut plan)?;
        let left_alone = std::mem::take(&mut plan.left_alone);
        plan.left_alone = left_alone.into_iter().filter(|left| !plan.changes(&left.path)).collect();
        plan.left_alone.extend(refs.refused);
        if !plan.is_files_only {
            plan.effect.index = self.index_changes(target, &plan)?;
            if self.paths.is_all() {
                plan.effect.operation = repo.diff_trees(now.operation, then.operation, &self.paths)?;
                plan.effect.operation.iter().try_for_each(|change| files::check_operation_path(&change.path))?;
            }
        }
        Ok(plan)
    }

    /// Fails if the user's paths name nothing, now or in the target.
    pub(super) fn check_paths(&self, target: &Record) -> Result<()> {
        if self.paths.is_all()
            || has_match(self.repo(), target, &self.paths)?
            || has_match(self.repo(), &self.present(), &self.paths)?
        {
            return Ok(());
        }
        Err(Fault::NotFound.error(
            format!("{} matches no file, now or in {}", some_of(&self.typed_paths.patterns), target.short_id()),
            words("find the snapshots that hold a file with: ").command("milestone log -- <path>"),
        ))
    }

    /// Brings back the commits that the plan needs, and adds those that it drops to its stakes.
    pub(super) fn secure_commits(&self, target: &Record, plan: &mut Plan) -> Result<()> {
        let (repo, now, effect) = (self.repo(), &self.current().state, &plan.effect);
        let (stash_before, stash_after) = effect.refs.stash.clone().unwrap_or_default();
        let mut arriving: Vec<Oid> =
            effect.refs.moves.iter().filter_map(|moved| moved.to).chain(effect.head.commit).collect();
        arriving.extend(stash_after.iter().map(|entry| entry.commit));
        revive_commits(repo, arriving.iter().copied())?;
        let mut departing = Vec::new();
        if !effect.operation.is_empty() {
            // Go on if those commits are gone: the merge or rebase can still be aborted without them.
            let _ = revive_commits(repo, operation::commits(repo, target.state().operation)?);
            departing = operation::commits(repo, now.operation)?;
        }
        if effect.refs == Default::default() && departing.is_empty() {
            return Ok(());
        }

        let detached = now.head.commit.filter(|_| now.head.branch.is_none());
        let tips: Vec<Oid> = effect.refs.moves.iter().filter_map(|moved| moved.from).chain(detached).collect();
        let moving: Vec<BytePath> = effect.refs.moves.iter().map(|moved| moved.name.clone()).collect();
        departing.extend(tips.iter().copied().chain(stash_before.iter().map(|entry| entry.commit)));
        let line = match departing[..] {
            [tip] if tips == departing && arriving.iter().all(|commit| *commit == arriving[0]) => {
                arriving.first().and_then(|base| repo.short_line(tip, *base))
            }
            _ => None,
        };
        (plan.at_risk.commits, plan.leaving) = match line {
            // Keeping a few commits costs less than asking whether another ref has them.
            Some(line) => (commits_as_data(repo, &line)?, line),
            None => (
                keep_commits(repo, &departing, &arriving, &moving)?,
                repo.commits_only_in(&tips, &arriving, MAX_LEAVING)?,
            ),
        };
        plan.at_risk.refs =
            effect.refs.moves.iter().map(|moved| RefAt { name: moved.name.clone(), commit: moved.from }).collect();
        plan.at_risk.stash = effect.refs.stash.is_some().then_some(stash_before);
        Ok(())
    }

    fn index_changes(&self, target: &Record, plan: &Plan) -> Result<Vec<IndexChange>> {
        let (repo, now, then) = (self.repo(), &self.current().state.index, &target.state().index);
        // A sparse checkout keeps today's cone.
        let is_sparse = repo.is_sparse();
        let mut paths = BTreeSet::new();
        for layer in Layer::ALL.into_iter().filter(|layer| !(is_sparse && *layer == Layer::SkipWorktree)) {
            paths.extend(
                repo.diff_trees(now.get(layer), then.get(layer), &self.paths)?.into_iter().map(|change| change.path),
            );
        }
        // What was forgotten is missing from the record's index too, which is no reason to unstage it.
        let forgotten = || target.snapshot.skipped.iter().filter(|skipped| skipped.reason == SkipReason::Forgotten);
        paths.retain(|path| !forgotten().any(|skipped| path.is_within(&skipped.path)));
        let files = &plan.effect.files;
        let is_written = |path: &BytePath| {
            files.binary_search_by(|file| file.path.cmp(path)).is_ok_and(|at| files[at].after.is_some())
        };
        let change = |path: BytePath| {
            let (before, mut after) = (repo.index_entry(now, &path)?, repo.index_entry(then, &path)?);
            if is_sparse {
                let cone_known_from = if before.item().is_some() { before } else { after };
                let is_outside = cone_known_from.get(Layer::SkipWorktree).is_some() && !is_written(&path);
                after.0[Layer::SkipWorktree as usize] = after.get(Layer::Staged).filter(|_| is_outside);
            }
            Ok(IndexChange { path, before, after })
        };
        paths.into_iter().map(change).collect()
    }
}

fn has_match(repo: &Repo, record: &Record, paths: &Pathspec) -> Result<bool> {
    let state = record.state();
    for tree in [state.files.disk, record.at_risk.files, state.index.get(Layer::Staged)] {
        if !repo.leaves(tree, paths)?.is_empty() {
            return Ok(true);
        }
    }
    for link in &record.snapshot.children {
        if let Some(paths) = paths.inside(&link.path)
            && children::find(repo, link).map_or(Ok(true), |child| has_match(&child.repo, &child.record, &paths))?
        {
            return Ok(true);
        }
    }
    Ok(record.at_risk.held.iter().any(|file| paths.matches(&file.path)))
}
