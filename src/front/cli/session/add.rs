use std::ffi::OsString;

use anyhow::Result;

use super::context::print_session;
use super::run;
use crate::features::session::{AddRequest, Added, Sessions};
use crate::front::terminal::output::{BOLD, Paint, say};

/// Make a session with a worktree and a branch of its own, and print its path
#[derive(clap::Args)]
pub struct Args {
    /// A name or a UUID [default: made up]
    id: Option<String>,
    /// Start from this branch or commit [default: HEAD]
    #[arg(long, value_name = "REV")]
    from: Option<String>,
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
    let Added { session, is_new } = sessions.add(&AddRequest { id, from, task, carry, no_worktree, no_setup })?;
    if is_new {
        let place = match &session.checkout {
            Some(own) => format!("on the branch {}", own.branch.short_ref()),
            None => "in the main checkout".to_owned(),
        };
        say(format_args!("Added the session {} {place}", Paint::stderr().with(BOLD, &session.name)));
    }
    print_session(sessions, &session, args.json)?;
    run::start(sessions, &session, &args.command, args.watch)
}
