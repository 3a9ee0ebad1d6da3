use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::Result;
use serde_json::json;

use super::hint_at_collecting;
use crate::base::{BytePath, Fault, count, printable, some_of};
use crate::engine::children::location_at;
use crate::engine::workspace::Workspace;
use crate::features::retention::{self, ForgottenPaths};
use crate::features::vault::{self, Holdings};
use crate::front::terminal::open;
use crate::front::terminal::output::{hint, print_json, report, warn};
use crate::git::PathPatterns;

/// Remove files, or a session's prompts, from every checkpoint
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["session", "paths"]))]
pub struct Args {
    /// Remove this session's prompts and conversations; its files stay
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The files to remove; those on disk are not touched
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    // An unset variable in a script must not mean every file.
    if args.paths.iter().any(|path| path.is_empty()) {
        return Err(
            Fault::Invalid.error("an empty string is not a path", "name the files to forget; nothing was changed")
        );
    }
    let workspace = open::worktree_for(args.dry_run)?;
    let changed = match &args.session {
        Some(session) => forget_session(&workspace, session, &args),
        None => forget_paths(&workspace, &args),
    };
    let has_changed = changed.as_ref().is_ok_and(|changed| *changed > 0) && !args.dry_run;
    if has_changed {
        hint_at_collecting();
    }
    // A backup also takes large files and small ignored ones, which no checkpoint has.
    if let Some(Holdings { locations, id, is_on }) =
        vault::holdings(&workspace.repo.location).filter(|_| has_changed || args.session.is_none())
    {
        let has = if has_changed { "still has" } else { "may have" };
        warn(format!("the vault at {} {has} it, in this repository's backups", locations.join(" and ")));
        hint(match is_on {
            true => "once it is gone from the disk and from git, replace those with a new one: git milestone vault prune --replace --now".to_owned(),
            false => format!("to delete those: git milestone vault prune --delete {id} --now"),
        });
    }
    changed.map(drop)
}

fn verb(args: &Args) -> &'static str {
    if args.dry_run { "Would remove" } else { "Removed" }
}

fn forget_session(workspace: &Workspace, word: &str, args: &Args) -> Result<usize> {
    let forgotten = retention::forget_session(&workspace.repo, word, args.dry_run)?;
    if args.json {
        print_json(&json!({"dry_run": args.dry_run, "session": forgotten.id, "checkpoints": forgotten.records}))?;
    } else {
        let (id, records) = (printable(&forgotten.id), count(forgotten.records, "checkpoint"));
        report(args.dry_run, format!("{} the conversation of {id}, and its words from {records}", verb(args)))?;
    }
    Ok(forgotten.records)
}

fn forget_paths(workspace: &Workspace, args: &Args) -> Result<usize> {
    let typed = PathPatterns::typed(&workspace.repo, &args.paths)?;
    let forgotten = retention::forget_paths(workspace, &typed, args.dry_run)?;
    // Whoever mistypes a secret's name must not believe it gone.
    if forgotten.records == 0 && forgotten.milestones.is_empty() {
        return Err(Fault::NotFound.error(
            format!("no snapshot holds {}", some_of(&typed.patterns)),
            "paths are relative to the current directory; to match a name anywhere, write ':(top,glob)**/<name>'",
        ));
    }
    if args.json {
        let names = |paths: &[BytePath]| paths.iter().map(|path| path.lossy().into_owned()).collect::<Vec<_>>();
        print_json(&json!({
            "dry_run": args.dry_run,
            "paths": names(&forgotten.paths),
            "checkpoints": forgotten.records,
            "held_files": forgotten.held_files,
            "commits": forgotten.commits,
            "milestones": forgotten.milestones,
            "in_git": forgotten.is_in_git,
            "saved_again": names(&forgotten.saved_again),
        }))?;
    } else if forgotten.records == 0 {
        report(args.dry_run, format!("No checkpoint holds {}", some_of(&typed.patterns)))?;
    } else {
        let records = count(forgotten.records, "checkpoint");
        report(args.dry_run, format!("{} {} from {records}", verb(args), some_of(&forgotten.paths)))?;
    }
    warn_of_what_is_left(&forgotten, args.dry_run);
    let is_child = |place: &BytePath| location_at(&workspace.repo, place).is_some();
    let around = forgotten.paths.iter().filter_map(|path| path.parents().map(BytePath::from).filter(is_child).last());
    let children: BTreeSet<_> = around.filter(|_| !args.dry_run).collect();
    if !children.is_empty() {
        hint(format_args!("a repository has its own objects, so run git gc in {} too", some_of(&children)));
    }
    Ok(forgotten.records)
}

fn warn_of_what_is_left(forgotten: &ForgottenPaths, dry_run: bool) {
    if !forgotten.commits.is_empty() {
        warn(format!(
            "checkpoints {} no longer bring back these commits, which hold it: {}",
            if dry_run { "could" } else { "can" },
            some_of(forgotten.commits.iter().map(|commit| commit.short()))
        ));
    }
    if !forgotten.milestones.is_empty() {
        let names: Vec<_> = forgotten.milestones.iter().map(|name| printable(name)).collect();
        warn(format!("still held by {}: {}", count(names.len(), "milestone"), names.join(", ")));
        hint(format!(
            "to remove it there too: git milestone delete {}, then forget it again",
            shell_words::join(&names)
        ));
    }
    if forgotten.is_in_git {
        warn("git has it too, in the index, a commit or the stash; that stays as it is");
    }
    if !forgotten.saved_again.is_empty() {
        warn(format!("the next checkpoint will save {} again", some_of(&forgotten.saved_again)));
        hint("delete it, or untrack it and list it in .gitignore");
    }
}
