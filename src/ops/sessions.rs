//! Making, listing, comparing and finishing sessions. What takes a single step is a method of [`Sessions`].

use std::io::{ErrorKind, Read};

use anyhow::Result;

use crate::base::{Fault, io_kind, printable};
use crate::engine::history::resolve;
use crate::features::agents::{self, Conversation, PromptHistory};
use crate::features::session::{
    AddRequest, Added, Overview, RemoveOptions, Removed, Session, SessionState, SessionStore, Sessions, expire_records,
};
use crate::git::TreeId;

pub struct SessionList {
    /// Newest activity first.
    pub shown: Vec<Overview>,
    /// How many were left out because they are closed.
    pub closed: usize,
    /// The ids of the records that cannot be read, and why.
    pub unreadable: Vec<(String, anyhow::Error)>,
}

/// A session that is made from a prompt gets the conversation up to there.
pub fn add(sessions: &Sessions, request: &AddRequest) -> Result<(Added, Conversation)> {
    let added = sessions.add(request)?;
    let Some(snapshot) = &added.snapshot else { return Ok((added, Conversation::Untouched)) };
    let conversation = agents::fork_into(&sessions.home, snapshot, &added.session)?;
    if let Conversation::Failed(error) = &conversation {
        sessions.here.caller.warn(format!("the session has the files, but not the conversation: {error:#}"));
    }
    Ok((Added { session: sessions.store().require(&added.session.id)?, ..added }, conversation))
}

/// The trees between which lies a session's work. In a checkout that it shares, that is what its tool calls did.
/// With `other`, they are the two sessions' files.
pub fn compare(sessions: &Sessions, session: &Session, other: Option<&Session>) -> Result<(TreeId, TreeId)> {
    if let Some(other) = other {
        return Ok((sessions.work(session)?.1, sessions.work(other)?.1));
    }
    if !session.has_own_worktree() {
        let repo = sessions.workspace(session)?.repo;
        if let Some(trees) = PromptHistory::load(&repo)?.work_of(&session.id)? {
            return repo.flush().map(|()| trees);
        }
    }
    sessions.work(session)
}

/// With the conflicts between them. Failing to find those is no reason to show nothing.
pub fn list_with_conflicts(sessions: &Sessions, with_closed: bool) -> Result<SessionList> {
    let mut list = list(sessions, with_closed)?;
    if let Err(error) = sessions.find_conflicts(&mut list.shown) {
        sessions.here.caller.warn(format!("cannot look for conflicts: {error:#}"));
    }
    Ok(list)
}

pub fn list(sessions: &Sessions, with_closed: bool) -> Result<SessionList> {
    let mut listing = sessions.store().listing()?;
    listing.sessions.retain(|session| !session.checkout.as_ref().is_some_and(|own| own.is_trial));
    let closed = listing.sessions.extract_if(.., |session| !with_closed && !session.is_open()).count();
    // In a shared repository, other users' sessions are none of ours.
    listing.unreadable.retain(|(_, error)| io_kind(error) != Some(ErrorKind::PermissionDenied));
    Ok(SessionList { shown: sessions.overviews(listing.sessions)?, closed, unreadable: listing.unreadable })
}

/// A new id makes a session in the caller's worktree.
pub fn save_state(sessions: &Sessions, id: &str, json: impl Read) -> Result<Session> {
    let session = SessionStore::new(&sessions.here).save_state(id, &SessionState::read(json)?)?;
    if session.completed {
        expire_old_records(sessions);
    }
    Ok(session)
}

/// The session's record as it was when a milestone was saved.
pub fn state_at(sessions: &Sessions, milestone: &str) -> Result<SessionState> {
    sessions.store().state_at(&resolve(&sessions.here, milestone)?)?.ok_or_else(|| {
        Fault::NotFound.error(
            format!("\"{}\" keeps no session record", printable(milestone)),
            "a milestone keeps one if it is saved in a session after git session-worktree state save",
        )
    })
}

pub fn complete(sessions: &Sessions, session: &Session) -> Result<Session> {
    sessions.complete(session).inspect(|_| expire_old_records(sessions))
}

pub fn remove(sessions: &Sessions, session: &Session, options: RemoveOptions) -> Result<Removed> {
    sessions.remove(session, options).inspect(|_| expire_old_records(sessions))
}

/// Failing to tidy up is no reason to fail the command that asked for something else.
pub fn expire_old_records(sessions: &Sessions) {
    if let Err(error) = expire_records(&sessions.home, &sessions.settings) {
        sessions.here.caller.warn(format!("cannot delete old session records: {error:#}"));
    }
}
