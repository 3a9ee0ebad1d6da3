//! Keeping what is stored within bounds, and removing it.

mod forget;
mod prune;
mod purge;

use anyhow::Result;

use crate::front::terminal::output::hint;

/// Git keeps what nothing names any more for two weeks, unless it is told otherwise.
fn hint_at_collecting() {
    hint("the bytes stay on disk until git deletes them; to do that now: git gc --prune=now");
    hint("that can corrupt the repository while git, an agent or the watcher writes to it, so stop them first");
    hint("it also deletes your dropped stashes and other unreachable work for good");
}

/// A result as JSON, after the field that says whether it was a dry run.
#[derive(serde::Serialize)]
struct Report<T> {
    dry_run: bool,
    #[serde(flatten)]
    result: T,
}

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
