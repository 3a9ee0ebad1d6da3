//! Sessions, and what becomes of their work.

use serde::{Deserialize, Serialize};

use super::snapshots::FileChange;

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
    /// `None` if no agent or program is known to be at work.
    #[serde(default)]
    pub activity: Option<Activity>,
    /// The branch that it started from, and lands on.
    #[serde(default)]
    pub base_branch: Option<String>,
    /// The shell command that takes its agent's conversation up again, in its directory.
    #[serde(default)]
    pub resume_command: Option<String>,
    /// Only where they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Conflicts>,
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

/// What a session's agent is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Activity {
    /// `working`, `waiting` or `dead`.
    pub state: String,
    /// RFC 3339. For a dead agent, its last event.
    pub since: String,
    /// It waits to be allowed a tool call.
    pub asks_permission: bool,
}

/// What a session would conflict with, if it landed as it is on disk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Conflicts {
    /// The files that conflict with its base branch.
    pub base: Vec<String>,
    /// The other sessions.
    pub sessions: Vec<Rival>,
}

/// A session that another conflicts with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rival {
    /// Its id.
    pub id: String,
    /// Its short id.
    pub name: String,
    /// The files that conflict.
    pub files: Vec<String>,
}

/// As `git session-worktree sync --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Synced {
    /// The session's id.
    pub id: String,
    /// Its short id.
    pub name: String,
    /// The branch or commit that was brought in.
    pub from: String,
    /// How many were new to the session.
    pub commits: usize,
    /// The command that takes it back. `None` if nothing was done.
    pub undo: Option<String>,
    /// What the user should hear.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// As `git session-worktree merge --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Merged {
    /// The session's id.
    pub id: String,
    /// Its short id.
    pub name: String,
    /// The branch that it lands on.
    pub branch: String,
    /// That branch's commit before.
    pub from: String,
    /// Its commit after. The same as `from` in a dry run, and if there was nothing to do.
    pub to: String,
    /// The id of the branch's tree afterwards. If two dry runs differ in it, the plan has changed.
    #[serde(default)]
    pub tree: String,
    /// For an undo, the `to` of the landing that it takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub takes_back: Option<String>,
    /// On that branch.
    pub files_changed: usize,
    /// This is only the plan.
    pub dry_run: bool,
    /// The command that takes it back. `None` if nothing was done.
    pub undo: Option<String>,
    /// What the user should hear.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The answer to an agent's event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EventReply {
    /// What its hook would print: words for the model, such as which files went back.
    pub reply: Option<String>,
    /// What the user should hear.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
