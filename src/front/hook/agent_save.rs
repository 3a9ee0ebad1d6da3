use std::io::Read;

use anyhow::Result;

use crate::base::error::hint;
use crate::engine::history::summarize_one;
use crate::engine::milestone::{self, SaveRequest};
use crate::features::agents::PromptHistory;
use crate::features::session::SessionStore;
use crate::front::cli::common;
use crate::front::terminal::{output, snapshots};

const MAX_NAME_BYTES: u64 = 128 << 10;

/// What /milestone runs inside an agent. The outcome goes to stdout, for the agent to show
#[derive(clap::Args)]
pub struct Args {
    /// The milestone's name [default: read from stdin]
    name: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let words = args.name.map_or_else(|| std::io::read_to_string(std::io::stdin().take(MAX_NAME_BYTES)), Ok)?;
    output::print_line(save(words.trim()).unwrap_or_else(|error| {
        format!("No milestone was saved: {error:#}{}", hint(&error).map(|hint| format!("; {hint}")).unwrap_or_default())
    }))
}

fn save(words: &str) -> Result<String> {
    let workspace = common::open()?;
    let (repo, store) = (&workspace.repo, SessionStore::new(&workspace.repo));
    let session = PromptHistory::load(repo)?.session(None).ok().map(|id| store.get(&id)).transpose()?.flatten();
    let request = SaveRequest {
        words: (!words.is_empty()).then(|| words.to_owned()),
        message_index: session.as_ref().and_then(|session| session.message_index),
        session: session.map(|session| session.id),
        ..SaveRequest::default()
    };
    let summary = summarize_one(repo, milestone::save(&workspace, request)?)?;
    Ok(format!("Saved the milestone {}: {}", summary.name.unwrap_or_default(), snapshots::in_words(summary.stats)))
}
