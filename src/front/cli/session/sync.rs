use anyhow::Result;

use crate::api::Synced;
use crate::base::{count, printable};
use crate::features::session::Sessions;
use crate::front::terminal::output::{print_json, say};

/// Bring the base's new commits into a session, where conflicts get resolved
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one that you are in]
    id: Option<String>,
    /// Take them from this branch or commit [default: the session's base]
    #[arg(long, value_name = "REV")]
    from: Option<String>,
    /// Rebase the session instead of merging into it
    #[arg(long)]
    rebase: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let session = sessions.named_or_current(args.id.as_deref())?;
    let synced = Synced::of(sessions, &session, sessions.sync(&session, args.from.as_deref(), args.rebase)?);
    if args.json {
        return print_json(&synced);
    }
    let (name, from) = (&session.name, printable(&synced.from));
    say(match &synced.undo {
        Some(undo) => {
            format!("Brought {} from {from} into {name}\nTo take this back: {undo}", count(synced.commits, "commit"))
        }
        None => format!("{name} is up to date with {from}"),
    });
    Ok(())
}
