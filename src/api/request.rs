//! What the operations take. Unknown fields are refused: a mistyped `dry_run` must not restore.

use serde::{Deserialize, Serialize};

/// For [`Api::create_session`](super::Api::create_session). The default has a made-up id and its own worktree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NewSession {
    /// A name or a UUID.
    pub id: Option<String>,
    /// What the session is for.
    pub task: Option<String>,
    /// The branch, commit or snapshot to start from; from a prompt, with the conversation. By default, the main checkout's HEAD.
    pub from: Option<String>,
    /// Copy the main checkout's uncommitted changes into it.
    pub carry: bool,
    /// Work in the main checkout instead.
    pub no_worktree: bool,
}

impl NewSession {
    /// A session with this id.
    pub fn new(id: impl Into<String>) -> Self {
        NewSession { id: Some(id.into()), ..Self::default() }
    }
}

/// For [`Api::save`](super::Api::save).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Save {
    /// Describes the milestone, in at most 64 KiB.
    pub message: Option<String>,
    /// A name, or words to make one from. By default, a free one is made from the message.
    pub name: Option<String>,
    /// Replace a milestone of that name.
    pub force: bool,
}

impl Save {
    /// A milestone with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Save { message: Some(message.into()), ..Self::default() }
    }
}

/// For [`Api::name`](super::Api::name).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Name {
    /// The checkpoint. A milestone's name, an id, an oid, or a time such as 10m.
    pub oid: String,
    /// A name, or words to make one from.
    pub name: String,
    /// Replace a milestone of that name.
    #[serde(default)]
    pub force: bool,
}

impl Name {
    /// Gives this checkpoint this name.
    pub fn new(checkpoint: impl Into<String>, name: impl Into<String>) -> Self {
        Name { oid: checkpoint.into(), name: name.into(), force: false }
    }
}

/// For [`Api::timeline`](super::Api::timeline). The default is the newest 20 of any kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TimelineQuery {
    /// At most this many.
    pub limit: Option<usize>,
    /// Only those older than the snapshot with this id, such as the last one of the previous page.
    pub before: Option<String>,
    /// Only these kinds, with commas between them: `milestone,guard`.
    pub kind: Option<String>,
    /// Only those with all of these words in their title, name or prompt, in any letter case, or with this start of an id.
    pub search: Option<String>,
    /// Only those that hold a new version of this file or directory.
    pub path: Option<String>,
    /// Answer at once: a checkpoint's counts are 0, and a prompt has no `answer`.
    pub quick: bool,
}

/// For [`Api::restore`](super::Api::restore).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Restore {
    /// The snapshot. A milestone's name, an id, an oid, or a time such as 10m.
    pub oid: String,
    /// Report what would change, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Also move HEAD and its branch to where they were. Not with `merge` or `paths`.
    #[serde(default)]
    pub head: bool,
    /// Apply only what was uncommitted, on top of today's files. Without `conflict`, an overlap changes nothing.
    #[serde(default)]
    pub merge: bool,
    /// Only these pathspecs, relative to the worktree's root.
    #[serde(default)]
    pub paths: Vec<String>,
    /// With `merge`, where changes overlap: `markers`, `keep` (today's lines) or `overwrite`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict: Option<String>,
}

impl Restore {
    /// Restores all of this snapshot, and leaves HEAD alone.
    pub fn new(snapshot: impl Into<String>) -> Self {
        Restore { oid: snapshot.into(), dry_run: false, head: false, merge: false, paths: Vec::new(), conflict: None }
    }
}

/// For [`Api::rewind`](super::Api::rewind).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rewind {
    /// The snapshot. A milestone's name, an id, an oid, or a time such as 10m.
    pub oid: String,
    /// Report what would change, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

impl Rewind {
    /// Rewinds to this snapshot.
    pub fn new(snapshot: impl Into<String>) -> Self {
        Rewind { oid: snapshot.into(), dry_run: false }
    }
}

/// For [`Api::checkpoint`](super::Api::checkpoint).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Checkpoint {
    /// Describes it.
    pub message: Option<String>,
}

/// For [`Api::undo`](super::Api::undo). The default takes back the last action.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Undo {
    /// An action's id, a restore's `safety`, or the snapshot of a prompt or a tool call. By default, the last action.
    pub action: Option<String>,
    /// Where changes overlap: `markers`, `keep` (today's lines) or `overwrite`. By default that is an error.
    pub conflict: Option<String>,
    /// Report what would change, and change nothing.
    pub dry_run: bool,
}

/// For [`Api::redo`](super::Api::redo).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Redo {
    /// Report what would change, and change nothing.
    pub dry_run: bool,
}

/// For [`Api::rewind_prompts`](super::Api::rewind_prompts). The default takes back the last prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RewindPrompts {
    /// Go back to just before the prompt with this snapshot.
    pub prompt: Option<String>,
    /// Or go back this many prompts.
    pub count: Option<usize>,
    /// `both` (the default), `files` or `conversation`.
    pub scope: Option<String>,
    /// Where changes overlap: `markers`, `keep` (today's lines) or `overwrite`. By default that is an error.
    pub conflict: Option<String>,
    /// Also take back the files outside the repository that the agent edited.
    pub outside: bool,
    /// Report what would change, and change nothing.
    pub dry_run: bool,
}

/// For [`Api::sync`](super::Api::sync).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SyncSession {
    /// A branch or commit. By default, the session's base.
    pub from: Option<String>,
    /// Rebase the session instead of merging into it.
    pub rebase: bool,
}

/// For [`Api::merge`](super::Api::merge).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Merge {
    /// A local branch. By default, the session's base.
    pub into: Option<String>,
    /// `merge` (the default, which fast-forwards if it can), `no-ff`, `squash` or `rebase`.
    pub strategy: Option<String>,
    /// First commit what is uncommitted.
    pub commit: bool,
    /// Of that commit, or of the squash or merge commit. A squash's default is the session's task.
    pub message: Option<String>,
    /// Also in the middle of an agent's tool call.
    pub force: bool,
    /// Do not run the verify command.
    pub no_verify: bool,
    /// Then complete the session and remove its worktree.
    pub remove: bool,
    /// Take its last landing back instead. Only `dry_run` goes with this.
    pub undo: bool,
    /// Report what would change, and change nothing.
    pub dry_run: bool,
}

/// For [`Api::compare`](super::Api::compare).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DiffQuery {
    /// A snapshot. By default, the one before `to`.
    pub from: Option<String>,
    /// A snapshot. By default, the files on disk.
    pub to: Option<String>,
    /// With `to` and in place of `from`: `head` for HEAD at the time, or `milestone` for what a milestone's counts start from.
    pub against: Option<String>,
    /// Answer at once, without line counts or renames.
    pub quick: bool,
}

/// For [`Api::work`](super::Api::work).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WorkQuery {
    /// Compare with this session's files instead.
    pub other: Option<String>,
    /// Answer at once, without line counts or renames.
    pub quick: bool,
}

/// For [`Api::grep`](super::Api::grep).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grep {
    /// As for `git grep`.
    pub pattern: String,
    /// Match in any letter case.
    pub ignore_case: bool,
    /// Match whole words only.
    pub word: bool,
    /// Take the pattern as plain text.
    pub fixed: bool,
    /// Take it as an extended regular expression.
    pub extended: bool,
    /// Only this pathspec.
    pub path: Option<String>,
    /// At most this many lines: by default 200, and never over 10,000.
    pub limit: Option<usize>,
}

impl Grep {
    /// Searches every file for this pattern.
    pub fn new(pattern: impl Into<String>) -> Self {
        Grep { pattern: pattern.into(), ..Self::default() }
    }
}

/// For [`Api::tree`](super::Api::tree). Also for [`Api::files`](super::Api::files).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Listing {
    /// A directory. By default, the root.
    pub path: Option<String>,
    /// A snapshot. By default, the files on disk.
    pub at: Option<String>,
    /// Only those with all of these words in their path, in any letter case.
    pub search: Option<String>,
    /// Leave out this many at the start.
    pub offset: Option<usize>,
    /// At most this many: by default 1,000, and never over 10,000.
    pub limit: Option<usize>,
}

/// For [`Api::file`](super::Api::file).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FileQuery {
    /// Relative to the worktree's root.
    pub path: String,
    /// A snapshot. By default, the files on disk.
    pub at: Option<String>,
    /// The first byte.
    pub offset: Option<u64>,
}

impl FileQuery {
    /// The start of this file, as it is on disk.
    pub fn new(path: impl Into<String>) -> Self {
        FileQuery { path: path.into(), ..Self::default() }
    }
}

/// For [`Api::git_status`](super::Api::git_status).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Page {
    /// Leave out this many at the start.
    pub offset: Option<usize>,
    /// At most this many: by default 1,000, and never over 10,000.
    pub limit: Option<usize>,
}
