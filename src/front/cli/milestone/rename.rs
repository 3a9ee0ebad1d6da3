use anyhow::Result;

use crate::base::text::printable;
use crate::engine::{history, milestone};
use crate::front::cli::common;
use crate::front::terminal::output;

/// Give a milestone another name
#[derive(clap::Args)]
pub struct Args {
    /// The milestone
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
    let repo = &common::open()?.repo;
    let summary = history::summarize_one(repo, milestone::rename(repo, &args.old, &args.new)?)?;
    if args.json {
        return output::print_json(&summary);
    }
    output::say(format_args!("Renamed {} to {}", printable(&args.old), summary.name.unwrap_or_default()));
    Ok(())
}
