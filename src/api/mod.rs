//! Sessions, milestones and restores, in process or over HTTP.
//!
//! [`Api`] lists the operations. [`Repository`] does them in this process, and [`Client`] asks a running
//! `git milestone serve`. Both block until they are done, and may be used from many threads at once.

mod client;
mod convert;
mod error;
mod local;
mod reply;
mod request;
mod wording;

pub use client::Client;
pub use error::{Error, ErrorKind, Result};
pub use local::Repository;
pub use reply::{
    FileChange, Omission, Patch, Prompt, RefChange, Removed, Restored, RestoredFile, RestoredRepository, Session,
    SessionDetails, Snapshot,
};
pub use request::{Name, NewSession, Restore, Rewind, Save, TimelineQuery};

/// The session id that means the main checkout.
pub const MAIN: &str = crate::ops::target::MAIN;

/// How many snapshots a listing has unless it is told otherwise.
pub(crate) const DEFAULT_LIMIT: usize = 20;

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Client {}
    impl Sealed for super::Repository {}
}

/// The operations. Later releases may add some, so only this crate implements the trait.
///
/// A `session` is [`MAIN`], or a session's id, short id or branch. A snapshot is named as on the command line:
/// by a milestone's name, an id, an `oid`, or a time such as `10m`.
pub trait Api: sealed::Sealed + Send + Sync {
    /// The main checkout, then the sessions with the latest activity first, then other worktrees.
    /// With `all`, also the sessions that were removed, or completed in a shared checkout.
    fn sessions(&self, all: bool) -> Result<Vec<Session>>;

    /// A session's directory, branch and uncommitted files.
    fn session(&self, session: &str) -> Result<SessionDetails>;

    /// Makes a session. If the id is taken, returns that session, and resumes it if it was removed.
    fn create_session(&self, request: &NewSession) -> Result<SessionDetails>;

    /// Gives a session that has not started a worktree of its own.
    fn enable_worktree(&self, session: &str) -> Result<SessionDetails>;

    /// Moves a session that has not started to the main checkout.
    fn disable_worktree(&self, session: &str) -> Result<SessionDetails>;

    /// Archives a session's worktree, then removes it and its branch.
    fn remove_session(&self, session: &str) -> Result<Removed>;

    /// Brings back a removed session's worktree and branch.
    fn resume_session(&self, session: &str) -> Result<SessionDetails>;

    /// Saves the session's worktree as a milestone.
    fn save(&self, session: &str, request: &Save) -> Result<Snapshot>;

    /// Makes a checkpoint a milestone.
    fn name(&self, session: &str, request: &Name) -> Result<Snapshot>;

    /// Takes a milestone's name away, and returns the milestone as it was. It stays on its timeline.
    fn delete_milestone(&self, session: &str, milestone: &str) -> Result<Snapshot>;

    /// The session's milestones, newest first. Those fetched from elsewhere count as the main checkout's.
    fn milestones(&self, session: &str, limit: usize) -> Result<Vec<Snapshot>>;

    /// The session's checkpoints and milestones, newest first.
    fn timeline(&self, session: &str, query: &TimelineQuery) -> Result<Vec<Snapshot>>;

    /// The prompt that a snapshot of the kind `prompt` was taken at, and where the agent's answer ends.
    fn prompt(&self, session: &str, snapshot: &str) -> Result<Prompt>;

    /// The files that differ between two snapshots. `to` defaults to the files on disk, and `from` to
    /// the snapshot before `to`.
    fn diff(&self, session: &str, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>>;

    /// The changed lines of one file, given a [`FileChange`]'s two blobs.
    fn patch(&self, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Patch>;

    /// Brings back a snapshot's files and index, after a safety checkpoint, as `git milestone restore --files-only`.
    fn restore(&self, session: &str, request: &Restore) -> Result<Restored>;

    /// Returns to a snapshot and takes back the branch moves of the steps after it, as `git rewind --to`.
    /// A rewind to [`Restored::safety`] takes back a restore or another rewind.
    fn rewind(&self, session: &str, request: &Rewind) -> Result<Restored>;

    /// A word that changes whenever a snapshot, a milestone's name or a session's record does.
    /// It is cheap enough to ask for every second.
    fn revision(&self) -> Result<String>;
}
