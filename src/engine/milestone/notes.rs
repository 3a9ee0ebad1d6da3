//! A milestone's metadata, as a git note on its commit. It is shared, so it holds nothing private.

use anyhow::Result;
use chrono::{DateTime, FixedOffset, Local};
use serde::{Deserialize, Serialize};

use crate::base::{BytePath, Fault};
use crate::engine::store::{Record, parse_versioned};
use crate::git::{Item, Oid, Repo, Stats, TreeId, is_valid_ref_name};

pub const NOTES_REF: &str = "refs/notes/milestones";
pub const FORMAT_VERSION: u32 = 1;
const MAX_NOTE_BYTES: u64 = 64 << 10;
/// The years 1970 to 9998, which every time zone can show.
pub(super) const PLAUSIBLE_TIMES: std::ops::RangeInclusive<i64> = 0..=253_370_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub version: u32,
    /// Of the record, which exists only where the milestone was saved.
    pub id: String,
    pub timestamp: DateTime<FixedOffset>,
    pub branch: Option<BytePath>,
    pub session: Option<String>,
    pub message_index: Option<usize>,
    #[serde(flatten)]
    pub stats: Stats,
}

impl Note {
    pub fn of(record: &Record) -> Note {
        Note {
            version: FORMAT_VERSION,
            id: record.id.clone(),
            timestamp: record.meta.time,
            branch: record.state().head.branch.clone(),
            session: record.meta.session.clone(),
            message_index: record.meta.message_index,
            stats: record.meta.milestone.as_ref().map(|naming| naming.stats).unwrap_or_default(),
        }
    }

    /// Anyone may have written it. `None` if it is damaged; an error if a later release wrote it.
    pub fn parse(what: &str, content: &[u8]) -> Result<Option<Note>> {
        let mut note: Note = match parse_versioned(what, content, FORMAT_VERSION) {
            Ok(note) => note,
            Err(newer) if Fault::of(&newer) == Fault::NewerFormat => return Err(newer),
            Err(_) => return Ok(None),
        };
        // `restore --head` moves this ref, so it must not be a tag or one of ours.
        note.branch.take_if(|name| !name.starts_with(b"refs/heads/") || !is_valid_ref_name(&name[..]));
        Ok(PLAUSIBLE_TIMES.contains(&note.timestamp.timestamp()).then_some(note))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(toml::to_string(self)?.into_bytes())
    }
}

/// The notes as of one commit of a notes ref, ours or another repository's.
#[derive(Clone, Copy)]
pub struct Notes<'r> {
    repo: &'r Repo,
    tip: Option<Oid>,
    tree: TreeId,
}

impl<'r> Notes<'r> {
    pub fn load(repo: &'r Repo) -> Result<Self> {
        let notes = repo.refs.get(NOTES_REF.as_bytes()).and_then(|tip| Notes::at(repo, tip));
        notes.map_err(|error| super::damaged(NOTES_REF, &error))
    }

    pub fn at(repo: &'r Repo, tip: Option<Oid>) -> Result<Self> {
        Ok(Notes { repo, tip, tree: repo.tree_of(tip)? })
    }

    pub fn has(&self, commit: Oid) -> Result<bool> {
        Ok(locate(self.repo, self.tree, commit)?.is_some())
    }

    /// The commits that have a note.
    pub fn commits(&self) -> Result<Vec<Oid>> {
        let files = self.repo.leaves(self.tree, &crate::git::Pathspec::all())?;
        Ok(files.iter().filter_map(|(path, _)| Oid::parse(path.lossy().replace('/', ""))).collect())
    }

    /// A note's text as it stands, with any fields that this release does not know.
    pub fn bytes(&self, commit: Oid) -> Result<Option<Vec<u8>>> {
        self.bytes_up_to(commit, MAX_NOTE_BYTES)
    }

    pub fn bytes_up_to(&self, commit: Oid, limit: u64) -> Result<Option<Vec<u8>>> {
        let is_small = |file: &Item| self.repo.header(file.oid).is_none_or(|(_, size)| size <= limit);
        let file = locate(self.repo, self.tree, commit)?.map(|(_, file)| file).filter(is_small);
        file.map(|file| self.repo.read(file.oid)).transpose()
    }

    pub fn get(&self, commit: Oid) -> Result<Option<Note>> {
        self.bytes(commit)?.map_or(Ok(None), |bytes| Note::parse(&format!("the note on {}", commit.short()), &bytes))
    }

    /// A commit on top of these notes that sets some. No ref names it yet.
    pub fn with(&self, notes: Vec<(Oid, Vec<u8>)>) -> Result<Oid> {
        let repo = self.repo;
        let edit = |(commit, content): (Oid, Vec<u8>)| {
            let path = locate(repo, self.tree, commit)?.map_or_else(|| note_path(commit, 1), |(path, _)| path);
            Ok((path, Some(Item::file(repo.write_blob(content)?))))
        };
        let tree = repo.edit_tree(self.tree, &notes.into_iter().map(edit).collect::<Result<Vec<_>>>()?)?;
        repo.write_commit(tree, self.tip.as_slice(), "Notes added by 'git milestone'", Local::now().fixed_offset())
    }
}

/// Sets notes in this repository. Hold [`Repo::lock_refs`].
pub fn write(repo: &Repo, notes: Vec<(Oid, Vec<u8>)>) -> Result<()> {
    if notes.is_empty() {
        return Ok(());
    }
    repo.set_own_ref(NOTES_REF, Notes::load(repo)?.with(notes)?)
}

/// Git changes the fan-out as notes grow, and reads any.
fn locate(repo: &Repo, notes: TreeId, commit: Oid) -> Result<Option<(BytePath, Item)>> {
    for path in (0..4).map(|levels| note_path(commit, levels)) {
        if let Some(file) = repo.find_leaf(notes, &path)? {
            return Ok(Some((path, file)));
        }
    }
    Ok(None)
}

fn note_path(commit: Oid, levels: usize) -> BytePath {
    let mut path = commit.to_string();
    for level in (1..=levels).rev() {
        path.insert(2 * level, '/');
    }
    path.into()
}
