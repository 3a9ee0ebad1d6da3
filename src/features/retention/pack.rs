//! Moving our loose objects into packs, and deleting the scaffold that the timeline has outgrown.
//!
//! Superseded scaffold goes into packs of its own. Such a pack is deleted an hour later, when
//! whoever was reading an old root has long finished.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};

use super::graph::Graph;
use super::ledger::{self, Ledger};
use super::needs::{self, Milestones};
use super::{edit, objects};
use crate::base::{BytePath, files};
use crate::engine::milestone::notes::NOTES_REF;
use crate::engine::store::scaffold::{self, Part};
use crate::engine::store::{TIMELINE_REF, TimelineId, Timelines};
use crate::git::{LARGE_OBJECT, ObjectKind, Oid, Pack, Repo};

/// Fewer loose objects are not worth a pack that nobody asked for.
pub const WORTH_PACKING: usize = 200;
const GRACE: Duration = Duration::from_secs(60 * 60);
/// `git gc --auto` starts at 50.
const MANY_PACKS: usize = 10;
const MAX_SPENT_PACKS: usize = 4;
/// A pack is merged into the new one unless it has this many times its objects.
const GROWTH: usize = 2;

/// An object, and a name that it shares with those that resemble it.
type Named = (Oid, BytePath);

#[derive(Clone, Copy, Debug, Default)]
pub struct Packed {
    pub objects: usize,
    /// What the deleted files took, less what the new packs take.
    pub freed: i64,
}

/// What is loose and ours.
pub struct Loose {
    content: Vec<Named>,
    superseded: Vec<Named>,
}

impl Loose {
    /// `known` are the timelines that superseded roots may name. Whoever deletes the superseded
    /// trees afterwards must `lock` the refs.
    pub fn find<Lock>(
        repo: &Repo,
        graph: &mut Graph<'_>,
        known: &[TimelineId],
        lock: impl FnOnce() -> Result<Lock>,
    ) -> Result<Loose> {
        // Listed first, so that nothing that is written from now on can pass for superseded.
        let mut loose = objects::loose_objects(repo)?;
        let (mut seen, current) = {
            let _nobody_writes = lock()?;
            current_scaffold(repo)?
        };
        let mut ours: Vec<Named> = current.into_iter().map(named).collect();
        let mut commits: Vec<Oid> = Milestones::load(repo)?.commits().collect();
        let mut notes = repo.refs.get(NOTES_REF.as_bytes()).ok().flatten();
        while let Some(commit) = notes.filter(|commit| loose.contains(commit)) {
            commits.push(commit);
            notes = repo.commit(commit)?.parents.first().copied();
        }
        for commit in commits.into_iter().filter(|commit| loose.contains(commit)) {
            ours.push((commit, BytePath::default()));
            repo.tree_of(Some(commit)).ok().flatten().and_then(|tree| graph.add(tree));
        }
        ours.extend(graph.nodes.iter().map(|node| (node.item.oid, node.name.clone())));
        // An empty file is what a power cut leaves, and git could not pack it.
        let is_small = |oid| repo.loose_path(oid).metadata().is_ok_and(|file| (1..LARGE_OBJECT).contains(&file.len()));
        ours.retain(|(oid, _)| loose.remove(oid) && is_small(*oid));

        let mut old = Vec::new();
        for oid in &loose {
            let is_tree = || repo.header(*oid).is_some_and(|(kind, _)| kind == ObjectKind::Tree);
            if !seen.contains(oid) && is_tree() && scaffold::is_root(repo, *oid, known) {
                scaffold::collect(repo, *oid, &|oid| loose.contains(&oid) && repo.has(oid), &mut seen, &mut old)?;
            }
        }
        // Leave the small objects loose: they may be git's own.
        let (trees, files): (Vec<_>, Vec<_>) = old.into_iter().partition(|part| part.item.as_tree().is_some());
        ours.extend(files.into_iter().map(named));
        Ok(Loose { content: ours, superseded: trees.into_iter().map(named).collect() })
    }

    pub fn objects(&self) -> impl Iterator<Item = Oid> {
        self.content.iter().chain(&self.superseded).map(|(oid, _)| *oid)
    }
}

fn named(part: Part) -> Named {
    (part.item.oid, part.place.into())
}

/// The scaffold of the timelines, as we read them and as their ref has them.
fn current_scaffold(repo: &Repo) -> Result<(HashSet<Oid>, Vec<Part>)> {
    let is_tree = |oid: Oid| repo.header(oid).is_some_and(|(kind, _)| kind == ObjectKind::Tree);
    let mut roots: Vec<Oid> = Timelines::load(repo)?.root().into_iter().collect();
    roots.extend(repo.refs.get(TIMELINE_REF.as_bytes()).ok().flatten());
    let (mut seen, mut parts) = (HashSet::new(), Vec::new());
    for root in roots.into_iter().filter(|root| is_tree(*root)) {
        scaffold::collect(repo, root, &|oid| repo.has(oid), &mut seen, &mut parts)?;
    }
    Ok((seen, parts))
}

/// The trees that the user's refs and tags name, such as a backup of the timeline's ref.
fn trees_of_other_refs(repo: &Repo) -> Result<Vec<Oid>> {
    let format = "--format=%(objecttype) %(objectname)%0a%(*objecttype) %(*objectname)";
    let listing = repo.git(["for-each-ref", format]).text()?;
    Ok(listing.lines().filter_map(|line| Oid::parse(line.strip_prefix("tree ")?)).collect())
}

/// Packs, and lets every record be.
pub fn without_pruning(repo: &Repo) -> Result<Packed> {
    let mut ledger = Ledger::open(repo)?;
    let (_, mut graph) = needs::survey(repo)?;
    run(repo, &mut ledger, &mut graph, &Timelines::load(repo)?.ids()?, WORTH_PACKING, &HashSet::new())
}

/// Packs if at least `threshold` objects are loose. While git collects garbage, it is left to git.
///
/// The objects in `leaving` are loose, stay so, and are taken out of our packs.
pub fn run(
    repo: &Repo,
    ledger: &mut Ledger<'_>,
    graph: &mut Graph<'_>,
    known: &[TimelineId],
    threshold: usize,
    leaving: &HashSet<Oid>,
) -> Result<Packed> {
    let mut packer = Packer { repo, ledger, leaving, done: Packed::default() };
    let mut attempt = || {
        if repo.is_git_collecting() {
            return Ok(());
        }
        packer.take_stock()?;
        packer.delete_spent()?;
        let mut loose = Loose::find(repo, graph, known, || repo.lock_refs())?;
        loose.content.retain(|(oid, _)| !leaving.contains(oid));
        let is_due = loose.objects().count() >= threshold || packer.ledger.content.packs.len() > MANY_PACKS;
        if is_due || !leaving.is_empty() { packer.pack(loose) } else { packer.ledger.save() }
    };
    // A gc that starts meanwhile moves files away under us.
    attempt().or_else(|_| attempt())?;
    Ok(packer.done)
}

struct Packer<'a, 'r> {
    repo: &'a Repo,
    ledger: &'a mut Ledger<'r>,
    leaving: &'a HashSet<Oid>,
    done: Packed,
}

impl Packer<'_, '_> {
    /// Takes over the packs of recent checkpoints, and gives up those that git has taken.
    fn take_stock(&mut self) -> Result<()> {
        let (repo, content) = (self.repo, &mut self.ledger.content);
        let new: Vec<Pack<'_>> = repo.new_packs().collect();
        content.packs.retain(|name| new.iter().all(|pack| pack.name != *name));
        content.packs.extend(new.iter().map(|pack| pack.name.clone()));
        content.packs.retain(|name| repo.pack(name).is_still_ours());
        content.spent_packs.retain(|name| repo.pack(name).is_still_ours());
        self.ledger.save()?;
        new.iter().try_for_each(Pack::adopt)
    }

    fn delete_spent(&mut self) -> Result<()> {
        let repo = self.repo;
        let is_due = |name: &String| files::age(&repo.pack(name).file("pack")).is_some_and(|age| age > GRACE);
        let due: Vec<String> = self.ledger.content.spent_packs.iter().filter(|name| is_due(name)).cloned().collect();
        if due.is_empty() {
            return Ok(());
        }
        edit::empty_reflog(repo)?;
        let mut backed_up = HashSet::new();
        for root in trees_of_other_refs(repo)? {
            scaffold::collect(repo, root, &|oid| repo.has(oid), &mut backed_up, &mut Vec::new())?;
        }
        for name in due {
            let objects = repo.pack(&name).objects()?;
            // Dropping the newest record makes an old tree current again.
            let _nobody_writes = repo.lock_refs()?;
            let (current, _) = current_scaffold(repo)?;
            if objects.iter().any(|oid| current.contains(oid) || backed_up.contains(oid)) {
                self.ledger.content.packs.push(name.clone());
            } else if !self.delete_pack(&name)? {
                continue;
            }
            self.ledger.content.spent_packs.retain(|other| *other != name);
        }
        Ok(())
    }

    fn pack(&mut self, loose: Loose) -> Result<()> {
        let Loose { content, superseded } = loose;
        let list = |name: &String| Ok((name.clone(), self.repo.pack(name).objects()?));
        let mut packs: Vec<(String, Vec<Oid>)> = self.ledger.content.packs.iter().map(list).collect::<Result<_>>()?;
        packs.sort_by_key(|(_, objects)| objects.len());
        let (mut merged, mut count) = (Vec::new(), content.len());
        for (name, mut objects) in packs {
            let all = objects.len();
            objects.retain(|oid| !self.leaving.contains(oid));
            if merged.is_empty() && content.is_empty() || all <= GROWTH * count || objects.len() < all {
                count += objects.len();
                merged.push((name, objects));
            }
        }
        self.write(&content, merged, |ledger| &mut ledger.content.packs)?;

        // The older packs stay until they are old enough to be deleted.
        let newest = self.ledger.content.spent_packs.iter().skip(MAX_SPENT_PACKS - 1);
        let merged = newest.map(|name| Ok((name.clone(), self.repo.pack(name).objects()?))).collect::<Result<_>>()?;
        self.write(&superseded, merged, |ledger| &mut ledger.content.spent_packs)
    }

    /// Writes one pack in place of these loose objects and packs, and notes it in a `list` of the ledger.
    fn write(
        &mut self,
        loose: &[Named],
        merged: Vec<(String, Vec<Oid>)>,
        list: impl for<'l> Fn(&'l mut Ledger<'_>) -> &'l mut Vec<String>,
    ) -> Result<()> {
        if loose.is_empty() && merged.len() < 2 && (merged.is_empty() || self.leaving.is_empty()) {
            return self.ledger.save();
        }
        let repo = self.repo;
        let mut input: String = loose.iter().map(|(oid, name)| format!("{oid} {name}\n")).collect();
        input.extend(merged.iter().flat_map(|(_, objects)| objects).map(|oid| format!("{oid}\n")));
        let directory = repo.pack_directory();
        let git = repo.git(["-c", "core.fsync=pack,pack-metadata", "pack-objects", "-q", "--delta-base-offset"]);
        let written =
            git.args(["--threads=1", "--no-write-bitmap-index"]).arg(directory.join("pack")).input(input).text()?;
        let written: Vec<String> = written.lines().map(str::to_owned).collect();
        File::open(&directory).and_then(|directory| directory.sync_all()).context("cannot write a pack to disk")?;
        self.done.freed -= written.iter().map(|name| repo.pack(name).room() as i64).sum::<i64>();
        list(self.ledger).retain(|name| !written.contains(name));
        list(self.ledger).extend(written.iter().cloned());
        self.ledger.save()?;

        for (oid, _) in loose {
            self.done.freed += files::delete(&repo.loose_path(*oid))? as i64;
        }
        self.done.objects += loose.len();
        for (name, _) in merged.iter().filter(|(name, _)| !written.contains(name)) {
            if self.delete_pack(name)? {
                list(self.ledger).retain(|other| other != name);
            }
        }
        self.ledger.save()
    }

    /// False if git may be reading it.
    fn delete_pack(&mut self, name: &str) -> Result<bool> {
        let freed = self.repo.pack(name).delete()?;
        self.done.freed += freed.unwrap_or(0) as i64;
        Ok(freed.is_some())
    }
}

/// The packs that we wrote.
pub fn ours(repo: &Repo) -> Vec<Pack<'_>> {
    let mut names: BTreeSet<String> = repo.new_packs().map(|pack| pack.name).collect();
    names.extend(ledger::packs(repo));
    names.iter().map(|name| repo.pack(name)).collect()
}
