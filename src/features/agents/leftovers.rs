//! What a rewind by prompts does not take back by itself, each with the command that would.

use anyhow::Result;

use super::changes::Changes;
use super::note::{AgentNote, Suspect};
use super::prompt_history::{Prompt, PromptHistory};
use crate::base::words;
use crate::engine::children::changes::with_children;
use crate::engine::restore::{LeftAlone, Plan, Planner};
use crate::engine::store::outside::OutsideFile;
use crate::git::Repo;

/// Restores the files outside the worktree that are still as the agent left them, or else only names them.
pub fn outside_files(repo: &Repo, changes: &Changes, restores: bool, plan: &mut Plan) {
    for (path, [before, after]) in &changes.outside {
        match OutsideFile::look(repo, path).ok() {
            Some(now) if now == *before => {}
            Some(now) if now != *after => {
                plan.left_alone.push(LeftAlone::new(path, "outside the repository, and changed since"))
            }
            _ if restores => plan.restore_outside(repo, before),
            _ => {
                let hint = words("to take back the files outside the repository too: ").command("rewind --outside");
                plan.left_alone.push(LeftAlone::new(path, "outside the repository").with_hint(hint));
            }
        }
    }
}

/// Names the files that changed from a prompt up to the record `end` while no tool call ran, but a command of the agent's
/// may have.
pub fn doubtful_files(
    planner: &Planner<'_>,
    history: &PromptHistory<'_>,
    prompt: &Prompt,
    end: u32,
    plan: &mut Plan,
) -> Result<()> {
    let (repo, now) = (planner.repo(), planner.current());
    let hint = words("to take back everything since that prompt, whoever changed it: ");
    let hint = hint.command(format!("rewind --to {}", prompt.record.short_id()));
    let later = history.records.range(prompt.sequence..=end).skip(1).map(|(_, record)| record);
    for to in later.filter(|record| record.meta.session.as_ref() == Some(&prompt.session)) {
        let note = AgentNote::of(&to.meta).unwrap_or_default();
        let Some((suspect, from)) = note.suspect.zip(note.previous.and_then(|previous| history.records.get(&previous)))
        else {
            continue;
        };
        let reason = match suspect {
            Suspect::UnfinishedCommand => "it changed after a command that never reported its end",
            Suspect::BackgroundCommand => "it changed while a background command may have been running",
        };
        let files = [from, to].map(|record| record.state().files.disk);
        let [before, after] = with_children(repo, files, (Some(&from.snapshot), &to.snapshot))?;
        for change in repo.diff_trees(before, after, planner.paths())? {
            let is_back = repo.find_leaf(now.state.files.disk, &change.path)? == change.before
                && now.link_around(&change.path).is_none();
            if !is_back && plan.left_alone.iter().all(|left| left.path != change.path) {
                plan.left_alone.push(LeftAlone::new(&change.path, reason).with_hint(hint.clone()));
            }
        }
    }
    Ok(())
}
