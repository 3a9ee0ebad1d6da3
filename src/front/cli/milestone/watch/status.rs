use anyhow::Result;

use crate::base::{ago, count, printable, some_of};
use crate::features::watch::{self, WatcherStatus};
use crate::front::terminal::output::{hint, print_json, print_line};
use crate::git::Location;

/// Say whether this worktree's watcher is running, and what it has done
#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
pub struct Report {
    running: bool,
    answering: bool,
    /// Why the last watcher gave up.
    error: Option<String>,
    #[serde(flatten)]
    status: Option<WatcherStatus>,
}

impl Report {
    pub fn running(status: WatcherStatus) -> Report {
        Report { running: true, answering: true, error: None, status: Some(status) }
    }
}

pub fn run(args: Args) -> Result<()> {
    let location = Location::from_environment()?;
    if let Some(status) = watch::status(&location) {
        return if args.json { print_json(&Report::running(status)) } else { describe(&status) };
    }
    let running = watch::is_running(&location);
    let (error, next_step) = watch::last_failure(&location).filter(|_| !running).unzip();
    if args.json {
        return print_json(&Report { running, answering: false, error, status: None });
    }
    match error {
        _ if running => return print_line("The watcher is starting or stuck; until it answers, every file is checked"),
        Some(cause) => print_line(format_args!("Not running. The last watcher gave up: {}", printable(&cause)))?,
        None => print_line("Not running")?,
    }
    hint(printable(next_step.as_deref().unwrap_or("start it with: git milestone watch")));
    Ok(())
}

fn describe(status: &WatcherStatus) -> Result<()> {
    let started = chrono::DateTime::parse_from_rfc3339(&status.started).map_or_else(|_| status.started.clone(), ago);
    let mut lines = vec![
        format!("Running (process {}), started {started}", status.pid),
        format!("  watching {}; {} ignored", directories(status.directories), status.ignored_directories),
        format!("  {} taken", count(status.checkpoints as usize, "checkpoint")),
        format!(
            "  {} with the changed paths, {} with \"check everything\"",
            count(status.exact_answers as usize, "answer"),
            status.full_answers
        ),
    ];
    if status.temporary {
        lines.push(format!("  ends with the {} that it runs for", count(status.holders, "command")));
    }
    if !status.unwatched.is_empty() {
        lines.push(format!("  cannot be watched, so checked every time: {}", some_of(&status.unwatched)));
    }
    lines.extend(
        status.checkpoint_error.iter().map(|cause| format!("  the last checkpoint failed: {}", printable(cause))),
    );
    print_line(lines.join("\n"))
}

pub fn directories(number: usize) -> String {
    format!("{number} {}", if number == 1 { "directory" } else { "directories" })
}
