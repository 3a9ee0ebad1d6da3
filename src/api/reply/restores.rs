//! What a restore, a rewind or an undo does.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::snapshots::{Omission, Snapshot};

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
    /// The directory whose files change.
    #[serde(default)]
    pub worktree: String,
    /// A merge, rebase or the like that ends or comes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<OperationChange>,
    /// The first lines of the commits in `refs`, and of the first 200 that leave.
    #[serde(default)]
    pub subjects: BTreeMap<String, String>,
    /// For an undo, the title of what it takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// For a rewind by prompts, those that go, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<PromptText>,
    /// For a rewind by prompts, what became of the conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Conversation>,
    /// The same in the conversation's other worktrees.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub elsewhere: Vec<Restored>,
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
    /// Lines that it gains. Only where up to 500 files change, and not inside a submodule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub insertions: Option<usize>,
    /// Likewise, lines that it loses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletions: Option<usize>,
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RefChange {
    /// `HEAD`, or a full name such as `refs/heads/main`.
    pub name: String,
    /// Its commit before.
    pub from: Option<String>,
    /// Its commit after.
    pub to: Option<String>,
    /// For `HEAD`, its branch before, unless it was detached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_branch: Option<String>,
    /// Likewise, after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_branch: Option<String>,
    /// For the stash, how many entries it has before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_entries: Option<usize>,
    /// Likewise, after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_entries: Option<usize>,
}

/// What is in progress before and after: `merge`, `rebase` and so on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OperationChange {
    /// `None` for nothing.
    pub from: Option<String>,
    /// `None` for nothing.
    pub to: Option<String>,
}

/// A prompt that a rewind takes back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PromptText {
    /// Its snapshot's.
    pub id: String,
    /// Up to 64 KiB of it.
    pub text: String,
}

/// What became of an agent's conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Conversation {
    /// Its session's id.
    pub session: String,
    /// Such as `claude`.
    pub agent: String,
    /// The earliest prompt that was taken back.
    pub prompt: String,
    /// The agent's id for the new conversation. `None` if none was made.
    pub fork: Option<String>,
    /// The shell command that goes on from there.
    pub resume_command: Option<String>,
    /// Why no fork could be made.
    pub error: Option<String>,
}
