//! What a restore will do, as plain data.

use serde::{Deserialize, Serialize};

use crate::base::BytePath;
use crate::engine::store::{AtRisk, HeldFile, RefChanges};
use crate::git::{Change, FileStatus, Head, IndexChange, Item, Oid};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub effect: Effect,
    /// What the safety checkpoint must hold beyond its snapshot.
    pub at_risk: AtRisk,
    /// Files in the way that the snapshot does not hold. They are stored only if the plan is carried out.
    pub obstacles: Vec<BytePath>,
    pub left_alone: Vec<LeftAlone>,
    /// Commits that leave their branch, newest first.
    pub leaving: Vec<Oid>,
    /// HEAD does not end up on the snapshot's commit, so only files change.
    pub is_files_only: bool,
    /// Files where a merge found overlapping changes.
    pub conflicts: Vec<BytePath>,
}

/// The changes themselves. The journal stores this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    pub held: Vec<HeldFile>,
    pub index: Vec<IndexChange>,
    pub operation: Vec<Change>,
    pub refs: RefChanges,
    /// Where HEAD ends up.
    pub head: Head,
}

impl Effect {
    /// Every path that is written or deleted.
    pub fn paths(&self) -> impl Iterator<Item = &BytePath> {
        self.files.iter().map(|change| &change.path).chain(self.held.iter().map(|file| &file.path))
    }

    pub fn is_empty(&self) -> bool {
        *self == Effect { head: self.head.clone(), ..Effect::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: BytePath,
    /// What is on disk now. The safety checkpoint holds it.
    pub before: Option<Item>,
    pub after: Option<Item>,
    /// `after` is in git's form, and needs a checkout's conversions.
    pub needs_conversion: bool,
    /// Only the owner may read the new file.
    pub is_private: bool,
}

impl FileChange {
    pub fn new(path: BytePath, before: Option<Item>, after: Option<Item>) -> FileChange {
        FileChange { path, before, after, needs_conversion: false, is_private: false }
    }

    pub fn status(&self) -> FileStatus {
        match (self.before, self.after) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        }
    }
}

/// A path or a ref that a restore would have changed, and why it does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftAlone {
    pub path: BytePath,
    pub reason: String,
}

impl LeftAlone {
    /// An indented line for each of the first few.
    pub fn lines(all: &[LeftAlone]) -> impl Iterator<Item = String> {
        const SHOWN: usize = 20;
        let shown = all.iter().take(SHOWN).map(|LeftAlone { path, reason }| format!("  left alone: {path} ({reason})"));
        shown.chain((all.len() > SHOWN).then(|| format!("  left alone: {} more", all.len() - SHOWN)))
    }

    pub fn new(path: &BytePath, reason: impl Into<String>) -> LeftAlone {
        LeftAlone { path: path.clone(), reason: reason.into() }
    }
}
