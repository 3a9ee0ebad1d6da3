use anyhow::Result;

use super::remove;
use crate::api::Merged;
use crate::base::{count, printable};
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
    /// Also in the middle of an agent's tool call
    #[arg(short, long)]
    force: bool,
    /// Do not run the verify command
    #[arg(long)]
    no_verify: bool,
    /// Take its last landing off the branch, and keep the commits that came later
    #[arg(long, conflicts_with_all = ["into", "strategy", "commit", "message", "remove", "no_verify"])]
    undo: bool,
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
    let Args { into, commit, message, force, no_verify, dry_run, .. } = args;
    let is_task_published = strategy == Strategy::Squash && message.is_none() && session.task.is_some();
    let landed = match args.undo {
        true => sessions.take_back(&session, dry_run)?,
        false => {
            sessions.merge(&session, &MergeRequest { into, strategy, commit, message, force, no_verify, dry_run })?
        }
    };
    let merged = Merged::of(sessions, &session, &landed, args.undo, dry_run);
    let (name, branch, files) = (&session.name, landed.branch.short_ref(), count(landed.files_changed, "file"));
    if args.json {
        print_json(&merged)?;
    } else if let Some(undo) = merged.undo {
        let (from, to) = (landed.from.short(), landed.to.short());
        let what = if args.undo { format!("Took {name} off {branch}") } else { format!("Merged {name} into {branch}") };
        say(format_args!("{what}: {from} -> {to}, {files} changed"));
        if is_task_published {
            say(format_args!(
                "  with the session's task as its message: {}",
                printable(session.task.as_deref().unwrap_or_default())
            ));
        }
        say(format_args!("To take this back: {undo}"));
    } else if landed.files_changed > 0 {
        let what = if args.undo { format!("take {name} off {branch}") } else { format!("merge {name} into {branch}") };
        report(true, format_args!("Would {what} without conflicts: {files} changed"))?;
    } else if args.undo {
        say(format_args!("Nothing to change: {branch} has nothing left of that landing"));
    } else {
        say(format_args!("Nothing to merge: {branch} has all the work of {name}"));
    }
    if args.remove {
        remove::remove(sessions, &sessions.complete(&session)?, RemoveOptions { force, purge: false })?;
    }
    Ok(())
}
