use anyhow::Result;

use crate::api::Snapshot;
use crate::engine::milestone::SaveRequest;
use crate::engine::snapshot::SkipReason;
use crate::features::session::SessionStore;
use crate::front::terminal::output::{MILESTONE, Paint, hint, print_json, say};
use crate::front::terminal::{open, snapshots};
use crate::ops::save::{NewMilestone, Owner, save};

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
    let workspace = open::worktree()?;
    let session = args.session.map(|word| SessionStore::new(&workspace.repo).require(&word)).transpose()?;
    let Args { name: words, message, force, include_untracked: wants_untracked, .. } = args;
    let request = SaveRequest { words, message, force, wants_untracked, ..SaveRequest::default() };
    report(&save(&workspace, request, session.as_ref().map_or(Owner::Current, Owner::Named))?, args.json)
}

pub fn report(NewMilestone { summary, local_only }: &NewMilestone, as_json: bool) -> Result<()> {
    if as_json {
        print_json(&Snapshot::of(summary))?;
    } else {
        let name = Paint::stderr().with(MILESTONE, summary.name.as_deref().unwrap_or_default());
        say(format_args!("Saved {name} ({}): {}", summary.record.short_id(), snapshots::in_words(summary.stats)));
    }
    let skipped = &summary.record.snapshot.not_held();
    snapshots::report_skipped(skipped);
    for path in local_only {
        say(format_args!("  saved on this machine only, because it is ignored: {path}"));
    }
    if skipped.iter().any(|skipped| skipped.reason == SkipReason::Untracked && skipped.path.is_empty()) {
        hint("to take every untracked file here too, keys and all: git milestone save --include-untracked");
    }
    Ok(())
}
