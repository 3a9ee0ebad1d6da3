//! One worktree with its settings: where snapshots become records.

mod approval;
mod linking;
pub mod upkeep;

use std::path::PathBuf;

use anyhow::Result;
use chrono::TimeDelta;

pub use approval::{approve_settings, load_settings};
pub use linking::SWITCH_KEY;

use crate::base::settings::{Loaded, Settings};
use crate::base::{is_damage, trace};
use crate::engine::snapshot::{self, CacheUpdate, Limits, RefTable, Scanned, Skipped, Snapshot};
use crate::engine::store::{
    AtRisk, Editor, Kind, Position, Record, RecordMeta, Timelines, keep_dropped_tips, kept_lfs,
};
use crate::engine::{backups, spare};
use crate::git::{Location, Lock, Repo};

/// Before a loss, an identical checkpoint is reused only if it is younger than this. An older one would expire too
/// soon.
const MAX_REUSED_AGE: TimeDelta = TimeDelta::hours(1);

pub struct Workspace {
    pub repo: Repo,
    pub settings: Settings,
    /// Keys of the repository's settings file that are not in effect until it is approved.
    pub unapproved: Vec<&'static str>,
    /// A broken settings file must not switch protection off, so `settings` has whatever could be read.
    pub settings_mistake: Option<anyhow::Error>,
    /// If it was opened as a child, the common directories of the repositories around it.
    parents: Vec<PathBuf>,
}

pub struct Checkpointed {
    pub record: Record,
    /// False if the newest record already held everything; `record` is then that one.
    pub is_new: bool,
    /// What this record skips and the one before it did not.
    pub newly_skipped: Vec<Skipped>,
    /// Why the record before it could not be read.
    pub damage: Option<anyhow::Error>,
}

impl Workspace {
    /// Fails in a bare repository.
    pub fn new(repo: Repo) -> Result<Workspace> {
        repo.root()?;
        let Loaded { settings, unapproved, mistake } = load_settings(&repo);
        Ok(Workspace { repo, settings, unapproved, settings_mistake: mistake, parents: Vec::new() })
    }

    /// For hooks and background work. Whatever a user asks for starts in `ops::open`.
    pub fn open(location: Location) -> Result<Workspace> {
        Workspace::new(Repo::open(location)?)
    }

    pub fn timelines(&self) -> Result<Timelines<'_>> {
        Timelines::load(&self.repo)
    }

    pub fn automatic_limits(&self) -> Limits {
        Limits::automatic(&self.repo, &self.settings.checkpoint)
    }

    /// Waits until no other process is reading or restoring this worktree.
    pub fn lock(&self) -> Result<LockedWorkspace<'_>> {
        Ok(self.enter(Some(self.repo.lock_worktree()?)))
    }

    /// For the last look before a loss, which goes on without the lock if that stays taken.
    pub fn lock_if_possible(&self) -> Result<LockedWorkspace<'_>> {
        Ok(self.enter(self.repo.try_lock_worktree()?))
    }

    /// For a look that records nothing. It works in a read-only repository too.
    pub fn lock_for_reading(&self) -> Result<LockedWorkspace<'_>> {
        if !self.repo.is_read_only() {
            return self.lock();
        }
        self.repo.use_scratch_elsewhere()?;
        Ok(LockedWorkspace { workspace: self, lock: None })
    }

    fn enter(&self, lock: Option<Lock>) -> LockedWorkspace<'_> {
        self.repo.clear_stale_git_locks();
        spare::settle(&self.repo);
        LockedWorkspace { workspace: self, lock }
    }

    /// Takes an automatic checkpoint, unless nothing changed. A routine one fails if the disk is low.
    pub fn checkpoint(&self, meta: RecordMeta) -> Result<Checkpointed> {
        // Check for room before the scan, which stores large files as it reads them.
        upkeep::require_room(self, meta.kind)?;
        let locked = self.lock()?;
        let scanned = locked.scan(self.automatic_limits())?;
        locked.record_unless_held(scanned, meta, AtRisk::default())
    }
}

pub struct LockedWorkspace<'w> {
    pub workspace: &'w Workspace,
    /// Without it the stat cache is not written, and is read only if the repository is read-only.
    lock: Option<Lock>,
}

impl<'w> LockedWorkspace<'w> {
    pub fn repo(&self) -> &'w Repo {
        &self.workspace.repo
    }

    /// Each child that has changed gets a record of its own at once.
    pub fn scan(&self, limits: Limits) -> Result<Scanned> {
        let mut scanned = self.scan_own_files(limits)?;
        self.link_children(&mut scanned, limits, &[]);
        Ok(scanned)
    }

    pub fn scan_own_files(&self, limits: Limits) -> Result<Scanned> {
        let (timelines, mut has_cache) = (self.workspace.timelines()?, false);
        let scanned = snapshot::take(self.repo(), limits, |sequence, files, index| {
            let record = || timelines.record(Position { timeline: timelines.own().ok()??, sequence }).ok()?;
            has_cache = (self.lock.is_some() || self.repo().is_read_only())
                && record().is_some_and(|record| record.state().files == *files && record.state().index == *index);
            has_cache
        });
        // The cache may name a tree that was lost.
        match scanned {
            Err(error) if has_cache && is_damage(&error) => self.scan_afresh(limits),
            scanned => {
                Ok(self.with_refs(scanned?, &timelines.newest().ok().flatten().unwrap_or_default().snapshot.refs))
            }
        }
    }

    /// Reads each of its own files again, and so counts on no object that an earlier checkpoint wrote.
    pub fn scan_afresh(&self, limits: Limits) -> Result<Scanned> {
        Ok(self.with_refs(snapshot::take(self.repo(), limits, |_, _, _| false)?, &RefTable::default()))
    }

    /// Refs that cannot be read are no reason to leave the files unsaved.
    fn with_refs(&self, mut scanned: Scanned, previous: &RefTable) -> Scanned {
        scanned.snapshot.refs = RefTable::capture(self.repo(), previous, scanned.started).unwrap_or_default();
        scanned
    }

    /// The next record of this worktree, not yet stored.
    pub fn new_record(&self, meta: RecordMeta, snapshot: Snapshot, at_risk: AtRisk) -> Record {
        let mut record = Record::new(meta, snapshot, at_risk);
        if let Ok(Some(previous)) = self.workspace.timelines().and_then(|timelines| timelines.newest()) {
            // The files matter more. Git itself keeps those commits for some weeks.
            let _ = keep_dropped_tips(self.repo(), &previous, &mut record);
        }
        record
    }

    /// Appends a record, even if the newest one has the same state.
    pub fn record(&self, scanned: Scanned, meta: RecordMeta, at_risk: AtRisk) -> Result<Record> {
        // For a child, its parent has decided that.
        if at_risk.is_empty() && self.workspace.parents.is_empty() {
            upkeep::require_room(self.workspace, meta.kind)?;
        }
        let is_heavy = self.repo().has_much_to_flush();
        let mut record = self.new_record(meta, scanned.snapshot, at_risk);
        kept_lfs::keep_for(self.repo(), &record)
            .or_else(|error| if is_damage(&error) { Ok(()) } else { Err(error) })?;
        let mut editor = Editor::begin(self.repo())?;
        editor.append(&mut record)?;
        drop(editor.commit()?);
        self.save_cache(scanned.cache_update, &record);
        trace!("took the {} checkpoint {}", record.meta.kind, record.short_id());
        if self.workspace.parents.is_empty() {
            backups::note_change(&self.repo().location);
        }
        // An archived worktree is about to go, and upkeep would run in it.
        if record.meta.kind != Kind::Archive {
            upkeep::start_if_due(self.workspace, is_heavy);
        }
        Ok(record)
    }

    /// Appends a record, unless the newest one already holds the same state and the same files at risk.
    pub fn record_unless_held(&self, scanned: Scanned, meta: RecordMeta, at_risk: AtRisk) -> Result<Checkpointed> {
        self.record_or_reuse(scanned, meta, at_risk, true)
    }

    /// Like [`LockedWorkspace::record_unless_held`], but always appends a record unless `may_reuse` is set.
    pub fn record_or_reuse(
        &self,
        scanned: Scanned,
        meta: RecordMeta,
        at_risk: AtRisk,
        may_reuse: bool,
    ) -> Result<Checkpointed> {
        let timelines = self.workspace.timelines()?;
        let (newest, damage) = match timelines.newest() {
            Err(error) if is_damage(&error) => (None, Some(error)),
            newest => (newest?, timelines.own()?.and_then(|own| timelines.damage_at_end(own))),
        };
        let known = newest.as_ref().map_or(&[][..], |newest| &newest.snapshot.skipped);
        let newly_skipped: Vec<_> =
            scanned.snapshot.not_held().into_iter().filter(|skipped| !known.contains(skipped)).collect();
        // Rewinding a command must not bring back what an earlier one destroyed.
        let knows_the_same_ignored_files = |newest: &Record| {
            let AtRisk { files, held, absent, .. } = &newest.at_risk;
            let has_losses =
                newest.meta.kind.is_protective() && (files.is_some() || !held.is_empty() || !absent.is_empty());
            newest.snapshot.ignore_rules == scanned.snapshot.ignore_rules && !has_losses
        };
        // An undo finds a command by its record, so each one has its own, unless it is the same one again.
        let stands_for_the_same = |newest: &Record| match meta.kind.starts_action() {
            true => {
                (newest.meta.kind, &newest.meta.message, &newest.meta.effect)
                    == (meta.kind, &meta.message, &meta.effect)
            }
            false => newest.meta.kind.is_step() || !meta.kind.is_step(),
        };
        let holds_all = |newest: &Record| {
            // A new skip needs a record too: it is what keeps a restore from deleting that path.
            may_reuse
                && stands_for_the_same(newest)
                && newest.snapshot.refs.tree == scanned.snapshot.refs.tree
                && newest.snapshot.children == scanned.snapshot.children
                && damage.is_none()
                && newest.snapshot.state == scanned.snapshot.state
                && (meta.kind != Kind::Guard || knows_the_same_ignored_files(newest))
                && newly_skipped.is_empty()
                && (at_risk.is_empty() || at_risk == newest.at_risk)
                && !(meta.kind.is_protective() && meta.time - newest.meta.time > MAX_REUSED_AGE)
        };
        match newest.filter(holds_all) {
            Some(record) => {
                trace!("no new checkpoint: {} holds all of this already", record.short_id());
                timelines.repair_ref()?;
                self.save_cache(scanned.cache_update, &record);
                Ok(Checkpointed { record, is_new: false, newly_skipped, damage })
            }
            None => {
                Ok(Checkpointed { record: self.record(scanned, meta, at_risk)?, is_new: true, newly_skipped, damage })
            }
        }
    }

    /// `record` holds the scanned trees and is on this worktree's timeline.
    pub fn save_cache(&self, update: CacheUpdate, record: &Record) {
        if let Some(sequence) = record.sequence().filter(|_| self.lock.is_some()) {
            // The record is safe; without the cache the next scan only takes longer.
            let _ = update.save(self.repo(), sequence);
        }
    }
}
