//! What the operations return. Kinds and states are strings, so that an older client can read a newer server.

use serde::{Deserialize, Serialize};

/// A checkpoint or a milestone, as `git milestone log --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Snapshot {
    /// Twelve hex digits that never change.
    pub id: String,
    /// A milestone's commit, or a checkpoint's record.
    pub oid: String,
    /// `None` for a checkpoint.
    pub name: Option<String>,
    /// `milestone`, `checkpoint`, `guard`, `safety`, `rewind`, `prompt`, `before-tool`, `after-tool`, `turn`,
    /// `watch`, `archive`, `commit`, `add` or `background`.
    pub kind: String,
    /// The user's words, the guarded command, or the start of the prompt.
    pub message: String,
    /// RFC 3339.
    #[cfg_attr(test, schemars(extend("format" = "date-time")))]
    pub timestamp: String,
    /// The id of the session that it belongs to.
    pub session: Option<String>,
    /// How many messages the session's conversation had.
    pub message_index: Option<usize>,
    /// For a milestone, since the previous milestone; for a checkpoint, since the previous snapshot.
    pub files_changed: usize,
    /// Lines added, counted like `files_changed`.
    pub insertions: usize,
    /// Lines removed, counted like `files_changed`.
    pub deletions: usize,
    /// `None` if HEAD was detached.
    pub branch: Option<String>,
    /// HEAD's commit at the time.
    pub head: Option<String>,
    /// The directory that it was taken in. `None` for a milestone from another repository.
    pub worktree: Option<String>,
    /// What it does not hold.
    pub skipped: Vec<Omission>,
    /// What the user should hear, such as that an interrupted restore was finished first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A path that was left out, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Omission {
    /// Relative to the worktree's root.
    pub path: String,
    /// Why.
    pub reason: String,
    /// The command that would take it back, with some words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// What a coding agent was asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Prompt {
    /// Up to 64 KiB of it. A snapshot's message has only the first words.
    pub text: String,
    /// The id of the agent's last snapshot before its next prompt. `None` if it took none.
    pub answered: Option<String>,
}

/// One file of a diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileChange {
    /// Relative to the worktree's root. Bytes that are not UTF-8 become U+FFFD.
    pub path: String,
    /// The path before a rename.
    pub old_path: Option<String>,
    /// `added`, `modified`, `deleted` or `renamed`.
    pub status: String,
    /// Lines added.
    pub insertions: usize,
    /// Lines removed.
    pub deletions: usize,
    /// It has no lines to count.
    pub binary: bool,
    /// The id of the content before. `None` if it was absent, or a submodule.
    pub old_blob: Option<String>,
    /// The id of the content after. `None` if it is absent, or a submodule.
    pub new_blob: Option<String>,
}

/// The changed lines of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Patch {
    /// The hunks of a unified diff, from the first `@@` on. Bytes that are not UTF-8 become U+FFFD.
    pub patch: String,
    /// It was cut off at 1 MiB.
    pub truncated: bool,
    /// The content is not text, and there are no hunks.
    pub binary: bool,
}

/// What a restore or a rewind did or would do, as `git milestone restore --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Restored {
    /// The snapshot that it went to.
    pub target: Snapshot,
    /// This is only the plan.
    pub dry_run: bool,
    /// False if everything was as in the snapshot already.
    pub changed: bool,
    /// The id of the checkpoint of the state before. `None` if nothing was done.
    pub safety: Option<String>,
    /// The command that takes it back.
    pub undo: Option<String>,
    /// The files that change on disk.
    pub files: Vec<RestoredFile>,
    /// The paths that change in the index.
    pub index: Vec<String>,
    /// HEAD is not on the snapshot's commit, so the index stays as it is.
    pub files_only: bool,
    /// The refs that move.
    pub refs: Vec<RefChange>,
    /// The submodules and nested repositories that change. Their files are among the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<RestoredRepository>,
    /// The commits that leave their branch, newest first.
    pub commits_leaving: Vec<String>,
    /// The files where a merge found overlapping changes.
    pub conflicts: Vec<String>,
    /// What it would have changed, and does not.
    pub left_alone: Vec<Omission>,
    /// What the user should hear, such as that an interrupted restore was finished first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A file that a restore changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RestoredFile {
    /// Relative to the worktree's root.
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub status: String,
}

/// A submodule or nested repository that a restore changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RestoredRepository {
    /// Relative to the worktree's root.
    pub path: String,
    /// `modified`, `added` or `moved-aside`.
    pub status: String,
    /// The refs that move in it.
    pub refs: Vec<RefChange>,
    /// The commits that leave their branch in it, newest first.
    pub commits_leaving: Vec<String>,
}

/// A ref that a restore moves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RefChange {
    /// `HEAD`, or a full name such as `refs/heads/main`.
    pub name: String,
    /// Its commit before.
    pub from: Option<String>,
    /// Its commit after.
    pub to: Option<String>,
}

/// A session, the main checkout, or another worktree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Session {
    /// What the operations take. A worktree that is no session's has `worktree:<name>`.
    pub id: String,
    /// The short id.
    pub name: String,
    /// `main`, `session` or `worktree`.
    pub kind: String,
    /// The directory that it works in.
    pub path: String,
    /// `None` while HEAD is detached.
    pub branch: Option<String>,
    /// HEAD's commit.
    pub head: Option<String>,
    /// The repository was opened, or the server started, in this worktree.
    pub current: bool,
    /// `present`, `shared` (it has none of its own), `missing`, `removed` or `busy`.
    pub worktree: String,
    /// How many files are not committed, untracked ones too.
    pub changed_files: usize,
    /// What it is for.
    pub task: Option<String>,
    /// The coding agent that works in it.
    pub agent: Option<String>,
    /// For a session: `created`, `active`, `idle` or `completed`.
    pub phase: Option<String>,
    /// Work has begun, so its worktree can no longer be enabled or disabled.
    pub started: bool,
    /// It is finished.
    pub completed: bool,
    /// It made commits, and they have all landed.
    pub merged: bool,
    /// Its commits that its base branch lacks.
    pub ahead: usize,
    /// Its base branch's commits that it lacks.
    pub behind: usize,
    /// For a session: RFC 3339.
    pub last_activity: Option<String>,
    /// Why its files or commits could not be looked at.
    pub error: Option<String>,
}

/// A [`Session`] with its changed files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionDetails {
    /// In JSON, its fields stand beside the others.
    #[serde(flatten)]
    pub session: Session,
    /// What differs from HEAD, untracked files too.
    pub files: Vec<FileChange>,
    /// What the user should hear, such as that a setup command awaits approval.
    pub warnings: Vec<String>,
}

/// What became of a removed session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Removed {
    /// The session's id.
    pub id: String,
    /// Where it worked.
    pub path: String,
    /// The id of the snapshot that resuming restores. `None` if there was no worktree to remove.
    pub archive: Option<String>,
    /// Ignored paths that were deleted and are too large for the archive.
    pub not_archived: Vec<String>,
    /// What the user should hear.
    pub warnings: Vec<String>,
}
