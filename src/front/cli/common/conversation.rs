//! Telling the user what became of a conversation. `git milestone restore` shares this.

use anyhow::Result;
use serde_json::{Value, json};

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
    let mut json = serde_json::to_value(restored)?;
    json["conversation"] = fork.map(|(prompt, conversation)| to_json(prompt, conversation)).into();
    if !elsewhere.is_empty() {
        json["elsewhere"] = serde_json::to_value(elsewhere)?;
    }
    output::print_json(&json)
}

fn to_json(prompt: &Prompt, conversation: &Conversation) -> Value {
    let (fork, error) = match conversation {
        Conversation::Untouched => (None, None),
        Conversation::Forked(fork) => (Some(fork), None),
        Conversation::Failed(error) => (None, Some(format!("{error:#}"))),
    };
    json!({
        "session": prompt.session,
        "agent": prompt.agent(),
        "prompt": prompt.text(),
        "fork": fork.map(|fork| &fork.id),
        "resume_command": fork.map(|fork| fork.command_from(&std::env::current_dir().unwrap_or_default())),
        "error": error,
    })
}
