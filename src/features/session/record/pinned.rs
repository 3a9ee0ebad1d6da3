//! The timeline records that must not expire while a session needs them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::model::Stage;
use super::store::SessionStore;
use crate::engine::store::{Entry, Kind, Position, TimelineId, Timelines};
use crate::git::Repo;

/// Until then, someone may well resume a dead agent and rewind it by prompts.
const KEPT_AFTER_DEATH: TimeDelta = TimeDelta::days(7);

#[derive(Default)]
pub struct PinnedRecords {
    /// Archives, and the newest record of each incomplete session's worktree.
    positions: BTreeSet<Position>,
    incomplete: HashSet<String>,
    /// For each session's timeline, the archive that it names. `remove` stores the next a moment before naming it.
    named: BTreeMap<TimelineId, Option<Position>>,
    /// Some record cannot be read, so any archive may be its own.
    keeps_all_archives: bool,
}

impl PinnedRecords {
    pub fn load(repo: &Repo) -> Result<PinnedRecords> {
        let (listing, timelines) = (SessionStore::new(repo).listing()?, Timelines::load(repo)?);
        let mut needed = PinnedRecords { keeps_all_archives: !listing.unreadable.is_empty(), ..Default::default() };
        for session in listing.sessions {
            let dead_since = SessionStore::new(repo).dead_since(&session);
            let is_long_dead = dead_since.is_some_and(|since| Utc::now() - since.to_utc() > KEPT_AFTER_DEATH);
            let checkout = session.checkout.unwrap_or_default();
            needed.positions.extend(checkout.archive);
            needed.named.extend(checkout.timeline.map(|timeline| (timeline, checkout.archive)));
            needed.keeps_all_archives |=
                session.is_damaged || (checkout.stage == Stage::Removed && checkout.archive.is_none());
            if !session.completed {
                let newest = checkout.timeline.and_then(|timeline| timelines.entries(timeline).next());
                needed.positions.extend(newest.transpose()?.map(|entry| entry.position));
                needed.incomplete.extend((!is_long_dead).then_some(session.id));
            }
        }
        Ok(needed)
    }

    /// Whether a record must stay, with the large files that it holds. Only an agent's records are
    /// opened to find out: rewinding an incomplete session by prompts needs them all.
    pub fn includes(&self, repo: &Repo, entry: &Entry) -> Result<bool> {
        Ok(match entry.kind {
            _ if self.positions.contains(&entry.position) => true,
            Kind::Archive => {
                self.keeps_all_archives
                    || self.named.get(&entry.position.timeline).is_some_and(|named| *named < Some(entry.position))
            }
            kind if kind.is_agents() && !self.incomplete.is_empty() => {
                entry.load(repo)?.meta.session.is_some_and(|id| self.incomplete.contains(&id))
            }
            _ => false,
        })
    }
}
