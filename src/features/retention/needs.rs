//! Every record, with what upkeep has to know about it and what it needs of other records.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::graph::{Graph, NodeId};
use crate::base::Fault;
use crate::engine::milestone;
use crate::engine::snapshot::{Link, operation};
use crate::engine::store::{Entry, MilestoneInfo, Position, Record, Timelines, kept_commits};
use crate::git::{CommitInfo, IndexState, Oid, Repo};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Never expires, and does not count towards the budget.
    Pinned,
    Kept,
    TooOld,
    OverBudget,
}

impl Fate {
    pub fn is_dropped(self) -> bool {
        matches!(self, Fate::TooOld | Fate::OverBudget)
    }
}

pub struct Candidate {
    pub entry: Entry,
    pub fate: Fate,
    /// Taken before something was destroyed, or needed to take back a step's ref moves.
    pub is_protective: bool,
    pub naming: Option<MilestoneInfo>,
    pub held: Vec<String>,
    pub links: Vec<Link>,
    pub index: IndexState,
    pub node: Option<NodeId>,
    head: Option<Oid>,
    keeps: Vec<Oid>,
    needs_commits: Vec<Oid>,
    /// The records on its own timeline that a redo or a further rewind goes to.
    leads_to: Vec<u32>,
}

/// All records, each timeline's newest first, and their objects.
pub fn survey(repo: &Repo) -> Result<(Vec<Candidate>, Graph<'_>)> {
    let entries = Timelines::load(repo)?.all_entries()?;
    let mut candidates = entries.map(|entry| Candidate::read(repo, entry?)).collect::<Result<Vec<_>>>()?;
    let mut graph = Graph::new(repo);
    let head = repo.refs.head().ok().and_then(|head| head.commit);
    // The files of a commit that lost its branch count against our budget.
    let kept: HashSet<&Oid> = candidates.iter().flat_map(|candidate| &candidate.keeps).collect();
    let heads = candidates.iter().filter_map(|candidate| candidate.head).filter(|commit| !kept.contains(commit));
    heads.chain(head).for_each(|commit| graph.leave_out(commit));
    for candidate in &mut candidates {
        candidate.node = graph.add(candidate.entry.oid);
    }
    Ok((candidates, graph))
}

impl Candidate {
    fn read(repo: &Repo, entry: Entry) -> Result<Candidate> {
        let (record, fate) = match entry.load(repo) {
            Ok(record) => (record, Fate::Kept),
            Err(newer) if Fault::of(&newer) == Fault::NewerFormat && is_whole(repo, entry.oid) => return Err(newer),
            // Keep a damaged record: it may be a milestone's, and `doctor` may repair it.
            Err(_) => (Record::default(), Fate::Pinned),
        };
        let Record { meta, snapshot, at_risk, .. } = record;
        let kept = kept_commits(repo, at_risk.commits).unwrap_or_default();
        let parents = |blob: Oid| Some(CommitInfo::parse(repo, &repo.try_read(blob).ok()??.1).ok()?.parents);
        let mut needs_commits: Vec<Oid> = kept.iter().filter_map(|(_, blob)| parents(*blob)).flatten().collect();
        needs_commits.extend(snapshot.state.head.commit);
        needs_commits.extend(operation::commits(repo, snapshot.state.operation).unwrap_or_default());
        needs_commits.extend(at_risk.refs.iter().filter_map(|saved_ref| saved_ref.commit));
        needs_commits.extend(at_risk.moves.iter().filter_map(|moved| moved.from));
        needs_commits.extend(at_risk.stash.iter().flatten().map(|entry| entry.commit));
        let cursor = meta.rewind.unwrap_or_default();
        let redo = cursor.redo.iter().flat_map(|redo_entry| [Some(redo_entry.from), redo_entry.outer]);
        let guards_refs = at_risk.commits.is_some() || !at_risk.refs.is_empty() || at_risk.stash.is_some();
        let outside = at_risk.outside.into_iter().filter_map(|file| Some(file.version?.name));
        Ok(Candidate {
            entry,
            fate,
            is_protective: entry.kind.is_protective() || entry.is_relied_on || guards_refs || !at_risk.moves.is_empty(),
            naming: meta.milestone,
            held: at_risk.held.into_iter().map(|file| file.name).chain(outside).collect(),
            links: snapshot.children,
            index: snapshot.state.index,
            node: None,
            head: snapshot.state.head.commit,
            keeps: kept.into_iter().map(|(commit, _)| commit).collect(),
            needs_commits,
            leads_to: redo.chain([cursor.at]).flatten().collect(),
        })
    }
}

fn is_whole(repo: &Repo, record: Oid) -> bool {
    repo.has(record) && repo.tree(Some(record)).is_ok_and(|parts| parts.values().all(|part| repo.has(part.oid)))
}

/// The milestones as they stand.
pub struct Milestones<'r> {
    repo: &'r Repo,
    names: HashMap<Oid, Vec<String>>,
}

impl<'r> Milestones<'r> {
    pub fn load(repo: &'r Repo) -> Result<Self> {
        let mut names = HashMap::<_, Vec<_>>::new();
        for milestone in milestone::all(repo)? {
            names.entry(milestone.commit).or_default().push(milestone.name);
        }
        Ok(Milestones { repo, names })
    }

    pub fn commits(&self) -> impl Iterator<Item = Oid> {
        self.names.keys().copied()
    }

    /// Whether a record with this naming is a milestone's. A broken ref may yet be repaired.
    pub fn include(&self, naming: Option<&MilestoneInfo>) -> bool {
        let is_under_its_name = |naming: &MilestoneInfo| {
            milestone::named(self.repo, &naming.name)?.map_or(Ok(false), |found| found.was_saved_as(self.repo, naming))
        };
        naming
            .is_some_and(|naming| self.names.contains_key(&naming.commit) || is_under_its_name(naming).unwrap_or(true))
    }
}

/// Keeps after all the records that a surviving one cannot do without. Only rewinds that are
/// `is_recent` keep their way back.
pub fn rescue_needed(candidates: &mut [Candidate], is_recent: impl Fn(i64) -> bool) {
    let places: HashMap<Position, usize> =
        candidates.iter().enumerate().map(|(at, candidate)| (candidate.entry.position, at)).collect();
    let mut keepers = HashMap::<Oid, Vec<usize>>::new();
    for (at, candidate) in candidates.iter().enumerate() {
        candidate.keeps.iter().for_each(|commit| keepers.entry(*commit).or_default().push(at));
    }
    // A milestone's own commit keeps its history alive.
    let has_needs = |candidate: &Candidate| match candidate.fate {
        Fate::Pinned => candidate.naming.is_none(),
        fate => !fate.is_dropped(),
    };
    let mut waiting: Vec<usize> = (0..candidates.len()).filter(|at| has_needs(&candidates[*at])).collect();
    while let Some(at) = waiting.pop() {
        let Candidate { entry, needs_commits, leads_to, .. } = &candidates[at];
        let place = |sequence: &u32| places.get(&Position { sequence: *sequence, ..entry.position }).copied();
        let mut needed: Vec<usize> = leads_to.iter().filter(|_| is_recent(entry.time)).filter_map(place).collect();
        for keepers in needs_commits.iter().filter_map(|commit| keepers.get(commit)) {
            // The commit was there when this record was taken, so only a later step can have lost it.
            let later = keepers.iter().copied().filter(|keeper| candidates[*keeper].entry.time >= entry.time);
            needed.extend(
                later.min_by_key(|keeper| {
                    (candidates[*keeper].fate.is_dropped(), Reverse(candidates[*keeper].entry.time))
                }),
            );
        }
        for other in needed {
            if candidates[other].fate.is_dropped() {
                candidates[other].fate = Fate::Kept;
                waiting.push(other);
            }
        }
    }
}
