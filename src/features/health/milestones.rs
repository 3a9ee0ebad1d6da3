//! Milestones' refs, commits and notes. All three can be made again from a record.

use std::collections::HashSet;

use anyhow::Result;

use super::Visit;
use super::leftovers::files_below;
use super::survey::{check_readable, is_sound, set_aside};
use crate::base::{BytePath, Fault, count, printable, some_of};
use crate::engine::milestone::notes::{self, NOTES_REF, Note, Notes};
use crate::engine::milestone::{self, Milestone, REF_PREFIX, slug};
use crate::engine::store::{Entry, Record, Timelines};
use crate::git::{ObjectKind, Oid};

impl Visit<'_> {
    pub(super) fn milestones(&mut self, entries: &[Entry]) -> Result<()> {
        let are_notes_whole = self.notes_ref()?;
        for name in self.unreadable_names() {
            self.unreadable_ref(&name, entries)?;
        }
        for milestone in milestone::all(self.repo)? {
            self.commit(&milestone, entries)?;
        }
        if are_notes_whole { self.missing_notes() } else { Ok(()) }
    }

    fn unreadable_names(&self) -> Vec<String> {
        let directory = self.repo.location.common_dir.join(REF_PREFIX);
        let name = |path: std::path::PathBuf| Some(path.strip_prefix(&directory).ok()?.to_str()?.to_owned());
        let names = files_below(&directory).into_iter().filter_map(name);
        names.filter(|name| milestone::named(self.repo, name).is_err()).collect()
    }

    fn unreadable_ref(&mut self, name: &str, entries: &[Entry]) -> Result<()> {
        let (repo, ref_name) = (self.repo, format!("{REF_PREFIX}{name}"));
        // An error here means that the ref may be sound, and only closed to this user.
        std::fs::read(repo.location.common_dir.join(&ref_name))?;
        let recorded = self.record_named(name, entries).and_then(|record| Some(record.meta.milestone?.commit));
        let commit = recorded.filter(|commit| repo.has(*commit)).or_else(|| self.fetched_commit_named(name));
        let remedy = commit.map_or("delete it; fetch or import that milestone again", |_| "put it back");
        if self.found(format!("{} is unreadable, which stops git gc and git fetch", printable(&ref_name)), remedy) {
            let _lock = repo.lock_refs()?;
            commit.map_or_else(|| self.remove_ref(&ref_name), |commit| repo.set_own_ref(&ref_name, commit))?;
        }
        Ok(())
    }

    /// The newest record that was given this name, as it stands after any repair.
    fn record_named(&self, name: &str, entries: &[Entry]) -> Option<Record> {
        let has_name = |record: &Record| record.meta.milestone.as_ref().is_some_and(|naming| naming.name == name);
        let found = entries.iter().filter_map(|entry| entry.load(self.repo).ok()).find(has_name)?;
        Timelines::load(self.repo).ok()?.record(found.position?).ok()?
    }

    /// A milestone from elsewhere has no record, but its note leads to its commit.
    fn fetched_commit_named(&self, name: &str) -> Option<Oid> {
        let named: HashSet<Oid> = milestone::all(self.repo).ok()?.iter().map(|milestone| milestone.commit).collect();
        let unnamed = Notes::load(self.repo).ok()?.commits().ok()?.into_iter().filter(|oid| !named.contains(oid));
        let commits =
            unnamed.filter(|oid| self.repo.has(*oid)).filter_map(|oid| Some((self.repo.commit(oid).ok()?, oid)));
        let fitting = commits.filter(|(commit, oid)| {
            slug(commit.subject()).as_deref() == Some(name) || name.ends_with(&format!("-{}", oid.short()))
        });
        fitting.max_by_key(|(commit, _)| commit.time).map(|(_, oid)| oid)
    }

    fn commit(&mut self, milestone: &Milestone, entries: &[Entry]) -> Result<()> {
        let (repo, shown) = (self.repo, printable(&milestone.name));
        let commit =
            is_sound(repo, milestone.commit, ObjectKind::Commit).then(|| repo.commit(milestone.commit).ok()).flatten();
        let lost = commit.as_ref().map(|commit| self.survey.lost_in(commit.tree)).transpose()?;
        let own = commit.as_ref().and_then(|_| milestone.own_record(repo).ok()?);
        self.health.snapshots += usize::from(own.is_none());
        // Made again from its record, the commit would bring back what the rewrite took out.
        let is_rewritten = own.as_ref().is_some_and(|record| milestone.is_rewritten(record));
        let own = own.filter(|_| !is_rewritten);
        self.health.rewritten.extend(is_rewritten.then(|| milestone.name.clone()));
        let what = match lost {
            Some(lost) if lost.is_empty() => return Ok(()),
            Some(lost) => {
                let paths = lost.into_iter().map(|path| if path.is_empty() { BytePath::from(".") } else { path });
                format!("the milestone \"{shown}\" lost {}", some_of(paths))
            }
            None => format!("the milestone \"{shown}\" names no readable commit"),
        };
        let damaged = [self.survey.damaged(), vec![milestone.commit]].concat();
        damaged.iter().try_for_each(|oid| check_readable(repo, *oid))?;
        let record = own.or_else(|| self.record_named(&milestone.name, entries).filter(|_| commit.is_none()));
        let remedy = match (&record, &commit) {
            (Some(_), _) => "make its commit again from its record",
            (None, Some(_)) => "keep the rest under that name; fetch or import it again for the whole",
            (None, None) => "delete the name; fetch or import that milestone again",
        };
        if !self.found(what, remedy) {
            return Ok(());
        }
        damaged.iter().try_for_each(|oid| set_aside(repo, *oid))?;
        match (record, commit) {
            (Some(record), _) => milestone::remake(repo, record, &milestone.name),
            (None, Some(commit)) => {
                let time = milestone.record(repo).map_or_else(|_| chrono::Local::now().into(), |old| old.meta.time);
                let kept =
                    repo.write_commit(self.survey.salvage(commit.tree)?.0, &commit.parents, &commit.message, time)?;
                let _lock = repo.lock_refs()?;
                repo.set_own_ref(&milestone.ref_name(), kept)
            }
            (None, None) => repo.lock_refs().and_then(|_lock| self.remove_ref(&milestone.ref_name())),
        }
    }

    /// Whether the notes can be read when this returns.
    fn notes_ref(&mut self) -> Result<bool> {
        let repo = self.repo;
        let tip = repo.refs.get(NOTES_REF.as_bytes());
        let (mut pending, mut seen): (Vec<Oid>, _) = (tip.iter().flatten().copied().collect(), HashSet::new());
        let (mut trees, mut damaged) = (Vec::new(), Vec::new());
        while let Some(oid) = pending.pop() {
            match is_sound(repo, oid, ObjectKind::Commit).then(|| repo.commit(oid)) {
                Some(Ok(commit)) => {
                    trees.extend(commit.tree);
                    pending.extend(commit.parents.into_iter().filter(|parent| seen.insert(*parent)));
                }
                _ => damaged.push(oid),
            }
        }
        self.survey.read(trees.iter().copied());
        let mut has_loss = |tree: &Oid| self.survey.lost_in(Some(*tree)).map_or(true, |lost| !lost.is_empty());
        if tip.is_ok() && damaged.is_empty() && !trees.iter().any(&mut has_loss) {
            return Ok(true);
        }
        damaged.extend(self.survey.damaged());
        damaged.iter().try_for_each(|oid| check_readable(repo, *oid))?;
        if !self.found(format!("{NOTES_REF} is damaged"), "keep the notes that can be read, and write ours again") {
            return Ok(false);
        }
        damaged.iter().try_for_each(|oid| set_aside(repo, *oid))?;
        let _lock = repo.lock_refs()?;
        let Some(kept) = self.survey.salvage(trees.first().copied())?.0 else {
            return self.remove_ref(NOTES_REF).map(|()| true);
        };
        let now = chrono::Local::now().into();
        repo.set_own_ref(NOTES_REF, repo.write_commit(Some(kept), &[], "Notes repaired by 'git milestone'", now)?)?;
        Ok(true)
    }

    fn missing_notes(&mut self) -> Result<()> {
        let (repo, mut missing) = (self.repo, Vec::new());
        let (milestones, notes) = (milestone::all(repo)?, Notes::load(repo)?);
        for milestone in milestones.iter().filter(|milestone| notes.has(milestone.commit).is_ok_and(|has| !has)) {
            match milestone.own_record(repo) {
                Ok(Some(record)) if !milestone.is_rewritten(&record) => {
                    missing.push((milestone.commit, Note::of(&record).to_bytes()?))
                }
                Err(error) if Fault::of(&error) == Fault::NewerFormat => return Err(error),
                _ => {}
            }
        }
        if !missing.is_empty()
            && self.found(format!("no note for {}", count(missing.len(), "milestone")), "write what is missing again")
        {
            let _lock = repo.lock_refs()?;
            notes::write(repo, missing)?;
        }
        Ok(())
    }
}
