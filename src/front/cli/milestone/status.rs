use anyhow::Result;

use crate::base::text::{count, printable, size};
use crate::engine::store::disk::low_disk;
use crate::engine::{history, milestone};
use crate::features::{guard, retention, watch};
use crate::front::cli::common;
use crate::front::terminal::output::{self, GREEN, Paint, RED, YELLOW};
use crate::front::terminal::snapshots;

/// Say whether this repository is protected, its latest checkpoint, and the disk used
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = common::open()?;
    let repo = &workspace.repo;
    let (gaps, failure) = (guard::gaps(&workspace)?, guard::last_failure(repo));
    let latest = workspace.timelines()?.newest()?.map(|record| history::summarize_one(repo, record)).transpose()?;
    let (milestones, disk_bytes) = (milestone::all(repo)?.len(), retention::disk_usage(repo)?);
    let (low_disk, upkeep_failure) = (low_disk(repo, &workspace.settings.retention), retention::last_failure(repo));
    let hazard = guard::split_index_hazard(guard::Scope::Repository(&repo.location))?;
    let is_watched = watch::is_running(&repo.location);
    if args.json {
        return output::print_json(&serde_json::json!({
            "protected": gaps.is_empty(),
            "gaps": gaps,
            "warnings": hazard.as_slice(),
            "watched": is_watched,
            "latest": latest,
            "milestones": milestones,
            "disk_bytes": disk_bytes,
            "low_disk": low_disk.is_some(),
            "failure": failure,
            "upkeep_failure": upkeep_failure,
        }));
    }
    let paint = Paint::stdout();
    let mut lines = Vec::new();
    if gaps.is_empty() {
        lines.push(format!(
            "{}: git takes a checkpoint before it destroys anything here",
            paint.with(GREEN, "Protected")
        ));
    }
    for gap in gaps {
        lines.push(format!(
            "{}: {}\n  {}",
            paint.with(RED, "Not protected"),
            printable(&gap.cause),
            printable(&gap.hint)
        ));
    }
    lines.extend(hazard.map(|hazard| {
        format!("{} {}\n  {}", paint.with(YELLOW, "Warning:"), printable(&hazard.cause), printable(&hazard.hint))
    }));
    lines.extend(is_watched.then(|| format!("{}: the watcher is running", paint.with(GREEN, "Watched"))));
    lines.extend(failure.map(|failure| format!("{} {}", paint.with(RED, "Failed:"), snapshots::failure(&failure))));
    let paused = |free| {
        format!("{} only {} is free, so routine checkpoints have stopped", paint.with(RED, "Low disk:"), size(free))
    };
    lines.extend(low_disk.map(|disk| paused(disk.free)));
    lines.extend(upkeep_failure.map(|cause| format!("{} {}", paint.with(RED, "Upkeep failed:"), printable(&cause))));
    lines.push(latest.map_or("No snapshot yet".to_owned(), |latest| {
        let (id, age) = (paint.with(YELLOW, latest.record.short_id()), snapshots::ago(latest.record.meta.time));
        format!("Latest: {id}, {} ({age})", snapshots::title(&latest))
    }));
    lines.push(format!("Stored: {}, {} on disk", count(milestones, "milestone"), size(disk_bytes)));
    output::print_line(lines.join("\n"))
}
