//! Reading history: looking snapshots up, listing them, and saying what each changed.

pub mod age;
mod lookup;
mod moment;

use crate::engine::snapshot::{SkipReason, Skipped};
use anyhow::Result;

pub use lookup::resolve;
pub use moment::{is_time, resolve_moment};

use crate::base::BytePath;
use crate::engine::milestone;
use crate::engine::store::{ActionId, Kind, MilestoneInfo, Record, Timelines};
use crate::engine::workspace::Workspace;
use crate::git::{Oid, Pathspec, Repo, Stats, TreeId};

/// A record as listings show it.
#[derive(Clone, Debug)]
pub struct Summary {
    pub record: Record,
    /// Set while the record is a milestone.
    pub name: Option<String>,
    /// A milestone's commit, or a checkpoint's record.
    pub oid: Option<Oid>,
    pub stats: Stats,
    /// `None` for a milestone from another repository.
    pub worktree: Option<BytePath>,
    /// For an action that has no record of its own, its number after this record.
    pub number: u32,
}

impl Summary {
    pub fn new(timelines: &Timelines<'_>, record: Record, naming: Option<MilestoneInfo>) -> Result<Summary> {
        let timeline = record.position.map(|position| timelines.info(position.timeline)).transpose()?;
        Ok(Summary {
            oid: naming.as_ref().map(|naming| naming.commit).or(record.oid),
            stats: naming.as_ref().map(|naming| naming.stats).unwrap_or_default(),
            name: naming.map(|naming| naming.name),
            worktree: timeline.map(|timeline| timeline.worktree),
            record,
            number: 0,
        })
    }

    /// What to type for it.
    pub fn word(&self) -> String {
        ActionId { sequence: 0, number: self.number }.word(self.record.short_id())
    }

    pub fn kind(&self) -> Kind {
        self.record.meta.kind.as_shown(self.name.is_some())
    }

    pub fn branch(&self) -> Option<String> {
        self.record.state().head.branch.as_ref().map(|branch| branch.short_ref().lossy().into_owned())
    }
}

/// Summaries without line counts for checkpoints, which cost a comparison of content.
pub fn summarize_quickly(repo: &Repo, records: Vec<Record>) -> Result<Vec<Summary>> {
    let timelines = Timelines::load(repo)?;
    let summary = |record: Record| {
        let naming = milestone::naming_of(repo, &record)?;
        Summary::new(&timelines, record, naming)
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
        Some(previous) => {
            // A file that one of them backed off from was neither deleted nor added.
            let skipped = [&previous, record].into_iter().flat_map(|record| &record.snapshot.skipped);
            let restless = skipped.filter(|skipped| skipped.reason == SkipReason::Restless);
            let as_now =
                |file: &Skipped| Ok((file.path.clone(), repo.find_leaf(record.state().files.staged, &file.path)?));
            repo.edit_tree(previous.state().files.staged, &restless.map(as_now).collect::<Result<Vec<_>>>()?)
        }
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
        // If a filter is no longer configured, compare the unfiltered files instead of failing.
        _ => Ok(record.snapshot.staged_tree(repo).unwrap_or(record.state().files.staged)),
    }
}

/// This repository's own files on disk now, as `git add -A` would stage them. Nothing is recorded.
pub fn current_tree(workspace: &Workspace) -> Result<TreeId> {
    let scanned = workspace.lock()?.scan_own_files(workspace.automatic_limits())?;
    scanned.snapshot.staged_tree(&workspace.repo)
}
