use anyhow::Result;

use super::context::print_session;
use crate::features::session::Sessions;

/// Give a session that has not started a worktree of its own, and print its path
#[derive(clap::Args)]
pub struct EnableArgs {
    /// The session
    id: String,
    /// Do not run the setup command
    #[arg(long)]
    no_setup: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// Move a session that has not started to the main checkout, and print its path
#[derive(clap::Args)]
pub struct DisableArgs {
    /// The session
    id: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn enable(sessions: &Sessions, args: EnableArgs) -> Result<()> {
    print_session(sessions, &sessions.enable(&sessions.store().require(&args.id)?, args.no_setup)?, args.json)
}

pub fn disable(sessions: &Sessions, args: DisableArgs) -> Result<()> {
    let session = sessions.store().require(&args.id)?;
    // The current directory may be the one that goes.
    std::env::set_current_dir(sessions.home_directory())?;
    print_session(sessions, &sessions.disable(&session)?, args.json)
}
