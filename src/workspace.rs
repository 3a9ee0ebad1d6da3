//! One worktree with its settings: where snapshots become records.

use anyhow::Result;

use crate::repo::{Location, Lock, Repo};
use crate::settings::{self, Settings};
use crate::snapshot::{self, CacheUpdate, Limits, Scanned, Skipped};
use crate::timeline::{About, Editor, Position, Record, Stakes, Timelines};

pub struct Workspace {
    pub repo: Repo,
    pub settings: Settings,
    /// Keys of the repository's settings file that are not in effect until it is approved.
    pub unapproved: Vec<&'static str>,
}

pub struct Checkpointed {
    pub record: Record,
    /// False if the newest record already held everything; `record` is then that one.
    pub is_new: bool,
    /// What this record skips and the one before it did not.
    pub newly_skipped: Vec<Skipped>,
}

impl Workspace {
    /// Fails in a bare repository and on a mistake in the settings.
    pub fn open(location: Location) -> Result<Workspace> {
        let (workspace, mistake) = Workspace::open_despite_mistakes(location)?;
        mistake.map_or(Ok(workspace), Err)
    }

    /// For hooks: a broken settings file must not switch protection off.
    pub fn open_despite_mistakes(location: Location) -> Result<(Workspace, Option<anyhow::Error>)> {
        let repo = Repo::open(location)?;
        repo.root()?;
        let loaded = settings::load(&repo);
        Ok((Workspace { repo, settings: loaded.settings, unapproved: loaded.unapproved }, loaded.mistake))
    }

    pub fn timelines(&self) -> Result<Timelines<'_>> {
        Timelines::load(&self.repo)
    }

    pub fn automatic_limits(&self) -> Limits {
        Limits::automatic(&self.repo, &self.settings.checkpoint)
    }

    /// Waits until no other process is reading or restoring this worktree.
    pub fn lock(&self) -> Result<Locked<'_>> {
        self.repo.clear_stale_git_locks();
        Ok(Locked { workspace: self, _lock: self.repo.lock_worktree()? })
    }

    /// Takes an automatic checkpoint, unless nothing changed.
    pub fn checkpoint(&self, about: About) -> Result<Checkpointed> {
        let locked = self.lock()?;
        let scanned = locked.scan(self.automatic_limits())?;
        locked.record_unless_held(scanned, about, Stakes::default())
    }
}

pub struct Locked<'w> {
    pub workspace: &'w Workspace,
    _lock: Lock,
}

impl<'w> Locked<'w> {
    pub fn repo(&self) -> &'w Repo {
        &self.workspace.repo
    }

    pub fn scan(&self, limits: Limits) -> Result<Scanned> {
        let timelines = self.workspace.timelines()?;
        snapshot::take(self.repo(), limits, |sequence, files, index| {
            let record = || timelines.record(Position { timeline: timelines.own().ok()??, sequence }).ok()?;
            record().is_some_and(|record| record.state().files == *files && record.state().index == *index)
        })
    }

    /// Appends a record, even if the newest one has the same state.
    pub fn record(&self, scanned: Scanned, about: About, stakes: Stakes) -> Result<Record> {
        let mut record = Record::new(about, scanned.snapshot, stakes);
        let mut editor = Editor::begin(self.repo())?;
        editor.append(&mut record)?;
        drop(editor.commit()?);
        self.save_cache(scanned.cache_update, &record);
        Ok(record)
    }

    /// Appends a record, unless the newest one already holds the same state and stakes.
    pub fn record_unless_held(&self, scanned: Scanned, about: About, stakes: Stakes) -> Result<Checkpointed> {
        let timelines = self.workspace.timelines()?;
        let newest = timelines.newest()?;
        let known = newest.as_ref().map_or(&[][..], |newest| &newest.snapshot.skipped);
        let newly_skipped: Vec<_> =
            scanned.snapshot.skipped.iter().filter(|skipped| !known.contains(skipped)).cloned().collect();
        let holds_all = |newest: &Record| {
            // A new skip needs a record too: it is what keeps a restore from deleting that path.
            newest.snapshot.state == scanned.snapshot.state
                && newly_skipped.is_empty()
                && (stakes.is_empty() || stakes == newest.stakes)
        };
        match newest.filter(holds_all) {
            Some(record) => {
                timelines.repair_ref()?;
                self.save_cache(scanned.cache_update, &record);
                Ok(Checkpointed { record, is_new: false, newly_skipped })
            }
            None => Ok(Checkpointed { record: self.record(scanned, about, stakes)?, is_new: true, newly_skipped }),
        }
    }

    /// `record` holds the scanned trees and is on this worktree's timeline.
    pub fn save_cache(&self, update: CacheUpdate, record: &Record) {
        if let Some(sequence) = record.sequence() {
            // The record is safe; without the cache the next scan only takes longer.
            let _ = update.save(self.repo(), sequence);
        }
    }
}
