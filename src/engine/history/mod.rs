//! Reading history: looking snapshots up, listing them, and saying what each changed.

mod age;
mod lookup;

use anyhow::Result;
use chrono::SecondsFormat;
use serde::Serialize;

pub use lookup::resolve;

use crate::base::text::BytePath;
use crate::engine::milestone;
use crate::engine::snapshot::SkipReason;
use crate::engine::store::{Entry, Kind, Record, Timelines};
use crate::engine::workspace::Workspace;
use crate::git::{FileDiff, FileStatus, Oid, Pathspec, Repo, Stats, TreeId};

/// A snapshot as JSON output and listings show it.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub id: String,
    pub oid: Option<Oid>,
    pub name: Option<String>,
    pub kind: Kind,
    pub message: String,
    pub timestamp: String,
    pub session: Option<String>,
    pub message_index: Option<usize>,
    #[serde(flatten)]
    pub stats: Stats,
    pub branch: Option<String>,
    pub head: Option<Oid>,
    pub worktree: Option<String>,
    pub skipped: Vec<SkippedJson>,
    #[serde(skip)]
    pub record: Record,
}

#[derive(Clone, Debug, Serialize)]
pub struct SkippedJson {
    pub path: String,
    pub reason: SkipReason,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileJson {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub insertions: usize,
    pub deletions: usize,
    pub binary: bool,
}

impl From<&FileDiff> for FileJson {
    fn from(file: &FileDiff) -> FileJson {
        FileJson {
            path: file.path.lossy().into_owned(),
            old_path: file.old_path.as_ref().map(|path| path.lossy().into_owned()),
            status: file.status,
            insertions: file.insertions,
            deletions: file.deletions,
            binary: file.is_binary,
        }
    }
}

/// Summaries without line counts for checkpoints, which cost a comparison of content.
pub fn summarize_quickly(repo: &Repo, records: Vec<Record>) -> Result<Vec<Summary>> {
    let timelines = Timelines::load(repo)?;
    let summary = |record: Record| {
        let naming = milestone::naming_of(repo, &record)?;
        let naming = naming.as_ref();
        let worktree = record.position.map(|position| timelines.info(position.timeline)).transpose()?;
        let skipped = record.snapshot.skipped.iter();
        Ok(Summary {
            id: record.id.clone(),
            oid: naming.map(|naming| naming.commit).or(record.oid),
            name: naming.map(|naming| naming.name.clone()),
            kind: record.meta.kind.as_shown(naming.is_some()),
            message: record.meta.message.clone(),
            timestamp: record.meta.time.to_rfc3339_opts(SecondsFormat::Millis, false),
            session: record.meta.session.clone(),
            message_index: record.meta.message_index,
            stats: naming.map(|naming| naming.stats).unwrap_or_default(),
            branch: record.state().head.branch.as_ref().map(|branch| branch.short_ref().lossy().into_owned()),
            head: record.state().head.commit,
            worktree: worktree.map(|info| info.worktree.lossy().into_owned()),
            skipped: skipped
                .map(|skipped| SkippedJson { path: skipped.path.lossy().into_owned(), reason: skipped.reason })
                .collect(),
            record,
        })
    };
    records.into_iter().map(summary).collect()
}

/// A milestone counts against the milestone before it, a checkpoint against the record before it.
/// With `paths`, both count what those paths changed since the record before.
pub fn summarize(repo: &Repo, records: Vec<Record>, paths: &Pathspec) -> Result<Vec<Summary>> {
    let mut summaries = summarize_quickly(repo, records)?;
    let mut uncounted: Vec<&mut Summary> =
        summaries.iter_mut().filter(|summary| summary.name.is_none() || !paths.is_all()).collect();
    let timelines = Timelines::load(repo)?;
    let pair = |summary: &&mut Summary| {
        let base = base_of(repo, &timelines, &summary.record)?;
        Ok((base, repo.take_paths(base, summary.record.state().files.staged, paths)?))
    };
    let pairs = uncounted.iter().map(pair).collect::<Result<Vec<_>>>()?;
    for (summary, stats) in uncounted.iter_mut().zip(repo.stats(&pairs)?) {
        summary.stats = stats;
    }
    Ok(summaries)
}

pub fn summarize_one(repo: &Repo, record: Record) -> Result<Summary> {
    Ok(summarize(repo, vec![record], &Pathspec::all())?.remove(0))
}

/// The files that a record's changes are counted from: the previous record's, or else HEAD's.
pub fn base_of(repo: &Repo, timelines: &Timelines<'_>, record: &Record) -> Result<TreeId> {
    match timelines.previous(record)? {
        Some(previous) => Ok(previous.state().files.staged),
        None => committed_tree(repo, record),
    }
}

/// HEAD's files at the time, or the index if that commit is gone.
pub fn committed_tree(repo: &Repo, record: &Record) -> Result<TreeId> {
    match record.state().head.commit {
        Some(commit) if !repo.has(commit) => Ok(record.state().index.get(crate::git::Layer::Staged)),
        commit => repo.tree_of(commit),
    }
}

/// A record's files as `git add -A` would have staged them. A milestone has that tree already.
pub fn shareable_tree(repo: &Repo, record: &Record) -> Result<TreeId> {
    match milestone::naming_of(repo, record)? {
        // After a history rewrite the ref's commit has other files.
        Some(naming) if record.meta.milestone.as_ref() == Some(&naming) => repo.tree_of(Some(naming.commit)),
        // A comparison is no reason to fail when a filter is gone.
        _ => Ok(record.snapshot.staged_tree(repo).unwrap_or(record.state().files.staged)),
    }
}

/// The files of the snapshot that a word names, or else of the newest one, or else of HEAD.
pub fn named_or_latest_tree(repo: &Repo, word: Option<&str>) -> Result<TreeId> {
    match word.map_or_else(|| Timelines::load(repo)?.newest(), |word| resolve(repo, word).map(Some))? {
        Some(record) => shareable_tree(repo, &record),
        None => repo.tree_of(repo.refs.head()?.commit),
    }
}

/// The files on disk now, as `git add -A` would stage them. Nothing is recorded.
pub fn current_tree(workspace: &Workspace) -> Result<TreeId> {
    let scanned = workspace.lock()?.scan(workspace.automatic_limits())?;
    scanned.snapshot.staged_tree(&workspace.repo)
}

#[derive(Default)]
pub struct LogFilter {
    pub count: usize,
    pub kind: Option<Kind>,
    pub session: Option<String>,
    /// Every worktree's timeline, removed ones too.
    pub all_worktrees: bool,
    /// Only the records that hold a new version of one of these.
    pub paths: Pathspec,
}

/// Matching records, newest first.
pub fn log(repo: &Repo, filter: &LogFilter) -> Result<Vec<Record>> {
    let timelines = Timelines::load(repo)?;
    let ids = if filter.all_worktrees { timelines.ids()? } else { timelines.own()?.into_iter().collect() };
    let mut records = Vec::new();
    for timeline in ids {
        let matching = timelines
            .entries(timeline)
            .filter_map(|entry| entry.and_then(|entry| matches(repo, &timelines, &entry, filter)).transpose());
        records.extend(matching.take(filter.count).collect::<Result<Vec<_>>>()?);
    }
    if filter.all_worktrees {
        records.sort_by_key(|record| std::cmp::Reverse(record.meta.time));
        records.truncate(filter.count);
    }
    Ok(records)
}

fn matches(repo: &Repo, timelines: &Timelines<'_>, entry: &Entry, filter: &LogFilter) -> Result<Option<Record>> {
    if filter.kind.is_some_and(|kind| kind != entry.kind) {
        return Ok(None);
    }
    let record = entry.load(repo)?;
    if filter.session.is_some() && filter.session != record.meta.session {
        return Ok(None);
    }
    if filter.paths.is_all() {
        return Ok(Some(record));
    }
    let previous = timelines.previous(&record)?;
    let files = |record: Option<&Record>| {
        record.map_or((None, None), |record| (record.state().files.disk, record.at_risk.files))
    };
    let ((old_disk, old_extra), (disk, extra)) = (files(previous.as_ref()), files(Some(&record)));
    let is_held = |path: &BytePath| filter.paths.matches(path);
    let is_new_version = !repo.diff_trees(old_disk, disk, &filter.paths)?.is_empty()
        || repo.diff_trees(old_extra, extra, &filter.paths)?.iter().any(|change| change.after.is_some())
        || record.at_risk.held.iter().any(|file| is_held(&file.path));
    Ok(is_new_version.then_some(record))
}
