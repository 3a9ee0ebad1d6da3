use std::ffi::OsString;

use anyhow::Result;

use crate::api;
use crate::engine::store::Kind;
use crate::features::session::SessionStore;
use crate::front::terminal::snapshots::{Layout, table};
use crate::front::terminal::{open, output};
use crate::git::{PathPatterns, Pathspec};
use crate::ops::log::{LogQuery, Worktrees, log};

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
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Only snapshots that hold a new version of these paths
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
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
        ..LogQuery::default()
    };
    let summaries = log(repo, &filter)?;
    if let Some(Err(unknown)) = known.filter(|_| summaries.is_empty() && args.count > 0) {
        return Err(unknown);
    }
    if args.json {
        return output::print_json(&api::Snapshot::all(&summaries));
    }
    if summaries.is_empty() && args.count > 0 {
        let is_filtered = args.guard || filter.session.is_some() || !filter.paths.is_all();
        output::say(if is_filtered {
            "No snapshot matches."
        } else {
            "No snapshots yet. Take one with: git milestone save <name>"
        });
    }
    output::page(repo, &table(&summaries, if args.all { Layout::AllWorktrees } else { Layout::Timeline }))
}
