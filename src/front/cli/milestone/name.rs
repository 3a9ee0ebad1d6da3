use anyhow::Result;

use crate::front::terminal::open;
use crate::ops;

/// Make a checkpoint a milestone
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint's id, or a time such as 10m, 2h or yesterday
    snapshot: String,
    /// A name, or a few words to make one from
    name: String,
    /// Replace a milestone of that name; the old one stays on the timeline
    #[arg(short, long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    super::save::report(&ops::names::name(&open::worktree()?.repo, &args.snapshot, &args.name, args.force)?, args.json)
}
