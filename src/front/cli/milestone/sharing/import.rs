use std::path::PathBuf;

use anyhow::Result;

use super::report::Report;
use crate::features::sharing;
use crate::front::terminal::open;

/// Read milestones and their notes from a git bundle
#[derive(clap::Args)]
pub struct Args {
    /// The bundle to read
    file: PathBuf,
    /// The milestones [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let transfers = sharing::import(repo, &args.file, &args.names)?;
    Report::of(transfers).show("Imported", &format!("from {}", args.file.display()), args.json)
}
