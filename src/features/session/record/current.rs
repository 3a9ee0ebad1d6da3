//! Which session the caller is in.

use anyhow::Result;

use crate::engine::store::{Kind, RecordMeta, Timelines};
use crate::features::session::{ID_VARIABLE, Session, SessionStore};

/// Ours, and those in which coding agents name their conversation to the commands that they run.
const VARIABLES: [&str; 5] =
    [ID_VARIABLE, "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "OPENCODE_SESSION_ID", "GEMINI_SESSION_ID"];

impl SessionStore<'_> {
    /// The session that owns this worktree. In a shared checkout: the one that started the caller, else the
    /// one that was prompted last, else the only unfinished one.
    pub fn current(&self) -> Result<Option<Session>> {
        if let Some(session) = self.of_worktree(&self.repo.location)? {
            return Ok(Some(session));
        }
        let is_here = |session: &Session| Some(session.path()) == self.repo.location.work_dir.as_deref();
        // An agent that another one started inherits that one's variable too.
        if let Some(session) = self.callers()?.into_iter().filter(is_here).max_by_key(|one| one.last_activity) {
            return Ok(Some(session));
        }

        let mut here: Vec<_> = self.list()?.into_iter().filter(is_here).collect();
        let prompt = if here.len() > 1 { self.last_prompt()? } else { None };
        here.retain(|session| !session.completed);
        if let Some(prompt) = prompt {
            if let Some(prompted) = here.iter().find(|session| prompt.session.as_ref() == Some(&session.id)) {
                return Ok(Some(prompted.clone()));
            }
            // The session that was prompted last has ended. Only one that was active after that prompt can be meant.
            here.retain(|session| session.last_activity > prompt.time);
        }
        Ok(here.pop().filter(|_| here.is_empty()))
    }

    /// The sessions whose agents or programs have started this process.
    pub fn callers(&self) -> Result<Vec<Session>> {
        let ids = VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        ids.filter_map(|id| self.of_conversation(&id).transpose()).collect()
    }

    fn last_prompt(&self) -> Result<Option<RecordMeta>> {
        let timelines = Timelines::load(self.repo)?;
        let found = timelines.own_entries()?.flatten().find(|entry| entry.kind == Kind::Prompt);
        found.map(|entry| Ok(entry.load(self.repo)?.meta)).transpose()
    }
}
