use std::ffi::OsString;

use anyhow::Result;

use crate::engine::history::{self, LogFilter};
use crate::engine::store::Kind;
use crate::features::session::SessionStore;
use crate::front::cli::common;
use crate::front::terminal::output;
use crate::front::terminal::snapshots::{Layout, table};
use crate::git::{PathPatterns, Pathspec};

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
    let repo = &common::open()?.repo;
    let known = args.session.as_deref().map(|word| SessionStore::new(repo).require(word));
    let session = known.as_ref().and_then(|known| known.as_ref().ok());
    // A session's snapshots are on the timeline of the worktree that it works in.
    let is_elsewhere = session.is_some_and(|session| Some(session.path()) != repo.location.work_dir.as_deref());
    let filter = LogFilter {
        count: args.count,
        kind: args.guard.then_some(Kind::Guard),
        // Snapshots outlive their session's record.
        session: session.map(|session| session.id.clone()).or(args.session),
        all_worktrees: args.all || is_elsewhere,
        paths: Pathspec::new(repo, &PathPatterns::typed(repo, &args.paths)?)?,
    };
    let summaries = history::summarize(repo, history::log(repo, &filter)?, &filter.paths)?;
    if let Some(Err(unknown)) = known.filter(|_| summaries.is_empty() && args.count > 0) {
        return Err(unknown);
    }
    if args.json {
        return output::print_json(&summaries);
    }
    if summaries.is_empty() && args.count > 0 {
        let is_filtered = filter.kind.is_some() || filter.session.is_some() || !filter.paths.is_all();
        output::say(if is_filtered {
            "No snapshot matches."
        } else {
            "No snapshots yet. Take one with: git milestone save <name>"
        });
    }
    output::page(repo, &table(&summaries, if args.all { Layout::AllWorktrees } else { Layout::Timeline }))
}
