//! Keeping what is stored within bounds, and removing it.

mod forget;
mod prune;
mod purge;

use anyhow::Result;

/// Git keeps what nothing names any more for two weeks, unless it is told otherwise.
const COLLECT_NOW: &str = "git gc --prune=now";

#[derive(clap::Subcommand)]
pub enum Command {
    Prune(prune::Args),
    Forget(forget::Args),
    Purge(purge::Args),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Prune(args) => prune::run(args),
        Command::Forget(args) => forget::run(args),
        Command::Purge(args) => purge::run(args),
    }
}
