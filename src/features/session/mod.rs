//! Sessions: their records and worktrees.
//!
//! A [`Session`] is the small part of a record, which hooks read and update. The conversation, which
//! can be large, is its [`SessionState`]. [`SessionStore`] keeps both, and [`Sessions`] works on their worktrees.

mod landing;
mod record;
mod worktree;

use std::path::Path;

use anyhow::Result;

pub use landing::commit::Strategy;
pub use landing::conflicts::Conflicts;
pub use landing::merge::{Landed, MergeRequest};
pub use landing::overview::{Overview, Presence, uncommitted};
pub use landing::steps::Undo;
pub use landing::sync::Synced;
pub use record::activity::{Activity, AgentState, Doing};
pub use record::model::{Phase, Session, Stage};
pub use record::pinned::PinnedRecords;
pub use record::state::{MAX_STATE_SIZE, SessionState};
pub use record::store::SessionStore;
pub use worktree::add::{AddRequest, Added};
pub use worktree::exclude;
pub use worktree::linked::{LinkedWorktree, all as linked_worktrees};
pub use worktree::prune::expire_records;
pub use worktree::remove::{RemoveOptions, Removed};
pub use worktree::trial::Trial;

use crate::base::settings::SessionSettings;
use crate::base::{Fault, Message, words};
use crate::engine::workspace::Workspace;
use crate::git::{Location, Repo};

/// Set for a session's setup command and for what `run` starts.
pub const ID_VARIABLE: &str = "GIT_MILESTONE_SESSION_ID";

/// A repository's sessions, as seen from one of its worktrees or from a bare repository.
pub struct Sessions {
    /// Where the caller is. That worktree may be the one that gets removed.
    pub here: Repo,
    /// The main checkout, or the bare repository.
    pub home: Repo,
    pub settings: SessionSettings,
    /// Gives a new worktree the agents' hooks of another.
    pub pass_on_hooks: fn(&Repo, &Repo) -> Result<()>,
}

impl Sessions {
    pub fn around(here: Repo, settings: SessionSettings) -> Result<Sessions> {
        let mut location = here.location.clone();
        if location.is_linked_worktree() {
            let common = &location.common_dir;
            let root = common.parent().filter(|_| common.ends_with(".git")).map(Path::to_owned);
            location = Location::of_git_dir(common, root).unwrap_or(location);
        }
        Ok(Sessions { home: Repo::open_for(location, &here.caller)?, here, settings, pass_on_hooks: |_, _| Ok(()) })
    }

    pub fn store(&self) -> SessionStore<'_> {
        SessionStore::new(&self.home)
    }

    /// The main checkout's root, or the bare repository.
    pub fn home_directory(&self) -> &Path {
        self.home.location.work_dir.as_deref().unwrap_or(&self.home.location.git_dir)
    }

    /// The session that `word` names, or else the one that the caller is in.
    pub fn named_or_current(&self, word: Option<&str>) -> Result<Session> {
        match word {
            Some(word) => self.store().require(word),
            None => SessionStore::new(&self.here).current()?.ok_or_else(|| {
                Fault::Conflict.error(
                    "this is not a session's worktree",
                    words("name a session; see them with: ").command("session-worktree list"),
                )
            }),
        }
    }

    /// Marks a session finished. Its worktree stays.
    pub fn complete(&self, session: &Session) -> Result<Session> {
        self.store().update_durably(&session.id, |session| {
            (session.completed, session.idle) = (true, false);
            session.touch();
        })
    }

    /// The files are half written then. The agent itself may ask, from within its call.
    fn refuse_during_call(&self, session: &Session, verb: &str) -> Result<()> {
        let store = self.store();
        if !store.is_in_call(session) || store.callers()?.iter().any(|caller| caller.id == session.id) {
            return Ok(());
        }
        Err(Fault::Conflict.error(
            format!("the agent of {} is in the middle of a tool call", session.name),
            words("nothing was changed; wait until it has finished")
                .words(format!(", or {verb} it all the same with "))
                .option("force"),
        ))
    }

    fn warn(&self, message: impl Into<Message>) {
        self.here.caller.warn(message);
    }

    /// Another worktree. A mistake in its own settings file is no reason to leave its work unsaved.
    fn workspace_at(&self, location: Location) -> Result<Workspace> {
        Workspace::new(Repo::open_for(location, &self.here.caller)?)
    }
}
