use std::ffi::OsString;

use anyhow::Result;

use super::context::print_session;
use super::run;
use crate::base::printable;
use crate::features::agents::Conversation;
use crate::features::session::{AddRequest, Added, Sessions};
use crate::front::terminal::open;
use crate::front::terminal::output::{BOLD, Paint, print_json, say};
use crate::front::terminal::snapshots::reason;
use crate::ops;

/// Make a session with a worktree and a branch of its own, and print its path
#[derive(clap::Args)]
pub struct Args {
    /// A name or a UUID [default: made up]
    id: Option<String>,
    /// Start from this branch, commit or snapshot; from a prompt, with the conversation [default: HEAD]
    #[arg(long, value_name = "REV")]
    from: Option<String>,
    /// Make this many alike, named <ID>-1, <ID>-2 and so on
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..=32), conflicts_with_all = ["command", "no_worktree"])]
    count: Option<u8>,
    /// What the session is for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// Copy this worktree's uncommitted changes into it
    #[arg(long)]
    carry: bool,
    /// Work in the main checkout instead
    #[arg(long, conflicts_with_all = ["from", "carry"])]
    no_worktree: bool,
    /// Do not run the setup command
    #[arg(long)]
    no_setup: bool,
    /// Take checkpoints of edits while the program runs
    #[arg(long, requires = "command")]
    watch: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// A program to run there, and its arguments
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let Args { id, from, task, carry, no_worktree, no_setup, .. } = args;
    let mut request = AddRequest { id: id.clone(), from, task, carry, no_worktree, no_setup };
    let Some(count) = args.count else {
        let session = add(sessions, &request)?.session;
        print_session(sessions, &session, args.json)?;
        return run::start(sessions, &session, &args.command, args.watch);
    };
    let mut all = Vec::new();
    for number in 1..=count {
        request.id = id.as_ref().map(|id| format!("{id}-{number}"));
        let Added { session, snapshot, .. } = add(sessions, &request)?;
        // A time such as 10m would mean another snapshot by now.
        request.from = snapshot.filter(|record| record.position.is_some()).map(|record| record.id).or(request.from);
        if args.json { all.push(sessions.overview(&session)?) } else { print_session(sessions, &session, false)? }
    }
    if args.json { print_json(&all) } else { Ok(()) }
}

fn add(sessions: &Sessions, request: &AddRequest) -> Result<Added> {
    let (added, conversation) = ops::sessions::add(sessions, request)?;
    if added.is_new {
        let place = match &added.session.checkout {
            Some(own) => format!("on the branch {}", own.branch.short_ref()),
            None => "in the main checkout".to_owned(),
        };
        let source = added.snapshot.as_ref().map(|record| format!(", as at {}, {}", record.short_id(), reason(record)));
        say(format_args!(
            "Added the session {} {place}{}",
            Paint::stderr().with(BOLD, &added.session.name),
            source.unwrap_or_default()
        ));
    }
    if let Conversation::Forked(fork) = conversation {
        say(format_args!("To go on from before that prompt: {}", printable(&fork.command_from(&open::directory()))));
    }
    Ok(added)
}
