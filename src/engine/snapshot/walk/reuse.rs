//! Taking over a whole subtree from the cache, without a system call, when the watcher saw no change in it.

use super::{Inherited, Walk};
use crate::base::BytePath;
use crate::engine::snapshot::Notes;
use crate::engine::snapshot::cache::Cache;
use crate::engine::snapshot::node::{DirectoryContent, Kind, Outline};

impl Walk<'_> {
    /// Notes and counts what a visit would have. False, with nothing noted, if it takes a visit.
    pub(super) fn reuse(&self, place: &Inherited<'_>, cache: &Cache, block: u64, outline: &Outline) -> bool {
        if outline.below.needs_visit || outline.inherited_rules != place.inherited_rules() {
            return false;
        }
        let mut found = Notes::default();
        if outline.below.has_ignored && collect_ignored(cache, block, &place.path, &mut found).is_none() {
            return false;
        }
        if outline.below.untracked > 0 && !self.admit_unvisited(place, outline.below.untracked) {
            return false;
        }
        if outline.below.has_ignored {
            self.scan.note(|notes| {
                notes.ignored.append(&mut found.ignored);
                notes.hidden_ignore_files.append(&mut found.hidden_ignore_files);
            });
        }
        true
    }
}

/// `None` if a block is damaged.
fn collect_ignored(cache: &Cache, block: u64, path: &BytePath, notes: &mut Notes) -> Option<()> {
    let (node, _) = cache.node(block)?;
    for entry in node.entries {
        match entry.kind {
            Kind::Ignored { is_dir } => notes.add_ignored(path.join(&entry.name), is_dir, node.ignore),
            Kind::Directory { holds: DirectoryContent::Block(child), .. }
                if cache.outline(child)?.0.below.has_ignored =>
            {
                collect_ignored(cache, child, &path.join(&entry.name), notes)?;
            }
            _ => {}
        }
    }
    Some(())
}
