use anyhow::Result;

use crate::features::session::Sessions;
use crate::front::terminal::output::{print_json, say};
use crate::ops;

/// Mark a session finished; its worktree stays until `remove` or `prune`
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one that you are in]
    id: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let session = ops::sessions::complete(sessions, &sessions.named_or_current(args.id.as_deref())?)?;
    if args.json {
        print_json(&sessions.overview(&session)?)?;
    } else {
        say(format_args!("Completed {}", session.name));
    }
    Ok(())
}
