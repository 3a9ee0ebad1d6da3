use std::ffi::OsString;

use anyhow::Result;

use crate::base::error::problem;
use crate::engine::history;
use crate::engine::restore::{self, HeadChoice, Outcome, RestoreOptions};
use crate::engine::store::{Kind, Record, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::agents::{Conversation, Prompt, restore_conversation};
use crate::features::session::SessionStore;
use crate::front::cli::common::outcome::{Wording, report};
use crate::front::cli::common::{self, Conflict, conversation};
use crate::front::terminal::output::{print_json, say};
use crate::git::PathPatterns;

/// Bring back a snapshot's files and index, after saving what is here
#[derive(clap::Args)]
pub struct Args {
    /// A milestone's name, a checkpoint's id, or a time such as 10m, 2h or yesterday
    snapshot: String,
    /// Also move HEAD and its branch to where they were
    #[arg(long, conflicts_with_all = ["merge", "paths"])]
    head: bool,
    /// Apply only what was uncommitted, on top of today's files
    #[arg(long)]
    merge: bool,
    /// What --merge does where changes overlap [default: stop]
    #[arg(long, requires = "merge", value_name = "HOW")]
    conflict: Option<Conflict>,
    /// Restore the files, and leave the session's conversation as it is
    #[arg(long)]
    files_only: bool,
    /// Restore the session's conversation, and leave the files as they are
    #[arg(long, conflicts_with_all = ["files_only", "head", "merge", "paths", "dry_run"])]
    conversation_only: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Only these paths
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = common::open()?;
    let repo = &workspace.repo;
    let target = history::resolve(repo, &args.snapshot)?;
    let head = if args.head { HeadChoice::Force } else { HeadChoice::Keep };
    let options = RestoreOptions { head, paths: PathPatterns::typed(repo, &args.paths)?, dry_run: args.dry_run };
    let (outcome, done, planned) = if args.conversation_only {
        (Outcome { target, plan: Default::default(), safety: None, dry_run: false, failed: Vec::new() }, "", "")
    } else if args.merge {
        let outcome = restore::restore_merged(&workspace, target, args.conflict.map(Into::into), &options)?;
        (outcome, "Merged the edits of", "Would merge the edits of")
    } else {
        (restore::restore(&workspace, target, &options)?, "Restored", "Would restore")
    };
    let is_partial = args.files_only || args.merge || args.dry_run || !args.paths.is_empty();
    let milestone = Some(outcome.target.clone()).filter(|_| !is_partial);
    let mut json = None;
    if args.json {
        let undo = outcome.undo_command();
        json = Some(outcome.into_json(repo, undo)?);
    } else if !args.conversation_only {
        report(repo, outcome, &Wording { done, planned, undo: None }, false)?;
    }
    let fork = milestone.map(|milestone| bring_back_conversation(&workspace, &milestone, args.conversation_only));
    match (json, fork.transpose()?.flatten()) {
        (Some(mut json), fork) => {
            json["conversation"] = fork.map(|(prompt, fork)| conversation::to_json(&prompt, &fork)).into();
            print_json(&json)
        }
        (None, fork) => fork.map_or(Ok(()), |(prompt, fork)| conversation::report(&prompt, &fork)),
    }
}

/// The messages that `state save` had stored, and a fork of the agent's own conversation.
fn bring_back_conversation(
    workspace: &Workspace,
    milestone: &Record,
    is_alone: bool,
) -> Result<Option<(Prompt, Conversation)>> {
    let store = SessionStore::new(&workspace.repo);
    let has_messages = store.differs_from(milestone)?;
    if has_messages {
        // A checkpoint in the session, so that restoring it brings today's messages back in turn.
        let message = format!("before the messages of {} came back", milestone.short_id());
        let meta = RecordMeta { session: milestone.meta.session.clone(), ..RecordMeta::now(Kind::Safety, message) };
        let locked = workspace.lock()?;
        let keeper = locked.record(locked.scan(workspace.automatic_limits())?, meta, Default::default())?;
        store.restore_state(milestone, Some(&keeper))?;
        say("Restored the session's messages");
        if store.state_at(&keeper)?.is_some() {
            say(format_args!("To take that back: git milestone restore {} --conversation-only", keeper.short_id()));
        }
    }
    let is_named = milestone.meta.milestone.is_some();
    let fork = if is_named || is_alone { restore_conversation(workspace, milestone, !is_alone)? } else { None };
    let cause = match &fork {
        None if is_alone && !has_messages => format!("no conversation has gone on since {}", milestone.short_id()),
        Some((_, Conversation::Failed(error))) if is_alone => format!("cannot restore the conversation: {error:#}"),
        _ => return Ok(fork),
    };
    Err(problem(cause, "leave out --conversation-only to restore the files"))
}
