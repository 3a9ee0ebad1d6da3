use anyhow::Result;

use crate::base::{Access, count};
use crate::engine::children::changes::with_children;
use crate::engine::history;
use crate::engine::store::{Kind, RecordMeta};
use crate::features::guard;
use crate::front::terminal::output::{print_json, say};
use crate::front::terminal::{open, snapshots};
use crate::git::Pathspec;
use crate::{api, ops};

/// Take an unnamed snapshot, if anything changed
#[derive(clap::Args)]
pub struct Args {
    /// Describe the checkpoint
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// How the guard starts one
    #[arg(long, hide = true, conflicts_with_all = ["message", "json"])]
    background: bool,
}

pub fn run(args: Args) -> Result<()> {
    if args.background {
        return guard::take_background_checkpoint(&ops::open::worktree(open::repository(Access::Inspect)?)?);
    }
    let workspace = open::worktree()?;
    let repo = &workspace.repo;
    let taken = workspace.checkpoint(RecordMeta::now(Kind::Checkpoint, args.message.unwrap_or_default()))?;
    if args.json {
        print_json(&api::Checkpointed::of(repo, taken.record, taken.is_new)?)?;
    } else if taken.is_new {
        let (timelines, record) = (workspace.timelines()?, &taken.record);
        let trees = [history::base_of(repo, &timelines, record)?, record.state().files.staged];
        let earlier = timelines.previous(record)?.map(|earlier| earlier.snapshot);
        let [before, after] = with_children(repo, trees, (earlier.as_ref(), &record.snapshot))?;
        let changed = repo.diff_trees(before, after, &Pathspec::all())?;
        say(format_args!("Checkpoint {}: {} changed", taken.record.short_id(), count(changed.len(), "file")));
    } else {
        say(format_args!("Nothing changed since {}", taken.record.short_id()));
    }
    snapshots::report_skipped(&taken.newly_skipped);
    Ok(())
}
