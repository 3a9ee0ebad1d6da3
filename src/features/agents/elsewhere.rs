//! The same prompts in the other worktrees that a conversation has entered.

use anyhow::Result;

use super::itinerary::Itinerary;
use super::prompt_history::{Prompt, PromptHistory};
use crate::engine::restore::finish_interrupted;
use crate::engine::workspace::Workspace;
use crate::git::{Location, Repo};

/// Each other worktree that has this prompt or a later one of its session's, with the first of those.
pub fn counterparts(repo: &Repo, prompt: &Prompt) -> Result<Vec<(Workspace, Prompt)>> {
    let history = PromptHistory::load(repo)?;
    let later =
        history.prompts.iter().filter(|other| other.session == prompt.session && other.sequence >= prompt.sequence);
    // The first release did not note when a prompt was asked.
    let asked: Vec<_> =
        later.map(|later| (&later.asked.conversation, later.asked.time)).filter(|(_, time)| *time > 0).collect();
    let mut roots: Vec<_> =
        asked.iter().flat_map(|(conversation, _)| Itinerary::load(conversation).worktrees).collect();
    roots.sort();
    roots.dedup();
    let mut found = Vec::new();
    for location in roots.iter().filter_map(|root| Location::at(root.as_path())) {
        if location.git_dir == repo.location.git_dir {
            continue;
        }
        let workspace = Workspace::new(Repo::open_for(location, &repo.caller)?)?;
        finish_interrupted(&workspace)?;
        let prompts = PromptHistory::load(&workspace.repo)?.prompts;
        let first = prompts.into_iter().find(|there| asked.contains(&(&there.asked.conversation, there.asked.time)));
        found.extend(first.map(|first| (workspace, first)));
    }
    Ok(found)
}
