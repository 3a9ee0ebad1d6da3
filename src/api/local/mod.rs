//! The operations, in this process. Each opens the repository anew, as a command would, so that it
//! sees what other programs did and takes the same locks.

mod changes;
mod comparing;
mod listing;
mod place;
mod sessions;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{
    Api, Error, FileChange, Name, NewSession, Patch, Prompt, Removed, Restore, Restored, Result, Rewind, Save, Session,
    SessionDetails, Snapshot, TimelineQuery,
};
use crate::base::error::Fault;
use crate::features::session::Sessions;
use crate::git::{Location, Repo};
use place::Place;

/// A git repository with all of its worktrees. It needs `git` on the `PATH`, and no server.
///
/// ```no_run
/// use git_milestone::api::{Api, MAIN, Repository, Restore, Save};
///
/// let repository = Repository::open(".")?;
/// let milestone = repository.save(MAIN, &Save::new("Before the refactor"))?;
/// // Later:
/// repository.restore(MAIN, &Restore::new(milestone.oid))?;
/// # Ok::<(), git_milestone::api::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Repository {
    /// The main checkout or the bare repository, which no operation removes.
    home: Location,
    opened_in: Option<PathBuf>,
}

impl Repository {
    /// Opens the repository around a directory, which may be in any of its worktrees.
    /// [`MAIN`](super::MAIN) is the main checkout even then.
    pub fn open(directory: impl AsRef<Path>) -> Result<Repository> {
        let location = Location::discover(directory.as_ref());
        let missing = |error| Error { kind: super::ErrorKind::NotFound, ..Error::of(error) };
        Repository::at(location.map_err(missing)?).map_err(Error::of)
    }

    pub(crate) fn at(location: Location) -> anyhow::Result<Repository> {
        let Sessions { here, home, .. } = Sessions::open(location)?;
        Ok(Repository { home: home.location, opened_in: here.location.work_dir })
    }

    pub(crate) fn home(&self) -> &Location {
        &self.home
    }

    fn with_repo<T>(&self, operation: impl FnOnce(&Repo) -> anyhow::Result<T>) -> Result<T> {
        Repo::open(self.home.clone()).and_then(|repo| operation(&repo)).map_err(Error::of)
    }

    fn with_sessions<T>(&self, operation: impl FnOnce(&Sessions) -> anyhow::Result<T>) -> Result<T> {
        Sessions::open(self.home.clone()).and_then(|sessions| operation(&sessions)).map_err(Error::of)
    }

    fn with_place<T>(&self, id: &str, operation: impl FnOnce(&Place<'_>) -> anyhow::Result<T>) -> Result<T> {
        self.with_sessions(|sessions| operation(&Place::find(sessions, id)?))
    }

    /// Changes a session, then describes it.
    fn change_session(
        &self,
        change: impl FnOnce(&Sessions) -> anyhow::Result<crate::features::session::Session>,
    ) -> Result<SessionDetails> {
        self.with_sessions(|sessions| {
            sessions.recover()?;
            sessions::details(&Place::of_session(sessions, change(sessions)?), self.opened_in.as_deref())
        })
    }
}

impl Api for Repository {
    fn sessions(&self, all: bool) -> Result<Vec<Session>> {
        self.with_sessions(|sessions| sessions::list(sessions, all, self.opened_in.as_deref()))
    }

    fn session(&self, session: &str) -> Result<SessionDetails> {
        self.with_place(session, |place| sessions::details(place, self.opened_in.as_deref()))
    }

    fn create_session(&self, request: &NewSession) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions::create(sessions, request))
    }

    fn enable_worktree(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions.enable(Place::find(sessions, session)?.session()?, false))
    }

    fn disable_worktree(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions.disable(Place::find(sessions, session)?.session()?))
    }

    fn remove_session(&self, session: &str) -> Result<Removed> {
        self.with_place(session, sessions::remove)
    }

    fn resume_session(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions.resume(Place::find(sessions, session)?.session()?, false))
    }

    fn save(&self, session: &str, request: &Save) -> Result<Snapshot> {
        self.with_place(session, |place| changes::save(place, request))
    }

    fn name(&self, session: &str, request: &Name) -> Result<Snapshot> {
        self.with_place(session, |place| changes::name(place, request))
    }

    fn delete_milestone(&self, session: &str, milestone: &str) -> Result<Snapshot> {
        self.with_place(session, |place| changes::delete(place, milestone))
    }

    fn milestones(&self, session: &str, limit: usize) -> Result<Vec<Snapshot>> {
        self.with_place(session, |place| listing::milestones(place, limit))
    }

    fn timeline(&self, session: &str, query: &TimelineQuery) -> Result<Vec<Snapshot>> {
        self.with_place(session, |place| listing::timeline(place, query))
    }

    fn prompt(&self, session: &str, snapshot: &str) -> Result<Prompt> {
        self.with_place(session, |place| listing::prompt(&place.repo()?, snapshot))
    }

    fn diff(&self, session: &str, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>> {
        self.with_place(session, |place| comparing::diff(place, given(from), given(to)))
    }

    fn patch(&self, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Patch> {
        self.with_repo(|repo| comparing::patch(repo, given(old_blob), given(new_blob)))
    }

    fn restore(&self, session: &str, request: &Restore) -> Result<Restored> {
        self.with_place(session, |place| changes::restore(place, request))
    }

    fn rewind(&self, session: &str, request: &Rewind) -> Result<Restored> {
        self.with_place(session, |place| changes::rewind(place, request))
    }

    fn revision(&self) -> Result<String> {
        self.with_repo(listing::revision)
    }
}

/// An empty word is none, as in `?from=&to=`.
fn given(word: Option<&str>) -> Option<&str> {
    word.filter(|word| !word.is_empty())
}

/// A public type, read from the JSON that the commands print, so that the two cannot differ.
fn recast<T: DeserializeOwned>(value: impl Serialize) -> anyhow::Result<T> {
    Ok(serde_json::from_value(serde_json::to_value(value)?)?)
}

/// A command line cannot hold a NUL, and neither can a commit message or an argument for git.
fn refuse_nul<'a>(texts: impl IntoIterator<Item = &'a String>) -> anyhow::Result<()> {
    match texts.into_iter().any(|text| text.contains('\0')) {
        true => Err(Fault::Request.problem("the request holds a NUL character", "leave it out")),
        false => Ok(()),
    }
}
