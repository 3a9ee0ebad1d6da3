//! This worktree's timeline as people remember it: a row for each thing that was done, and each snapshot that was asked for.

use std::collections::HashSet;

use anyhow::Result;

use super::log::{self, LogQuery};
use crate::engine::actions::{self, Action};
use crate::engine::history::{Summary, base_of, summarize_quickly};
use crate::engine::store::{Kind, Record, RecordMeta, Timelines};
use crate::git::{Repo, TreeId};

pub struct Row {
    pub summary: Summary,
    /// The trees that its line counts and its patch compare.
    pub change: (TreeId, TreeId),
}

/// Newest first. Only the query's count and times are used.
pub fn story(repo: &Repo, query: &LogQuery) -> Result<Vec<Row>> {
    let timelines = Timelines::load(repo)?;
    let Some(newest) = timelines.newest()? else { return Ok(Vec::new()) };
    let (now, mut window) = (actions::with_present_refs(repo, newest)?, query.count.saturating_mul(2));
    loop {
        let records = log::records(repo, &LogQuery { count: window, ..LogQuery::default() })?;
        let is_before_start = |oldest: &Record| query.since.is_some_and(|since| oldest.meta.time < since);
        let is_all = records.len() < window || records.last().is_some_and(is_before_start);
        let mut rows = weave(repo, &timelines, records, actions::recent(repo, window, &now)?.0)?;
        rows.retain(|row| query.covers(row.summary.record.meta.time));
        if is_all || rows.len() >= query.count {
            rows.truncate(query.count);
            return with_counts(repo, rows);
        }
        window = window.saturating_mul(4);
    }
}

/// A row for each of these snapshots, with what it changed in the query's paths.
pub fn of_snapshots(repo: &Repo, summaries: Vec<Summary>, query: &LogQuery) -> Result<Vec<Row>> {
    let timelines = Timelines::load(repo)?;
    let row = |summary: Summary| {
        let base = base_of(repo, &timelines, &summary.record)?;
        Ok(Row { change: (base, repo.take_paths(base, summary.record.state().files.staged, &query.paths)?), summary })
    };
    summaries.into_iter().map(row).collect()
}

fn weave(repo: &Repo, timelines: &Timelines<'_>, records: Vec<Record>, mut actions: Vec<Action>) -> Result<Vec<Row>> {
    let parts = actions.iter().flat_map(|action| action.parts.iter().skip(1));
    let inside_operations: HashSet<u32> = parts.map(|part| part.id.sequence).collect();
    let mut rows = Vec::new();
    for summary in summarize_quickly(repo, records)? {
        let (kind, sequence) = (summary.record.meta.kind, summary.record.sequence().unwrap_or_default());
        let mut own = None;
        for action in
            actions.extract_if(.., |action| action.id.sequence == sequence).collect::<Vec<_>>().into_iter().rev()
        {
            match action.has_own_record() && kind != Kind::Commit {
                true => own = Some(action),
                false => rows.push(action_row(repo, &summary, action)?),
            }
        }
        let change = (base_of(repo, timelines, &summary.record)?, summary.record.state().files.staged);
        let is_shown = match kind {
            _ if summary.name.is_some() => true,
            _ if inside_operations.contains(&sequence) => false,
            // The safety checkpoint before it stands for a rewind.
            Kind::Rewind | Kind::Commit => false,
            Kind::Add => own.is_some(),
            Kind::Background => change.0 != change.1 && summary.record.meta.message.is_empty(),
            _ => true,
        };
        rows.extend(is_shown.then_some(Row { summary, change }));
    }
    Ok(rows)
}

fn action_row(repo: &Repo, anchor: &Summary, action: Action) -> Result<Row> {
    let mut record = action.record;
    record.meta = RecordMeta { time: action.time, ..RecordMeta::now(Kind::Checkpoint, action.title) };
    record.snapshot.state.head = action.after.head.clone();
    let [from, to] =
        [action.before, action.after].map(|side| repo.tree_of(side.head.commit.filter(|tip| repo.has(*tip))));
    let summary = Summary { record, name: None, number: action.id.number, ..anchor.clone() };
    Ok(Row { summary, change: (from?, to?) })
}

/// A milestone keeps its own counts.
fn with_counts(repo: &Repo, mut rows: Vec<Row>) -> Result<Vec<Row>> {
    let mut uncounted: Vec<_> = rows.iter_mut().filter(|row| row.summary.name.is_none()).collect();
    let counts = repo.stats(&uncounted.iter().map(|row| row.change).collect::<Vec<_>>())?;
    uncounted.iter_mut().zip(counts).for_each(|(row, stats)| row.summary.stats = stats);
    Ok(rows)
}
