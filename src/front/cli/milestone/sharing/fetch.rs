use anyhow::Result;

use super::report::Report;
use crate::features::sharing::{self, Direction, Remote};
use crate::front::terminal::open;

/// Get milestones and their notes from a remote
#[derive(clap::Args)]
#[command(override_usage = "git milestone fetch [OPTIONS] [<REMOTE>] [<NAME>...]")]
pub struct Args {
    /// A remote, URL or path [default: as git fetch], then milestones [default: all]
    #[arg(value_name = "REMOTE|NAME")]
    words: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let (remote, names) = Remote::from_words(repo, &args.words, Direction::Fetch)?;
    Report::of(sharing::fetch(repo, &remote, names)?).show("Fetched", &format!("from {}", remote.label), args.json)
}
