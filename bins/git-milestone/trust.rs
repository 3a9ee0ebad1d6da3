use anyhow::Result;
use git_milestone::repo::{Location, Repo};
use git_milestone::settings::{self, REPOSITORY_FILE};
use git_milestone::text::printable;

use crate::common::output;

/// Approve this repository's .milestone.toml as it is now
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let text = settings::approve(&Repo::open(Location::from_environment()?)?)?;
    if args.json {
        return output::print_json(&serde_json::json!({"path": REPOSITORY_FILE, "content": text}));
    }
    output::say(format_args!("Approved {REPOSITORY_FILE}. Any change to it needs your approval again."));
    text.lines().for_each(|line| output::say(format_args!("  {}", printable(line))));
    Ok(())
}
