//! What `--json` and the HTTP API say of a restore.

use anyhow::Result;
use serde_json::json;

use super::Outcome;
use crate::base::text::BytePath;
use crate::engine::history::summarize_one;
use crate::git::{FileStatus, Repo};

impl Outcome {
    /// The command that returns to the state before, if anything was changed.
    pub fn undo_command(&self) -> Option<String> {
        self.safety.as_ref().map(|safety| format!("git rewind --to {}", safety.short_id()))
    }

    pub fn into_json(self, repo: &Repo, undo: Option<String>) -> Result<serde_json::Value> {
        let Outcome { target, plan, safety, dry_run, .. } = self;
        let effect = &plan.effect;
        let files = effect
            .files
            .iter()
            .map(|change| (&change.path, change.status()))
            .chain(effect.held.iter().map(|file| (&file.path, FileStatus::Added)));
        let mut refs: Vec<_> = effect
            .refs
            .moves
            .iter()
            .map(|moved| json!({"name": moved.name.lossy(), "from": moved.from, "to": moved.to}))
            .collect();
        refs.extend(
            effect.refs.switch.iter().map(|(from, to)| json!({"name": "HEAD", "from": from.commit, "to": to.commit})),
        );
        refs.extend(effect.refs.stash.iter().map(|(from, to)| {
        json!({"name": "refs/stash", "from": from.last().map(|entry| entry.commit), "to": to.last().map(|entry| entry.commit)})
    }));
        Ok(json!({
            "target": summarize_one(repo, target)?,
            "dry_run": dry_run,
            "changed": !effect.is_empty(),
            "safety": safety.map(|record| record.id),
            "undo": undo,
            "files": files.map(|(path, status)| json!({"path": path.lossy(), "status": status})).collect::<Vec<_>>(),
            "index": effect.index.iter().map(|change| change.path.lossy()).collect::<Vec<_>>(),
            "files_only": plan.is_files_only,
            "refs": refs,
            "commits_leaving": plan.leaving,
            "conflicts": plan.conflicts.iter().map(BytePath::lossy).collect::<Vec<_>>(),
            "left_alone": plan.left_alone.iter().map(|left| json!({"path": left.path.lossy(), "reason": left.reason})).collect::<Vec<_>>(),
        }))
    }
}
