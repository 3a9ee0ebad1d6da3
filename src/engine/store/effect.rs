//! What a record notes about its command, so that an undo can tell that command's changes from later edits.

use serde::{Deserialize, Serialize};

use crate::git::{Oid, PathPatterns};

/// An action on one timeline. The record's own command is number 0, and what was seen to happen
/// after it, before the next record, counts on from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ActionId {
    pub sequence: u32,
    pub number: u32,
}

impl ActionId {
    /// What to type after `--undo`, given its record's short id.
    pub fn word(self, record: &str) -> String {
        if self.number == 0 { record.to_owned() } else { format!("{record}+{}", self.number) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileEffect {
    pub writes: Writes,
    /// Empty for all.
    #[serde(default, skip_serializing_if = "PathPatterns::is_empty")]
    pub paths: PathPatterns,
    /// The commit or tree that the files come from.
    pub source: Option<Oid>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Writes {
    Nothing,
    /// The files whose entries in the index change.
    #[default]
    Checkout,
    /// Those, and it discards edits to tracked files.
    Edits,
    /// It deletes the untracked files.
    Untracked,
    /// Only those in directories that git knows.
    LooseUntracked,
    /// Only those that a pattern or the user picks.
    SomeUntracked,
    EditsAndUntracked,
    /// It discards the edits that the user picks.
    SomeEdits,
    /// Tracked files become as in the source.
    Source,
    /// All files become as in the source.
    Planned,
    /// It applies the source, which is a stash entry.
    Stash,
    #[serde(other)]
    Anything,
}

impl Writes {
    pub fn discards_work(self) -> bool {
        !matches!(self, Writes::Nothing | Writes::Checkout | Writes::Stash)
    }
}
