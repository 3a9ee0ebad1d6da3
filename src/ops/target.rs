//! Where an operation works, for a caller who names it: the main checkout, a session or another worktree.

use anyhow::Result;

use crate::base::Fault;
use crate::engine::history::is_time;
use crate::engine::store::TimelineId;
use crate::engine::workspace::Workspace;
use crate::features::session::{LinkedWorktree, Session, Sessions, linked_worktrees};
use crate::git::Repo;

pub const MAIN: &str = "main";
const WORKTREE_PREFIX: &str = "worktree:";

pub struct Target<'s> {
    pub sessions: &'s Sessions,
    pub kind: TargetKind,
}

pub enum TargetKind {
    Main,
    /// One that `git worktree add` made.
    Worktree(LinkedWorktree),
    Session(Box<Session>),
}

impl<'s> Target<'s> {
    pub fn find(sessions: &'s Sessions, id: &str) -> Result<Self> {
        if id == MAIN {
            return Ok(Target { sessions, kind: TargetKind::Main });
        }
        let as_worktree = || Target::other_worktrees(sessions).into_iter().find(|target| target.id() == id);
        let session = sessions.store().require(id).map(|session| Target::of_session(sessions, session));
        session.or_else(|unknown| as_worktree().ok_or(unknown))
    }

    pub fn of_session(sessions: &'s Sessions, session: Session) -> Self {
        Target { sessions, kind: TargetKind::Session(Box::new(session)) }
    }

    /// The linked worktrees that are no session's.
    pub fn other_worktrees(sessions: &'s Sessions) -> Vec<Self> {
        let mut all = linked_worktrees(&sessions.home);
        all.retain(|linked| linked.owner.is_none() && linked.is_on_disk());
        all.sort_by(|a, b| a.git_dir.cmp(&b.git_dir));
        all.into_iter().map(|linked| Target { sessions, kind: TargetKind::Worktree(linked) }).collect()
    }

    pub fn id(&self) -> String {
        match &self.kind {
            TargetKind::Session(session) => session.id.clone(),
            TargetKind::Worktree(_) => format!("{WORKTREE_PREFIX}{}", self.name()),
            TargetKind::Main => self.name(),
        }
    }

    pub fn name(&self) -> String {
        match &self.kind {
            TargetKind::Session(session) => session.name.clone(),
            TargetKind::Worktree(linked) => {
                linked.git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
            }
            TargetKind::Main => MAIN.to_owned(),
        }
    }

    pub fn session(&self) -> Result<&Session> {
        match &self.kind {
            TargetKind::Session(session) => Ok(session),
            _ => Err(Fault::Conflict
                .error(format!("{} is a checkout, not a session", self.id()), "name a session that was created")),
        }
    }

    pub fn workspace(&self) -> Result<Workspace> {
        match &self.kind {
            TargetKind::Session(session) => self.sessions.workspace(session),
            _ => super::open::worktree(self.repo()?),
        }
    }

    /// For reading snapshots, which outlive their worktree.
    pub fn repo(&self) -> Result<Repo> {
        let home = &self.sessions.home.location;
        let location = match &self.kind {
            TargetKind::Session(session) => self.sessions.location(session)?,
            TargetKind::Worktree(linked) => Some(linked.location(&linked.root)?),
            TargetKind::Main => None,
        };
        Repo::open_for(location.unwrap_or_else(|| home.clone()), &self.sessions.home.caller)
    }

    /// For reading the snapshots that these words name. A time needs the worktree, or it would mean the main checkout's.
    pub fn repo_for<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> Result<Repo> {
        let repo = self.repo()?;
        if words.into_iter().any(|word| is_time(&repo, word)) {
            self.workspace()?;
        }
        Ok(repo)
    }

    /// A session's timeline, which outlives its worktree.
    pub fn timeline(&self) -> Option<TimelineId> {
        self.session().ok()?.checkout.as_ref()?.timeline
    }

    /// For a session in a shared checkout: the id that tells its snapshots from the others there.
    pub fn guest_id(&self) -> Option<&str> {
        self.session().ok().filter(|session| !session.has_own_worktree()).map(|session| session.id.as_str())
    }
}
