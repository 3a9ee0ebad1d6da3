//! The timeline's ref, and the trees that lead from it to the records.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::Result;

use super::Visit;
use super::survey::{check_readable, is_sound, set_aside};
use crate::base::{BytePath, Fault, count, if_present};
use crate::engine::store::{
    Editor, Entry, Record, TIMELINE_REF, TimelineId, Timelines, loss_note_path, set_root, tip_copy_path,
};
use crate::git::{Item, ObjectKind, Oid, Repo, TreeId};

/// A timeline, two levels of buckets, then the record.
const RECORD_LEVEL: usize = 4;
/// The root and a record have few entries, so the search passes over larger trees.
const MAX_SEARCHED_TREE_BYTES: u64 = 32 << 10;

/// What can be reached from a root.
#[derive(Default)]
struct Reachable {
    entries: Vec<Entry>,
    lost: Vec<(BytePath, Oid)>,
}

impl Visit<'_> {
    /// Returns the entries whose records can be opened.
    pub(super) fn timeline_structure(&mut self) -> Result<Vec<Entry>> {
        let repo = self.repo;
        // A checkpoint that is being written has not reached the ref yet.
        let lock = if self.repairs { Some(repo.lock_refs()?) } else { None };
        let waited = (!self.repairs && tip_copy_path(repo).exists()).then(|| repo.lock_refs().ok());
        let named = repo.refs.get(TIMELINE_REF.as_bytes());
        let mut root = match Timelines::load(repo) {
            Err(error) if Fault::of(&error) == Fault::NewerFormat => return Err(error),
            loaded => loaded.ok().and_then(|timelines| timelines.root()),
        };
        drop(waited);
        if root.is_none() && matches!(named, Ok(None)) && !tip_copy_path(repo).exists() {
            return Ok(Vec::new());
        }
        let mut changes = false;
        if root.is_none() {
            let copy = std::fs::read(tip_copy_path(repo)).ok().and_then(Oid::parse);
            let known: Vec<Oid> = named.iter().flatten().copied().chain(copy).collect();
            known.iter().try_for_each(|oid| check_readable(repo, *oid))?;
            if !self.found(
                format!("{TIMELINE_REF} names no readable timeline"),
                "put together what git's objects still hold",
            ) {
                return Ok(Vec::new());
            }
            known.iter().try_for_each(|oid| set_aside(repo, *oid))?;
            (root, changes) = (fullest_root(repo)?, true);
        } else if named.as_ref().ok() != Some(&root) {
            let how = named.map_or("is unreadable, which stops git gc and git fetch", |oid| {
                oid.map_or("was deleted", |_| "was replaced")
            });
            changes = self.found(format!("{TIMELINE_REF} {how}"), "put it back");
        }

        let has_lost_a_root = loss_note_path(repo).exists()
            && self.found(
                "the timeline's top tree was lost",
                "bring back the earlier snapshots that git's objects still hold",
            );
        if has_lost_a_root {
            (root, changes) = (repo.edit_tree(root, &timelines_outside(repo, root)?)?, true);
        }

        let mut reach = Reachable::of(repo, root)?;
        reach.lost.iter().try_for_each(|(_, oid)| check_readable(repo, *oid))?;
        let what = format!("the timeline has {}", count(reach.lost.len(), "unreadable part"));
        if !reach.lost.is_empty() && self.found(what, "keep the records that are whole") {
            reach.lost.iter().try_for_each(|(_, oid)| set_aside(repo, *oid))?;
            root =
                repo.edit_tree(root, &reach.lost.iter().map(|(path, _)| (path.clone(), None)).collect::<Vec<_>>())?;
            root = repo.edit_tree(root, &stray_records(repo, &reach.lost)?)?;
            (reach, changes) = (Reachable::of(repo, root)?, true);
        }
        if changes {
            self.set_timeline(root)?;
            drop(lock);
            if root.is_some() {
                // This writes the version file again, if that was lost.
                Editor::begin(repo)?.commit()?;
            }
        }
        if has_lost_a_root {
            std::fs::remove_file(loss_note_path(repo))?;
        }
        Ok(reach.entries)
    }

    fn set_timeline(&self, root: TreeId) -> Result<()> {
        let Some(root) = root else {
            if_present(std::fs::remove_file(tip_copy_path(self.repo)))?;
            return self.remove_ref(TIMELINE_REF);
        };
        set_root(self.repo, root)
    }
}

impl Reachable {
    fn of(repo: &Repo, root: TreeId) -> Result<Reachable> {
        let mut reach = Reachable::default();
        let mut pending: Vec<(BytePath, Item)> =
            repo.tree(root)?.iter().map(|(name, item)| (name.clone(), *item)).collect();
        while let Some((path, item)) = pending.pop() {
            let kind = item.as_tree().map_or(ObjectKind::Blob, |_| ObjectKind::Tree);
            if !is_sound(repo, item.oid, kind) {
                reach.lost.push((path, item.oid));
            } else if kind == ObjectKind::Tree && path.parents().count() + 1 < RECORD_LEVEL {
                pending.extend(repo.tree(item.as_tree())?.iter().map(|(name, child)| (path.join(name), *child)));
            } else if kind == ObjectKind::Tree {
                match open_record(repo, item.oid) {
                    Ok(record) => reach.entries.extend(record.as_ref().and_then(entry_of)),
                    Err(unreadable) => reach.lost.push((path, unreadable)),
                }
            }
        }
        reach.entries.sort_by_key(|entry| std::cmp::Reverse((entry.time, entry.position)));
        Ok(reach)
    }
}

/// `None` for a later release's record. The error is the object that cannot be read.
fn open_record(repo: &Repo, oid: Oid) -> Result<Option<Record>, Oid> {
    let meta = repo.find_leaf(Some(oid), b"meta.toml").ok().flatten().ok_or(oid)?.oid;
    match is_sound(repo, meta, ObjectKind::Blob).then(|| Record::load(repo, oid)) {
        Some(Ok(record)) => Ok(Some(record)),
        Some(Err(error)) if Fault::of(&error) == Fault::NewerFormat => Ok(None),
        _ => Err(meta),
    }
}

/// Whether a step relied on it was only in its name, so it is kept as if one did.
fn entry_of(record: &Record) -> Option<Entry> {
    let (time, kind, holds_at_risk) = (record.meta.time.timestamp(), record.meta.kind, !record.at_risk.is_empty());
    Some(Entry { position: record.position?, time, kind, holds_at_risk, is_relied_on: true, oid: record.oid? })
}

/// The small trees in the object store that have this file, reachable or not, oldest first. A
/// record that `forget` rewrote thus comes after the one that still holds the secret.
fn trees_with(repo: &Repo, file: &str) -> Result<Vec<Oid>> {
    let format = "--batch-check=%(objecttype) %(objectsize) %(objectname)";
    let listed = repo.git(["cat-file", "--batch-all-objects", format]).outcome()?.stdout;
    let small_tree = |line: &str| {
        let (size, oid) = line.strip_prefix("tree ")?.split_once(' ')?;
        Oid::parse(oid).filter(|_| size.parse().is_ok_and(|size: u64| size <= MAX_SEARCHED_TREE_BYTES))
    };
    let mut trees: Vec<Oid> = String::from_utf8_lossy(&listed).lines().filter_map(small_tree).collect();
    trees.retain(|oid| repo.find_leaf(Some(*oid), file.as_bytes()).is_ok_and(|found| found.is_some()));
    let written = |oid: &Oid| repo.loose_path(*oid).metadata().and_then(|file| file.modified());
    trees.sort_by_cached_key(|oid| written(oid).unwrap_or(SystemTime::UNIX_EPOCH));
    Ok(trees)
}

/// Of the roots that the ref once named, the one that got furthest.
fn fullest_root(repo: &Repo) -> Result<TreeId> {
    let progress = |root: Oid| {
        let timelines = repo.tree(Some(root)).ok()?;
        let ends =
            timelines.iter().filter(|(name, _)| TimelineId::parse(name).is_some()).map(|(_, item)| end_of(repo, *item));
        let has_version = is_sound(repo, timelines.get(&b"version"[..])?.oid, ObjectKind::Blob);
        ends.reduce(|a, b| a + b).map(|total| (total, has_version))
    };
    let roots = trees_with(repo, "version")?.into_iter().filter_map(|root| Some((progress(root)?, root)));
    Ok(roots.max_by_key(|(progress, _)| *progress).map(|(_, root)| root))
}

/// The timelines that earlier roots have and this one lacks, each where it got furthest.
fn timelines_outside(repo: &Repo, root: TreeId) -> Result<Vec<(BytePath, Option<Item>)>> {
    let (present, mut found) = (repo.tree(root)?, BTreeMap::<BytePath, Item>::new());
    for earlier in trees_with(repo, "version")? {
        let timelines = repo.tree(Some(earlier))?;
        let is_outside = |name: &BytePath| TimelineId::parse(name).is_some() && !present.contains_key(name);
        for (name, item) in timelines.iter().filter(|(name, item)| is_outside(name) && repo.has(item.oid)) {
            if found.get(name).is_none_or(|known| end_of(repo, *known) <= end_of(repo, *item)) {
                found.insert(name.clone(), *item);
            }
        }
    }
    Ok(found.into_iter().map(|(name, item)| (name, Some(item))).collect())
}

/// One past a timeline's last sequence number, or 0 if the way there is lost.
fn end_of(repo: &Repo, timeline: Item) -> u64 {
    let last = |item: Item| {
        let tree = repo.has(item.oid).then(|| repo.tree(item.as_tree()).ok())??;
        tree.iter().rfind(|(_, child)| child.as_tree().is_some()).map(|(name, child)| (name.clone(), *child))
    };
    let name = (1..RECORD_LEVEL).try_fold((BytePath::default(), timeline), |(_, item), _| last(item));
    name.and_then(|(name, _)| u64::from_str_radix(name.lossy().split('-').next()?, 16).ok()).map_or(0, |last| last + 1)
}

/// The records that lay below the lost paths and are still in the object store.
fn stray_records(repo: &Repo, lost: &[(BytePath, Oid)]) -> Result<Vec<(BytePath, Option<Item>)>> {
    let is_above_records = |path: &BytePath| path.parents().count() + 1 < RECORD_LEVEL;
    let places: Vec<&BytePath> = lost.iter().map(|(path, _)| path).filter(|path| is_above_records(path)).collect();
    let mut found = BTreeMap::new();
    for oid in if places.is_empty() { Vec::new() } else { trees_with(repo, "meta.toml")? } {
        let entry = open_record(repo, oid).ok().flatten().as_ref().and_then(entry_of);
        let entry = entry.filter(|entry| places.iter().any(|place| entry.path().is_within(place)));
        found.extend(entry.map(|entry| (entry.position, entry)));
    }
    Ok(found.values().map(|entry| (entry.path(), Some(Item::tree(entry.oid)))).collect())
}
