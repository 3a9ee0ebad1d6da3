//! Taking over a whole subtree from the cache, without a system call, when the watcher saw no change in it.

use super::{Place, Walk};
use crate::snapshot::cache::Cache;
use crate::snapshot::node::{Holds, Kind, Outline};
use crate::text::Text;

impl Walk<'_> {
    /// Notes and counts what a visit would have. False, with nothing noted, if it takes a visit.
    pub(super) fn reuse(&self, place: &Place<'_>, cache: &Cache, block: u64, outline: &Outline) -> bool {
        if outline.below.needs_visit || outline.inherited_rules != place.inherited_rules() {
            return false;
        }
        let mut ignored = Vec::new();
        if outline.below.has_ignored && collect_ignored(cache, block, &place.path, &mut ignored).is_none() {
            return false;
        }
        if outline.below.untracked > 0 && !self.admit_unvisited(place, outline.below.untracked) {
            return false;
        }
        if !ignored.is_empty() {
            self.scan.note(|notes| notes.ignored.append(&mut ignored));
        }
        true
    }
}

/// `None` if a block is damaged.
fn collect_ignored(cache: &Cache, block: u64, path: &Text, ignored: &mut Vec<(Text, bool)>) -> Option<()> {
    for entry in cache.node(block)?.0.entries {
        match entry.kind {
            Kind::Ignored { is_dir } => ignored.push((path.join(&entry.name), is_dir)),
            Kind::Directory { holds: Holds::Block(child), .. } if cache.outline(child)?.0.below.has_ignored => {
                collect_ignored(cache, child, &path.join(&entry.name), ignored)?;
            }
            _ => {}
        }
    }
    Some(())
}
