//! Going back. A [`Planner`] makes a [`Plan`], which `--dry-run` prints, and executes it.

mod children;
mod counts;
mod databases;
mod disk;
mod execute;
mod files;
mod journal;
mod landing;
mod merge;
mod obstacles;
mod outside;
mod plan;
mod planner;
mod pushes;
mod ref_history;
mod refs;
mod rewind;
mod staging;
mod undo;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use children::in_child;
pub use counts::count_lines;
pub use execute::Step;
pub use files::check_path;
pub use journal::{check_journal, finish_interrupted, journal_path};
pub use landing::Landing;
pub use merge::overlap_hint;
pub use plan::{Departure, Effect, FileChange, LeftAlone, Plan};
pub use planner::Planner;
pub use pushes::{PUSHED, name_pushes};
pub use refs::{RefPlan, RefPlanner};
pub use rewind::{FirstStep, first_step, redo, rewind, rewind_steps, rewind_to};

use crate::engine::actions::index_changes;
use crate::engine::store::Record;
use crate::engine::workspace::Workspace;
use crate::git::{ConflictChoice, IndexChange, IndexEdit, IndexState, Layer, PathPatterns, Pathspec, Repo};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum HeadChoice {
    /// No ref moves.
    #[default]
    Keep,
    /// A rewind takes back the ref moves of the steps that it undoes.
    WithSteps,
    /// HEAD and its branch go to the snapshot's commit, whatever happened since.
    Force,
}

#[derive(Clone, Debug, Default)]
pub struct RestoreOptions {
    pub head: HeadChoice,
    pub paths: PathPatterns,
    pub dry_run: bool,
}

pub struct Outcome {
    pub target: Record,
    pub plan: Plan,
    /// The state before. `None` if nothing was done.
    pub safety: Option<Record>,
    pub dry_run: bool,
    /// The files that could not be written.
    pub failed: Vec<LeftAlone>,
}

/// Makes the worktree what it was in a snapshot.
pub fn restore(workspace: &Workspace, target: Record, options: &RestoreOptions) -> Result<Outcome> {
    restore_what_can_be(workspace, target, options)?.unless_any_failed()
}

/// Like [`restore`], but a file that cannot be restored is only listed in [`Outcome::failed`].
pub fn restore_what_can_be(workspace: &Workspace, target: Record, options: &RestoreOptions) -> Result<Outcome> {
    let planner = Planner { children_heads: Some(options.head), ..Planner::new(workspace, &options.paths)? };
    planner.check_paths(&target)?;
    let head = &planner.current().state.head;
    let refs = match options.head {
        HeadChoice::Force => RefPlanner::new(&workspace.repo, head).forcing(&target)?,
        _ => RefPlan::none(head),
    };
    let plan = planner.plan(&target, &[], refs)?;
    let step = restore_step(&target, options);
    planner.execute_what_can_be(target, plan, step)
}

/// Like [`restore_what_can_be`], but every file and repository that is there stays as it is.
pub fn restore_into_gaps(workspace: &Workspace, target: Record) -> Result<Outcome> {
    let options = RestoreOptions::default();
    let planner = Planner { children_heads: Some(options.head), ..Planner::new(workspace, &options.paths)? };
    let (mut plan, root) =
        (planner.plan(&target, &[], RefPlan::none(&planner.current().state.head))?, workspace.repo.root()?);
    plan.effect.files.retain(|change| change.after.is_some() && crate::base::files::is_vacant(root, &change.path));
    plan.effect.arrivals.iter_mut().for_each(|arrival| arrival.keeps_after = Some(0));
    (plan.obstacles, plan.children, plan.effect.children) = Default::default();
    let step = restore_step(&target, &options);
    planner.execute_what_can_be(target, plan, step)
}

/// Gives a worktree that has no index the one of a snapshot. No file changes.
pub fn restore_missing_index(repo: &Repo, target: &Record) -> Result<()> {
    if repo.index_path().exists() {
        return Ok(());
    }
    let head = repo.refs.head()?.commit;
    let mut index = IndexState::default();
    match head == target.state().head.commit {
        true => index = target.state().index,
        false => index.0[Layer::Staged as usize] = repo.tree_of(head)?,
    }
    let changes = index_changes(repo, [&IndexState::default(), &index], &Pathspec::all())?.into_iter();
    let edit = IndexEdit::begin(repo)?;
    edit.apply(&changes.map(|(path, [before, after])| IndexChange { path, before, after }).collect::<Vec<_>>())?;
    edit.refresh();
    edit.commit()
}

/// Applies what was uncommitted in a snapshot onto today's files.
pub fn restore_merged(
    workspace: &Workspace,
    source: Record,
    conflict: Option<ConflictChoice>,
    options: &RestoreOptions,
) -> Result<Outcome> {
    let planner = Planner::new(workspace, &options.paths)?;
    let plan = planner.plan_uncommitted(&source, conflict)?;
    let step = restore_step(&source, options);
    planner.execute(source, plan, step)
}

fn restore_step(target: &Record, options: &RestoreOptions) -> Step<'static> {
    let name = target.meta.milestone.as_ref().map_or(target.short_id(), |naming| &naming.name);
    Step { action: format!("restore of {name}"), dry_run: options.dry_run, landing: None }
}
