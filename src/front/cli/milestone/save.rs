use anyhow::Result;

use crate::engine::history::summarize_one;
use crate::engine::milestone::{self, SaveRequest};
use crate::engine::snapshot::SkipReason;
use crate::engine::snapshot::companions::database_of;
use crate::engine::store::Record;
use crate::features::session::SessionStore;
use crate::front::cli::common;
use crate::front::terminal::output::{MILESTONE, Paint, hint, print_json, say, warn};
use crate::front::terminal::snapshots;
use crate::git::{Pathspec, Repo};

/// Save the working tree as a milestone, which never expires
#[derive(clap::Args)]
pub struct Args {
    /// A name, or a few words to make one from [default: made up]
    name: Option<String>,
    /// Describe the milestone [default: the words of its name]
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Replace a milestone of that name; the old one stays on the timeline
    #[arg(short, long)]
    force: bool,
    /// Take untracked files even where the worktree is your home directory
    #[arg(short = 'u', long)]
    include_untracked: bool,
    /// The session that it belongs to [default: the one that you are in]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = common::open()?;
    let store = SessionStore::new(&workspace.repo);
    let session = match &args.session {
        Some(word) => Some(store.require(word)?),
        // A record that cannot be read is no reason to leave the files unsaved.
        None => store.current().unwrap_or_else(|error| {
            warn(format!("{error:#}"));
            None
        }),
    };
    let request = SaveRequest {
        words: args.name,
        message: args.message,
        force: args.force,
        wants_untracked: args.include_untracked,
        session: session.as_ref().map(|session| session.id.clone()),
        message_index: session.as_ref().and_then(|session| session.message_index),
    };
    let record = milestone::save(&workspace, request)?;
    if let Some(Err(error)) = session.map(|session| store.keep_for_milestone(&session.id, &record.id)) {
        warn(format!("the session's messages are not kept with the milestone: {error:#}"));
    }
    report(&workspace.repo, record, args.json)
}

pub fn report(repo: &Repo, record: Record, as_json: bool) -> Result<()> {
    let summary = summarize_one(repo, record)?;
    if as_json {
        print_json(&summary)?;
    } else {
        let name = Paint::stderr().with(MILESTONE, summary.name.as_deref().unwrap_or_default());
        say(format_args!("Saved {name} ({}): {}", summary.record.short_id(), snapshots::in_words(summary.stats)));
    }
    let skipped = &summary.record.snapshot.skipped;
    snapshots::report_skipped(skipped);
    let files = summary.record.state().files;
    let unshared = repo.diff_trees(files.staged, files.disk, &Pathspec::all())?.into_iter();
    for change in unshared.filter(|change| change.before.is_none() && database_of(&change.path).is_some()) {
        say(format_args!("  saved on this machine only, because it is ignored: {}", change.path));
    }
    if skipped.iter().any(|skipped| skipped.reason == SkipReason::Untracked && skipped.path.is_empty()) {
        hint("to take every untracked file here too, keys and all: git milestone save --include-untracked");
    }
    Ok(())
}
