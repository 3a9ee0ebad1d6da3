//! Milestones whose ref a history rewrite, such as `git filter-repo`, has moved.
//!
//! The rewrite changes the milestone's commit or drops it, but not its record, which has the files.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::{Milestone, naming_of, record_id};
use crate::engine::store::{Entry, Record, Timelines};
use crate::git::{Repo, TreeId};

/// Every record that was given a name, newest first, as of one root of the timelines. Finding them
/// opens all records, and a listing asks once for each milestone.
static NAMED: Mutex<(TreeId, Vec<(String, Entry)>)> = Mutex::new((None, Vec::new()));

/// The records that a ref can have come from whose commit names none, newest first.
///
/// A rewrite drops a commit that it leaves empty, and moves the ref to an ancestor. It keeps commits'
/// times, so a ref to a commit that is later than a record was made in some other way.
pub(super) fn entries_named(
    repo: &Repo,
    timelines: &Timelines<'_>,
    name: &str,
    commit_time: i64,
) -> Result<Vec<Entry>> {
    let mut named = NAMED.lock().unwrap_or_else(PoisonError::into_inner);
    if named.0 != timelines.root() {
        // What is damaged is for `doctor`, and must not hide the other milestones.
        let with_name = |entry: Entry| Some((entry.load(repo).ok()?.meta.milestone?.name, entry));
        let mut found: Vec<_> = timelines.all_entries()?.flatten().filter_map(with_name).collect();
        found.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.time));
        *named = (timelines.root(), found);
    }
    let fitting = named.1.iter().filter(|(given, entry)| given == name && entry.time >= commit_time);
    Ok(fitting.map(|(_, entry)| *entry).collect())
}

/// The record as a restore should use it. If a rewrite has deleted the commit that a milestone was
/// saved on, what the rewrite made of that commit stands in for it.
pub fn with_surviving_head(repo: &Repo, mut record: Record) -> Result<Record> {
    let is_head_gone = record.position.is_some() && record.state().head.commit.is_some_and(|head| !repo.has(head));
    if is_head_gone && let Some(naming) = naming_of(repo, &record)? {
        let survivor = match record_id(repo, naming.commit)? {
            Some(_) => repo.commit(naming.commit)?.parents.first().copied(),
            None => Some(naming.commit),
        };
        if survivor.is_some() {
            record.snapshot.state.head.commit = survivor;
            // A merge or rebase in progress names commits of the old history.
            record.snapshot.state.operation = None;
        }
    }
    Ok(record)
}

/// The record to report when a milestone is deleted. A rewritten one cannot be named again, since the
/// commit that it was saved on may be gone. Like one from elsewhere, it comes back with its ref.
pub(super) fn record_to_report(repo: &Repo, milestone: &Milestone) -> Result<Record> {
    let mut record = milestone.record(repo)?;
    if milestone.is_rewritten(&record) {
        record.position = None;
        record.meta.milestone.iter_mut().for_each(|naming| naming.commit = milestone.commit);
    }
    Ok(record)
}
