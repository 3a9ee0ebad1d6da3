//! `git rewind -i`.

use anyhow::Result;

use crate::base::{Fault, ago, printable};
use crate::engine::history::{self, Summary};
use crate::engine::restore::RestoreOptions;
use crate::engine::store::Record;
use crate::engine::workspace::Workspace;
use crate::front::cli::common::diff;
use crate::front::terminal::output;
use crate::front::terminal::picker::{Row, pick};
use crate::front::terminal::snapshots::{fit, marker, title};
use crate::git::Pathspec;
use crate::ops;
use crate::ops::log::LogQuery;

/// Older snapshots are reached with `--to`.
const MAX_ROWS: usize = 5000;

pub fn choose(workspace: &Workspace, options: &RestoreOptions) -> Result<Option<Record>> {
    let repo = &workspace.repo;
    let filter = LogQuery { count: MAX_ROWS, paths: Pathspec::new(repo, &options.paths)?, ..LogQuery::default() };
    let mut summaries = history::summarize_quickly(repo, ops::log::records(repo, &filter)?)?;
    if summaries.is_empty() {
        return Err(Fault::Conflict
            .error("nothing to rewind: there is no snapshot to pick", "take one with: git milestone save <name>"));
    }
    let current = workspace.lock()?.scan_own_files(workspace.automatic_limits())?.snapshot.state.files.staged;
    let preview = |row: usize| {
        let then = repo.take_paths(
            current,
            summaries[row].record.state().files.staged,
            &Pathspec::new(repo, &options.paths)?,
        )?;
        repo.flush()?;
        diff::preview(repo, current, then)
    };
    let chosen = pick("rewind", &summaries.iter().map(row).collect::<Vec<_>>(), preview)?;
    if chosen.is_none() {
        output::say("Nothing was changed.");
    }
    Ok(chosen.map(|row| summaries.swap_remove(row).record))
}

fn row(summary: &Summary) -> Row {
    let branch = summary.branch().map_or("detached".into(), |branch| printable(&branch).into_owned());
    let when = fit(&ago(summary.record.meta.time), 14);
    Row {
        label: format!(
            "{} {}  {when}  {}  [{branch}]",
            marker(summary.kind()).0,
            summary.record.short_id(),
            title(summary)
        ),
        keywords: format!("{} {}", summary.record.id, summary.record.meta.message),
        stands_out: summary.name.is_some(),
    }
}
