//! A milestone's metadata, as a git note on its commit. It is shared, so it holds nothing private.

use anyhow::Result;
use chrono::{DateTime, FixedOffset, Local};
use serde::{Deserialize, Serialize};

use crate::repo::{Item, Oid, Repo, Stats, TreeId};
use crate::text::Text;
use crate::timeline::parse_versioned;

pub const NOTES_REF: &str = "refs/notes/milestones";
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub version: u32,
    /// Of the record, which exists only where the milestone was saved.
    pub id: String,
    pub timestamp: DateTime<FixedOffset>,
    pub branch: Option<Text>,
    pub session: Option<String>,
    pub message_index: Option<usize>,
    #[serde(flatten)]
    pub stats: Stats,
}

pub fn read(repo: &Repo, commit: Oid) -> Result<Option<Note>> {
    let notes = repo.tree_of(repo.refs.get(NOTES_REF.as_bytes())?)?;
    let Some((_, file)) = locate(repo, notes, commit)? else { return Ok(None) };
    parse_versioned(&format!("the note on {}", commit.short()), &repo.read(file.oid)?, FORMAT_VERSION).map(Some)
}

/// Hold [`Repo::lock_refs`].
pub fn write(repo: &Repo, commit: Oid, note: &Note) -> Result<()> {
    let parent = repo.refs.get(NOTES_REF.as_bytes())?;
    let notes = repo.tree_of(parent)?;
    let path = locate(repo, notes, commit)?.map_or_else(|| note_path(commit, 1), |(path, _)| path);
    let notes = repo.edit_tree(notes, &[(path, Some(Item::file(repo.write_blob(toml::to_string(note)?)?)))])?;
    let tip =
        repo.write_commit(notes, parent.as_slice(), "Notes added by 'git milestone'", Local::now().fixed_offset())?;
    repo.set_own_ref(NOTES_REF, tip)
}

/// Git changes the fan-out as notes grow, and reads any.
fn locate(repo: &Repo, notes: TreeId, commit: Oid) -> Result<Option<(Text, Item)>> {
    for path in (0..4).map(|levels| note_path(commit, levels)) {
        if let Some(file) = repo.find_leaf(notes, &path)? {
            return Ok(Some((path, file)));
        }
    }
    Ok(None)
}

fn note_path(commit: Oid, levels: usize) -> Text {
    let mut path = commit.to_string();
    for level in (1..=levels).rev() {
        path.insert(2 * level, '/');
    }
    path.into()
}
