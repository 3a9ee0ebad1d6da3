//! Telling the user what became of a conversation. `git milestone restore` shares this.

use anyhow::Result;

use crate::api;
use crate::base::printable;
use crate::features::agents::{Conversation, Prompt};
use crate::front::terminal::output;
use crate::front::terminal::output::{print_line, say, warn};

/// The resume command is the one thing on stdout, so that `eval "$(git rewind --prompts 2)"` works.
pub fn report(prompt: &Prompt, conversation: &Conversation) -> Result<()> {
    // Its words may have been forgotten.
    if !prompt.text().trim().is_empty() {
        say("The prompt that was taken back:");
    }
    for line in prompt.text().lines() {
        say(format_args!("  > {}", printable(&line.replace('\t', "    "))));
    }
    match conversation {
        Conversation::Untouched => {}
        Conversation::Failed(error) => {
            warn(format_args!("the conversation was not restored: {}", printable(&format!("{error:#}"))))
        }
        Conversation::Forked(fork) => {
            say("To go on from before it, leave the agent and run:");
            print_line(printable(&fork.command_from(&std::env::current_dir().unwrap_or_default())))?;
        }
    }
    Ok(())
}

/// `elsewhere` is what was done in the conversation's other worktrees.
pub fn print_json(
    restored: api::Restored,
    fork: Option<(&Prompt, &Conversation)>,
    elsewhere: Vec<api::Restored>,
) -> Result<()> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut json = serde_json::to_value(api::Restored { elsewhere, ..restored })?;
    // Here it is null, not absent, if there is none.
    json["conversation"] = serde_json::to_value(fork.map(|(prompt, fork)| api::Conversation::of(prompt, fork, &here)))?;
    output::print_json(&json)
}
