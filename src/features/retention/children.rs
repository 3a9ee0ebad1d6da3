//! Retention across repositories: a child's record stays for as long as a parent's links to it.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;

use super::needs::{Candidate, Fate, Milestones};
use super::{HOUR, days};
use crate::base::files::age;
use crate::engine::children::{copy, location_at};
use crate::engine::store::{Position, Timelines};
use crate::features::session::PinnedRecords;
use crate::git::{Location, Repo};

/// This repository's records that the ones around it link to, each with whether such a link never expires.
pub fn linked_from_parents(repo: &Repo) -> Result<HashMap<Position, bool>> {
    let mut linked = HashMap::new();
    for parent in parents(repo) {
        let (timelines, above) = (Timelines::load(&parent)?, linked_from_parents(&parent)?);
        let (milestones, sessions) = (Milestones::load(&parent)?, PinnedRecords::load(&parent)?);
        for entry in timelines.all_entries()?.flatten() {
            let Some(record) = entry.load(&parent).ok().filter(|record| !record.snapshot.children.is_empty()) else {
                continue;
            };
            let is_lasting = above.get(&entry.position) == Some(&true)
                || milestones.include(record.meta.milestone.as_ref())
                || sessions.includes(&parent, &entry)?;
            record.snapshot.children.iter().for_each(|link| *linked.entry(link.record).or_default() |= is_lasting);
        }
    }
    Ok(linked)
}

/// Around its git directory, and around its worktree.
fn parents(repo: &Repo) -> Vec<Repo> {
    let Location { common_dir, work_dir, .. } = &repo.location;
    let own_root = if common_dir.ends_with(".git") { common_dir.parent() } else { Some(&**common_dir) };
    let mut found: Vec<Repo> = Vec::new();
    for place in own_root.into_iter().chain(work_dir.as_deref()).filter_map(|place| place.parent()) {
        let is_new = |location: &Location| {
            found.iter().chain([repo]).all(|known| known.location.common_dir != location.common_dir)
                && location.shared_state_dir().is_dir()
        };
        let Some(location) = Location::discover(place).ok().filter(is_new) else { continue };
        found.extend(Repo::open(location));
    }
    found
}

/// The copies of nested repositories that are no longer in their place, each with the time at which it expires.
pub fn copies_with_deadlines(repo: &Repo, candidates: &[Candidate], hold_days: u32, now: i64) -> Vec<(PathBuf, i64)> {
    let (mut deadlines, mut is_in_place) = (HashMap::new(), HashMap::new());
    for candidate in candidates.iter().filter(|candidate| !candidate.fate.is_dropped()) {
        for link in candidate.links.iter().filter(|link| link.git_dir.is_none()) {
            let folder = copy::folder(repo, link);
            let is_there = *is_in_place.entry(folder.clone()).or_insert_with(|| {
                let child = location_at(repo, &link.path).and_then(|location| Repo::open(location).ok());
                child.is_some_and(|child| {
                    Timelines::load(&child).is_ok_and(|all| all.own().ok() == Some(Some(link.record.timeline)))
                })
            });
            let deadline = if is_there || candidate.fate == Fate::Pinned {
                i64::MAX
            } else {
                candidate.entry.time + days(hold_days)
            };
            deadlines.entry(folder).and_modify(|latest| *latest = deadline.max(*latest)).or_insert(deadline);
        }
    }
    // A copy is made a moment before the record that links to it.
    let unclaimed = |folder: &PathBuf| now + HOUR - age(folder).map_or(0, |age| age.as_secs() as i64);
    let dated = copy::folders(repo)
        .map(|folder| (deadlines.get(&folder).copied().unwrap_or_else(|| unclaimed(&folder)), folder));
    dated.filter(|(deadline, _)| *deadline < i64::MAX).map(|(deadline, folder)| (folder, deadline)).collect()
}
