use std::ffi::OsString;

use anyhow::Result;
use git_milestone::history;
use git_milestone::repo::PathPatterns;
use git_milestone::restore::{self, HeadChoice, Options};

use crate::common::outcome::{Wording, report};
use crate::common::{self, Conflict};

/// Bring back a snapshot's files and index, after saving what is here
#[derive(clap::Args)]
pub struct Args {
    /// A name, an id or a time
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
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print what changed as JSON
    #[arg(long)]
    json: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = common::open()?;
    let repo = &workspace.repo;
    let target = history::resolve(repo, &args.snapshot)?;
    let head = if args.head { HeadChoice::Force } else { HeadChoice::Keep };
    let options = Options { head, paths: PathPatterns::typed(repo, &args.paths)?, dry_run: args.dry_run };
    let (outcome, done, planned) = if args.merge {
        let outcome = restore::restore_merged(&workspace, target, args.conflict.map(Into::into), &options)?;
        (outcome, "Merged the edits of", "Would merge the edits of")
    } else {
        (restore::restore(&workspace, target, &options)?, "Restored", "Would restore")
    };
    report(repo, outcome, &Wording { done, planned, undo: None }, args.json)
}
