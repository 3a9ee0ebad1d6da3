use anyhow::Result;

use super::{Report, hint_at_collecting};
use crate::base::{Access, count, printable, some_of};
use crate::features::guard::{self, Scope};
use crate::features::vault;
use crate::front::cli::common;
use crate::front::terminal::open;
use crate::front::terminal::output::{hint, print_json, report, say, warn};
use crate::ops::purge::{self, Traces};

/// Remove every trace of git-milestone from this repository
#[derive(clap::Args)]
pub struct Args {
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    // Neither a mistake in the settings nor an interrupted restore may stand in the way.
    let repo = open::repository(Access::Inspect)?;
    let traces = purge::traces(&repo)?;
    let acts = !args.dry_run && !traces.is_empty();
    if !args.json || (acts && !args.yes) {
        report(args.dry_run, describe(&traces, args.dry_run))?;
    }
    if acts {
        if !args.yes {
            common::confirm("Remove all of this?", "to remove all of this: git milestone purge --yes")?;
        }
        let (children, backups) = (purge::children(&repo), vault::holdings(&repo.location));
        purge::purge(&repo)?;
        crate::ops::uninstall::forget_if_unused(&repo.location);
        say("Removed. Your files, branches and worktrees are as they were.");
        hint_at_collecting();
        if let Some(vault::Holdings { locations, id, .. }) = backups {
            warn(format!(
                "the vault at {} still has all of this, in the repository's backups",
                locations.join(" and ")
            ));
            hint(format!("to delete those: git milestone vault prune --delete {id} --now"));
        }
        if !children.is_empty() {
            warn(format!("these repositories inside it keep their own snapshots: {}", some_of(&children)));
            hint("to remove those too, run git milestone purge in each");
        }
    }
    if guard::is_installed(Scope::Global).unwrap_or(false) {
        warn("the guard is installed for all your repositories, and will start a new timeline here");
        hint(format!("to keep it out of this one: git config {} false", crate::engine::workspace::SWITCH_KEY));
    }
    for hooks in purge::agent_hooks(Scope::Global) {
        let agent = hooks.adapter.title;
        warn(format!("{agent} has our hooks in all your repositories, and they will start a new timeline here"));
    }
    if args.json {
        print_json(&Report { dry_run: args.dry_run, result: &traces })?;
    }
    Ok(())
}

fn describe(traces: &Traces, dry_run: bool) -> String {
    if traces.is_empty() {
        return "Nothing to remove".to_owned();
    }
    let listed = |names: &[String], noun: &str, remark: &str| {
        let shown = some_of(names.iter().map(|name| printable(name)));
        (!names.is_empty()).then(|| format!("{}{remark}: {shown}", count(names.len(), noun)))
    };
    let counted = |number: usize, noun: &str| (number > 0).then(|| count(number, noun));
    let items = [
        counted(traces.checkpoints, "checkpoint"),
        listed(&traces.milestones, "milestone", ""),
        counted(traces.held_files, "held file"),
        listed(&traces.sessions, "session record", ""),
        listed(&traces.archived_sessions, "removed worktree", " that could still be resumed"),
        traces.guard.then(|| "the guard, from this repository's config".to_owned()),
        (!traces.agent_hooks.is_empty()).then(|| format!("the agent hooks in {}", some_of(&traces.agent_hooks))),
        (!traces.directories.is_empty()).then(|| some_of(&traces.directories)),
    ];
    let heading = if dry_run { "Would remove, for good:" } else { "This removes, for good:" };
    items.into_iter().flatten().fold(heading.to_owned(), |text, item| format!("{text}\n  {item}"))
}
