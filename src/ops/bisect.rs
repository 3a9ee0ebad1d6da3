//! Finding the step that broke something, with its changes and the way to take it back.

use anyhow::Result;

use crate::engine::children::changes::with_children;
use crate::engine::history::shareable_tree;
use crate::engine::store::Kind;
use crate::engine::workspace::Workspace;
use crate::features::bisect::{self, BisectRequest, Found};
use crate::git::{Repo, TreeId};

pub struct Culprit {
    pub found: Found,
    pub change: [TreeId; 2],
    /// The arguments of `git rewind` that take the step back.
    pub undo: String,
}

pub fn bisect(workspace: &Workspace, request: &BisectRequest<'_>) -> Result<Culprit> {
    let repo = &workspace.repo;
    let sessions = super::open::sessions(Repo::open_for(repo.location.clone(), &repo.caller)?)?;
    let found = bisect::bisect(workspace, &sessions, request)?;
    let [good, bad] = &found.ends;
    let trees = [shareable_tree(repo, good)?, shareable_tree(repo, bad)?];
    let change = with_children(repo, trees, (Some(&good.snapshot), &bad.snapshot))?;
    let undo = match &found.call {
        Some(call) if call.meta.kind != Kind::Prompt => format!("--only {}", call.short_id()),
        _ => format!("--only {}..{}", good.short_id(), bad.short_id()),
    };
    Ok(Culprit { found, change, undo })
}
