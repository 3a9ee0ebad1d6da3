use anyhow::Result;

use crate::engine::{history, milestone};
use crate::front::cli::common;
use crate::front::terminal::output;
use crate::front::terminal::snapshots::{Layout, table};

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
    let repo = &common::open()?.repo;
    let summaries = history::summarize_quickly(repo, milestone::newest(repo, args.count)?)?;
    if args.json {
        return output::print_json(&summaries);
    }
    if summaries.is_empty() && args.count > 0 {
        output::say("No milestones yet. Save one with: git milestone save <name>");
    }
    output::page(repo, &table(&summaries, Layout::List))
}
