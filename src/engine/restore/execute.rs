//! The one executor. Every way back goes through it.

use anyhow::{Result, ensure};

use super::journal::Journal;
use super::plan::{Effect, LeftAlone, Plan};
use super::planner::Planner;
use super::ref_history::OUR_PREFIX;
use super::staging::{Staged, check_writable};
use super::{Outcome, disk, obstacles};
use crate::base::platform::Uninterrupted;
use crate::base::{Fault, count, some_of, trace, words};
use crate::engine::restore::FileChange;
use crate::engine::snapshot::operation;
use crate::engine::store::{FileEffect, Kind, Record, RecordMeta, RefChanges, Writes};
use crate::engine::workspace::LockedWorkspace;
use crate::git::{IndexChange, IndexEdit, IndexState, RefMove, Repo, TreeId};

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
        let Planner { locked, scanned, .. } = self;
        let repo = locked.repo();
        check_writable(repo, &plan.effect)?;
        obstacles::save(repo, &mut plan)?;
        let (state, scanned_at) = (&scanned.snapshot.state, scanned.started);
        let found = (state.index, state.files.staged);
        let staged = Staged::write(repo, &plan.effect)?;
        // If another git holds the index, fail now, before a needless safety checkpoint is taken.
        drop(IndexEdit::lock(repo)?);

        let mut meta = RecordMeta::now(Kind::Safety, format!("before {}", step.action));
        if step.landing.is_none() {
            let source =
                Some(repo.tree_oid(files_afterwards(repo, scanned.snapshot.state.files.staged, &target, &plan)?));
            meta.effect = Some(FileEffect { writes: Writes::Planned, source, ..FileEffect::default() });
        }
        let safety = locked.record_unless_held(scanned, meta, plan.at_risk.clone())?.record;
        let landing = step.landing.map(|describe| describe(&safety, &plan));
        let journal = Journal::new(step.action, safety.id.clone(), plan.effect.clone(), landing);
        let applied = carry_out(&locked, &journal, &staged, found, scanned_at)?;
        plan.effect.files.retain(|change| !applied.overtaken.iter().any(|file: &LeftAlone| file.path == change.path));
        plan.left_alone.extend(applied.overtaken);
        Ok(Outcome { target, plan, safety: Some(safety), dry_run: false, failed: applied.failed })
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
///
/// `index` and `files` are as a scan has just found them.
pub(super) fn carry_out(
    locked: &LockedWorkspace<'_>,
    journal: &Journal,
    staged: &Staged,
    (index, files): (IndexState, TreeId),
    scanned_at: i64,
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
        let applied = disk::apply(repo, effect, staged, scanned_at)?;
        ensure!(!applied.is_disk_full, "the disk is full");
        operation::apply(repo, &effect.operation)?;
        if may_match_more(repo, effect, files) {
            index_edit.refresh();
        }
        index_edit.commit()?;
        if let Some((_, stash)) = &effect.refs.stash {
            repo.set_stash(stash)?;
        }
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
