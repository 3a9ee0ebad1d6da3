//! Listing and finishing sessions. What takes a single step is a method of [`Sessions`].

use std::io::ErrorKind;

use anyhow::Result;

use crate::base::io_kind;
use crate::features::session::{Overview, RemoveOptions, Removed, Session, Sessions, expire_records};

pub struct SessionList {
    /// Newest activity first.
    pub shown: Vec<Overview>,
    /// How many were left out because they are closed.
    pub closed: usize,
    /// The ids of the records that cannot be read, and why.
    pub unreadable: Vec<(String, anyhow::Error)>,
}

pub fn list(sessions: &Sessions, with_closed: bool) -> Result<SessionList> {
    let mut listing = sessions.store().listing()?;
    let closed = listing.sessions.extract_if(.., |session| !with_closed && !session.is_open()).count();
    // In a shared repository, other users' sessions are none of ours.
    listing.unreadable.retain(|(_, error)| io_kind(error) != Some(ErrorKind::PermissionDenied));
    Ok(SessionList { shown: sessions.overviews(listing.sessions)?, closed, unreadable: listing.unreadable })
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
