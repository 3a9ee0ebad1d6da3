//! Reading timelines: the snapshots that match a query, a place's milestones, and a prompt's answer.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use anyhow::Result;
use bstr::ByteSlice;
use chrono::{DateTime, FixedOffset, Local};
use xxhash_rust::xxh3::Xxh3;

use super::target::{Target, TargetKind};
use crate::base::{Fault, printable};
use crate::engine::children;
use crate::engine::history::{Summary, base_of, resolve, summarize, summarize_quickly};
use crate::engine::milestone::{self, REF_PREFIX};
use crate::engine::snapshot::Snapshot;
use crate::engine::store::{Entry, Kind, Position, Record, SHORT_LENGTH, TimelineId, Timelines};
use crate::features::agents::{PromptHistory, prompt_of};
use crate::features::session::{SessionStore, linked_worktrees};
use crate::git::{Item, Mode, Pathspec, Repo, Stats};

#[derive(Default)]
pub struct LogQuery {
    pub count: usize,
    pub worktrees: Worktrees,
    /// Only those older than the snapshot with this id.
    pub before: Option<String>,
    /// Empty for any. A guard's checkpoint that was given a name is both a milestone and the guard's.
    pub kinds: Vec<Kind>,
    pub session: Option<String>,
    /// Words in the title, the name or the prompt, in any order and letter case, or the start of the id.
    pub search: String,
    /// Only those that hold a new version of one of these.
    pub paths: Pathspec,
    /// Only those in which this text occurs more or less often in some file than in the one before.
    pub pickaxe: Option<Vec<u8>>,
    pub since: Option<DateTime<Local>>,
    pub until: Option<DateTime<Local>>,
}

/// Whose timelines are read.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Worktrees {
    #[default]
    Own,
    One(TimelineId),
    /// Removed ones too.
    All,
}

/// Newest first, with what each one changed.
pub fn log(repo: &Repo, query: &LogQuery) -> Result<Vec<Summary>> {
    summarize(repo, records(repo, query)?, &query.paths)
}

pub fn records(repo: &Repo, query: &LogQuery) -> Result<Vec<Record>> {
    let timelines = Timelines::load(repo)?;
    let ids = match query.worktrees {
        Worktrees::Own => timelines.own()?.into_iter().collect(),
        Worktrees::One(timeline) => vec![timeline],
        Worktrees::All => timelines.ids()?,
    };
    let asks_about_names = query.kinds.iter().any(|kind| matches!(kind, Kind::Milestone | Kind::Checkpoint));
    let milestones = if asks_about_names { milestone::all(repo)? } else { Vec::new() };
    let named: HashSet<_> = milestones.iter().filter_map(|one| Some(one.own_record(repo).ok()??.id)).collect();
    let has_wanted_kind = |entry: &Entry| {
        let shown = entry.kind.as_shown(named.contains(&entry.id()));
        let has_reason = !matches!(entry.kind, Kind::Milestone | Kind::Checkpoint);
        query.kinds.is_empty() || query.kinds.contains(&shown) || (has_reason && query.kinds.contains(&entry.kind))
    };
    let admit = |entry: Entry| match has_wanted_kind(&entry).then(|| entry.load(repo)).transpose()? {
        Some(record) if query.matches(repo, &timelines, &record)? => anyhow::Ok(Some(record)),
        _ => Ok(None),
    };

    let mut records = Vec::new();
    for timeline in ids {
        let sequence = query.before.as_ref().map_or(Ok(u32::MAX), |id| sequence_of(timeline, id))?;
        let is_not_older = |entry: &Result<Entry>| {
            !entry.as_ref().is_ok_and(|entry| query.since.is_some_and(|since| entry.time < since.timestamp()))
        };
        let entries = timelines.before(Position { timeline, sequence }).filter(is_not_older);
        let matching = entries.filter_map(|entry| entry.and_then(admit).transpose());
        records.extend(matching.take(query.count).collect::<Result<Vec<_>>>()?);
    }
    if query.worktrees == Worktrees::All {
        records.sort_by_key(|record| std::cmp::Reverse(record.meta.time));
        records.truncate(query.count);
    }
    Ok(records)
}

impl LogQuery {
    fn matches(&self, repo: &Repo, timelines: &Timelines<'_>, record: &Record) -> Result<bool> {
        let is_found = self.search.trim().is_empty() || is_found_by(repo, record, &self.search.trim().to_lowercase())?;
        let is_its_own = self.session.is_none() || self.session == record.meta.session;
        Ok(is_found
            && is_its_own
            && self.covers(record.meta.time)
            && match &self.pickaxe {
                Some(text) => changes_count_of(repo, timelines, record, &self.paths, text)?,
                None => self.paths.is_all() || has_new_version(repo, timelines, record, &self.paths)?,
            })
    }

    pub(super) fn covers(&self, time: DateTime<FixedOffset>) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time <= until)
    }
}

fn is_found_by(repo: &Repo, record: &Record, search: &str) -> Result<bool> {
    let name = milestone::naming_of(repo, record)?.map(|naming| naming.name).unwrap_or_default();
    let text =
        format!("{name} {} {} {}", record.meta.title(), record.meta.message, prompt_of(&record.meta)).to_lowercase();
    // A front end may show other quotation marks around a command.
    let mut words = search.split_whitespace().map(|word| word.trim_matches(['"', '“', '”']));
    Ok(record.id.starts_with(search) || words.all(|word| text.contains(word)))
}

/// For each of these that is a prompt of this worktree, what the agent's answer changed.
pub fn answers(repo: &Repo, summaries: &[Summary]) -> Result<Vec<Option<Stats>>> {
    let is_prompt = |summary: &Summary| summary.record.meta.kind == Kind::Prompt;
    let history = summaries.iter().any(is_prompt).then(|| PromptHistory::load(repo)).transpose()?;
    let answer = |summary: &Summary| {
        history.as_ref().filter(|_| is_prompt(summary)).map_or(Ok(None), |all| all.answer(&summary.record))
    };
    let answers = summaries.iter().map(answer).collect::<Result<Vec<_>>>()?;
    let mut counts = repo.stats(&answers.iter().flatten().map(|answer| answer.change).collect::<Vec<_>>())?.into_iter();
    Ok(answers.iter().map(|answer| answer.as_ref().and_then(|_| counts.next())).collect())
}

/// As in `git log -S`, a file that is only renamed changes nothing.
fn changes_count_of(
    repo: &Repo,
    timelines: &Timelines<'_>,
    record: &Record,
    paths: &Pathspec,
    text: &[u8],
) -> Result<bool> {
    let changes = repo.diff_trees(base_of(repo, timelines, record)?, record.state().files.staged, paths)?;
    let removed: HashSet<_> = changes
        .iter()
        .filter(|change| change.after.is_none())
        .flat_map(|change| change.before)
        .map(|item| item.oid)
        .collect();
    let added: HashSet<_> = changes
        .iter()
        .filter(|change| change.before.is_none())
        .flat_map(|change| change.after)
        .map(|item| item.oid)
        .collect();
    let occurrences = |item: Option<Item>| match item.filter(|item| item.mode != Mode::Gitlink) {
        Some(item) if !(removed.contains(&item.oid) && added.contains(&item.oid)) => {
            anyhow::Ok(repo.read(item.oid)?.find_iter(text).count())
        }
        _ => Ok(0),
    };
    for change in &changes {
        if occurrences(change.before)? != occurrences(change.after)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_new_version(repo: &Repo, timelines: &Timelines<'_>, record: &Record, paths: &Pathspec) -> Result<bool> {
    let previous = timelines.previous(record)?.unwrap_or_default();
    Ok(!repo.diff_trees(previous.state().files.disk, record.state().files.disk, paths)?.is_empty()
        || repo
            .diff_trees(previous.at_risk.files, record.at_risk.files, paths)?
            .iter()
            .any(|file| file.after.is_some())
        || record.at_risk.held.iter().any(|file| paths.matches(&file.path))
        || differs_in_children(repo, [&previous.snapshot, &record.snapshot], paths)?)
}

fn differs_in_children(repo: &Repo, [from, to]: [&Snapshot; 2], paths: &Pathspec) -> Result<bool> {
    for link in to.children.iter().filter(|link| from.link(&link.path).is_none_or(|old| old.state != link.state)) {
        let Some((paths, child)) =
            paths.inside(&link.path).and_then(|paths| Some((paths, children::find(repo, link)?)))
        else {
            continue;
        };
        let earlier = from.link(&link.path).map(|old| Timelines::load(&child.repo)?.record(old.record)).transpose()?;
        let sides = [&earlier.flatten().unwrap_or_default().snapshot, &child.record.snapshot];
        if !child.repo.diff_trees(sides[0].state.files.disk, sides[1].state.files.disk, &paths)?.is_empty()
            || differs_in_children(&child.repo, sides, &paths)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// From the id alone, so that paging goes on even if that snapshot has expired meanwhile.
fn sequence_of(timeline: TimelineId, id: &str) -> Result<u32> {
    let is_id = id.len() >= SHORT_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let found = is_id.then(|| timeline.sequences_matching(&id.to_ascii_lowercase(), u32::MAX).pop()).flatten();
    found.ok_or_else(|| {
        let cause = format!("\"{}\" is no id of this timeline", printable(id));
        Fault::NotFound.error(cause, "set \"before\" to the id of the previous page's last snapshot")
    })
}

/// The whole repository's milestones, newest first.
pub fn all_milestones(repo: &Repo, count: usize) -> Result<Vec<Summary>> {
    summarize_quickly(repo, milestone::newest(repo, count)?)
}

/// Those saved in one place, newest first. Fetched ones count as the main checkout's.
pub fn milestones_of(target: &Target<'_>, limit: usize) -> Result<Vec<Summary>> {
    let repo = &target.repo()?;
    let own = target.timeline().or(Timelines::load(repo)?.own()?).filter(|_| target.guest_id().is_none());
    let session = target.session().ok().map(|session| &session.id);
    let belongs = |record: &Record| match record.position {
        _ if session.is_some() && record.meta.session.as_ref() == session => true,
        Some(position) => Some(position.timeline) == own,
        None => matches!(target.kind, TargetKind::Main),
    };
    // Opening a record costs more than dating its commit, so look no further back than needed.
    let mut depth = limit;
    loop {
        let newest = milestone::newest(repo, depth)?;
        let is_all = newest.len() < depth;
        let found: Vec<_> = newest.into_iter().filter(belongs).take(limit).collect();
        if is_all || found.len() == limit {
            return summarize_quickly(repo, found);
        }
        depth = depth.saturating_mul(8);
    }
}

/// The record taken at a prompt, and the id of the agent's last one before its next prompt.
pub fn prompt(repo: &Repo, word: &str) -> Result<(Record, Option<String>)> {
    let asked = resolve(repo, word)?;
    let start = asked.position.filter(|_| asked.meta.kind == Kind::Prompt).ok_or_else(|| {
        let cause = format!("{} was not taken at a prompt", asked.short_id());
        Fault::NotFound.error(cause, "list the prompts with the timeline's kind=prompt")
    })?;
    let later = Timelines::load(repo)?.entries(start.timeline);
    let later = later.take_while(|entry| entry.as_ref().map_or(true, |entry| entry.position > start));
    let mut answered = None;
    for entry in later.collect::<Result<Vec<_>>>()?.into_iter().rev().filter(|entry| entry.kind.is_agents()) {
        match (entry.load(repo)?.meta.session == asked.meta.session, entry.kind) {
            (false, _) => {}
            (true, Kind::Prompt) => break,
            (true, _) => answered = Some(entry.id()),
        }
    }
    Ok((asked, answered))
}

/// A word that changes whenever a snapshot, a milestone's name, a session's record, a HEAD, a branch or an agent's state does.
pub fn revision(repo: &Repo) -> Result<String> {
    let (mut hasher, store) = (Xxh3::new(), SessionStore::new(repo));
    (Timelines::load(repo)?.root(), repo.refs.list(REF_PREFIX)?, repo.refs.list("refs/heads/")?).hash(&mut hasher);
    let sessions = store.list()?;
    serde_json::to_vec(&(&sessions, sessions.iter().map(|session| store.activity(session)).collect::<Vec<_>>()))?
        .hash(&mut hasher);
    for linked in linked_worktrees(repo) {
        linked.root.hash(&mut hasher);
    }
    // With reftable, every change to a ref rewrites the list of tables.
    for file in repo.git_dirs().flat_map(|git_dir| ["HEAD", "reftable/tables.list"].map(|name| git_dir.join(name))) {
        std::fs::read(file).ok().hash(&mut hasher);
    }
    Ok(format!("{:016x}", hasher.finish()))
}
