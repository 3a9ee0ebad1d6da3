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
    /// The branch or commit to start from. By default, the main checkout's HEAD.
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
    /// Only those with this in their name or message, in any letter case, or at the start of their id.
    pub search: Option<String>,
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
    /// Apply only what was uncommitted, on top of today's files. An overlap is a conflict, and changes nothing.
    #[serde(default)]
    pub merge: bool,
    /// Only these pathspecs, relative to the worktree's root.
    #[serde(default)]
    pub paths: Vec<String>,
}

impl Restore {
    /// Restores all of this snapshot, and leaves HEAD alone.
    pub fn new(snapshot: impl Into<String>) -> Self {
        Restore { oid: snapshot.into(), dry_run: false, head: false, merge: false, paths: Vec::new() }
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
