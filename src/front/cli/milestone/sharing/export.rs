use std::path::PathBuf;

use anyhow::Result;

use super::report::{Report, announce};
use crate::features::sharing::{self, ExportRequest};
use crate::front::terminal::open;

/// Write milestones and their notes to a git bundle
#[derive(clap::Args)]
pub struct Args {
    /// The bundle to write
    file: PathBuf,
    /// The milestones [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Leave out the history of a commit that the receiver has, such as origin/main
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Add the record of each milestone's session, with its prompts and conversation
    #[arg(long)]
    with_sessions: bool,
    /// Replace the file even if it is not a bundle
    #[arg(short, long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let request = ExportRequest {
        file: &args.file,
        names: &args.names,
        base: args.base.as_deref(),
        with_sessions: args.with_sessions,
        force: args.force,
    };
    let exported = sharing::export(repo, &request, &announce)?;
    Report::of(exported).show("Exported", &format!("to {}", args.file.display()), args.json)
}
