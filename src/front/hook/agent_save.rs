use std::io::Read;

use anyhow::Result;

use crate::base::decode_stream;
use crate::engine::milestone::SaveRequest;
use crate::front::terminal::{open, output, snapshots};
use crate::ops;

const MAX_NAME_BYTES: u64 = 128 << 10;

/// What /milestone runs inside an agent. The outcome goes to stdout, for the agent to show
#[derive(clap::Args)]
pub struct Args {
    /// The milestone's name [default: read from stdin]
    name: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let words =
        args.name.map_or_else(|| std::io::read_to_string(decode_stream(std::io::stdin().take(MAX_NAME_BYTES))), Ok)?;
    output::print_line(
        save(words.trim()).unwrap_or_else(|error| format!("No milestone was saved: {}", output::on_one_line(&error))),
    )
}

fn save(words: &str) -> Result<String> {
    let request = SaveRequest { words: (!words.is_empty()).then(|| words.to_owned()), ..SaveRequest::default() };
    let summary = ops::save::save(&open::worktree()?, request, ops::save::Owner::Current)?.summary;
    let mut lines = snapshots::skipped_lines(&summary.record.snapshot.not_held());
    let name = summary.name.unwrap_or_default();
    lines.insert(0, format!("Saved the milestone {name}: {}", snapshots::in_words(summary.stats)));
    Ok(lines.join("\n"))
}
