//! From a request about a session's work, to its operation and its answer.

use anyhow::Result;

use super::{given, one_of};
use crate::api::{Diff, FileChange, Merge, Merged, SyncSession, Synced, WorkQuery};
use crate::base::Fault;
use crate::features::session::{MergeRequest, RemoveOptions, Strategy};
use crate::ops;
use crate::ops::target::Target;

pub fn work(target: &Target<'_>, query: &WorkQuery) -> Result<Diff> {
    let (sessions, other) = (target.sessions, given(query.other.as_deref()));
    let other = other.map(|word| sessions.store().require(word)).transpose()?;
    let trees = ops::sessions::compare(sessions, target.session()?, other.as_ref())?;
    Ok(Diff { files: FileChange::between(&sessions.home, trees, query.quick)?, from: None })
}

pub fn sync(target: &Target<'_>, request: &SyncSession) -> Result<Synced> {
    let (sessions, session) = (target.sessions, target.session()?);
    Ok(Synced::of(sessions, session, sessions.sync(session, given(request.from.as_deref()), request.rebase)?))
}

pub fn merge(target: &Target<'_>, request: &Merge) -> Result<Merged> {
    let (sessions, session) = (target.sessions, target.session()?);
    let Merge { into, strategy, commit, message, force, no_verify, remove, undo, dry_run } = request.clone();
    let strategies = [
        ("merge", Strategy::Merge),
        ("no-ff", Strategy::MergeCommit),
        ("squash", Strategy::Squash),
        ("rebase", Strategy::Rebase),
    ];
    let strategy = one_of("strategy", strategy.as_deref(), &strategies)?.unwrap_or_default();
    let [into, message] = [into, message].map(|text| text.filter(|text| !text.trim().is_empty()));
    if undo && (commit || remove || into.is_some() || message.is_some() || strategy != Strategy::Merge) {
        return Err(Fault::Invalid.error("only dry_run goes with undo", "leave the other fields out"));
    }
    let landed = match undo {
        true => sessions.take_back(session, dry_run)?,
        false => {
            sessions.merge(session, &MergeRequest { into, strategy, commit, message, force, no_verify, dry_run })?
        }
    };
    let merged = Merged::of(sessions, session, &landed, undo, dry_run);
    if remove && !dry_run {
        // The branch has moved, and the caller must hear how to take that back.
        let removal = sessions
            .complete(session)
            .and_then(|session| ops::sessions::remove(sessions, &session, RemoveOptions { force, purge: false }));
        if let Err(error) = removal {
            sessions.here.caller.warn(format!("the session was merged, but not removed: {error:#}"));
        }
    }
    Ok(merged)
}
