use std::ffi::OsString;

use anyhow::Result;

use crate::engine::history;
use crate::engine::restore::{HeadChoice, Outcome, RestoreOptions};
use crate::front::cli::common::outcome::{Wording, report};
use crate::front::cli::common::{Conflict, conversation};
use crate::front::terminal::open;
use crate::git::PathPatterns;
use crate::ops::restore::Way;
use crate::{api, ops};

/// Bring back a snapshot's files and index, after saving what is here
#[derive(clap::Args)]
pub struct Args {
    /// A milestone's name, a checkpoint's id, or a time such as 10m, 2h or yesterday
    snapshot: String,
    /// Also move HEAD and its branch to where they were
    #[arg(long, conflicts_with_all = ["merge", "paths"])]
    head: bool,
    /// Apply only what was uncommitted, on top of today's files
    #[arg(long)]
    merge: bool,
    /// What --merge does where changes overlap [default: stop]
    #[arg(long, requires = "merge", value_name = "HOW")]
    conflict: Option<Conflict>,
    /// Restore the files, and leave the session's conversation as it is
    #[arg(long)]
    files_only: bool,
    /// Restore the session's conversation, and leave the files as they are
    #[arg(long, conflicts_with_all = ["files_only", "head", "merge", "paths", "dry_run"])]
    conversation_only: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Only these paths
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = open::worktree_for(args.dry_run)?;
    let repo = &workspace.repo;
    let head = if args.head { HeadChoice::Force } else { HeadChoice::Keep };
    let options = RestoreOptions { head, paths: PathPatterns::typed(repo, &args.paths)?, dry_run: args.dry_run };
    let (way, done, planned) = match args.merge {
        true => (Way::Merge(args.conflict.map(Into::into)), "Merged the edits of", "Would merge the edits of"),
        false => (Way::Restore, "Restored", "Would restore"),
    };
    let outcome = if args.conversation_only {
        let target = history::resolve(repo, &args.snapshot)?;
        Outcome { target, plan: Default::default(), safety: None, dry_run: false, failed: Vec::new() }
    } else {
        ops::restore::files(&workspace, &args.snapshot, way, &options)?
    };
    let is_partial = args.files_only || args.merge || args.dry_run || !args.paths.is_empty();
    if !args.json && !args.conversation_only {
        report(repo, &outcome, &Wording { done, planned }, false)?;
    }
    let fork = if is_partial {
        None
    } else {
        ops::restore::conversation(&workspace, &outcome.target, args.conversation_only)?
    };
    match (args.json, &fork) {
        (true, fork) => conversation::print_json(
            api::Restored::of(repo, &outcome)?,
            fork.as_ref().map(|(prompt, fork)| (prompt, fork)),
            Vec::new(),
        ),
        (false, Some((prompt, fork))) => conversation::report(prompt, fork),
        (false, None) => Ok(()),
    }
}
