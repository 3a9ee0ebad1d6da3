//! Which checkpoints fit into the size budget.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::graph::{Graph, Tally};
use super::needs::{Candidate, Fate};

/// Gives the room to protective records first, and among equals to the newest. One that does not
/// fit goes, and takes no smaller one with it.
pub fn apply(candidates: &mut [Candidate], graph: &Graph<'_>, budget: u64, is_recent: impl Fn(i64) -> bool) {
    let mut tally = Tally::new(graph);
    for pinned in candidates.iter().filter(|candidate| candidate.fate == Fate::Pinned) {
        tally.take(pinned.node);
    }
    let (mut timelines, mut protected) = (HashSet::new(), HashSet::new());
    let (mut exempt_size, mut contenders) = (0, Vec::new());
    for candidate in candidates.iter_mut().filter(|candidate| candidate.fate == Fate::Kept) {
        // Today's newest checkpoint and today's newest one from the guard stay, however large they are.
        let timeline = candidate.entry.position.timeline;
        let is_latest = timelines.insert(timeline) | (candidate.is_protective && protected.insert(timeline));
        if is_latest && is_recent(candidate.entry.time) {
            let taken = tally.take(candidate.node);
            exempt_size += tally.size_of(&taken);
        } else {
            contenders.push(candidate);
        }
    }
    // One huge checkpoint must not push out all the others.
    let mut room = budget - exempt_size.min(budget / 2);
    contenders.sort_by_key(|candidate| Reverse((candidate.is_protective, candidate.entry.time)));
    for candidate in contenders {
        match tally.take_within(candidate.node, room) {
            Some(taken) => room -= tally.size_of(&taken),
            None => candidate.fate = Fate::OverBudget,
        }
    }
}
