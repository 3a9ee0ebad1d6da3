//! Changing the timelines: one lock, any number of edits, one ref update.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::record::FORMAT_VERSION;
use super::{
    Entry, INFO_FILE, Position, Record, TimelineId, TimelineInfo, Timelines, VERSION_FILE, as_damage, id_file, tip,
};
use crate::base::{BytePath, is_damage};
use crate::git::{Item, Lock, Repo};

/// Holds the lock on our refs. Nothing is visible before [`Editor::commit`].
pub struct Editor<'r> {
    /// As they were when the lock was taken.
    pub timelines: Timelines<'r>,
    edits: Vec<(BytePath, Option<Item>)>,
    /// The place of the next record that is appended.
    next: Option<Position>,
    /// Whether an existing record is changed or dropped.
    rewrites: bool,
    lock: Lock,
}

impl<'r> Editor<'r> {
    pub fn begin(repo: &'r Repo) -> Result<Self> {
        // Other worktrees should not wait while a large snapshot goes to disk.
        if repo.has_much_to_flush() {
            repo.flush()?;
        }
        let lock = repo.lock_refs()?;
        Ok(Editor { timelines: Timelines::load(repo)?, edits: Vec::new(), next: None, rewrites: false, lock })
    }

    /// Where [`Editor::append`] will put the next record. It starts this worktree's timeline.
    pub fn next_position(&mut self) -> Result<Position> {
        if let Some(next) = self.next {
            return Ok(next);
        }
        let repo = self.timelines.repo;
        // A damaged timeline stays as it is, for `doctor --fix`, and saving goes on in a new one.
        let own = self.timelines.own()?.filter(|own| self.timelines.damage_at_end(*own).is_none());
        let timeline = own.unwrap_or_else(TimelineId::random);
        let is_file_anothers = || {
            let replaces_noted =
                self.timelines.own().ok().flatten().is_some_and(|own| is_named_in(&id_file(repo), own));
            repo.location.is_borrowed_worktree()
                && !replaces_noted
                && (id_file(repo).exists() || repo.location.has_usual_worktree())
        };
        if !is_named_in(&id_file(repo), timeline) && !is_file_anothers() {
            repo.scratch()?.replace(&id_file(repo), format!("{timeline}\n").as_bytes(), true)?;
        }
        let stored = self.timelines.info(timeline)?;
        let info = TimelineInfo {
            worktree: repo.root()?.into(),
            is_main: !repo.location.is_linked_worktree(),
            ..stored.clone()
        };
        if info != stored {
            self.set_info(timeline, info)?;
        }
        Ok(*self.next.insert(Position { timeline, sequence: self.timelines.next_sequence(timeline)? }))
    }

    /// Adds a record to this worktree's timeline.
    pub fn append(&mut self, record: &mut Record) -> Result<()> {
        let position = self.next_position()?;
        self.next = Some(Position { sequence: position.sequence + 1, ..position });
        self.put(record, position, false)
    }

    /// Adds a record to any worktree's timeline. It must be this editor's only new record.
    pub fn append_to(&mut self, timeline: TimelineId, record: &mut Record) -> Result<()> {
        self.put(record, Position { timeline, sequence: self.timelines.next_sequence(timeline)? }, false)
    }

    /// Stores a changed record in its old place. Its id stays.
    pub fn replace(&mut self, record: &mut Record) -> Result<()> {
        let position = record.position.context("the record is not on a timeline")?;
        let old =
            self.timelines.entry(position)?.with_context(|| format!("the record {} has expired", record.short_id()))?;
        self.edits.push((old.path(), None));
        self.rewrites = true;
        self.put(record, position, old.is_relied_on)
    }

    /// Drops a record. Its id is never given out again.
    pub fn remove(&mut self, entry: &Entry) -> Result<()> {
        let Position { timeline, sequence } = entry.position;
        if sequence + 1 == self.timelines.end(timeline)? && sequence >= self.timelines.info(timeline)?.spent {
            self.set_info(timeline, TimelineInfo { spent: sequence + 1, ..self.timelines.info(timeline)? })?;
        }
        self.edits.push((entry.path(), None));
        self.rewrites = true;
        Ok(())
    }

    /// Drops a timeline that no worktree writes to any more.
    pub fn remove_timeline(&mut self, timeline: TimelineId) {
        self.edits.push((timeline.to_string().into(), None));
        self.rewrites = true;
    }

    /// Returns the lock, for refs that have to change together with the timeline.
    pub fn commit(mut self) -> Result<Lock> {
        let Timelines { repo, root } = self.timelines;
        if self.timelines.is_root_lost() {
            repo.scratch()?.replace(&tip::loss_note_path(repo), b"", true)?;
        }
        if repo.find(root, VERSION_FILE.as_bytes())?.is_none_or(|file| !repo.has(file.oid)) {
            self.edits.push((VERSION_FILE.into(), Some(Item::file(repo.write_blob(format!("{FORMAT_VERSION}\n"))?))));
        }
        tip::write(repo, repo.edit_tree(root, &self.edits)?.context("the timeline has a version")?)?;
        if self.rewrites {
            tip::sync_copy(repo);
        }
        Ok(self.lock)
    }

    fn put(&mut self, record: &mut Record, position: Position, is_relied_on: bool) -> Result<()> {
        let oid = record.store(self.timelines.repo, position)?;
        let entry = Entry {
            position,
            time: record.meta.time.timestamp(),
            kind: record.meta.kind,
            holds_at_risk: !record.at_risk.is_empty(),
            is_relied_on,
            oid,
        };
        self.edits.push((entry.path(), Some(Item::tree(oid))));
        Ok(())
    }

    fn set_info(&mut self, timeline: TimelineId, info: TimelineInfo) -> Result<()> {
        let file =
            self.timelines.repo.write_blob(toml::to_string(&TimelineInfo { version: FORMAT_VERSION, ..info })?)?;
        self.edits.push((format!("{timeline}/{INFO_FILE}").into(), Some(Item::file(file))));
        Ok(())
    }
}

impl Timelines<'_> {
    pub(super) fn next_sequence(&self, timeline: TimelineId) -> Result<u32> {
        Ok(self.end(timeline)?.max(self.info(timeline)?.spent))
    }

    /// What is lost of the parts that adding a record has to read.
    pub fn damage_at_end(&self, timeline: TimelineId) -> Option<anyhow::Error> {
        let is_there = self.repo.tree(self.root).is_ok_and(|root| root.contains_key(timeline.to_string().as_bytes()));
        if !is_there && (self.is_root_lost() || tip::loss_note_path(self.repo).exists()) {
            return Some(as_damage(anyhow!("its top tree is missing")));
        }
        self.next_sequence(timeline).err().filter(is_damage)
    }

    pub fn is_root_lost(&self) -> bool {
        self.root.is_none() && tip::was_written(self.repo)
    }

    /// Whether a worktree that still exists writes to this timeline.
    pub fn is_live(&self, timeline: TimelineId) -> bool {
        git_dir_of(self.repo, timeline).is_some()
    }

    /// Puts the ref back if something else deleted or replaced it.
    pub fn repair_ref(&self) -> Result<()> {
        if self.root.is_some() && self.repo.refs.get(tip::TIMELINE_REF.as_bytes()).ok().flatten() != self.root {
            Editor::begin(self.repo)?.commit()?;
        }
        Ok(())
    }
}

/// The git directory of the worktree that writes to a timeline, if it still exists.
pub fn git_dir_of(repo: &Repo, timeline: TimelineId) -> Option<PathBuf> {
    repo.git_dirs().find(|git_dir| is_named_in(&git_dir.join("milestones/timeline"), timeline))
}

impl Repo {
    /// The git directories of all worktrees.
    pub fn git_dirs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let common = self.location.common_dir.clone();
        let linked = std::fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
        linked.map(|entry| entry.path()).chain([common])
    }
}

fn is_named_in(id_file: &Path, timeline: TimelineId) -> bool {
    std::fs::read(id_file).is_ok_and(|content| TimelineId::parse(&content) == Some(timeline))
}
