//! Milestones and timelines, a page at a time.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use anyhow::Result;
use xxhash_rust::xxh3::Xxh3;

use super::place::{Owner, Place};
use super::{given, recast};
use crate::api::{DEFAULT_LIMIT, Prompt, Snapshot, TimelineQuery};
use crate::base::error::Fault;
use crate::base::text::printable;
use crate::engine::history::{resolve, summarize};
use crate::engine::milestone::{self, REF_PREFIX};
use crate::engine::store::{Entry, Kind, Position, Record, SHORT_LENGTH, TimelineId, Timelines};
use crate::features::agents::prompt_of;
use crate::features::session::{SessionStore, linked_worktrees};
use crate::git::{Pathspec, Repo};

pub fn milestones(place: &Place<'_>, limit: usize) -> Result<Vec<Snapshot>> {
    let repo = &place.repo()?;
    let own = place.timeline(&Timelines::load(repo)?)?.filter(|_| place.guest_id().is_none());
    let session = place.session().ok().map(|session| &session.id);
    let belongs = |record: &Record| match record.position {
        _ if session.is_some() && record.meta.session.as_ref() == session => true,
        Some(position) => Some(position.timeline) == own,
        None => matches!(place.owner, Owner::Main),
    };
    // Opening a record costs more than dating its commit, so look no further back than needed.
    let mut depth = limit;
    loop {
        let newest = milestone::newest(repo, depth)?;
        let is_all = newest.len() < depth;
        let found: Vec<_> = newest.into_iter().filter(belongs).take(limit).collect();
        if is_all || found.len() == limit {
            return recast(summarize(repo, found, &Pathspec::all())?);
        }
        depth = depth.saturating_mul(8);
    }
}

pub fn timeline(place: &Place<'_>, query: &TimelineQuery) -> Result<Vec<Snapshot>> {
    let repo = &place.repo()?;
    let (timelines, filter) = (Timelines::load(repo)?, Filter::new(repo, query, place.guest_id())?);
    let Some(timeline) = place.timeline(&timelines)? else { return Ok(Vec::new()) };
    let sequence = given(query.before.as_deref()).map_or(Ok(u32::MAX), |id| sequence_of(timeline, id))?;
    let matching = timelines
        .before(Position { timeline, sequence })
        .filter_map(|entry| entry.and_then(|entry| filter.admit(repo, &entry)).transpose());
    let records = matching.take(query.limit.unwrap_or(DEFAULT_LIMIT)).collect::<Result<_>>()?;
    recast(summarize(repo, records, &Pathspec::all())?)
}

/// From the id alone, so that paging goes on even if that snapshot has expired meanwhile.
fn sequence_of(timeline: TimelineId, id: &str) -> Result<u32> {
    let is_id = id.len() >= SHORT_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let found = is_id.then(|| timeline.sequences_matching(&id.to_ascii_lowercase(), u32::MAX).pop()).flatten();
    found.ok_or_else(|| {
        let cause = format!("\"{}\" is no id of this timeline", printable(id));
        Fault::Absence.problem(cause, "give before the id of the previous page's last snapshot")
    })
}

struct Filter<'a> {
    /// Empty for any.
    kinds: Vec<Kind>,
    /// The ids of the milestones' records, if there are `kinds`.
    named: HashSet<String>,
    /// In lower case.
    search: String,
    session: Option<&'a str>,
}

impl<'a> Filter<'a> {
    fn new(repo: &Repo, query: &TimelineQuery, session: Option<&'a str>) -> Result<Self> {
        let kind = |word: &str| {
            Kind::from_word(word.trim()).ok_or_else(|| {
                let known = Kind::ALL.map(Kind::word).join(", ");
                Fault::Request.problem(format!("there is no kind \"{}\"", printable(word)), format!("use: {known}"))
            })
        };
        let words = given(query.kind.as_deref()).into_iter().flat_map(|words| words.split(','));
        let kinds: Vec<_> = words.map(kind).collect::<Result<_>>()?;
        let milestones = if kinds.is_empty() { Vec::new() } else { milestone::all(repo)? };
        let named = milestones.iter().filter_map(|named| Some(named.own_record(repo).ok()??.id)).collect();
        Ok(Filter { kinds, named, search: query.search.as_deref().unwrap_or_default().trim().to_lowercase(), session })
    }

    fn admit(&self, repo: &Repo, entry: &Entry) -> Result<Option<Record>> {
        let is_wanted = || self.kinds.contains(&entry.kind.as_shown(self.named.contains(&entry.id())));
        if !self.kinds.is_empty() && !is_wanted() {
            return Ok(None);
        }
        let record = entry.load(repo)?;
        let mentions = |text: &str| text.to_lowercase().contains(&self.search);
        let is_found = record.id.starts_with(&self.search)
            || mentions(&record.meta.message)
            || milestone::naming_of(repo, &record)?.is_some_and(|naming| mentions(&naming.name));
        let is_its_own = self.session.is_none_or(|id| record.meta.session.as_deref() == Some(id));
        Ok((is_found && is_its_own).then_some(record))
    }
}

pub fn prompt(repo: &Repo, word: &str) -> Result<Prompt> {
    let asked = resolve(repo, word)?;
    let start = asked.position.filter(|_| asked.meta.kind == Kind::Prompt).ok_or_else(|| {
        let cause = format!("{} was not taken at a prompt", asked.short_id());
        Fault::Absence.problem(cause, "list the prompts with the timeline's kind=prompt")
    })?;
    let later = Timelines::load(repo)?.entries(start.timeline);
    let later = later.take_while(|entry| entry.as_ref().map_or(true, |entry| entry.position > start));
    let is_agents =
        |entry: &Entry| matches!(entry.kind, Kind::Prompt | Kind::BeforeTool | Kind::AfterTool | Kind::Turn);
    let mut answered = None;
    for entry in later.collect::<Result<Vec<_>>>()?.into_iter().rev().filter(is_agents) {
        match (entry.load(repo)?.meta.session == asked.meta.session, entry.kind) {
            (false, _) => {}
            (true, Kind::Prompt) => break,
            (true, _) => answered = Some(entry.id()),
        }
    }
    Ok(Prompt { text: prompt_of(&asked.meta).to_owned(), answered })
}

pub fn revision(repo: &Repo) -> Result<String> {
    let mut hasher = Xxh3::new();
    (Timelines::load(repo)?.root(), repo.refs.list(REF_PREFIX)?).hash(&mut hasher);
    serde_json::to_vec(&SessionStore::new(repo).list()?)?.hash(&mut hasher);
    for linked in linked_worktrees(repo) {
        linked.root.hash(&mut hasher);
    }
    Ok(format!("{:016x}", hasher.finish()))
}
