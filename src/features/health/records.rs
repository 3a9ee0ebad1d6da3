//! What the records hold. A damaged object is written again if the worktree still has its content;
//! otherwise the record keeps the rest, and names the loss so that no restore deletes that path.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Visit;
use super::survey::{Survey, check_readable, set_aside};
use crate::base::{BytePath, count, if_present, some_of};
use crate::engine::snapshot::{SkipReason, Skipped};
use crate::engine::store::{Editor, Entry, Record, RecordPart, short_id};

impl Visit<'_> {
    pub(super) fn records(&mut self, entries: &[Entry]) -> Result<()> {
        self.health.snapshots += entries.len();
        let (damaged, paths) = self.damaged_among(entries)?;
        if damaged.is_empty() {
            return Ok(());
        }
        self.survey.damaged().into_iter().try_for_each(|oid| check_readable(self.repo, oid))?;
        let what = describe(&damaged, &paths);
        if !self.repairs {
            self.found(what, "store again what the worktree still has and keep the rest; first copy back any objects that a backup has");
            return Ok(());
        }
        self.store_worktree_again()?;
        let (damaged, paths) = self.damaged_among(&damaged)?;
        if damaged.is_empty() {
            self.found(what, "store it again from the worktree");
            return Ok(());
        }
        self.found(describe(&damaged, &paths), "keep the rest; a restore leaves those paths alone");
        let mut editor = Editor::begin(self.repo)?;
        for entry in damaged {
            if let Some(mut record) = editor.timelines.record(entry.position)? {
                self.salvage(&mut record)?;
                editor.replace(&mut record)?;
            }
        }
        editor.commit().map(drop)
    }

    /// The entries that have lost something, and the paths that they have lost.
    fn damaged_among(&mut self, entries: &[Entry]) -> Result<(Vec<Entry>, BTreeSet<BytePath>)> {
        self.survey.read(entries.iter().map(|entry| entry.oid));
        let (mut damaged, mut paths) = (Vec::new(), BTreeSet::new());
        for entry in entries {
            let lost = self.survey.lost_in(Some(entry.oid))?;
            damaged.extend((!lost.is_empty()).then_some(*entry));
            // The first component is the part of the record.
            paths.extend(lost.iter().map(|path| path.splitn(2, |&byte| byte == b'/').nth(1).unwrap_or(b".").into()));
        }
        Ok((damaged, paths))
    }

    pub(super) fn store_worktree_again(&mut self) -> Result<()> {
        self.survey.damaged().into_iter().try_for_each(|oid| set_aside(self.repo, oid))?;
        let locked = self.workspace.lock()?;
        // The cache would vouch for objects that are gone.
        if_present(std::fs::remove_file(self.repo.location.worktree_state_dir().join("stat-cache")))?;
        // If HEAD's own objects are damaged this fails, and the snapshots can still be salvaged.
        let _ = locked.scan_own_files(self.workspace.automatic_limits());
        self.survey = Survey::new(self.repo);
        self.repo.flush()
    }

    fn salvage(&mut self, record: &mut Record) -> Result<()> {
        let mut unknown = Vec::new();
        for (_, part, tree) in record.parts() {
            let (kept, lost) = self.survey.salvage(*tree)?;
            *tree = kept;
            match part {
                _ if lost.is_empty() => {}
                RecordPart::Disk | RecordPart::Extra => unknown.extend(lost),
                RecordPart::ByPath => {}
                // Without the rules of its time, a snapshot cannot say that any path did not exist.
                RecordPart::IgnoreRules => unknown.push(BytePath::default()),
                // Git cannot use half of an operation or half of a commit, and half a table would look like deleted refs.
                RecordPart::Operation | RecordPart::Commits | RecordPart::Refs => *tree = None,
            }
        }
        let snapshot = &mut record.snapshot;
        snapshot.unconverted.retain(|file| !unknown.iter().any(|lost| file.path.is_within(lost)));
        snapshot.add_skipped(unknown.into_iter().map(|path| Skipped { path, reason: SkipReason::Unreadable }));
        Ok(())
    }
}

fn describe(damaged: &[Entry], paths: &BTreeSet<BytePath>) -> String {
    let ids = damaged.iter().map(|entry| short_id(&entry.id()).to_owned());
    format!("{} ({}) lost {}", count(damaged.len(), "snapshot"), some_of(ids), some_of(paths))
}
