use anyhow::Result;

use crate::api::Status;
use crate::base::{ago, count, printable, size, some_of};
use crate::front::terminal::output::{self, GREEN, Paint, RED, YELLOW};
use crate::front::terminal::{open, snapshots};
use crate::ops::status::{WorktreeStatus, status};

/// Say whether this repository is protected, its latest checkpoint, and the disk used
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let status = status(&open::worktree()?)?;
    if args.json {
        return output::print_json(&Status::of(&status, output::spelled));
    }
    let WorktreeStatus {
        gaps,
        hazard,
        not_covered,
        is_watched,
        restless,
        latest,
        milestones,
        disk_bytes,
        low_disk,
        failure,
        upkeep_failure,
        vault,
    } = status;
    let paint = Paint::stdout();
    let mut lines = Vec::new();
    if gaps.is_empty() {
        lines.push(format!(
            "{}: the guard takes a checkpoint before git destroys work here",
            paint.with(GREEN, "Protected")
        ));
        lines
            .extend(not_covered.iter().map(|(what, hint)| format!("Not covered: {what}\n  {}", output::spelled(hint))));
    }
    let explain = |label: String, gap: anyhow::Error| {
        format!("{label} {}\n  {}", printable(&gap.to_string()), output::next_step(&gap).unwrap_or_default())
    };
    lines.extend(gaps.into_iter().map(|gap| explain(format!("{}:", paint.with(RED, "Not protected")), gap)));
    lines.extend(hazard.map(|hazard| explain(paint.with(YELLOW, "Warning:"), hazard)));
    lines.extend(is_watched.then(|| format!("{}: the watcher is running", paint.with(GREEN, "Watched"))));
    lines.extend((!restless.is_empty()).then(|| {
        let advice =
            "the guard and git milestone checkpoint still save every version; to save none, add it to .gitignore";
        format!("Saved less often, because it is large and changes constantly: {}\n  {advice}", some_of(&restless))
    }));
    lines.extend(failure.map(|failure| format!("{} {}", paint.with(RED, "Failed:"), snapshots::failure(&failure))));
    let paused = |free| {
        format!("{} only {} is free, so routine checkpoints have stopped", paint.with(RED, "Low disk:"), size(free))
    };
    lines.extend(low_disk.map(paused));
    lines.extend(upkeep_failure.map(|cause| format!("{} {}", paint.with(RED, "Upkeep failed:"), printable(&cause))));
    lines.push(latest.map_or("No snapshot yet".to_owned(), |latest| {
        let (id, age) = (paint.with(YELLOW, latest.record.short_id()), ago(latest.record.meta.time));
        format!("Latest: {id}, {} ({age})", snapshots::title(&latest))
    }));
    lines.push(format!("Stored: {}, {} on disk", count(milestones, "milestone"), size(disk_bytes)));
    lines.extend(vault.as_ref().map(|vault| vault.in_words()).map(|(state, next_step)| match next_step {
        None => format!("Vault: {state}"),
        Some(next_step) => format!("{} {state}\n  {}", paint.with(RED, "Vault:"), output::spelled(&next_step)),
    }));
    output::print_line(lines.join("\n"))
}
