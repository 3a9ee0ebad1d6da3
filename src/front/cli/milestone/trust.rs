use anyhow::Result;

use crate::base::settings::REPOSITORY_FILE;
use crate::base::{Access, printable};
use crate::engine::workspace::approve_settings;
use crate::front::terminal::{open, output};

/// Approve this repository's .milestone.toml as it is now
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let text = approve_settings(&open::repository(Access::Inspect)?)?;
    if args.json {
        return output::print_json(&serde_json::json!({"path": REPOSITORY_FILE, "content": text}));
    }
    output::say(format_args!("Approved {REPOSITORY_FILE}. Any change to it needs your approval again."));
    text.lines().for_each(|line| output::say(format_args!("  {}", printable(line))));
    Ok(())
}
