use std::ffi::OsString;

use anyhow::Result;
use chrono::{DateTime, Local};

use crate::api;
use crate::engine::history::age::{TIME_FORMS, parse_span};
use crate::engine::store::Kind;
use crate::features::session::SessionStore;
use crate::front::cli::common::diff;
use crate::front::terminal::snapshots::{Layout, table_rows};
use crate::front::terminal::{open, output};
use crate::git::{PathPatterns, Pathspec};
use crate::ops::log::{LogQuery, Worktrees, log};
use crate::ops::story;

/// Show this worktree's timeline, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Show at most this many
    #[arg(short = 'n', long = "max-count", value_name = "COUNT", default_value_t = 20)]
    count: usize,
    /// Only checkpoints taken before a git command
    #[arg(long)]
    guard: bool,
    /// Only this session's snapshots
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Every worktree's timeline, removed worktrees too
    #[arg(short, long)]
    all: bool,
    /// Only what happened at or after this time
    #[arg(long, value_name = "TIME", value_parser = |words: &str| span(words).map(|(start, _)| start))]
    since: Option<DateTime<Local>>,
    /// Only what happened at or before this time
    #[arg(long, value_name = "TIME", value_parser = |words: &str| span(words).map(|(_, end)| end))]
    until: Option<DateTime<Local>>,
    /// Only snapshots in which this text was added or removed
    #[arg(short = 'S', value_name = "TEXT", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pickaxe: Option<String>,
    /// Show each one's changed lines too
    #[arg(short, long, conflicts_with = "json")]
    patch: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Only snapshots that hold a new version of these paths
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
}

fn span(words: &str) -> Result<(DateTime<Local>, DateTime<Local>), &'static str> {
    parse_span(words, Local::now()).filter(|(start, _)| *start <= Local::now()).ok_or(TIME_FORMS)
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let known = args.session.as_deref().map(|word| SessionStore::new(repo).require(word));
    let session = known.as_ref().and_then(|known| known.as_ref().ok());
    // A session's snapshots are on the timeline of the worktree that it works in.
    let is_elsewhere = session.is_some_and(|session| Some(session.path()) != repo.location.work_dir.as_deref());
    let filter = LogQuery {
        count: args.count,
        kinds: Vec::from_iter(args.guard.then_some(Kind::Guard)),
        // Snapshots outlive their session's record.
        session: session.map(|session| session.id.clone()).or(args.session),
        worktrees: if args.all || is_elsewhere { Worktrees::All } else { Worktrees::Own },
        paths: Pathspec::new(repo, &PathPatterns::typed(repo, &args.paths)?)?,
        pickaxe: args.pickaxe.map(String::into_bytes),
        since: args.since,
        until: args.until,
        ..LogQuery::default()
    };
    let is_filtered = args.guard || filter.session.is_some() || !filter.paths.is_all() || filter.pickaxe.is_some();
    let rows = match is_filtered || args.all || args.json {
        true => story::of_snapshots(repo, log(repo, &filter)?, &filter)?,
        false => story::story(repo, &filter)?,
    };
    let (summaries, changes): (Vec<_>, Vec<_>) = rows.into_iter().map(|row| (row.summary, row.change)).unzip();
    if let Some(Err(unknown)) = known.filter(|_| summaries.is_empty() && args.count > 0) {
        return Err(unknown);
    }
    if args.json {
        return output::print_json(&api::Snapshot::all(&summaries));
    }
    if summaries.is_empty() && args.count > 0 {
        output::say(if is_filtered || args.since.or(args.until).is_some() {
            "No snapshot matches."
        } else {
            "No snapshots yet. Take one with: git milestone save <name>"
        });
    }
    let mut lines = table_rows(&summaries, if args.all { Layout::AllWorktrees } else { Layout::Timeline });
    for (line, (from, to)) in lines.iter_mut().zip(changes).filter(|(_, (from, to))| args.patch && from != to) {
        *line += &format!("\n{}\n", diff::patch(repo, from, to)?);
    }
    output::page(repo, &lines.concat())
}
