//! A milestone's copy of its session's record. It stays on this machine, and outlives the record.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::model::Session;
use super::names;
use super::state::SessionState;
use super::store::SessionStore;
use crate::base::if_present;
use crate::engine::milestone;
use crate::engine::store::Record;

impl SessionStore<'_> {
    /// Keeps the session's saved conversation, if it has one, for the milestone with this record.
    pub fn keep_for_milestone(&self, session_id: &str, record_id: &str) -> Result<()> {
        let (source, copy) = (self.state_file(session_id), self.copy_file(session_id, record_id));
        if !source.exists() {
            return Ok(());
        }
        self.create_private_directory(&self.copies_of(session_id))?;
        // A save replaces the file and never writes into it, so a link is as good as a copy.
        fs::hard_link(&source, &copy).or_else(|_| self.write_private(&copy, &fs::read(&source)?, true))
    }

    /// Stores a record that arrived with a milestone.
    pub fn adopt_for_milestone(&self, session_id: &str, record_id: &str, state: &SessionState) -> Result<()> {
        self.write_private(&self.copy_file(session_id, record_id), &state.to_stored()?, true)
    }

    /// The conversation as it was saved when this milestone was.
    pub fn state_at(&self, milestone: &Record) -> Result<Option<SessionState>> {
        let Some(session_id) = &milestone.meta.session else { return Ok(None) };
        SessionState::load(&self.copy_file(session_id, &milestone.id))
    }

    /// Whether a milestone has a copy, and the session's record is no longer the same.
    pub fn differs_from(&self, milestone: &Record) -> Result<bool> {
        let (Some(id), Some(then)) = (&milestone.meta.session, self.state_at(milestone)?) else { return Ok(false) };
        let comparable = |state| revived(state, id)?.to_stored();
        Ok(SessionState::load(&self.state_file(id))?.map(comparable).transpose()? != Some(comparable(then)?))
    }

    /// Makes a milestone's copy the session's record again. `None` if it has no copy.
    ///
    /// The record that this replaces is kept for `safety`, the checkpoint that takes the restore back.
    pub fn restore_state(&self, milestone: &Record, safety: Option<&Record>) -> Result<Option<Session>> {
        let (Some(id), Some(state)) = (&milestone.meta.session, self.state_at(milestone)?) else {
            return Ok(None);
        };
        if let Some(safety) = safety {
            self.keep_for_milestone(id, &safety.id)?;
        }
        self.save_state(id, &revived(state, id)?).map(Some)
    }

    /// Deletes a session's task, prompts and messages, and every milestone's copy of them. The
    /// session, its worktree and its archive stay. Words on the timeline are the caller's to remove.
    pub fn forget_conversation(&self, id: &str) -> Result<()> {
        if self.get(id)?.is_some() {
            self.update_durably(id, |session| {
                (session.task, session.message_index, session.resume_command) = (None, None, None);
                session.other.clear();
            })?;
        }
        let _lock = self.lock()?;
        if_present(fs::remove_file(self.state_file(id)))
            .and_then(|_| if_present(fs::remove_dir_all(self.copies_of(id))))
            .with_context(|| format!("cannot remove the conversation in {}", self.root().display()))?;
        Ok(())
    }

    /// Deletes the copies whose milestone or checkpoint is gone.
    pub fn drop_unused_copies(&self) -> Result<()> {
        let Ok(sessions) = fs::read_dir(self.root().join(".milestones")) else { return Ok(()) };
        let timelines = crate::engine::store::Timelines::load(self.repo)?;
        let named = milestone::all(self.repo)?.into_iter();
        let named: HashSet<String> =
            named.filter_map(|found| milestone::record_id(self.repo, found.commit).ok()?).collect();
        for directory in sessions.flatten().map(|entry| entry.path()) {
            for copy in fs::read_dir(&directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
                let id = copy.file_stem().unwrap_or_default().to_string_lossy();
                if !named.contains(&*id) && id.is_ascii() && timelines.with_id_prefix(&id)?.is_empty() {
                    if_present(fs::remove_file(&copy))?;
                }
            }
            // This fails, as it should, while the directory has copies.
            let _ = fs::remove_dir(directory);
        }
        Ok(())
    }

    fn copies_of(&self, session_id: &str) -> PathBuf {
        self.root().join(".milestones").join(names::key(session_id))
    }

    fn copy_file(&self, session_id: &str, record_id: &str) -> PathBuf {
        self.copies_of(session_id).join(format!("{}.json", names::key(record_id)))
    }
}

fn revived(mut state: SessionState, id: &str) -> Result<SessionState> {
    state.set("session_id", id)?;
    state.set("completed", false)?;
    Ok(state)
}
