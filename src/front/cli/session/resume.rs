use std::ffi::OsString;

use anyhow::Result;

use super::context::print_session;
use super::run;
use crate::base::{Fault, printable, shell_word, some_of};
use crate::features::session::{Session, Sessions};
use crate::front::terminal::output::{BOLD, Paint, say};

/// Take a session up again, bring its worktree back if that is gone, and print its path
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the newest that is not completed]
    id: Option<String>,
    /// Do not run the setup command
    #[arg(long)]
    no_setup: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// A program to run there, and its arguments
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let candidates: Vec<Session> = match &args.id {
        Some(word) => vec![sessions.store().require(word)?],
        None => sessions.incomplete()?,
    };
    let [newest, others @ ..] = &candidates[..] else {
        return Err(Fault::NotFound.error(
            "there is no incomplete session to resume",
            "name one; see them with: git session-worktree list --all",
        ));
    };
    let session = sessions.resume(newest, args.no_setup)?;
    let task = session.task.as_deref().map(|task| format!(": {}", printable(task))).unwrap_or_default();
    say(format_args!("Resumed {}{task}", Paint::stderr().with(BOLD, &session.name)));
    if !others.is_empty() {
        say(format_args!("Also incomplete: {}", some_of(others.iter().map(|other| &other.name))));
    }
    if let Some(command) = &session.resume_command {
        say(format_args!(
            "To go on with its agent: cd {} && {}",
            shell_word(&sessions.path(&session)),
            printable(command)
        ));
    }
    print_session(sessions, &session, args.json)?;
    run::start(sessions, &session, &args.command, false)
}
