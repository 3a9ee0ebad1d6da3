use anyhow::Result;

use crate::base::settings::{REPOSITORY_FILE, Settings};
use crate::base::text::{count, size};
use crate::engine::store::disk::low_disk;
use crate::engine::workspace::load_settings;
use crate::features::retention::{self, PruneOptions, Pruned};
use crate::front::terminal::output::{hint, print_json, report, warn};
use crate::git::{Location, Repo};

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

#[derive(serde::Serialize)]
struct Report<'a> {
    dry_run: bool,
    #[serde(flatten)]
    pruned: &'a Pruned,
}

pub fn run(args: Args) -> Result<()> {
    // Finishing an interrupted restore first would need the room that this command is to make.
    let repo = Repo::open(Location::from_environment()?)?;
    let loaded = load_settings(&repo);
    if args.unattended {
        return retention::run_unattended(&repo, loaded);
    }
    crate::front::cli::common::attend(&repo);
    loaded.mistake.map_or(Ok(()), Err)?;
    if loaded.unapproved.iter().any(|key| key.starts_with("retention.") || *key == "guard.hold_days") {
        warn(format!("{REPOSITORY_FILE} changes retention, which needs your approval: git milestone trust"));
    }
    let options = PruneOptions { dry_run: args.dry_run, all_held: args.held, is_unattended: false };
    let pruned = retention::prune(&repo, &loaded.settings, options)?;
    if args.json {
        print_json(&Report { dry_run: args.dry_run, pruned: &pruned })?;
    } else {
        report(args.dry_run, describe(&pruned, &loaded.settings, args.dry_run).join("\n"))?;
    }
    if let Some(low) = low_disk(&repo, &loaded.settings.retention) {
        warn(format!("the disk is low ({} free), so routine checkpoints have stopped", size(low.free)));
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
