use anyhow::Result;

use super::Report;
use crate::base::settings::Settings;
use crate::base::{Access, count, size};
use crate::features::retention::{PruneOptions, Pruned};
use crate::front::terminal::open;
use crate::front::terminal::output::{hint, print_json, report};
use crate::git::Location;
use crate::ops;

/// Expire old checkpoints now, and pack the rest
#[derive(clap::Args)]
pub struct Args {
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Also delete the large files that the guard holds, however new
    #[arg(long)]
    held: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// How upkeep starts itself
    #[arg(long, hide = true, conflicts_with_all = ["dry_run", "held", "json"])]
    unattended: bool,
}

pub fn run(args: Args) -> Result<()> {
    if args.unattended {
        return ops::prune::unattended(&ops::open::quietly(Location::from_environment()?)?);
    }
    let options = PruneOptions { dry_run: args.dry_run, all_held: args.held, is_unattended: false };
    let (pruned, settings) = ops::prune::prune(&open::repository(Access::Read)?, options)?;
    if args.json {
        print_json(&Report { dry_run: args.dry_run, result: &pruned })?;
    } else {
        report(args.dry_run, describe(&pruned, &settings, args.dry_run).join("\n"))?;
    }
    if pruned.held_files_kept > 0 && !args.json {
        hint("to delete the held files now: git milestone prune --held");
    }
    pruned.failure.map_or(Ok(()), Err)
}

fn describe(pruned: &Pruned, settings: &Settings, dry_run: bool) -> Vec<String> {
    let (removed, freed) = if dry_run { ("Would remove", "Would free") } else { ("Removed", "Freed") };
    let budget = size(settings.retention.max_size);
    let removals = [
        (pruned.expired.len(), "expired checkpoint", String::new()),
        (pruned.over_budget.len(), "checkpoint", format!(" over the budget of {budget}")),
        (pruned.removed_timelines, "timeline", " whose worktree is gone".to_owned()),
        (pruned.held_files_removed, "held file", String::new()),
    ];
    let removals = removals.into_iter().filter(|(number, ..)| *number > 0);
    let mut lines: Vec<_> =
        removals.map(|(number, noun, why)| format!("{removed} {}{why}", count(number, noun))).collect();
    if lines.is_empty() {
        lines.push("Nothing has expired".to_owned());
    }
    if pruned.packed_objects > 0 {
        lines.push(format!("Packed {}", count(pruned.packed_objects, "loose object")));
    }
    if pruned.freed_bytes > 0 {
        lines.push(format!("{freed} {}", size(pruned.freed_bytes)));
    }
    if pruned.gc_bytes > 0 {
        let will = if dry_run { "would" } else { "will" };
        lines.push(format!("git gc {will} free about {} in time", size(pruned.gc_bytes)));
    }
    let mut staying =
        vec![format!("{} ({}; the budget is {budget})", count(pruned.kept, "checkpoint"), size(pruned.kept_bytes))];
    if pruned.pinned > 0 {
        staying.push(format!("{} of milestones and sessions", count(pruned.pinned, "snapshot")));
    }
    if pruned.held_files_kept > 0 {
        staying.push(format!("{} ({})", count(pruned.held_files_kept, "held file"), size(pruned.held_bytes_kept)));
    }
    lines.push(format!("Keeping {}", staying.join(", ")));
    lines
}
