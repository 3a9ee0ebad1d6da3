use anyhow::Result;

use super::context::undo_command;
use super::remove;
use crate::base::count;
use crate::features::session::{MergeRequest, RemoveOptions, Sessions, Strategy};
use crate::front::terminal::output::{print_json, report, say};

/// Land a session on its base branch
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one that you are in]
    id: Option<String>,
    /// Land it on this branch instead
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Make one commit of it all
    #[arg(long, group = "strategy")]
    squash: bool,
    /// Replay its commits on top of the branch
    #[arg(long, group = "strategy")]
    rebase: bool,
    /// Make a merge commit even if a fast-forward would do
    #[arg(long, group = "strategy")]
    no_ff: bool,
    /// First commit what is uncommitted, untracked files too
    #[arg(long)]
    commit: bool,
    /// The message of that commit, or of the squash or merge commit
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Then complete the session and remove its worktree
    #[arg(long, conflicts_with = "dry_run")]
    remove: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let session = sessions.named_or_current(args.id.as_deref())?;
    let strategy = match args {
        Args { squash: true, .. } => Strategy::Squash,
        Args { rebase: true, .. } => Strategy::Rebase,
        Args { no_ff: true, .. } => Strategy::MergeCommit,
        _ => Strategy::Merge,
    };
    let Args { into, commit, message, dry_run, .. } = args;
    let landed = sessions.merge(&session, &MergeRequest { into, strategy, commit, message, dry_run })?;
    let undo = landed.undo.as_ref().map(|undo| undo_command(sessions, undo));
    let (name, branch, files) = (&session.name, landed.branch.short_ref(), count(landed.files_changed, "file"));
    if args.json {
        print_json(&serde_json::json!({
            "id": session.id, "name": name, "branch": branch.lossy(), "from": landed.from, "to": landed.to,
            "files_changed": landed.files_changed, "dry_run": dry_run, "undo": undo,
        }))?;
    } else if let Some(undo) = undo {
        let (from, to) = (landed.from.short(), landed.to.short());
        say(format_args!("Merged {name} into {branch}: {from} -> {to}, {files} changed"));
        say(format_args!("To take this back: {undo}"));
    } else if landed.files_changed > 0 {
        report(true, format_args!("Would merge {name} into {branch} without conflicts: {files} changed"))?;
    } else {
        say(format_args!("Nothing to merge: {branch} has all the work of {name}"));
    }
    if args.remove {
        remove::remove(sessions, &sessions.complete(&session)?, RemoveOptions::default())?;
    }
    Ok(())
}
