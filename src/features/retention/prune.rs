//! One round of upkeep.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::expired::Expired;
use super::graph::{Graph, NodeId, Tally};
use super::ledger::Ledger;
use super::needs::{self, Candidate, Fate, Milestones};
use super::schedule::Schedule;
use super::{budget, children, collect, edit, held, pack};
use crate::base::settings::Settings;
use crate::base::{Unit, files};
use crate::engine::children::find;
use crate::engine::spare;
use crate::engine::store::{Editor, Entry, Position, TimelineId, Timelines, git_dir_of, held_files};
use crate::engine::workspace::load_settings;
use crate::features::session::{PinnedRecords, SessionStore};
use crate::git::Repo;

/// Spare copies of ignored files go when no git command has needed a new one for this long.
const SPARE_COPIES_IDLE_FOR: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, Debug, Default)]
pub struct PruneOptions {
    pub dry_run: bool,
    /// Delete held files whatever their age, except those of milestones and sessions.
    pub all_held: bool,
    pub is_unattended: bool,
}

/// What a round did, or would do.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// The ids of the records that were too old.
    pub expired: Vec<String>,
    /// The ids of those that did not fit into the budget.
    pub over_budget: Vec<String>,
    /// The records that remain, apart from those that never expire.
    pub kept: usize,
    pub kept_bytes: u64,
    /// The records of milestones and of incomplete sessions.
    pub pinned: usize,
    pub removed_timelines: usize,
    pub held_files_removed: usize,
    pub held_files_kept: usize,
    pub held_bytes_kept: u64,
    pub packed_objects: usize,
    /// Room that is free now.
    pub freed_bytes: u64,
    /// Room that `git gc` will free.
    pub gc_bytes: u64,
    /// Why the round stopped after it had freed held files.
    #[serde(skip)]
    pub failure: Option<anyhow::Error>,
}

/// Its children come next, each with its own settings: what it no longer links to can expire there.
pub fn prune(repo: &Repo, settings: &Settings, options: PruneOptions) -> Result<Pruned> {
    let newest = Timelines::load(repo)?.newest().ok().flatten().unwrap_or_default();
    let mut pruned = prune_own(repo, settings, options)?;
    for link in &newest.snapshot.children {
        let Some(child) = find(repo, link).filter(|child| child.is_in_place) else { continue };
        let loaded = load_settings(&child.repo);
        if Ledger::is_in_use(&child.repo)
            || loaded.mistake.is_some()
            || (options.is_unattended && !loaded.settings.retention.automatic)
        {
            continue;
        }
        match prune(&child.repo, &loaded.settings, options) {
            Ok(inner) => pruned.add(inner),
            Err(error) => repo.caller.warn(format!("cannot prune {}: {error:#}", link.path)),
        }
    }
    Ok(pruned)
}

fn prune_own(repo: &Repo, settings: &Settings, options: PruneOptions) -> Result<Pruned> {
    let mut pruned = Pruned::default();
    if !options.dry_run {
        spare::settle(repo);
        let before = spare::room_taken(repo);
        spare::discard_copies(repo, if options.all_held { Duration::ZERO } else { SPARE_COPIES_IDLE_FOR });
        pruned.freed_bytes = before.saturating_sub(spare::room_taken(repo));
    }
    let known = Timelines::load(repo)?.ids()?;
    if known.is_empty() && held_files(repo).is_empty() {
        return Ok(pruned);
    }
    let ledger = (!options.dry_run).then(|| Ledger::open(repo));
    let now = chrono::Utc::now().timestamp();
    let (candidates, mut graph) = decide(repo, settings, now)?;
    // Held files go before anything has to be written, because the disk may be full.
    let copies = children::copies_with_deadlines(repo, &candidates, settings.guard.hold_days, now);
    for (path, deadline) in held::with_deadlines(repo, &candidates, settings.guard.hold_days).into_iter().chain(copies)
    {
        let room = files::room_taken(&path);
        if deadline <= now || options.all_held {
            if !options.dry_run {
                files::remove(&path)?;
            }
            pruned.freed_bytes += room;
            pruned.held_files_removed += 1;
        } else {
            pruned.held_bytes_kept += room;
            pruned.held_files_kept += 1;
        }
    }
    let Some(ledger) = ledger else {
        let expired = account(repo, &candidates, &graph, &mut pruned);
        let leftovers = collect::leftovers(repo, &expired, settings.retention.max_size)?;
        pruned.settle(leftovers.iter().map(|file| file.size).sum());
        pruned.removed_timelines = abandoned(repo, &known, &candidates).count();
        return Ok(pruned);
    };
    let round = Round { repo, settings, options, known };
    match round.carry_out(ledger, candidates, &mut graph, &mut pruned) {
        Err(error) if pruned.held_files_removed > 0 && !options.is_unattended => pruned.failure = Some(error),
        outcome => outcome?,
    }
    Ok(pruned)
}

impl Pruned {
    /// Adds the room of a child. Its records belong to its parent's, and are not counted again.
    fn add(&mut self, child: Pruned) {
        self.held_files_removed += child.held_files_removed;
        self.held_files_kept += child.held_files_kept;
        self.held_bytes_kept += child.held_bytes_kept;
        self.packed_objects += child.packed_objects;
        self.freed_bytes += child.freed_bytes;
        self.gc_bytes += child.gc_bytes;
    }

    /// Notes that some of what was left to `git gc` is free already.
    fn settle(&mut self, released: u64) {
        (self.freed_bytes, self.gc_bytes) = (self.freed_bytes + released, self.gc_bytes.saturating_sub(released));
    }
}

/// Gives every record its fate. Nothing is written.
fn decide<'r>(repo: &'r Repo, settings: &Settings, now: i64) -> Result<(Vec<Candidate>, Graph<'r>)> {
    let _phase = repo.caller.progress.begin("Measuring", Unit::Files, None);
    let (mut candidates, mut graph) = needs::survey(repo)?;
    graph.measure()?;
    let (milestones, sessions) = (Milestones::load(repo)?, PinnedRecords::load(repo)?);
    // An interrupted restore is yet to be finished or taken back.
    let is_restoring = |id: &TimelineId| {
        git_dir_of(repo, *id).is_some_and(|git_dir| git_dir.join("milestones/restore.journal").exists())
    };
    let restoring: Vec<TimelineId> = Timelines::load(repo)?.ids()?.into_iter().filter(is_restoring).collect();
    let linked = children::linked_from_parents(repo)?;
    let mut schedule = Schedule::new(&settings.retention, now);
    for candidate in candidates.iter_mut().filter(|candidate| candidate.fate == Fate::Kept) {
        let Entry { position: Position { timeline, .. }, time, .. } = candidate.entry;
        let is_named = milestones.include(candidate.naming.as_ref());
        let is_linked = linked.get(&candidate.entry.position).copied();
        if is_named
            || is_linked == Some(true)
            || restoring.contains(&timeline)
            || sessions.includes(repo, &candidate.entry)?
        {
            candidate.fate = Fate::Pinned;
        } else if !schedule.keeps(timeline, time, candidate.is_protective) && is_linked.is_none() {
            candidate.fate = Fate::TooOld;
        }
    }
    budget::apply(&mut candidates, &graph, settings.retention.max_size, |time| schedule.is_recent(time));
    needs::rescue_needed(&mut candidates, |time| schedule.is_recent(time));
    Ok((candidates, graph))
}

/// Counts what stays and what goes, and returns all that has expired and still takes room.
fn account(repo: &Repo, candidates: &[Candidate], graph: &Graph<'_>, pruned: &mut Pruned) -> Expired {
    let with = |fate: Fate| candidates.iter().filter(move |candidate| candidate.fate == fate);
    let ids = |fate| with(fate).map(|candidate| candidate.entry.id()).collect();
    (pruned.expired, pruned.over_budget) = (ids(Fate::TooOld), ids(Fate::OverBudget));
    (pruned.pinned, pruned.kept) = (with(Fate::Pinned).count(), with(Fate::Kept).count());

    let mut tally = Tally::new(graph);
    with(Fate::Pinned).for_each(|candidate| drop(tally.take(candidate.node)));
    let kept: Vec<NodeId> = with(Fate::Kept).flat_map(|candidate| tally.take(candidate.node)).collect();
    pruned.kept_bytes = tally.size_of(&kept);
    let mut dropped: Vec<&Candidate> = candidates.iter().filter(|candidate| candidate.fate.is_dropped()).collect();
    dropped.sort_by_key(|candidate| Reverse(candidate.entry.time));
    let mut freed = Vec::new();
    for candidate in &dropped {
        let only_its = tally.take(candidate.node);
        pruned.gc_bytes += tally.size_of(&only_its);
        freed.extend(only_its.into_iter().map(|id| (id, candidate.entry.time)));
    }
    let mut expired = Expired::read(repo);
    expired.update(repo, graph, &dropped, &freed);
    expired
}

/// The timelines of removed worktrees on which no record survives.
fn abandoned(repo: &Repo, known: &[TimelineId], candidates: &[Candidate]) -> impl Iterator<Item = TimelineId> {
    let survivors = candidates.iter().filter(|candidate| !candidate.fate.is_dropped());
    let in_use: HashSet<TimelineId> = survivors.map(|candidate| candidate.entry.position.timeline).collect();
    known.iter().copied().filter(move |id| !in_use.contains(id) && git_dir_of(repo, *id).is_none())
}

struct Round<'a> {
    repo: &'a Repo,
    settings: &'a Settings,
    options: PruneOptions,
    /// The timelines that there were at the start.
    known: Vec<TimelineId>,
}

impl Round<'_> {
    fn carry_out(
        &self,
        ledger: Result<Ledger<'_>>,
        mut candidates: Vec<Candidate>,
        graph: &mut Graph<'_>,
        pruned: &mut Pruned,
    ) -> Result<()> {
        let repo = self.repo;
        // The held files that just went may have made room for the lock.
        let mut ledger = ledger.or_else(|_| Ledger::open(repo))?;
        self.drop_records(&mut candidates)?;
        repo.drop_count_of_room();
        let mut expired = account(repo, &candidates, graph, pruned);
        pruned.removed_timelines = self.drop_timelines(&candidates)?;
        // The first release kept line counts here.
        let _ = std::fs::remove_dir_all(repo.location.shared_state_dir().join("line-counts"));
        pruned.freed_bytes += held::release_lfs_content(repo)?;
        SessionStore::new(repo).drop_unused_copies()?;

        let _phase = repo.caller.progress.begin("Packing", Unit::Files, None);
        let leftovers = collect::leftovers(repo, &expired, self.settings.retention.max_size)?;
        let threshold = if self.options.is_unattended { pack::WORTH_PACKING } else { 1 };
        collect::unpack(repo, &leftovers)?;
        let leaving = leftovers.iter().map(|file| file.oid).collect();
        let packed = pack::run(repo, &mut ledger, graph, &self.known, threshold, &leaving)?;
        pruned.packed_objects = packed.objects;
        let unpacked: u64 = leftovers.iter().filter(|file| file.is_packed).map(|file| file.size).sum();
        pruned.freed_bytes += u64::try_from(packed.freed).unwrap_or(0).saturating_sub(unpacked);
        pruned.settle(collect::release(repo, leftovers, &mut expired)?);
        expired.save(repo)?;
        ledger.content.garbage += pruned.gc_bytes;
        ledger.content.failure = None;
        ledger.save()
    }

    /// A record that was named or relied on since its fate was decided stays.
    fn drop_records(&self, candidates: &mut [Candidate]) -> Result<()> {
        let mut to_delete: HashMap<_, &mut Candidate> = HashMap::new();
        let mut entries = Vec::new();
        for candidate in candidates.iter_mut().filter(|candidate| candidate.fate.is_dropped()) {
            entries.push(candidate.entry);
            to_delete.insert(candidate.entry.position, candidate);
        }
        edit::in_batches(self.repo, &entries, |editor, batch| {
            let milestones = Milestones::load(self.repo)?;
            for entry in batch {
                let Some(candidate) = to_delete.get_mut(&entry.position) else { continue };
                let is_unchanged = editor.timelines.entry(entry.position)? == Some(*entry);
                if is_unchanged && !milestones.include(candidate.naming.as_ref()) {
                    editor.remove(entry)?;
                } else {
                    candidate.fate = Fate::Kept;
                }
            }
            Ok(())
        })
    }

    fn drop_timelines(&self, candidates: &[Candidate]) -> Result<usize> {
        let mut ids: Vec<TimelineId> = abandoned(self.repo, &self.known, candidates).collect();
        if !ids.is_empty() {
            let mut editor = Editor::begin(self.repo)?;
            ids.retain(|id| editor.timelines.entries(*id).next().is_none());
            ids.iter().for_each(|id| editor.remove_timeline(*id));
            editor.commit()?;
        }
        Ok(ids.len())
    }
}
