use anyhow::Result;

use crate::base::text::count;
use crate::engine::history::{self, Summary};
use crate::engine::store::{Kind, RecordMeta};
use crate::front::cli::common;
use crate::front::terminal::output::{print_json, say};
use crate::front::terminal::snapshots;
use crate::git::Pathspec;

/// Take an unnamed snapshot, if anything changed
#[derive(clap::Args)]
pub struct Args {
    /// Describe the checkpoint
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Report {
    #[serde(flatten)]
    summary: Summary,
    created: bool,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = common::open()?;
    let repo = &workspace.repo;
    let taken = workspace.checkpoint(RecordMeta::now(Kind::Checkpoint, args.message.unwrap_or_default()))?;
    if args.json {
        print_json(&Report { summary: history::summarize_one(repo, taken.record)?, created: taken.is_new })?;
    } else if taken.is_new {
        let base = history::base_of(repo, &workspace.timelines()?, &taken.record)?;
        let changed = repo.diff_trees(base, taken.record.state().files.staged, &Pathspec::all())?;
        say(format_args!("Checkpoint {}: {} changed", taken.record.short_id(), count(changed.len(), "file")));
    } else {
        say(format_args!("Nothing changed since {}", taken.record.short_id()));
    }
    snapshots::report_skipped(&taken.newly_skipped);
    Ok(())
}
