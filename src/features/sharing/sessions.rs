//! A session's record beside a milestone in a bundle. It is a note under a ref that only bundles
//! have, so it never enters either repository's objects.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Transfer, TransferStatus};
use crate::base::{check_version, printable};
use crate::engine::milestone::Milestone;
use crate::engine::milestone::notes::Notes;
use crate::features::session::{MAX_STATE_SIZE, SessionState, SessionStore};
use crate::git::{Oid, Repo};

pub const SESSIONS_REF: &str = "refs/notes/milestones-sessions";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Carried<T> {
    version: u32,
    record: T,
}

/// A milestone's session record as it was at the time, or else as it is now.
pub fn outgoing(repo: &Repo, milestone: &Milestone) -> Result<Option<Vec<u8>>> {
    let (store, record) = (SessionStore::new(repo), milestone.record(repo)?);
    let state = match (store.state_at(&record)?, &record.meta.session) {
        // The note of a milestone from elsewhere could name any session of ours.
        (None, Some(id)) if record.position.is_some() => store.get(id)?.map(|found| store.state(&found)).transpose()?,
        (copy, _) => copy,
    };
    Ok(state.map(|record| serde_json::to_vec(&Carried { version: FORMAT_VERSION, record })).transpose()?)
}

/// Keeps the record for when the milestone is restored. No session here changes before that.
pub fn adopt(repo: &Repo, carried: Notes<'_>, transfer: &mut Transfer) -> Result<()> {
    let Some(name) = transfer.name.clone().filter(|_| transfer.status != TransferStatus::Refused) else {
        return Ok(());
    };
    let what = format!("the session record of \"{}\"", printable(&name));
    let Some(state) = read(carried, transfer.oid, &what)? else { return Ok(()) };
    let (store, record) = (SessionStore::new(repo), Milestone { name, commit: transfer.oid }.record(repo)?);
    if let Some(session) = record.meta.session.as_ref().filter(|_| record.position.is_none())
        && store.state_at(&record)?.is_none()
    {
        store.adopt_for_milestone(session, &record.id, &state)?;
        transfer.session = Some(session.clone());
    }
    Ok(())
}

pub fn read(carried: Notes<'_>, commit: Oid, what: &str) -> Result<Option<SessionState>> {
    let Some(content) = carried.bytes_up_to(commit, 2 * MAX_STATE_SIZE)? else { return Ok(None) };
    let damaged = || format!("{what} is damaged");
    let carried: Carried<Option<&serde_json::value::RawValue>> =
        serde_json::from_slice(&content).with_context(damaged)?;
    check_version(what, carried.version, FORMAT_VERSION)?;
    SessionState::read(carried.record.with_context(damaged)?.get().as_bytes()).map(Some).with_context(damaged)
}
