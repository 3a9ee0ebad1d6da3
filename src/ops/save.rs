//! Saving the worktree as a milestone.

use anyhow::Result;

use crate::base::BytePath;
use crate::engine::history::{Summary, summarize_one};
use crate::engine::milestone::{self, SaveRequest};
use crate::engine::snapshot::companions::database_of;
use crate::engine::store::Record;
use crate::engine::workspace::Workspace;
use crate::features::session::{Session, SessionStore};
use crate::git::{Pathspec, Repo};

/// The session that a milestone belongs to.
pub enum Owner<'a> {
    /// The one that this process runs in, if any.
    Current,
    Named(&'a Session),
    Nobody,
}

pub struct NewMilestone {
    pub summary: Summary,
    /// Ignored files that it holds on this machine only, such as a database's journal.
    pub local_only: Vec<BytePath>,
}

pub fn save(workspace: &Workspace, mut request: SaveRequest, owner: Owner<'_>) -> Result<NewMilestone> {
    let (repo, store) = (&workspace.repo, SessionStore::new(&workspace.repo));
    let session = match owner {
        // A record that cannot be read is no reason to leave the files unsaved.
        Owner::Current => store.current().inspect_err(|error| repo.caller.warn(format!("{error:#}"))).ok().flatten(),
        Owner::Named(session) => Some(session.clone()),
        Owner::Nobody => None,
    };
    request.session = session.as_ref().map(|session| session.id.clone());
    request.message_index = session.as_ref().and_then(|session| session.message_index);
    let record = milestone::save(workspace, request)?;
    if let Some(Err(error)) = session.map(|session| store.keep_for_milestone(&session.id, &record.id)) {
        repo.caller.warn(format!("the session's messages are not kept with the milestone: {error:#}"));
    }
    NewMilestone::of(repo, record)
}

impl NewMilestone {
    pub(super) fn of(repo: &Repo, record: Record) -> Result<NewMilestone> {
        let files = record.state().files;
        let changes = repo.diff_trees(files.staged, files.disk, &Pathspec::all())?.into_iter();
        let local_only = changes.filter(|change| change.before.is_none() && database_of(&change.path).is_some());
        Ok(NewMilestone {
            local_only: local_only.map(|change| change.path).collect(),
            summary: summarize_one(repo, record)?,
        })
    }
}
