//! Stepping back and forward along the timeline.
//!
//! A rewind appends a record of the state that it leaves, with a [`RewindCursor`]. While the worktree is
//! in that state, the cursor says where the next rewind goes on and what a redo takes back.

use anyhow::Result;

use super::execute::Step;
use super::journal::HALFWAY;
use super::plan::{LeftAlone, Plan};
use super::planner::Planner;
use super::refs::{RefPlan, RefPlanner};
use super::{HeadChoice, Outcome, RestoreOptions, name_pushes};
use crate::base::platform::FileStat;
use crate::base::{BytePath, Fault, count, some_of, words};
use crate::engine::actions::finishes_operation;
use crate::engine::store::{ActionId, Kind, Position, Record, RecordMeta, RedoEntry, RewindCursor, Timelines};
use crate::engine::workspace::{LockedWorkspace, Workspace};
use crate::git::{Pathspec, Repo};

/// Goes `steps` back, each to the nearest earlier snapshot whose restoring changes something.
pub fn rewind(workspace: &Workspace, steps: usize, options: &RestoreOptions) -> Result<Outcome> {
    let rewinder = Rewinder::new(workspace, options)?;
    let (mut available, mut last) = (0, None);
    rewinder.walk(steps, |record, plan| (available, last) = (available + 1, Some((record.clone(), plan))))?;
    match last.filter(|_| available == steps) {
        Some((target, plan)) => rewinder.arrive(target, plan),
        None if available > 0 => Err(Fault::Conflict.error(
            format!("cannot go {steps} steps back: the timeline has {}", count(available, "earlier step")),
            words("see them with: ").command("rewind --list"),
        )),
        None if !options.paths.is_empty() => Err(Fault::Conflict.error(
            format!(
                "nothing to rewind: no earlier snapshot has another version of {}",
                some_of(&options.paths.patterns)
            ),
            words("see a file's versions with: ").command("milestone log -- <path>"),
        )),
        None if rewinder.timelines.newest()?.is_none() => Err(Fault::Conflict.error(
            "nothing to rewind: this worktree has no snapshot yet",
            words("take one with: ").command("milestone save"),
        )),
        None => Err(Fault::Conflict.error(
            "nothing to rewind: no earlier snapshot differs from what is here",
            words("see the timeline with: ").command("milestone log"),
        )),
    }
}

/// Where a plain rewind would go.
pub struct FirstStep<'w> {
    pub step: Option<(Record, Plan)>,
    /// For other plans from the same scan.
    pub planner: Planner<'w>,
}

/// `None` if it would go on from an earlier rewind.
pub fn first_step<'w>(workspace: &'w Workspace, options: &'w RestoreOptions) -> Result<Option<FirstStep<'w>>> {
    let (rewinder, mut step) = (Rewinder::new(workspace, options)?, None);
    if rewinder.resume_from.is_some() {
        return Ok(None);
    }
    rewinder.walk(1, |record, plan| step = Some((record.clone(), plan)))?;
    Ok(Some(FirstStep { step, planner: rewinder.planner }))
}

/// Where `rewind 1`, `rewind 2` and so on would go.
pub fn rewind_steps(workspace: &Workspace, limit: usize, options: &RestoreOptions) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    Rewinder::with(workspace.lock_for_reading()?, options)?.walk(limit, |record, _| records.push(record.clone()))?;
    Ok(records)
}

/// Goes to one snapshot, taking back the steps after it.
pub fn rewind_to(workspace: &Workspace, target: Record, options: &RestoreOptions) -> Result<Outcome> {
    let rewinder = Rewinder::new(workspace, options)?;
    rewinder.planner.check_paths(&target)?;
    let passed = passed_since(&rewinder.planner, &target, rewinder.resume_from.as_ref())?;
    let plan = rewinder.plan(&rewinder.ref_planner(), &target, &passed)?;
    rewinder.arrive(target, plan)
}

/// The records after `target` that hold something at risk, newest first. `resume_from` is where earlier rewinds
/// have come to already.
pub(super) fn passed_since(
    planner: &Planner<'_>,
    target: &Record,
    resume_from: Option<&Record>,
) -> Result<Vec<Record>> {
    let (mut passed, timelines) = (Vec::new(), planner.locked.workspace.timelines()?);
    if let Some(start) = own_position(&timelines, target) {
        let end = resume_from.and_then(|record| record.position).filter(|end| start <= *end);
        for entry in timelines.before(end.unwrap_or(Position { sequence: u32::MAX, ..start })) {
            let entry = entry?;
            if entry.position <= start {
                break;
            }
            if entry.holds_at_risk {
                passed.push(entry.load(planner.repo())?);
            }
        }
    }
    Ok(passed)
}

/// Oldest first. Only a guarded command is known to have destroyed the ignored files that its record holds.
pub(super) fn with_lost_files(passed: &[Record]) -> Vec<&Record> {
    passed.iter().rev().filter(|record| record.meta.kind == Kind::Guard).collect()
}

pub(super) fn plan_refs(
    planner: &Planner<'_>,
    refs: &RefPlanner<'_>,
    choice: HeadChoice,
    target: &Record,
    passed: &[Record],
    resume_from: Option<&Record>,
) -> Result<RefPlan> {
    let steps: Vec<&Record> = [target].into_iter().chain(passed.iter().rev()).collect();
    match choice {
        HeadChoice::Force => refs.forcing(target),
        HeadChoice::WithSteps if planner.paths.is_all() => {
            match own_position(&planner.locked.workspace.timelines()?, target) {
                Some(start) => refs.undoing(&steps, resume_from.filter(|record| record.position >= Some(start))),
                None => refs.reviving(target),
            }
        }
        _ => Ok(RefPlan::none(&planner.current().state.head)),
    }
}

fn own_position(timelines: &Timelines<'_>, record: &Record) -> Option<Position> {
    record.position.filter(|position| timelines.own().is_ok_and(|own| own == Some(position.timeline)))
}

/// Takes back the latest rewind that has not been taken back.
pub fn redo(workspace: &Workspace, options: &RestoreOptions) -> Result<Outcome> {
    let mut rewinder = Rewinder::new(workspace, options)?;
    let (repo, timelines) = (&workspace.repo, rewinder.timelines);
    let is_unchanged = rewinder.landed.is_some();
    let landed = match rewinder.landed.take() {
        None => timelines
            .own_entries()?
            .find(|entry| entry.as_ref().map_or(true, |entry| entry.kind == Kind::Rewind))
            .map(|entry| entry?.load(repo))
            .transpose()?,
        landed => landed,
    };
    let restore = restore_since_last_rewind(repo, &timelines)?.filter(|_| !is_unchanged);
    let for_the_restore = restore.map(|restore| {
        words("a redo takes back a rewind, not a restore; for the last restore, run: ")
            .command(format!("rewind --undo {}", restore.short_id()))
    });
    let Some((landed, redo_entry)) =
        landed.and_then(|landed| landed.meta.rewind.clone()?.redo.map(|redo_entry| (landed, redo_entry)))
    else {
        let in_general = || words("a redo takes back a rewind; see the timeline with: ").command("milestone log");
        return Err(Fault::Conflict.error("nothing to redo", for_the_restore.unwrap_or_else(in_general)));
    };
    for_the_restore.into_iter().for_each(|message| repo.caller.warn(message));
    let target = rewinder.record(redo_entry.from)?.ok_or_else(|| {
        Fault::Conflict.error(
            "nothing to redo: the checkpoint from before that rewind has expired",
            words("see the timeline with: ").command("milestone log"),
        )
    })?;
    rewinder.planner.paths = Pathspec::new(repo, &redo_entry.paths)?;
    let refs = match options.head {
        HeadChoice::Keep => RefPlan::none(&rewinder.planner.current().state.head),
        HeadChoice::Force => rewinder.ref_planner().forcing(&target)?,
        HeadChoice::WithSteps => {
            rewinder.ref_planner().retracing(&redo_entry.refs, &target.state().head, &landed.state().head)?
        }
    };
    let mut plan = rewinder.planner.plan(&target, &[], refs)?;
    spare_edited_obstacles(repo, &mut plan, &landed)?;
    plan.return_outside(repo, &target);
    if options.head != HeadChoice::Keep {
        plan.effect
            .operation
            .extend(super::undo::reversed_files(&target.snapshot.refs.bisect_changes(repo, &landed.snapshot.refs)?)?);
    }

    let outer = redo_entry
        .outer
        .map(|outer| rewinder.record(outer))
        .transpose()?
        .flatten()
        .and_then(|record| record.meta.rewind);
    let mut cursor = outer.unwrap_or(RewindCursor { at: Some(redo_entry.from), ..RewindCursor::default() });
    cursor.undone = Some([ActionId { sequence: redo_entry.from, number: 0 }; 2]);
    if !is_unchanged {
        // The next rewind should bring back the change that this redo saves and replaces.
        cursor.at = None;
    }
    let meta = RecordMeta {
        rewind: Some(cursor),
        ..RecordMeta::now(Kind::Rewind, format!("redone to {}", target.short_id()))
    };
    if plan.effect.is_empty() && !options.dry_run {
        // Otherwise every further redo would try this same step.
        let Planner { locked, scanned, .. } = rewinder.planner;
        locked.record(scanned, meta, Default::default())?;
        return Ok(Outcome { target, plan, safety: None, dry_run: false, failed: Vec::new() });
    }
    rewinder.planner.execute(
        target,
        plan,
        Step { action: "redo".into(), dry_run: options.dry_run, landing: Some(&|_, _| meta.clone()) },
    )
}

/// Its safety checkpoint.
fn restore_since_last_rewind(repo: &Repo, timelines: &Timelines<'_>) -> Result<Option<Record>> {
    let newest = timelines.own_entries()?.flatten().find(|entry| matches!(entry.kind, Kind::Rewind | Kind::Safety));
    let record = newest.map(|entry| entry.load(repo)).transpose()?;
    Ok(record.filter(|record| record.meta.kind == Kind::Safety && record.meta.effect.is_some()))
}

/// No snapshot notices an edit to an ignored file that a rewind brought back, and a redo would delete it.
fn spare_edited_obstacles(repo: &Repo, plan: &mut Plan, landed: &Record) -> Result<()> {
    let (root, since) = (repo.root()?, landed.meta.time.timestamp_nanos_opt().unwrap_or(i64::MAX));
    let is_edited =
        |path: &BytePath| FileStat::of_path(&root.join(path.as_path())).is_ok_and(|found| found.modified > since);
    let is_deleted =
        |path: &BytePath| plan.effect.files.iter().any(|change| change.path == *path && change.after.is_none());
    let is_in_the_way = |path: &BytePath| {
        plan.effect.paths().any(|other| other != path && (other.is_within(path) || path.is_within(other)))
    };
    let spared: Vec<BytePath> =
        plan.obstacles.extract_if(.., |path| is_edited(path) && is_deleted(path) && !is_in_the_way(path)).collect();
    plan.effect.files.retain(|change| !spared.contains(&change.path));
    plan.effect.held.retain(|file| !spared.contains(&file.path));
    plan.left_alone.extend(spared.iter().map(|path| LeftAlone::new(path, "it was edited after the rewind")));
    Ok(())
}

struct Rewinder<'w> {
    planner: Planner<'w>,
    timelines: Timelines<'w>,
    options: &'w RestoreOptions,
    /// The record of the last rewind or redo, if the worktree is still as it left it.
    landed: Option<Record>,
    /// The record that rewinding goes on from.
    resume_from: Option<Record>,
}

impl<'w> Rewinder<'w> {
    fn new(workspace: &'w Workspace, options: &'w RestoreOptions) -> Result<Self> {
        Rewinder::with(workspace.lock()?, options)
    }

    fn with(locked: LockedWorkspace<'w>, options: &'w RestoreOptions) -> Result<Self> {
        let workspace = locked.workspace;
        let children_heads = Some(options.head).filter(|head| *head != HeadChoice::Keep);
        let planner = Planner { children_heads, ..Planner::with(locked, &options.paths)? };
        let mut rewinder =
            Rewinder { planner, timelines: workspace.timelines()?, options, landed: None, resume_from: None };
        for entry in rewinder.timelines.own_entries()? {
            let entry = entry?;
            if !entry.kind.is_step() {
                continue;
            }
            let record = entry.load(&workspace.repo)?;
            // A guarded command can change what the state does not show, such as another branch.
            if *record.state() != rewinder.planner.current().state
                || (record.meta.kind == Kind::Guard && !record.at_risk.is_empty())
            {
                break;
            }
            if let Some(cursor) = &record.meta.rewind {
                rewinder.resume_from = cursor.at.map(|at| rewinder.record(at)).transpose()?.flatten();
                rewinder.landed = Some(record);
                break;
            }
        }
        Ok(rewinder)
    }

    /// Calls `visit` for each of the first `limit` steps.
    fn walk(&self, limit: usize, mut visit: impl FnMut(&Record, Plan)) -> Result<()> {
        let Some(timeline) = self.timelines.own()? else { return Ok(()) };
        let end = self
            .resume_from
            .as_ref()
            .and_then(|record| record.position)
            .unwrap_or(Position { timeline, sequence: u32::MAX });
        // After a rewind of some paths, the same snapshot is still the next step for the other paths.
        let last = self.landed.as_ref().and_then(|landed| landed.meta.rewind.as_ref()?.redo.as_ref());
        let is_of_other_paths = last.is_some_and(|last| !last.paths.is_empty() && last.paths != self.options.paths);
        let end = Position { sequence: end.sequence.saturating_add(is_of_other_paths.into()), ..end };
        let refs = self.ref_planner();
        let (mut passed, mut previous, mut found) = (Vec::new(), None, 0);
        // The state after the record at hand, and whether that record lies inside a rebase or merge that has finished.
        let mut later = self.resume_from.as_ref().map_or(&self.planner.current().state, Record::state).clone();
        let mut is_finished = false;
        for entry in self.timelines.before(end) {
            if found == limit {
                break;
            }
            let record = entry?.load(self.planner.repo())?;
            if record.state().operation.is_none() || later.operation.is_none() {
                is_finished = record.state().operation.is_some() && finishes_operation(&record, &later);
            }
            later = record.state().clone();
            if is_finished || !record.meta.kind.is_step() || record.meta.details.contains_key(HALFWAY) {
                // Its ref moves and ignored files come back with the step before it.
                passed.extend((is_finished && !record.at_risk.is_empty()).then_some(record));
                continue;
            }
            let plan = self.plan(&refs, &record, &passed)?;
            // Coming back to today's state is a step, unless it would be the first one.
            if previous.as_ref().map_or(!plan.effect.is_empty(), |previous| *previous != plan.effect) {
                (previous, found) = (Some(plan.effect.clone()), found + 1);
                visit(&record, plan);
            }
            if !record.at_risk.is_empty() {
                passed.push(record);
            }
        }
        Ok(())
    }

    /// `passed` are the later records with stakes, newest first.
    fn plan(&self, refs: &RefPlanner<'_>, target: &Record, passed: &[Record]) -> Result<Plan> {
        let refs = plan_refs(&self.planner, refs, self.options.head, target, passed, self.resume_from.as_ref())?;
        self.planner.plan(target, &with_lost_files(passed), refs)
    }

    fn arrive(self, target: Record, mut plan: Plan) -> Result<Outcome> {
        if !plan.effect.refs.moves.is_empty() {
            plan.left_alone.extend(name_pushes(
                self.planner.repo(),
                &target.snapshot.refs,
                &self.planner.current().refs,
            )?);
        }
        let (at, outer) = (
            own_position(&self.timelines, &target).map(|position| position.sequence),
            self.landed.as_ref().and_then(Record::sequence),
        );
        let (paths, short_id) = (&self.options.paths, target.short_id().to_owned());
        let landing = |safety: &Record, plan: &Plan| {
            let redo_entry = safety.sequence().map(|from| RedoEntry {
                from,
                outer,
                paths: paths.clone(),
                refs: plan.effect.refs.clone(),
            });
            RecordMeta {
                rewind: Some(RewindCursor { at, redo: redo_entry, undone: None }),
                ..RecordMeta::now(Kind::Rewind, format!("rewound to {short_id}"))
            }
        };
        let step =
            Step { action: format!("rewind to {short_id}"), dry_run: self.options.dry_run, landing: Some(&landing) };
        self.planner.execute(target, plan, step)
    }

    fn ref_planner(&self) -> RefPlanner<'_> {
        RefPlanner::new(self.planner.repo(), &self.planner.current().state.head)
    }

    fn record(&self, sequence: u32) -> Result<Option<Record>> {
        self.timelines.own()?.map_or(Ok(None), |timeline| self.timelines.record(Position { timeline, sequence }))
    }
}
