//! Forking a conversation at a prompt, and making the fork its session's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::adapters::{ForkPoint, adapter};
use super::note::{AgentNote, PromptLocation};
use super::prompt_history::Prompt;
use crate::engine::store::{Record, Timelines};
use crate::features::session::{Session, SessionStore};
use crate::git::Repo;

/// What became of the conversation in a rewind.
pub enum Conversation {
    /// It was not asked for, or this is a dry run.
    Untouched,
    Forked(Fork),
    Failed(anyhow::Error),
}

pub struct Fork {
    pub id: String,
    /// Where the command has to run: agents file their conversations by directory.
    pub directory: PathBuf,
    pub command: String,
}

impl Fork {
    /// The command for someone who is in `here`.
    pub fn command_from(&self, here: &Path) -> String {
        command_in(&self.directory, here, &self.command)
    }
}

pub(super) fn command_in(directory: &Path, here: &Path, command: &str) -> String {
    if directory.canonicalize().ok() == here.canonicalize().ok() {
        return command.to_owned();
    }
    format!("cd {} && {command}", shell_words::quote(&directory.to_string_lossy()))
}

pub(super) fn fork(repo: &Repo, prompt: &Prompt) -> Result<Fork> {
    fork_to(repo.root()?, &prompt.asked, None)
}

fn fork_to(root: &Path, asked: &PromptLocation, destination: Option<&Path>) -> Result<Fork> {
    let directory = Some(asked.directory.as_path()).filter(|path| path.is_dir()).unwrap_or(root);
    let forked = adapter(&asked.agent).fork(&ForkPoint {
        conversation: &asked.conversation,
        prompt_id: asked.prompt_id.as_deref(),
        transcript: asked.transcript.as_deref(),
        length: asked.transcript_length,
        directory,
        destination,
    })?;
    Ok(Fork {
        id: forked.conversation,
        directory: destination.unwrap_or(directory).to_owned(),
        command: forked.command,
    })
}

/// If a new session was made from a prompt, gives it the conversation up to there.
pub fn fork_into(repo: &Repo, snapshot: &Record, session: &Session) -> Result<Conversation> {
    let Some(asked) = AgentNote::of(&snapshot.meta).and_then(|note| note.asked) else {
        return Ok(Conversation::Untouched);
    };
    let fork = match fork_to(session.path(), &asked, Some(session.path())) {
        Ok(fork) => fork,
        Err(error) => return Ok(Conversation::Failed(error)),
    };
    let origin = snapshot.position.map(|at| Timelines::load(repo)?.info(at.timeline)).transpose()?;
    SessionStore::new(repo).update(&session.id, |session| {
        session.add_conversation(&fork.id);
        (session.agent, session.resume_command) = (Some(asked.agent), Some(fork.command.clone()));
        (session.message_index, session.forked_from) = (snapshot.meta.message_index, origin.map(|info| info.worktree));
    })?;
    Ok(Conversation::Forked(fork))
}

/// From now on the session's resume command leads to the fork, and the fork's hooks to the session.
pub(super) fn adopt(repo: &Repo, prompt: &Prompt, fork: &Fork) -> Result<()> {
    let store = SessionStore::new(repo);
    let has_state = store.get(&prompt.session)?.is_some_and(|session| store.has_state(&session));
    store.upsert(&prompt.session, |session| {
        session.add_conversation(&fork.id);
        session.agent = Some(prompt.asked.agent.clone());
        session.resume_command = Some(fork.command_from(session.path()));
        if !has_state {
            session.message_index = prompt.record.meta.message_index;
        }
        session.touch();
    })?;
    Ok(())
}
