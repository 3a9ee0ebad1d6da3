use anyhow::Result;

use crate::base::printable;
use crate::features::session::Sessions;
use crate::front::terminal::output::{print_json, report, say};

/// Remove the worktrees of merged, completed and missing sessions, and delete old records
#[derive(clap::Args)]
pub struct Args {
    /// Keep this many completed records [default: the setting session.keep, or 50]
    #[arg(long, value_name = "COUNT")]
    keep: Option<usize>,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let pruned = sessions.prune(args.keep.unwrap_or(sessions.settings.keep), args.dry_run)?;
    if args.json {
        let mut json = serde_json::to_value(&pruned)?;
        json["dry_run"] = args.dry_run.into();
        return print_json(&json);
    }
    let verbs = match args.dry_run {
        true => ["Would remove", "Would complete", "Would delete the record of", "Would keep"],
        false => ["Removed", "Completed", "Deleted the record of", "Kept"],
    };
    for (verb, decisions) in verbs.into_iter().zip([&pruned.removed, &pruned.completed, &pruned.deleted, &pruned.kept])
    {
        for decision in decisions {
            report(args.dry_run, format_args!("{verb} {}: {}", decision.name, printable(&decision.reason)))?;
        }
    }
    let has_record = |id: &String| pruned.deleted.iter().all(|deleted| deleted.id != *id);
    if pruned.removed.is_empty() && pruned.completed.is_empty() && pruned.deleted.is_empty() {
        say("Nothing to prune");
    } else if !args.dry_run && pruned.removed.iter().any(|removed| has_record(&removed.id)) {
        say("To bring a worktree back: git session-worktree resume <id>");
    }
    Ok(())
}
