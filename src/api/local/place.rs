//! What a session id stands for.

use anyhow::Result;

use crate::api::MAIN;
use crate::base::error::problem;
use crate::engine::restore::finish_interrupted;
use crate::engine::store::{TimelineId, Timelines};
use crate::engine::workspace::Workspace;
use crate::features::session::{LinkedWorktree, Session, Sessions, linked_worktrees};
use crate::git::Repo;

const WORKTREE_PREFIX: &str = "worktree:";

pub struct Place<'s> {
    pub sessions: &'s Sessions,
    pub owner: Owner,
}

pub enum Owner {
    Main,
    /// One that `git worktree add` made.
    Worktree(LinkedWorktree),
    Session(Box<Session>),
}

impl<'s> Place<'s> {
    pub fn find(sessions: &'s Sessions, id: &str) -> Result<Self> {
        if id == MAIN {
            return Ok(Place { sessions, owner: Owner::Main });
        }
        let as_worktree = || Place::other_worktrees(sessions).into_iter().find(|place| place.id() == id);
        let session = sessions.store().require(id).map(|session| Place::of_session(sessions, session));
        session.or_else(|unknown| as_worktree().ok_or(unknown))
    }

    pub fn of_session(sessions: &'s Sessions, session: Session) -> Self {
        Place { sessions, owner: Owner::Session(Box::new(session)) }
    }

    /// The linked worktrees that are no session's.
    pub fn other_worktrees(sessions: &'s Sessions) -> Vec<Self> {
        let mut all = linked_worktrees(&sessions.home);
        all.retain(|linked| linked.owner.is_none() && linked.is_on_disk());
        all.sort_by(|a, b| a.git_dir.cmp(&b.git_dir));
        all.into_iter().map(|linked| Place { sessions, owner: Owner::Worktree(linked) }).collect()
    }

    pub fn id(&self) -> String {
        match &self.owner {
            Owner::Session(session) => session.id.clone(),
            Owner::Worktree(_) => format!("{WORKTREE_PREFIX}{}", self.name()),
            Owner::Main => self.name(),
        }
    }

    pub fn name(&self) -> String {
        match &self.owner {
            Owner::Session(session) => session.name.clone(),
            Owner::Worktree(linked) => linked.git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Owner::Main => MAIN.to_owned(),
        }
    }

    pub fn session(&self) -> Result<&Session> {
        match &self.owner {
            Owner::Session(session) => Ok(session),
            _ => Err(problem(format!("{} is a checkout, not a session", self.id()), "name a session that was created")),
        }
    }

    /// Its worktree, with any interrupted restore finished.
    pub fn workspace(&self) -> Result<Workspace> {
        let location = match &self.owner {
            Owner::Session(session) => return self.sessions.workspace(session),
            Owner::Worktree(linked) => linked.location(&linked.root)?,
            Owner::Main => self.sessions.home.location.clone(),
        };
        let workspace = Workspace::open(location)?;
        finish_interrupted(&workspace)?;
        Ok(workspace)
    }

    /// For reading snapshots, which outlive their worktree.
    pub fn repo(&self) -> Result<Repo> {
        let home = &self.sessions.home.location;
        let location = match &self.owner {
            Owner::Session(session) => self.sessions.location(session)?,
            Owner::Worktree(linked) => Some(linked.location(&linked.root)?),
            Owner::Main => None,
        };
        Repo::open(location.unwrap_or_else(|| home.clone()))
    }

    /// `timelines` are those of [`Place::repo`].
    pub fn timeline(&self, timelines: &Timelines<'_>) -> Result<Option<TimelineId>> {
        match self.session().ok().and_then(|session| session.checkout.as_ref()?.timeline) {
            None => timelines.own(),
            known => Ok(known),
        }
    }

    /// For a session in a shared checkout: the id that tells its snapshots from the others there.
    pub fn guest_id(&self) -> Option<&str> {
        self.session().ok().filter(|session| !session.has_own_worktree()).map(|session| session.id.as_str())
    }
}
