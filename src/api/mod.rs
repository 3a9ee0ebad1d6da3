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

use std::time::Duration;

pub use client::Client;
pub use error::{Error, ErrorKind, Result};
pub use local::Repository;
pub use reply::files::{Entries, Entry, FileContent, FileStatus, GitStatus};
pub use reply::restores::{
    Conversation, OperationChange, PromptText, RefChange, Restored, RestoredFile, RestoredRepository,
};
pub use reply::sessions::{Activity, Conflicts, EventReply, Merged, Removed, Rival, Session, SessionDetails, Synced};
pub use reply::snapshots::{
    Action, Checkpointed, Counts, Diff, FileChange, Matches, MatchingFile, MatchingLine, Omission, Patch, Prompt,
    Snapshot,
};
pub use reply::status::{Advice, GuardFailure, Status, VaultState};
pub use request::{
    Checkpoint, DiffQuery, FileQuery, Grep, Listing, Merge, Name, NewSession, Page, Redo, Restore, Rewind,
    RewindPrompts, Save, SyncSession, TimelineQuery, Undo, WorkQuery,
};

/// The session id that means the main checkout.
pub const MAIN: &str = crate::ops::target::MAIN;

/// How many snapshots a listing has unless it is told otherwise.
pub(crate) const DEFAULT_LIMIT: usize = 20;

/// How often someone who waits for a change looks at the revision.
pub(crate) const LOOK_EVERY: Duration = Duration::from_millis(250);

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

    /// The prompt that a snapshot of the kind `prompt` was taken at, and the agent's answer.
    fn prompt(&self, session: &str, snapshot: &str) -> Result<Prompt>;

    /// The files that differ between two snapshots. `to` defaults to the files on disk, and `from` to
    /// the snapshot before `to`.
    fn diff(&self, session: &str, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>>;

    /// The changed lines of one file, given a [`FileChange`]'s two blobs.
    fn patch(&self, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Patch>;

    /// Brings back a snapshot's files and index, after a safety checkpoint, as `git milestone restore --files-only`.
    fn restore(&self, session: &str, request: &Restore) -> Result<Restored>;

    /// Returns to a snapshot and takes back the branch moves of the steps after it, as `git rewind --to`.
    /// Edits since then go too, which [`Api::undo`] and [`Api::rewind_prompts`] keep.
    fn rewind(&self, session: &str, request: &Rewind) -> Result<Restored>;

    /// A word that changes whenever a snapshot, a milestone's name, a session's record, a HEAD, a branch or an
    /// agent's state does.
    /// It is cheap enough to ask for every second.
    fn revision(&self) -> Result<String>;

    /// Like [`Api::sessions`], with what each would conflict with. That takes longer.
    fn sessions_with_conflicts(&self, all: bool) -> Result<Vec<Session>>;

    /// Like [`Api::remove_session`], also in the middle of a tool call, or if the worktree is locked and missing.
    fn force_remove_session(&self, session: &str) -> Result<Removed>;

    /// Marks a session finished. Its worktree stays.
    fn complete_session(&self, session: &str) -> Result<SessionDetails>;

    /// A session's own work against its base, committed or not.
    fn work(&self, session: &str, query: &WorkQuery) -> Result<Diff>;

    /// Brings the base's new commits into a session. A conflict is left in its worktree, and is an error.
    fn sync(&self, session: &str, request: &SyncSession) -> Result<Synced>;

    /// Lands a session on a branch, or takes its last landing back.
    fn merge(&self, session: &str, request: &Merge) -> Result<Merged>;

    /// A session's stored record, as a JSON object. With `at`, as it was when that milestone was saved.
    fn state(&self, session: &str, at: Option<&str>) -> Result<String>;

    /// Replaces a session's record with a JSON object of up to 128 MiB. A new id makes a session in the main checkout.
    fn save_state(&self, session: &str, json: &str) -> Result<SessionDetails>;

    /// Records an agent's event in this worktree, as its hook would. `agent` says whose JSON that is; by default it is in
    /// the generic protocol.
    fn post_event(&self, session: &str, agent: Option<&str>, json: &str) -> Result<EventReply>;

    /// Takes an unnamed snapshot, unless nothing has changed.
    fn checkpoint(&self, session: &str, request: &Checkpoint) -> Result<Checkpointed>;

    /// Whether the session's worktree is protected, and what is stored for it.
    fn status(&self, session: &str) -> Result<Status>;

    /// Like [`Api::diff`], with more choices, and says which snapshot is on the old side.
    fn compare(&self, session: &str, query: &DiffQuery) -> Result<Diff>;

    /// Searches every version of every file on the worktree's timeline.
    fn grep(&self, session: &str, query: &Grep) -> Result<Matches>;

    /// What is directly in a directory. As in a snapshot, ignored files are left out.
    fn tree(&self, session: &str, query: &Listing) -> Result<Entries>;

    /// Every file at any depth below a directory, in submodules too. As in a snapshot, ignored files are left out.
    fn files(&self, session: &str, query: &Listing) -> Result<Entries>;

    /// One file's content, in parts of 1 MiB. No path leads out of the worktree, into `.git`, or through a symlink.
    fn file(&self, session: &str, query: &FileQuery) -> Result<FileContent>;

    /// The worktree's branch, upstream and `git status`.
    fn git_status(&self, session: &str, page: &Page) -> Result<GitStatus>;

    /// What was done in the worktree and has not been taken back, newest first.
    fn actions(&self, session: &str, limit: usize) -> Result<Vec<Action>>;

    /// Takes back one action and keeps what came since, as `git rewind --undo`.
    fn undo(&self, session: &str, request: &Undo) -> Result<Restored>;

    /// Takes back the last rewind or undo, as `git rewind --redo`.
    fn redo(&self, session: &str, request: &Redo) -> Result<Restored>;

    /// Takes back an agent's last prompts and keeps other people's edits, as `git rewind --prompts`.
    fn rewind_prompts(&self, session: &str, request: &RewindPrompts) -> Result<Restored>;

    /// Returns the [revision](Api::revision) as soon as it differs from `known`, or else after about `patience`.
    fn wait_for_change(&self, known: &str, patience: Duration) -> Result<String>;
}
