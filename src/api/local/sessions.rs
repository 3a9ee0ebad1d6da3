//! Describing, creating and removing sessions.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::comparing::changes_between;
use super::place::{Owner, Place};
use super::{recast, refuse_nul};
use crate::api::{FileChange, MAIN, NewSession, Removed, Session, SessionDetails};
use crate::base::error::Fault;
use crate::engine::history::{committed_tree, current_tree, shareable_tree};
use crate::features::session::{self, AddRequest, Overview, Presence, RemoveOptions, Sessions, Stage, expire_records};

pub fn list(sessions: &Sessions, all: bool, opened_in: Option<&Path>) -> Result<Vec<Session>> {
    let mut records = sessions.store().list()?;
    records.retain(|session| (all || session.is_open()) && session.id != MAIN);
    let main = sessions.home.root().is_ok().then_some(Place { sessions, owner: Owner::Main });
    let mut listed: Vec<_> = main.iter().map(|main| of_checkout(main, opened_in)).collect();
    for overview in sessions.overviews(records)? {
        listed.push(of_overview(&overview, opened_in)?);
    }
    listed.par_extend(Place::other_worktrees(sessions).par_iter().map(|place| of_checkout(place, opened_in)));
    Ok(listed)
}

pub fn details(place: &Place<'_>, opened_in: Option<&Path>) -> Result<SessionDetails> {
    let mut session = match &place.owner {
        Owner::Session(session) => of_overview(&place.sessions.overview(session)?, opened_in)?,
        _ => of_checkout(place, opened_in),
    };
    // The rest is still worth knowing, above all after a change that succeeded.
    let files = uncommitted(place).unwrap_or_else(|error| {
        session.error.get_or_insert(format!("{error:#}"));
        Vec::new()
    });
    Ok(SessionDetails { session, files, warnings: place.sessions.take_notes() })
}

pub fn create(sessions: &Sessions, request: &NewSession) -> Result<session::Session> {
    let NewSession { id, task, from, carry, no_worktree } = request.clone();
    refuse_nul([&task, &from].into_iter().flatten())?;
    if no_worktree && (carry || from.is_some()) {
        return Err(Fault::Request.problem("no_worktree excludes from and carry", "leave one of them out"));
    }
    Ok(sessions.add(&AddRequest { id, from, task, carry, no_worktree, no_setup: false })?.session)
}

pub fn remove(place: &Place<'_>) -> Result<Removed> {
    let sessions = place.sessions;
    let removed = sessions.remove(place.session()?, RemoveOptions::default())?;
    let mut warnings = sessions.take_notes();
    let untidy = expire_records(&sessions.home, &sessions.settings).err();
    warnings.extend(untidy.map(|error| format!("cannot delete old session records: {error:#}")));
    Ok(Removed {
        path: removed.session.directory.lossy().into_owned(),
        id: removed.session.id,
        archive: removed.archive.map(|archive| archive.id),
        not_archived: removed.dropped.iter().map(|skipped| skipped.path.lossy().into_owned()).collect(),
        warnings,
    })
}

fn uncommitted(place: &Place<'_>) -> Result<Vec<FileChange>> {
    let removed = place.session().ok().filter(|session| session.stage() == Some(Stage::Removed));
    if let Some(archive) = removed.map(|session| place.sessions.archive_of(session)).transpose()?.flatten() {
        let repo = &place.sessions.home;
        return changes_between(repo, committed_tree(repo, &archive)?, shareable_tree(repo, &archive)?);
    }
    let workspace = place.workspace()?;
    let repo = &workspace.repo;
    changes_between(repo, repo.tree_of(repo.refs.head()?.commit)?, current_tree(&workspace)?)
}

fn of_overview(overview: &Overview, opened_in: Option<&Path>) -> Result<Session> {
    let mut fields = serde_json::to_value(overview)?;
    fields["kind"] = "session".into();
    let current = overview.worktree == Presence::Present && opened_in == Some(Path::new(&overview.path));
    Ok(Session { current, ..recast(fields)? })
}

fn of_checkout(place: &Place<'_>, opened_in: Option<&Path>) -> Session {
    let (kind, root) = match &place.owner {
        Owner::Worktree(linked) => ("worktree", linked.root.as_path()),
        _ => (MAIN, place.sessions.home_directory()),
    };
    let mut session = Session {
        id: place.id(),
        name: place.name(),
        kind: kind.to_owned(),
        path: root.to_string_lossy().into_owned(),
        current: opened_in == Some(root),
        worktree: "present".to_owned(),
        ..Session::default()
    };
    let mut look_closer = || {
        let repo = place.repo()?;
        let head = repo.refs.head()?;
        session.branch = head.branch.map(|branch| branch.short_ref().lossy().into_owned());
        session.head = head.commit.map(|commit| commit.to_string());
        session.changed_files = repo.root().and_then(|_| session::uncommitted(&repo))?.len();
        anyhow::Ok(())
    };
    let error = look_closer().err().map(|error| format!("{error:#}"));
    Session { error, ..session }
}
