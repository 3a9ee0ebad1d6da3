//! `git rewind --list`.

use anyhow::Result;

use crate::api;
use crate::engine::history;
use crate::engine::restore::{RestoreOptions, rewind_steps};
use crate::engine::workspace::Workspace;
use crate::front::terminal::output;
use crate::front::terminal::snapshots::{Layout, table};
use crate::git::Pathspec;

const DEFAULT_COUNT: usize = 20;

pub fn run(workspace: &Workspace, count: Option<usize>, options: &RestoreOptions, as_json: bool) -> Result<()> {
    let repo = &workspace.repo;
    let steps = rewind_steps(workspace, count.unwrap_or(DEFAULT_COUNT), options)?;
    let summaries = history::summarize(repo, steps, &Pathspec::new(repo, &options.paths)?)?;
    if as_json {
        return output::print_json(&api::Snapshot::all(&summaries));
    }
    if summaries.is_empty() {
        output::say("Nothing to rewind: no earlier snapshot differs from what is here.");
    }
    output::page(repo, &table(&summaries, Layout::Steps))
}
