//! Listing a directory within the limits on untracked files.

use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::{Inherited, Walk};
use crate::engine::snapshot::SkipReason;
use crate::engine::snapshot::listing::{self, Name};
use crate::engine::snapshot::node::{Entry, Node, Stamp};
use crate::engine::snapshot::respelling::respell;
use crate::engine::snapshot::rules::Ignores;
use crate::git::IndexDirectory;

/// All untracked directories together may hold this many times the limit for one.
const OVERALL_FACTOR: usize = 5;

impl<'a> Walk<'a> {
    /// The entries, and whether they are all of them. `None` for a crowded untracked directory.
    pub(super) fn list(
        &self,
        handle: BorrowedFd<'_>,
        place: &Inherited<'_>,
        index: &IndexDirectory,
        cached: &[Entry<'_>],
        ignores: &Ignores<'_>,
    ) -> Result<Option<(Vec<Entry<'a>>, bool)>> {
        let limits = self.scan.limits;
        let limit = limits.files.saturating_mul(OVERALL_FACTOR).saturating_add(index.names().count());
        let listed: Result<Vec<Name>, _> = match limits.files {
            0 => Err(None),
            _ => match listing::read(handle, limit) {
                Ok(Some(names)) => Ok(names),
                Ok(None) if place.untracked_seen.is_some() => {
                    self.count_untracked(place, limit);
                    return Ok(None);
                }
                Ok(None) => Err(Some(SkipReason::TooManyFiles)),
                Err(_) => Err(Some(SkipReason::Unreadable)),
            },
        };
        let is_complete = listed.is_ok();
        let mut names = listed.unwrap_or_else(|reason| {
            reason.inspect(|reason| self.scan.skip(place.path.clone(), *reason));
            listing::tracked_only(handle, index)
        });
        names.retain(|found| place.depth > 0 || found.name != b".git");
        let names = respell(self.scan.repo, handle, names, index, place.twins)?;
        let is_ignored =
            |name: &[u8], is_dir| place.is_ignored || ignores.exclude(self.scan.repo, &place.path.join(name), is_dir);
        Ok(Some((listing::classify(names, index, cached, is_ignored), is_complete)))
    }

    /// Applies the limit on untracked files. False if the untracked directory around is over it.
    pub(super) fn admit_untracked(&self, place: &Inherited<'_>, node: &mut Node<'_>, is_changed: &mut bool) -> bool {
        let limit = self.scan.limits.files;
        let count = node.entries.iter().filter(|entry| entry.is_untracked()).count();
        if count == 0 {
            return true;
        }
        self.count_untracked(place, count);
        match place.untracked_seen {
            Some(seen) if self.is_over_overall() => {
                seen.fetch_max(limit.saturating_add(1), Relaxed);
                false
            }
            Some(seen) => seen.load(Relaxed) <= limit,
            None if count > limit => {
                if limit > 0 {
                    self.scan.skip(place.path.clone(), SkipReason::TooManyFiles);
                }
                node.entries.retain(|entry| !entry.is_untracked());
                (node.stamp, node.is_partial, *is_changed) = (Stamp::UNSETTLED, true, true);
                true
            }
            None => true,
        }
    }

    /// Counts the untracked entries of a subtree that is not visited. False if they might be over a
    /// limit, which only a visit can settle.
    pub(super) fn admit_unvisited(&self, place: &Inherited<'_>, count: usize) -> bool {
        let limit = self.scan.limits.files;
        let fits =
            count <= limit && self.untracked_overall.load(Relaxed) + count <= limit.saturating_mul(OVERALL_FACTOR);
        if fits {
            self.count_untracked(place, count);
        }
        fits
    }

    /// A crowded directory adds just the limit to the total, however far the walk got in it.
    fn count_untracked(&self, place: &Inherited<'_>, count: usize) {
        let before = place.untracked_seen.map_or(0, |seen| seen.fetch_add(count, Relaxed));
        self.untracked_overall.fetch_add(count.min(self.scan.limits.files.saturating_sub(before)), Relaxed);
    }

    fn is_over_overall(&self) -> bool {
        self.untracked_overall.load(Relaxed) > self.scan.limits.files.saturating_mul(OVERALL_FACTOR)
    }

    /// Past the overall limit, a race between the cores would decide which directories are left out.
    /// The walk is then repeated in order, so that every scan leaves out the same ones.
    pub(super) fn has_given_up(&self) -> bool {
        !self.is_in_order && self.is_over_overall()
    }
}
