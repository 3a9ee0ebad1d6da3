//! `git rewind`: step back and forward along the timeline.

mod interactive;
mod list;
mod prompts;
mod undo;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use super::common::outcome::{Wording, report};
use super::{common, help};
use crate::engine::restore::{self, HeadChoice, RestoreOptions};
use crate::features::agents::{self, RewindRequest};
use crate::front::terminal::open;
use crate::git::PathPatterns;
use crate::ops;
use crate::ops::restore::Way;

/// Step the working tree back to an earlier snapshot, or forward again
#[derive(Parser)]
#[command(name = "git-rewind", bin_name = "git rewind", version, max_term_width = 100)]
#[command(
    after_help = "A <SNAPSHOT> is a milestone's name, a checkpoint's id, or a time such as 10m, 2h or yesterday."
)]
#[command(group = clap::ArgGroup::new("merging"))]
struct Cli {
    /// How many steps to go back [default: 1]
    #[arg(value_name = "N", value_parser = parse_steps, conflicts_with_all = ["to", "redo", "interactive", "merging"])]
    steps: Option<NonZeroUsize>,
    /// Take back one action and keep all that happened since [default: the last one]
    #[arg(long, value_name = "SNAPSHOT", groups = ["way", "merging"], conflicts_with = "head")]
    undo: Option<Option<String>>,
    /// Go to this snapshot
    #[arg(long, value_name = "SNAPSHOT", group = "way")]
    to: Option<String>,
    /// Take back the last rewind or undo
    #[arg(long, group = "way", conflicts_with = "paths")]
    redo: bool,
    /// Pick a snapshot, with search and a preview
    #[arg(short, long, group = "way")]
    interactive: bool,
    /// Show where each of the next N steps leads [default: 20]
    #[arg(long, group = "way")]
    list: bool,
    /// Go to before an agent's N-th last prompt, files and conversation [default: pick one]
    #[arg(long, value_name = "N", value_parser = parse_prompts, group = "merging", conflicts_with_all = ["to", "redo"])]
    prompts: Option<Option<NonZeroUsize>>,
    /// Whose prompts [default: the caller's own, else the latest in this worktree]
    #[arg(long, value_name = "ID", requires = "prompts")]
    session: Option<String>,
    /// Rewind the files, and leave the conversation as it is
    #[arg(long, requires = "prompts")]
    files_only: bool,
    /// Rewind the conversation, and leave the files as they are
    #[arg(long, requires = "prompts", conflicts_with_all = ["files_only", "paths", "head", "conflict"])]
    conversation_only: bool,
    /// Take back this one prompt or step, or the changes in <A>..<B>, and keep the later ones
    #[arg(long, value_name = "SNAPSHOT", groups = ["way", "merging"], conflicts_with = "head")]
    only: Option<String>,
    /// Also take back the files outside the repository that an agent edited; alone, those that a rewind left
    #[arg(long, conflicts_with_all = ["steps", "to", "redo", "interactive", "list", "conversation_only", "paths"])]
    outside: bool,
    /// What --undo, --prompts and --only do where changes overlap [default: stop]
    #[arg(long, requires = "merging", value_name = "HOW")]
    conflict: Option<common::Conflict>,
    /// Move HEAD and its branch, even past commits made since
    #[arg(long, conflicts_with_all = ["no_head", "paths"])]
    head: bool,
    /// Never move HEAD or a branch
    #[arg(long)]
    no_head: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long, conflicts_with = "list")]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Only these paths
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
    #[command(flatten)]
    global: common::Global,
}

fn parse_steps(word: &str) -> Result<NonZeroUsize, &'static str> {
    word.parse().map_err(|_| "expected a number of steps, 1 or more; name a snapshot with --to, and paths after --")
}

fn parse_prompts(word: &str) -> Result<NonZeroUsize, &'static str> {
    word.parse().map_err(|_| "expected a number of prompts, 1 or more")
}

const REWOUND: Wording<'_> = Wording { done: "Rewound to", planned: "Would rewind to" };

pub fn main() -> ExitCode {
    let cli: Cli = help::parse(include_str!("manual.md"));
    let status = common::run(&cli.global, || run(&cli));
    common::vault::mention_lost_repository();
    status
}

fn run(cli: &Cli) -> Result<()> {
    let workspace = open::worktree_for(cli.dry_run)?;
    let repo = &workspace.repo;
    common::warn_of_guard_failure(repo);
    let head = match (cli.head, cli.no_head) {
        (true, _) => HeadChoice::Force,
        (_, true) => HeadChoice::Keep,
        _ => HeadChoice::WithSteps,
    };
    let options = RestoreOptions { head, paths: PathPatterns::typed(repo, &cli.paths)?, dry_run: cli.dry_run };
    let steps = cli.steps.map(NonZeroUsize::get);
    let request = || RewindRequest {
        options: options.clone(),
        conflict: cli.conflict.map(Into::into),
        undone: None,
        with_outside: cli.outside,
    };
    if let Some(word) = &cli.undo {
        return undo::run(&workspace, word.as_deref(), request(), cli.json);
    }
    if let Some(number) = cli.prompts {
        return prompts::run(&workspace, cli, number.map(NonZeroUsize::get), &request());
    }
    if let Some(word) = &cli.only {
        return prompts::only(&workspace, word, &request(), cli.json);
    }
    if cli.outside {
        let wording =
            Wording { done: "Took back the outside files from", planned: "Would take back the outside files from" };
        return report(repo, &agents::rewind_outside(&workspace, &options)?, &wording, cli.json);
    }
    if cli.list {
        return list::run(&workspace, steps, &options, cli.json);
    }
    if cli.redo {
        let wording = Wording { done: "Redone: back at", planned: "Would redo: back at" };
        return report(repo, &restore::redo(&workspace, &options)?, &wording, cli.json);
    }
    let is_plain = cli.to.is_none() && !cli.interactive && steps.is_none_or(|steps| steps == 1);
    if is_plain && cli.paths.is_empty() && head == HeadChoice::WithSteps {
        // The advice is no reason to fail the rewind.
        if let Ok(Some(surprise)) = ops::surprise::surprise(&workspace, &options) {
            return undo::offer(&workspace, &surprise, request(), cli.json);
        }
    }
    let outcome = if let Some(word) = &cli.to {
        ops::restore::files(&workspace, word, Way::Rewind, &options)?
    } else if cli.interactive {
        let Some(target) = interactive::choose(&workspace, &options)? else { return Ok(()) };
        restore::rewind_to(&workspace, target, &options)?
    } else {
        restore::rewind(&workspace, steps.unwrap_or(1), &options)?
    };
    report(repo, &outcome, &REWOUND, cli.json)
}
