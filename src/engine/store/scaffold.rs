//! The trees above the records. Every change to a timeline writes new ones and leaves the old ones
//! unreachable. They name records, whose ids are random, so nothing of the user's can equal one.

use std::collections::HashSet;

use super::{LEAF_LEVEL, TimelineId, VERSION_FILE};
use crate::git::{Item, Oid, Repo};

/// Whether a tree is laid out as the root of the timelines is, and names one of those that are `known`.
pub fn is_root(repo: &Repo, tree: Oid, known: &[TimelineId]) -> bool {
    repo.tree(Some(tree)).is_ok_and(|entries| {
        let ids: Vec<TimelineId> = entries.keys().filter_map(|name| TimelineId::parse(name)).collect();
        entries.contains_key(VERSION_FILE.as_bytes())
            && entries.len() == ids.len() + 1
            && ids.iter().any(|id| known.contains(id))
    })
}

/// One tree of the scaffold, or one of the small files in it.
pub struct Part {
    pub item: Item,
    /// Where it stands. Parts at the same place resemble each other.
    pub place: String,
}

/// Adds the parts below `root` that are `is_wanted` and not yet `seen`.
pub fn collect(
    repo: &Repo,
    root: Oid,
    is_wanted: &impl Fn(Oid) -> bool,
    seen: &mut HashSet<Oid>,
    parts: &mut Vec<Part>,
) -> anyhow::Result<()> {
    let mut stack = vec![(Item::tree(root), String::new(), 0)];
    while let Some((item, place, level)) = stack.pop() {
        if !is_wanted(item.oid) || !seen.insert(item.oid) {
            continue;
        }
        if level < LEAF_LEVEL {
            let entries = repo.tree(item.as_tree())?;
            stack.extend(entries.iter().map(|(name, item)| (*item, format!("{place}/{name}"), level + 1)));
        }
        parts.push(Part { item, place });
    }
    Ok(())
}
