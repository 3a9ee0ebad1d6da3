//! A worktree's files, on disk or in a snapshot.

use serde::{Deserialize, Serialize};

/// One page of a listing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Entries {
    /// Sorted by path.
    pub entries: Vec<Entry>,
    /// On all pages.
    pub total: usize,
}

/// A file or a directory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Entry {
    /// Relative to the worktree's root. Bytes that are not UTF-8 become U+FFFD.
    pub path: String,
    /// `file`, `executable`, `symlink`, `directory`, or `repository` for a submodule or a nested one.
    pub kind: String,
    /// In bytes. `None` for a directory, and for a file that the snapshot skipped.
    pub size: Option<u64>,
}

/// A file, or a part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileContent {
    /// Relative to the worktree's root.
    pub path: String,
    /// Of the whole file, in bytes.
    pub size: u64,
    /// The content is where it points.
    pub symlink: bool,
    /// `utf-8`, or `base64` if this part is not text.
    pub encoding: String,
    /// At most 1 MiB of it.
    pub content: String,
    /// Where the next part starts. `None` for the last.
    pub next_offset: Option<u64>,
}

/// What `git status` says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GitStatus {
    /// `None` while HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub head: Option<String>,
    /// Such as `origin/main`.
    pub upstream: Option<String>,
    /// Commits that the upstream lacks.
    pub ahead: usize,
    /// The upstream's commits that it lacks.
    pub behind: usize,
    /// One page of them.
    pub files: Vec<FileStatus>,
    /// Files on all pages.
    pub total: usize,
}

/// One line of `git status --short`, without renames.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileStatus {
    /// Relative to the worktree's root.
    pub path: String,
    /// The first letter: `M`, `A`, `D`, `T`, `U`, `?`, or `.` for no change.
    pub index: String,
    /// The second letter.
    pub worktree: String,
}
