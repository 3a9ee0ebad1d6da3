//! Trees that name a nested repository's commit by an id of another hash function.
//!
//! The first release wrote them. Git cannot parse such a tree, so `git fsck` and `git gc` fail for as
//! long as it is in the object store. The repair writes each one again without that entry.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use bstr::ByteSlice;
use rayon::prelude::*;

use super::survey::Survey;
use super::{Visit, eviction};
use crate::base::{BytePath, count, if_present, some_of};
use crate::engine::milestone::notes::{self, Notes};
use crate::engine::milestone::{self, Milestone};
use crate::engine::snapshot::{SkipReason, Skipped};
use crate::engine::store::{Editor, Entry, Record, TIMELINE_REF, Timelines};
use crate::git::{Item, Mode, ObjectKind, Oid, Repo, Tree, TreeId};

/// In bytes: SHA-1 and SHA-256.
const ID_LENGTHS: [usize; 2] = [20, 32];

/// What a malformed tree was meant to say.
#[derive(Clone, Default)]
struct Reading {
    sound: Tree,
    /// The names of the nested repositories.
    nested: Vec<BytePath>,
}

impl Visit<'_> {
    /// Returns the entries as they stand afterwards.
    pub(super) fn mixed_hashes(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let repo = self.repo;
        let milestones = milestone::all(repo)?;
        let tree_of = |milestone: &Milestone| repo.commit(milestone.commit).ok()?.tree;
        self.survey.read(entries.iter().map(|entry| entry.oid).chain(milestones.iter().filter_map(tree_of)));
        // `git fsck` also reads what nothing names any more.
        let suspects = [self.survey.damaged(), eviction::recent_objects(repo)?].concat();
        let malformed: HashMap<Oid, Reading> =
            suspects.into_par_iter().filter_map(|oid| Some((oid, read_malformed(repo, oid)?))).collect();
        if malformed.is_empty() {
            return Ok(entries);
        }
        let names: BTreeSet<&BytePath> = malformed.values().flat_map(|reading| &reading.nested).collect();
        let what = format!(
            "git fsck and git gc fail on {}, because a nested repository uses another hash function: {}",
            count(malformed.len(), "malformed tree"),
            some_of(names)
        );
        if !self.found(what, "take that entry out of the snapshots, and keep all their files") {
            malformed.keys().for_each(|oid| self.survey.excuse(*oid));
            return Ok(entries);
        }

        let state_dirs = repo.git_dirs().map(|git_dir| git_dir.join("milestones")).filter(|path| path.is_dir());
        let mut locks = vec![repo.lock(&repo.location.shared_state_dir().join("upkeep.lock"))?];
        for directory in state_dirs {
            locks.push(repo.lock(&directory.join("worktree.lock"))?);
            // The cache would put the malformed trees into the next checkpoint.
            if_present(std::fs::remove_file(directory.join("stat-cache")))?;
        }
        Mender { repo, malformed: &malformed, done: HashMap::new() }.mend_all()?;
        eviction::evict(repo, &malformed.into_keys().collect())?;
        self.survey = Survey::new(repo);
        let timelines = Timelines::load(repo)?;
        entries.iter().filter_map(|entry| timelines.entry(entry.position).transpose()).collect()
    }
}

struct Mender<'a> {
    repo: &'a Repo,
    malformed: &'a HashMap<Oid, Reading>,
    done: HashMap<Oid, (TreeId, Vec<BytePath>)>,
}

impl Mender<'_> {
    /// Records first, then notes, then refs. After a crash, a second run makes the same commits.
    fn mend_all(&mut self) -> Result<()> {
        let repo = self.repo;
        let mut editor = Editor::begin(repo)?;
        // Other damage is for the repairs that follow.
        for original in editor.timelines.all_entries()?.filter_map(|entry| entry.ok()?.load(repo).ok()) {
            let mut record = original.clone();
            self.record(&mut record)?;
            if record != original {
                editor.replace(&mut record)?;
            }
        }
        let _lock = editor.commit()?;
        let mut our_refs = vec![TIMELINE_REF.to_owned()];
        for milestone in milestone::all(repo)? {
            let commit = self.commit(milestone.commit)?;
            if commit != milestone.commit {
                let note = Notes::load(repo).and_then(|notes| notes.bytes(milestone.commit)).ok().flatten();
                notes::write(repo, note.map(|note| (commit, note)).into_iter().collect())?;
                repo.set_own_ref(&milestone.ref_name(), commit)?;
            }
            our_refs.push(milestone.ref_name());
        }
        // With `core.logAllRefUpdates=always`, a reflog would go on naming the malformed trees.
        for name in our_refs {
            if repo.git(["reflog", "exists", &name]).outcome()?.status.success() {
                repo.git(["reflog", "expire", "--expire=all", &name]).uninterruptible().run()?;
            }
        }
        Ok(())
    }

    fn record(&mut self, record: &mut Record) -> Result<()> {
        let snapshot = &mut record.snapshot;
        for tree in [&mut snapshot.state.files.staged, &mut snapshot.state.files.disk] {
            let (mended, nested) = self.tree(*tree)?;
            *tree = mended;
            // A restore must not take its absence to mean that it did not exist.
            for path in nested {
                if !snapshot.skipped.iter().any(|skipped| skipped.path == path) {
                    snapshot.skipped.push(Skipped { path, reason: SkipReason::Unreadable });
                    snapshot.skipped.sort();
                }
            }
        }
        if let Some(naming) = &mut record.meta.milestone {
            naming.commit = self.commit(naming.commit)?;
        }
        Ok(())
    }

    /// The same commit with its tree mended.
    fn commit(&mut self, oid: Oid) -> Result<Oid> {
        let repo = self.repo;
        let Some(Ok(commit)) = repo.has(oid).then(|| repo.commit(oid)) else { return Ok(oid) };
        let (tree, nested) = self.tree(commit.tree)?;
        if nested.is_empty() {
            return Ok(oid);
        }
        let tree = tree.map_or_else(|| repo.write(ObjectKind::Tree, Vec::new()), Ok)?;
        let content = repo.read(oid)?.replacen(repo.tree_oid(commit.tree).to_string(), tree.to_string(), 1);
        repo.write(ObjectKind::Commit, content)
    }

    /// The tree without the nested repositories that make it malformed, and their paths.
    fn tree(&mut self, id: TreeId) -> Result<(TreeId, Vec<BytePath>)> {
        let Some(oid) = id.filter(|oid| self.repo.has(*oid)) else { return Ok((id, Vec::new())) };
        if let Some(known) = self.done.get(&oid) {
            return Ok(known.clone());
        }
        let as_it_is = || Reading { sound: Tree::clone(&self.repo.tree(id).unwrap_or_default()), nested: Vec::new() };
        let Reading { sound, mut nested } = self.malformed.get(&oid).cloned().unwrap_or_else(as_it_is);
        let mut mended = Tree::new();
        for (name, item) in sound {
            if item.mode != Mode::Tree {
                mended.insert(name, item);
                continue;
            }
            let (subtree, below) = self.tree(Some(item.oid))?;
            nested.extend(below.iter().map(|path| name.join(path)));
            mended.extend(subtree.map(|subtree| (name, Item::tree(subtree))));
        }
        let id = if nested.is_empty() { id } else { self.repo.write_tree(&mended)? };
        self.done.insert(oid, (id, nested.clone()));
        Ok((id, nested))
    }
}

/// `None` for a sound tree, and for any other kind of damage.
fn read_malformed(repo: &Repo, oid: Oid) -> Option<Reading> {
    if repo.header(oid)?.0 != ObjectKind::Tree {
        return None;
    }
    let content = repo.try_read(oid).ok()??.1;
    if !content.contains_str(Mode::Gitlink.octal()) || repo.tree(Some(oid)).is_ok() {
        return None;
    }
    let reading = read_entries(&content, oid.as_bytes().len()).filter(|reading| !reading.nested.is_empty())?;
    (repo.hash(ObjectKind::Tree, &content).ok()? == oid).then_some(reading)
}

/// A tree does not say how long an id is. After a gitlink's, only one length leads to another entry
/// or to the end.
fn read_entries(mut rest: &[u8], own_length: usize) -> Option<Reading> {
    let mut reading = Reading::default();
    while !rest.is_empty() {
        let (mode, name, from_id) = entry_start(rest)?;
        let fits =
            |length: &usize| from_id.get(*length..).is_some_and(|next| next.is_empty() || entry_start(next).is_some());
        let length = match mode {
            Mode::Gitlink => ID_LENGTHS.into_iter().find(fits)?,
            _ => own_length,
        };
        let (id, next) = from_id.split_at_checked(length)?;
        if length == own_length {
            let oid = Oid::from_bytes(id)?;
            reading.sound.insert(name.into(), Item { mode, oid });
        } else {
            reading.nested.push(name.into());
        }
        rest = next;
    }
    Some(reading)
}

/// An entry's mode, its name, and all that follows.
fn entry_start(bytes: &[u8]) -> Option<(Mode, &[u8], &[u8])> {
    let (octal, rest) = bytes.split_once_str(" ")?;
    let modes = [Mode::File, Mode::Executable, Mode::Symlink, Mode::Gitlink, Mode::Tree];
    let (name, from_id) = rest.split_once_str("\0")?;
    Some((modes.into_iter().find(|mode| mode.octal().as_bytes() == octal)?, name, from_id))
}
