//! Milestones: snapshots with a name, a commit that stock git can read, and a note.

mod names;
mod naming;
pub mod notes;
mod rewritten;

use anyhow::Result;

pub use names::{name_for, slug};
pub use naming::{SaveRequest, counted_from, delete, deletion_note, name, remake, rename, save};
pub use rewritten::with_surviving_head;

use crate::base::{Fault, Message, closest, printable, words};
use crate::engine::snapshot::{Files, Snapshot, State};
use crate::engine::store::{Kind, MilestoneInfo, Record, RecordMeta, Timelines};
use crate::git::{CommitInfo, Folding, Head, IndexState, Layer, Oid, Repo, is_valid_ref_name};

pub const REF_PREFIX: &str = "refs/milestones/";
/// The last line of a milestone's commit message, followed by its record's id.
const RECORD_TRAILER: &str = "Milestone-Record: ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Milestone {
    pub name: String,
    pub commit: Oid,
}

impl Milestone {
    /// `None` for any other ref, and for a name that git would not accept.
    pub fn of_ref(ref_name: &[u8], commit: Oid) -> Option<Milestone> {
        let name = str::from_utf8(ref_name).ok()?.strip_prefix(REF_PREFIX)?;
        is_valid_ref_name(ref_name).then(|| Milestone { name: name.to_owned(), commit })
    }

    pub fn ref_name(&self) -> String {
        format!("{REF_PREFIX}{}", self.name)
    }

    /// Its record, if it was saved in this repository. After a history rewrite the record's
    /// [`MilestoneInfo::commit`] is still the original commit, which may be gone.
    pub fn own_record(&self, repo: &Repo) -> Result<Option<Record>> {
        let (timelines, commit) = (Timelines::load(repo)?, repo.commit(self.commit)?);
        let entries = match split_message(&commit).1 {
            Some(id) => timelines.with_id_prefix(id)?,
            None => rewritten::entries_named(repo, &timelines, &self.name, commit.time)?,
        };
        for entry in entries {
            let mut record = entry.load(repo)?;
            let is_its_own = |naming: &&mut MilestoneInfo| naming.commit == self.commit || naming.name == self.name;
            if let Some(naming) = record.meta.milestone.as_mut().filter(is_its_own) {
                naming.name.clone_from(&self.name);
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Whether this is the milestone that a record with this naming was saved as.
    pub fn was_saved_as(&self, repo: &Repo, naming: &MilestoneInfo) -> Result<bool> {
        let is_same = |own: MilestoneInfo| own.commit == naming.commit;
        Ok(self.commit == naming.commit
            || (self.name == naming.name
                && self.own_record(repo)?.is_some_and(|record| record.meta.milestone.is_some_and(is_same))))
    }

    /// Whether its ref names another commit than the one that its own record was saved with.
    pub fn is_rewritten(&self, own_record: &Record) -> bool {
        own_record.meta.milestone.as_ref().is_some_and(|naming| naming.commit != self.commit)
    }

    /// Its record, or what its commit and note tell if it was saved in another repository.
    pub fn record(&self, repo: &Repo) -> Result<Record> {
        // A milestone is whole without its note.
        let note = notes::Notes::load(repo).map_or(Ok(None), |notes| notes.get(self.commit))?;
        if let Some(record) = self.own_record(repo)? {
            return Ok(record);
        }
        let commit = repo.commit(self.commit)?;
        let (message, id) = split_message(&commit);
        let seconds = Some(commit.time).filter(|time| notes::PLAUSIBLE_TIMES.contains(time)).unwrap_or(0);
        let committed = chrono::DateTime::from_timestamp(seconds, 0).unwrap_or_default();
        let parent = commit.parents.first().copied();
        let stats = match &note {
            Some(note) => note.stats,
            None => repo.stats(&[(repo.tree_of(parent)?, commit.tree)])?[0],
        };
        let meta = RecordMeta {
            time: note.as_ref().map_or(committed.into(), |note| note.timestamp),
            session: note.as_ref().and_then(|note| note.session.clone()),
            message_index: note.as_ref().and_then(|note| note.message_index),
            milestone: Some(MilestoneInfo { name: self.name.clone(), commit: self.commit, message: None, stats }),
            ..RecordMeta::now(Kind::Milestone, message)
        };
        let mut index = IndexState::default();
        index.0[Layer::Staged as usize] = repo.tree_of(parent)?;
        let head = Head { branch: note.and_then(|note| note.branch), commit: parent };
        let state = State { files: Files::in_git_form(commit.tree), index, head, ..State::default() };
        Ok(Record {
            id: id.map_or_else(|| self.commit.to_string()[..12].to_owned(), str::to_owned),
            oid: Some(self.commit),
            ..Record::new(meta, Snapshot { state, ..Snapshot::default() }, Default::default())
        })
    }
}

/// The user's words and the record's id.
fn split_message(commit: &CommitInfo) -> (&str, Option<&str>) {
    let message = commit.message.trim_end();
    match message.rsplit_once(RECORD_TRAILER) {
        Some((words, id)) if id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            (words.trim_end(), Some(id))
        }
        _ => (message, None),
    }
}

/// The id of the record that a milestone's commit was made from.
pub fn record_id(repo: &Repo, commit: Oid) -> Result<Option<String>> {
    Ok(split_message(&repo.commit(commit)?).1.map(str::to_owned))
}

pub fn all(repo: &Repo) -> Result<Vec<Milestone>> {
    Ok(repo.refs.list(REF_PREFIX)?.into_iter().filter_map(|(name, commit)| Milestone::of_ref(&name, commit)).collect())
}

/// The milestone of exactly this name.
pub fn named(repo: &Repo, name: &str) -> Result<Option<Milestone>> {
    let ref_name = format!("{REF_PREFIX}{name}");
    if name.len() > 200 || !is_valid_ref_name(&ref_name) {
        return Ok(None);
    }
    let commit = repo.refs.get(ref_name.as_bytes()).map_err(|error| damaged(&ref_name, &error))?;
    Ok(commit.map(|commit| Milestone { name: name.to_owned(), commit }))
}

fn damaged(ref_name: &str, error: &anyhow::Error) -> anyhow::Error {
    Fault::Failed
        .error(format!("{ref_name} is damaged: {error}"), words("repair it with: ").command("milestone doctor --fix"))
}

/// The milestone with this name, or with the name that these words make.
pub fn find(repo: &Repo, words: &str) -> Result<Option<Milestone>> {
    // The first release dropped accents that were characters of their own.
    for name in [Some(words.to_owned()), name_for(words), slug(words)].into_iter().flatten() {
        if let Some(found) = named(repo, &name)? {
            // The file system may have found the ref's file under another spelling.
            return Ok(Some(twin_of(repo, &name)?.unwrap_or(found)));
        }
    }
    Ok(None)
}

/// If no milestone has exactly this name: one whose name the file system would take for it.
fn twin_of(repo: &Repo, name: &str) -> Result<Option<Milestone>> {
    let mut twins = if repo.folding() == Folding::None { Vec::new() } else { all(repo)? };
    twins.retain(|other| repo.folding().equates(other.name.as_bytes(), name.as_bytes()));
    Ok(if twins.iter().any(|other| other.name == name) { None } else { twins.pop() })
}

pub fn require(repo: &Repo, name: &str) -> Result<Milestone> {
    find(repo, name)?
        .ok_or_else(|| not_found(repo, "milestone", name, words("see them with: ").command("milestone list")))
}

/// `no <what> named ...`, with the nearest milestone name if there is one.
pub fn not_found(repo: &Repo, what: &str, words: &str, otherwise: Message) -> anyhow::Error {
    let known = all(repo).unwrap_or_default();
    let near = closest(&slug(words).unwrap_or_default(), known.iter().map(|milestone| milestone.name.as_str()));
    let hint = near.map_or(otherwise, |name| format!("did you mean \"{}\"?", printable(name)).into());
    Fault::NotFound.error(format!("no {what} named \"{}\"", printable(words)), hint)
}

/// The newest milestones' records, newest first.
pub fn newest(repo: &Repo, count: usize) -> Result<Vec<Record>> {
    // Like git's own listings, pass over a ref that names no commit.
    let dated = |milestone: Milestone| Some((repo.commit(milestone.commit).ok()?.time, milestone));
    let mut milestones: Vec<_> = all(repo)?.into_iter().filter_map(dated).collect();
    milestones.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    // Commits count whole seconds; records tell the order within one.
    let oldest_wanted = milestones.get(count.saturating_sub(1)).map_or(i64::MIN, |(time, _)| *time);
    let wanted = milestones.iter().take_while(|(time, _)| *time >= oldest_wanted);
    let mut records = wanted.map(|(_, milestone)| milestone.record(repo)).collect::<Result<Vec<_>>>()?;
    records.sort_by_key(|record| std::cmp::Reverse(record.meta.time));
    records.truncate(count);
    Ok(records)
}

/// A record's naming if its ref still stands, with the commit that the ref names now.
pub fn naming_of(repo: &Repo, record: &Record) -> Result<Option<MilestoneInfo>> {
    let Some(naming) = &record.meta.milestone else { return Ok(None) };
    // A ref that names no readable commit is for `doctor`, and must not stop a listing.
    let found = named(repo, &naming.name)?.filter(|found| found.was_saved_as(repo, naming).unwrap_or(false));
    Ok(found.map(|found| MilestoneInfo { commit: found.commit, ..naming.clone() }))
}
