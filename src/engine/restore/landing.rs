//! Carrying out a plan that keeps later work, so that `--redo` can return from it.

use anyhow::Result;

use super::{Outcome, Plan, Planner, RestoreOptions, Step};
use crate::engine::store::{ActionId, Kind, Record, RecordMeta, RedoEntry, RewindCursor};

/// How such a step appears on the timeline.
pub struct Landing {
    /// Such as "undo of git commit".
    pub action: String,
    /// For the record of the state that it leaves.
    pub meta: RecordMeta,
    pub undone: Option<[ActionId; 2]>,
}

impl Planner<'_> {
    pub fn land(self, target: Record, plan: Plan, landing: Landing, options: &RestoreOptions) -> Result<Outcome> {
        let (Landing { action, meta, undone }, outer) = (landing, self.rewind_in_force()?);
        let describe = |safety: &Record, plan: &Plan| {
            let entry = |from| RedoEntry { from, outer, paths: options.paths.clone(), refs: plan.effect.refs.clone() };
            let cursor = RewindCursor { at: None, redo: safety.sequence().map(entry), undone };
            RecordMeta { rewind: Some(cursor), time: chrono::Local::now().into(), ..meta.clone() }
        };
        if !plan.effect.is_empty() || options.dry_run {
            return self.execute(target, plan, Step { action, dry_run: options.dry_run, landing: Some(&describe) });
        }
        // No file changes, but the next rewind has to count from here.
        let (locked, limits) = (&self.locked, self.locked.workspace.automatic_limits());
        let before = RecordMeta::now(Kind::Safety, format!("before {action}"));
        let safety = locked.record_unless_held(locked.scan(limits)?, before, Default::default())?.record;
        locked.record(locked.scan(limits)?, describe(&safety, &plan), Default::default())?;
        Ok(Outcome { target, plan, safety: None, dry_run: false, failed: Vec::new() })
    }

    /// The record of the last rewind or redo, if the worktree is still as it left it.
    fn rewind_in_force(&self) -> Result<Option<u32>> {
        for entry in self.locked.workspace.timelines()?.own_entries()? {
            let Ok(record) = entry.and_then(|entry| entry.load(self.repo())) else { break };
            if *record.state() != self.current().state {
                break;
            }
            if record.meta.rewind.is_some() {
                return Ok(record.sequence());
            }
        }
        Ok(None)
    }
}
