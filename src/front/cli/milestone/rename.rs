use anyhow::Result;

use crate::base::printable;
use crate::front::terminal::{open, output};
use crate::{api, ops};

/// Give a milestone another name
#[derive(clap::Args)]
pub struct Args {
    /// The milestone's name or id
    #[arg(value_name = "NAME")]
    old: String,
    /// A name, or a few words to make one from
    #[arg(value_name = "NEW_NAME")]
    new: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let summary = ops::names::rename(&open::worktree()?.repo, &args.old, &args.new)?;
    if args.json {
        return output::print_json(&api::Snapshot::of(&summary));
    }
    output::say(format_args!("Renamed {} to {}", printable(&args.old), summary.name.unwrap_or_default()));
    Ok(())
}
