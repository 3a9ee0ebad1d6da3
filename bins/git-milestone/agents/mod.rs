//! What coding agents call, and `hooks --agent`.

mod hook;
pub mod install;
mod save;
mod worktree;

use anyhow::Result;

pub use hook::hook;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true)]
    AgentSave(save::Args),
    #[command(hide = true)]
    AgentWorktree(worktree::Args),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::AgentSave(args) => save::run(args),
        Command::AgentWorktree(args) => worktree::run(args),
    }
}
