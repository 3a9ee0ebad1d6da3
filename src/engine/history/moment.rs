//! The worktree as it was at a time. The record before that time was often taken just before a command,
//! so what that command and later ones did is applied to it.

use anyhow::Result;
use chrono::Local;

use super::age::parse_time;
use super::resolve;
use crate::engine::actions::{self, Action};
use crate::engine::milestone;
use crate::engine::store::{Kind, Record, RecordMeta, Timelines};
use crate::engine::workspace::Workspace;
use crate::git::{Layer, Pathspec, ReflogMark, Repo};

/// Like [`resolve`], for reading and restoring. For a time, the result can differ from the stored record.
pub fn resolve_moment(repo: &Repo, word: &str) -> Result<Record> {
    let mut record = resolve(repo, word)?;
    let is_name = record.id.starts_with(word) || milestone::find(repo, word)?.is_some();
    let Some(time) = parse_time(word, Local::now()).filter(|_| !is_name) else { return Ok(record) };
    let mut done = actions::following(repo, &record, &present(repo, &record)?)?;
    done.retain(|action| action.time <= time && action.before != action.after);
    for action in &done {
        apply(repo, action, &mut record)?;
    }
    if !done.is_empty() {
        let mut log = repo.refs.reflog(b"HEAD")?;
        log.retain(|entry| entry.time <= time.timestamp());
        let last = log.chunk_by(|a, b| a.time == b.time).last();
        record.snapshot.head_log = last.map(|run| ReflogMark { time: run[0].time, count: run.len() });
        record.at_risk = Default::default();
    }
    Ok(record)
}

/// False for a name or an id that only looks like one.
pub fn is_time(repo: &Repo, word: &str) -> bool {
    parse_time(word, Local::now()).is_some()
        && !milestone::find(repo, word).is_ok_and(|found| found.is_some())
        && !resolve(repo, word).is_ok_and(|record| record.id.starts_with(word))
}

/// The files on disk are read only if no later record tells what a command did.
fn present(repo: &Repo, record: &Record) -> Result<Record> {
    let newest = Timelines::load(repo)?.newest()?.unwrap_or_default();
    if newest.position != record.position || !record.meta.kind.starts_action() {
        return actions::with_present_refs(repo, newest);
    }
    let workspace = Workspace::new(Repo::open_for(repo.location.clone(), &repo.caller)?)?;
    let scanned = workspace.lock()?.scan(workspace.automatic_limits())?;
    workspace.repo.flush()?;
    Ok(Record::new(RecordMeta::now(Kind::Checkpoint, ""), scanned.snapshot, Default::default()))
}

fn apply(repo: &Repo, Action { before, after, title, time, .. }: &Action, record: &mut Record) -> Result<()> {
    let edits = |from, to| -> Result<Vec<_>> {
        Ok(repo.diff_trees(from, to, &Pathspec::all())?.into_iter().map(|change| (change.path, change.after)).collect())
    };
    let (written, state) = (edits(before.files, after.files)?, &mut record.snapshot.state);
    for tree in [&mut state.files.staged, &mut state.files.disk, &mut state.files.in_git_form] {
        *tree = repo.edit_tree(*tree, &written)?;
    }
    for layer in Layer::ALL {
        let staged = edits(before.index.get(layer), after.index.get(layer))?;
        state.index.0[layer as usize] = repo.edit_tree(state.index.get(layer), &staged)?;
    }
    (state.head, state.operation) = (after.head.clone(), after.operation);
    record.snapshot.unconverted.retain(|file| written.iter().all(|(path, _)| *path != file.path));
    record.meta = RecordMeta { time: *time, ..RecordMeta::now(Kind::Checkpoint, format!("after \"{title}\"")) };
    Ok(())
}
