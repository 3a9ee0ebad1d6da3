use anyhow::Result;

use super::context::print_session;
use crate::features::session::Sessions;
use crate::front::terminal::output::warn;

/// Print the directory that a session works in
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one that you are in]
    id: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let session = sessions.named_or_current(args.id.as_deref())?;
    if session.has_own_worktree() && !sessions.path(&session).exists() {
        warn(format!("the directory is gone; to bring it back: git session-worktree resume {}", session.name));
    }
    print_session(sessions, &session, args.json)
}
