//! One checkpoint of an agent's session.

use anyhow::Result;

use super::note::{self, AgentNote, WriteScope};
use super::tracker::Tracker;
use super::unscanned;
use crate::base::{BytePath, trace};
use crate::engine::snapshot::Snapshot;
use crate::engine::spare::large::LargeCopies;
use crate::engine::store::{AtRisk, Editor, HeldFile, Kind, Position, Record, RecordMeta};
use crate::engine::workspace::{LockedWorkspace, Workspace};
use crate::git::RefMove;

pub struct Recording {
    pub meta: RecordMeta,
    pub note: AgentNote,
    /// The paths that the present tool call names.
    pub named: Vec<BytePath>,
    /// The files outside the worktree that running calls name.
    pub outside: Vec<BytePath>,
}

impl Recording {
    pub fn new(meta: RecordMeta, note: AgentNote) -> Recording {
        Recording { meta, note, named: Vec::new(), outside: Vec::new() }
    }
}

/// Records a prompt always, and anything else if it differs from the session's last record.
pub fn checkpoint(locked: &LockedWorkspace<'_>, tracker: &mut Tracker, mut recording: Recording) -> Result<()> {
    let (workspace, limits) = (locked.workspace, locked.workspace.automatic_limits());
    let mut scanned = locked.scan_own_files(limits)?;
    let ignored_repositories = unscanned::ignored_repositories(workspace, &scanned)?;
    locked.link_children(&mut scanned, limits, &ignored_repositories);
    let mut at_risk = unscanned::hold(workspace, &scanned, tracker, &mut recording)?;
    let Recording { mut meta, mut note, named, .. } = recording;

    let timelines = workspace.timelines()?;
    let position = timelines.own()?.zip(tracker.last).map(|(timeline, sequence)| Position { timeline, sequence });
    let last = position.map_or(Ok(None), |position| timelines.record(position))?;
    let last_note = last.as_ref().and_then(|last| AgentNote::of(&last.meta)).unwrap_or_default();
    let copies = LargeCopies::of(&workspace.repo, &workspace.settings, &tracker.session);
    let destroyed = match &last {
        Some(last) => unscanned::account(workspace, (last, &last_note), &scanned.snapshot, &copies, &mut note)?,
        None => Vec::new(),
    };
    let is_same = |last: &Record| {
        let is_noted = (&last_note.unheld, &last_note.large) == (&note.unheld, &note.large)
            && note.named.iter().all(|path| last_note.named.contains(path));
        anyhow::Ok(is_noted && holds_all(last, &scanned.snapshot, &at_risk) && !follows_guard(workspace, last)?)
    };
    let is_needless =
        meta.kind != Kind::Prompt && note.unsaved.is_empty() && last.as_ref().map_or(Ok(false), is_same)?;
    // Commands go into the next record, or else into the last one of their turn.
    let ends_turn = meta.kind == Kind::Prompt || (meta.kind == Kind::Turn && is_needless);
    let commands = if ends_turn { std::mem::take(&mut tracker.commands) } else { Vec::new() };
    position.map_or(Ok(()), |position| amend(workspace, position, destroyed, commands))?;
    if meta.kind == Kind::Turn {
        copies.release_links(&note.large);
    } else {
        copies.keep(&note.large, |file| unscanned::deserves_copy(&last_note, &note, &named, file))?;
    }

    if let Some(last) = &last {
        if is_needless {
            trace!("no new checkpoint: {} holds all of this already", last.short_id());
            locked.save_cache(scanned.cache_update, last);
            return Ok(());
        }
        let (before, now) = (&last.state().head, &scanned.snapshot.state.head);
        if before.commit != now.commit && note.work.as_ref().is_some_and(|work| work.reach == WriteScope::Everything) {
            let name = now.branch.clone().unwrap_or_else(|| "HEAD".into());
            at_risk.moves.push(RefMove { name, from: before.commit, to: now.commit });
        }
    }
    (note.previous, meta.session) = (last.and_then(|last| last.sequence()), Some(tracker.session.clone()));
    note.attach(&mut meta);
    note::add_commands(&mut meta, std::mem::take(&mut tracker.commands));
    tracker.last = locked.record(scanned, meta, at_risk)?.sequence();
    Ok(())
}

fn holds_all(record: &Record, now: &Snapshot, at_risk: &AtRisk) -> bool {
    let then = &record.snapshot;
    (&then.state, &then.skipped, &then.children, then.refs.tree)
        == (&now.state, &now.skipped, &now.children, now.refs.tree)
        && record.at_risk.files == at_risk.files
        && at_risk.outside.iter().all(|file| record.at_risk.outside.contains(file))
}

/// A git command may have destroyed ignored files. Its guard's record must fall inside a step.
fn follows_guard(workspace: &Workspace, last: &Record) -> Result<bool> {
    let entries = workspace.timelines()?.own_entries()?.map_while(Result::ok);
    let mut later = entries.take_while(|entry| Some(entry.position) > last.position);
    Ok(later.any(|entry| entry.kind == Kind::Guard && entry.holds_at_risk))
}

/// Adds to a record what is known only once the step after it has ended.
fn amend(workspace: &Workspace, position: Position, destroyed: Vec<HeldFile>, commands: Vec<String>) -> Result<()> {
    if destroyed.is_empty() && commands.is_empty() {
        return Ok(());
    }
    let mut editor = Editor::begin(&workspace.repo)?;
    let Some(mut record) = editor.timelines.record(position)? else { return Ok(()) };
    record.at_risk.held.extend(destroyed);
    record.at_risk.held.sort_by(|a, b| a.path.cmp(&b.path));
    note::add_commands(&mut record.meta, commands);
    editor.replace(&mut record)?;
    editor.commit().map(drop)
}
