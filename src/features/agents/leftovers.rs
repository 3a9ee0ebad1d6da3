//! What a rewind by prompts does not take back by itself, each with the command that would.

use anyhow::Result;

use super::changes::Changes;
use super::note::{AgentNote, Suspect};
use super::prompt_history::{Prompt, PromptHistory};
use crate::base::words;
use crate::engine::children::changes::with_children;
use crate::engine::restore::{LeftAlone, PUSHED, Plan, Planner};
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

/// Names what the session may have done from a prompt up to the record `end`, and no step shows.
pub fn unseen_work(
    planner: &Planner<'_>,
    history: &PromptHistory<'_>,
    prompt: &Prompt,
    end: u32,
    plan: &mut Plan,
) -> Result<()> {
    doubtful_files(planner, history, prompt, end, plan)?;
    let commands = history.commands(prompt, end)?;
    // A tag, a deletion, or a push from a repository that is gone leaves no trace in a remote-tracking branch.
    let pushes: Vec<_> =
        commands.iter().flat_map(|command| command.split([';', '&', '|', '\n'])).filter(|part| is_push(part)).collect();
    if planner.paths().is_all() && pushes.len() > plan.left_alone.iter().filter(|left| left.reason == PUSHED).count() {
        let reason = "the agent ran this, and what it did to the remote stays";
        plan.left_alone.extend(pushes.iter().map(|push| LeftAlone::new(&push.trim().into(), reason)));
    }
    if plan.effect.is_empty() && !commands.is_empty() {
        let now = planner.current();
        let unlinked = now
            .repositories()
            .filter(|path| now.link_around(path).is_none() && planner.paths().matches_directory(path));
        let unnamed: Vec<_> = unlinked.filter(|path| plan.left_alone.iter().all(|left| left.path != **path)).collect();
        let reason = "no checkpoint holds this repository, so what the agent did there is not known";
        plan.left_alone.extend(unnamed.into_iter().map(|path| LeftAlone::new(path, reason)));
    }
    Ok(())
}

fn is_push(command: &str) -> bool {
    let mut words = command.split_whitespace().skip_while(|word| word.trim_start_matches('(') != "git").skip(1);
    while let Some(word) = words.next() {
        match word {
            "-C" | "-c" => _ = words.next(),
            _ if word.starts_with('-') => {}
            _ => return word.trim_end_matches(')') == "push",
        }
    }
    false
}

/// Names the files that changed from a prompt up to the record `end` while no tool call ran, but a command of the agent's
/// may have.
fn doubtful_files(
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
