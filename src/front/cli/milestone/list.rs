use anyhow::Result;

use crate::front::terminal::snapshots::{Layout, table};
use crate::front::terminal::{open, output};
use crate::{api, ops};

/// List milestones, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Show at most this many
    #[arg(short = 'n', long = "max-count", value_name = "COUNT", default_value_t = 20)]
    count: usize,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let summaries = ops::log::all_milestones(repo, args.count)?;
    if args.json {
        return output::print_json(&api::Snapshot::all(&summaries));
    }
    if summaries.is_empty() && args.count > 0 {
        output::say("No milestones yet. Save one with: git milestone save <name>");
    }
    output::page(repo, &table(&summaries, Layout::List))
}
