//! Snapshots, prompts and their differences.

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
    /// For a milestone that was a checkpoint first, the kind that it had then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// In a timeline, for a prompt: what the agent's answer changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Counts>,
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
    /// The shell commands that the agent ran for it.
    #[serde(default)]
    pub commands: Vec<String>,
    /// What the agent's tool calls changed, and nobody else's edits.
    #[serde(default)]
    pub files: Vec<FileChange>,
    /// What they changed, and is not among `files`.
    #[serde(default)]
    pub left_out: Vec<Omission>,
    /// A tool call has not reported its end, so its changes may be on disk only.
    #[serde(default)]
    pub unfinished: bool,
    /// False once it has been taken back, and while its worktree is removed.
    #[serde(default)]
    pub can_rewind: bool,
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
    /// As in git: `100644`, `100755`, `120000` for a symlink or `160000` for a submodule. `None` if it was absent.
    #[serde(default)]
    pub old_mode: Option<String>,
    /// Likewise, after.
    #[serde(default)]
    pub new_mode: Option<String>,
    /// A submodule's commit before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_commit: Option<String>,
    /// A submodule's commit after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_commit: Option<String>,
    /// Why one side does not hold it. It has no blobs then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_compared: Option<String>,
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
    /// Only if the hunks are not UTF-8: the same, with U+F700 plus its value for each such byte.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marked_patch: Option<String>,
}

/// How much changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Counts {
    /// Files.
    pub files_changed: usize,
    /// Lines added.
    pub insertions: usize,
    /// Lines removed.
    pub deletions: usize,
}

/// The checkpoint that holds the worktree as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Checkpointed {
    /// In JSON, its fields stand beside the others.
    #[serde(flatten)]
    pub snapshot: Snapshot,
    /// False if nothing had changed, so that it is an earlier one.
    pub created: bool,
}

/// The files that differ between two states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diff {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    /// The id of the snapshot on the old side. `None` for a commit.
    #[serde(default)]
    pub from: Option<String>,
}

/// Something that was done, and can be taken back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Action {
    /// For an undo. It is `snapshot` if that was taken for this very command.
    pub id: String,
    /// Such as `git reset --hard` or `deleted the tag v1`.
    pub title: String,
    /// RFC 3339.
    pub timestamp: String,
    /// The id of the last snapshot before it.
    pub snapshot: String,
}

/// What a search of the timeline has found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Matches {
    /// Newest first.
    pub results: Vec<MatchingFile>,
    /// There is more than the limit allows.
    pub truncated: bool,
}

/// One version of one file, as `git milestone grep --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MatchingFile {
    /// The newest snapshot that has it.
    pub id: String,
    /// That snapshot's, in RFC 3339.
    pub timestamp: String,
    /// Relative to the worktree's root.
    pub path: String,
    /// In order.
    pub matches: Vec<MatchingLine>,
}

/// A line that matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MatchingLine {
    /// Its number, from 1.
    pub line: usize,
    /// Without its line ending.
    pub text: String,
}
