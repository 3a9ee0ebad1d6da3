//! The one executor. Every way back goes through it.

use anyhow::{Context, Result, ensure};

use super::children::{arrive, in_child};
use super::journal::Journal;
use super::plan::{Basis, Effect, FileChange, LeftAlone, Plan};
use super::planner::Planner;
use super::ref_history::OUR_PREFIX;
use super::staging::Staging;
use super::{Outcome, disk, outside};
use crate::base::platform::Uninterrupted;
use crate::base::{BytePath, Fault, count, some_of, trace, words};
use crate::engine::children::moving;
use crate::engine::snapshot::operation;
use crate::engine::store::outside::OutsideFile;
use crate::engine::store::{FileEffect, Kind, Record, RecordMeta, RefChanges, Writes};
use crate::engine::workspace::{LockedWorkspace, Workspace};
use crate::git::{IndexChange, IndexEdit, Pathspec, RefMove, Repo, TreeId};

/// How a restore appears on the timeline.
pub struct Step<'a> {
    /// Such as "restore before-the-refactor".
    pub action: String,
    pub dry_run: bool,
    /// Given the safety record, what to record about the state that the restore leaves.
    pub landing: Option<&'a DescribeLanding<'a>>,
}

pub type DescribeLanding<'a> = dyn Fn(&Record, &Plan) -> RecordMeta + 'a;

impl Planner<'_> {
    /// Takes the safety checkpoint, then carries the plan out. An empty plan records nothing.
    pub fn execute(self, target: Record, plan: Plan, step: Step<'_>) -> Result<Outcome> {
        self.execute_what_can_be(target, plan, step)?.unless_any_failed()
    }

    pub(super) fn execute_what_can_be(self, target: Record, mut plan: Plan, step: Step<'_>) -> Result<Outcome> {
        self.secure_commits(&target, &mut plan)?;
        trace!("planned the {}: {} to change", step.action, count(plan.effect.files.len(), "file"));
        if step.dry_run || plan.effect.is_empty() {
            return Ok(Outcome { target, plan, safety: None, dry_run: step.dry_run, failed: Vec::new() });
        }
        let basis = self.basis();
        let staging = Staging::new(self.locked.workspace, &mut plan)?;
        let (locked, safety) = self.save(&target, &mut plan, &staging, &step.action, step.landing.is_none())?;
        let landing = step.landing.map(|describe| describe(&safety, &plan));
        let journal = Journal::new(step.action, safety.id.clone(), plan.effect.clone(), landing);
        let applied = carry_out(&locked, &journal, &staging, basis)?;
        plan.effect.files.retain(|change| !applied.overtaken.iter().any(|file: &LeftAlone| file.path == change.path));
        plan.left_alone.extend(applied.overtaken);
        Ok(Outcome { target, plan, safety: Some(safety), dry_run: false, failed: applied.failed })
    }
}

impl<'w> Planner<'w> {
    /// Takes the safety checkpoint. It links to one in each child that is about to change.
    fn save(
        self,
        target: &Record,
        plan: &mut Plan,
        staging: &Staging,
        action: &str,
        notes_effect: bool,
    ) -> Result<(LockedWorkspace<'w>, Record)> {
        let Planner { locked, mut scanned, .. } = self;
        let (workspace, repo, mut links) = (locked.workspace, locked.repo(), Vec::new());
        let mut save_child =
            |path: &BytePath, child: &Workspace, target: &Record, plan: &mut Plan, staging: &Staging| {
                let planner = Planner::of_child(child, Pathspec::all(), None)?;
                let (_, safety) =
                    planner.save(target, plan, staging, action, true).map_err(|error| in_child(path, error))?;
                links.push(workspace.link_to(path, child, &safety)?);
                anyhow::Ok(safety)
            };
        for (child, staged) in plan.children.iter_mut().zip(&staging.children) {
            save_child(&child.path, &staged.workspace, &child.target, &mut child.plan, &staged.staging)?;
        }
        for departure in &mut plan.effect.departures {
            let (child, mut nothing) = (workspace.child(&departure.child())?, Plan::default());
            let staging = Staging::new(&child, &mut nothing)?;
            let safety = save_child(&departure.child(), &child, &Record::default(), &mut nothing, &staging)?;
            departure.name = moving::aside_name(safety.position.context("the record is not stored")?.timeline);
        }
        plan.take_childrens_effects();
        plan.at_risk.children = links.iter().map(|link| link.path.clone()).collect();
        scanned.snapshot.add_links(links);
        let outside = plan.effect.outside.iter().map(|[file, _]| OutsideFile::hold(repo, &file.path));
        plan.at_risk.outside = outside.collect::<Result<_>>()?;

        let mut meta = RecordMeta::now(Kind::Safety, format!("before {action}"));
        if notes_effect {
            let source =
                Some(repo.tree_oid(files_afterwards(repo, scanned.snapshot.state.files.staged, target, plan)?));
            meta.effect = Some(FileEffect { writes: Writes::Planned, source, ..FileEffect::default() });
        }
        meta.note_restored(&plan.effect.all_paths());
        let safety = locked.record_unless_held(scanned, meta, plan.at_risk.clone())?.record;
        Ok((locked, safety))
    }
}

/// The files as git would stage them once the plan is carried out.
fn files_afterwards(repo: &Repo, now: TreeId, target: &Record, plan: &Plan) -> Result<TreeId> {
    let in_target =
        |change: &FileChange| Ok((change.path.clone(), repo.find_leaf(target.state().files.staged, &change.path)?));
    repo.edit_tree(now, &plan.effect.files.iter().map(in_target).collect::<Result<Vec<_>>>()?)
}

impl Outcome {
    pub(super) fn unless_any_failed(self) -> Result<Outcome> {
        let (Some(first), Some(safety)) = (self.failed.first(), &self.safety) else { return Ok(self) };
        Err(Fault::Failed.error(
            format!("cannot restore {}: {}", some_of(self.failed.iter().map(|file| &file.path)), first.reason),
            words("the rest was restored; fix that and run the command again, or go back with: ")
                .command(format!("rewind --undo {}", safety.short_id())),
        ))
    }
}

/// From the moment the journal is written until it is removed, the next command would finish this.
pub(super) fn carry_out(
    locked: &LockedWorkspace<'_>,
    journal: &Journal,
    staging: &Staging,
    Basis { index, files, scanned_at }: Basis,
) -> Result<disk::Applied> {
    let (repo, effect) = (locked.repo(), &journal.effect);
    let _uninterrupted = Uninterrupted::begin();
    let index_edit = IndexEdit::begin(repo)?;
    if !effect.index.is_empty() && repo.read_index()?.to_trees(repo, repo.tree_of(repo.refs.head()?.commit)?)? != index
    {
        return Err(Fault::Conflict
            .error("another git command changed the index meanwhile", "run the command again; nothing was changed"));
    }
    index_edit.apply(&effect.index)?;

    journal.write(repo)?;
    // Refs go first: they are the most likely to fail, and then nothing has changed yet.
    let moved = move_refs(repo, &effect.refs, &format!("{OUR_PREFIX}{}", journal.action));
    if moved.is_err() && !has_any_moved(repo, &effect.refs) {
        Journal::remove(repo)?;
        return moved.map(|()| disk::Applied::default());
    }
    let finish = || {
        moved?;
        effect
            .departures
            .iter()
            .try_for_each(|departure| moving::move_aside(repo, &departure.path, &departure.name))?;
        let mut applied = disk::apply(repo, effect, &staging.files, scanned_at)?;
        ensure!(!applied.is_disk_full, "the disk is full");
        operation::apply(repo, &effect.operation)?;
        if may_match_more(repo, effect, files) {
            index_edit.refresh();
        }
        index_edit.commit()?;
        if let Some((_, stash)) = &effect.refs.stash {
            repo.set_stash(stash)?;
        }
        carry_out_further(locked.workspace, journal, staging, &mut applied)?;
        if let Some(meta) = journal.landing.clone() {
            let scanned = locked.scan(locked.workspace.automatic_limits())?;
            locked.record(scanned, RecordMeta { time: chrono::Local::now().into(), ..meta }, Default::default())?;
        }
        Journal::remove(repo).map(|()| applied)
    };
    finish().map_err(|error| {
        Fault::Failed.error(
            format!("the {} stopped halfway: {error:#}", journal.action),
            words("nothing is lost; fix that, then finish it with any command, such as: ").command("milestone log"),
        )
    })
}

/// The part in the children, and outside the worktree.
fn carry_out_further(
    workspace: &Workspace,
    journal: &Journal,
    staging: &Staging,
    applied: &mut disk::Applied,
) -> Result<()> {
    let (repo, effect) = (&workspace.repo, &journal.effect);
    let mut note = |[overtaken, failed]: [Vec<LeftAlone>; 2]| {
        applied.overtaken.extend(overtaken);
        applied.failed.extend(failed);
    };
    for ((path, effect), child) in effect.children.iter().zip(&staging.children) {
        let done = carry_out(&child.workspace.lock()?, &journal.for_child(effect), &child.staging, child.basis);
        let disk::Applied { overtaken, failed, .. } = done.map_err(|error| in_child(path, error))?;
        note([overtaken, failed].map(|all| all.into_iter().map(|left| left.below(path)).collect()));
    }
    for arrival in &effect.arrivals {
        let failure = |error| [Vec::new(), vec![LeftAlone::new(&arrival.link.path, format!("{error:#}"))]];
        note(arrive(workspace, arrival, &journal.action).unwrap_or_else(failure));
    }
    for path in &effect.directories {
        if moving::has_room(repo.root()?, path) {
            let _ = std::fs::create_dir_all(repo.root()?.join(path.as_path()));
        }
    }
    note(outside::apply(repo, &effect.outside));
    Ok(())
}

/// Whether a file may be the same as its entry in the index without git's knowing. `files` are those from before.
fn may_match_more(repo: &Repo, effect: &Effect, files: TreeId) -> bool {
    let differs =
        |change: &IndexChange| repo.find_leaf(files, &change.path).is_ok_and(|file| file != change.after.item());
    !effect.files.is_empty() || !effect.index.iter().all(differs)
}

/// Git can move a ref and then fail, for instance to write a reflog.
fn has_any_moved(repo: &Repo, changes: &RefChanges) -> bool {
    changes.moves.iter().any(|moved| repo.refs.get(&moved.name).is_ok_and(|now| now == moved.to))
        || changes.switch.as_ref().is_some_and(|(_, to)| repo.refs.head().is_ok_and(|now| now == *to))
}

fn move_refs(repo: &Repo, changes: &RefChanges, reason: &str) -> Result<()> {
    repo.move_refs(&changes.moves, reason)?;
    let Some((_, head)) = &changes.switch else { return Ok(()) };
    repo.switch_head(head, reason).or_else(|error| {
        repo.move_refs(&changes.moves.iter().map(RefMove::reversed).collect::<Vec<_>>(), reason)?;
        Err(error)
    })
}
