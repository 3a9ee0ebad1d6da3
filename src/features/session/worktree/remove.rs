//! Removing a session's worktree: archive it, rename it out of the way, then delete it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::archive::{Archived, archives};
use super::linked::{self, LinkedWorktree};
use crate::base::files;
use crate::base::platform::Uninterrupted;
use crate::base::{BytePath, Fault, Unit, shown, words};
use crate::engine::milestone::naming_of;
use crate::engine::snapshot::{Limits, Skipped};
use crate::engine::store::{Editor, Record, Timelines, revive_commits};
use crate::features::session::{Phase, Session, Sessions, Stage};
use crate::git::{Head, Location, Oid, RefMove};

#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveOptions {
    /// Delete the record and the archive too.
    pub purge: bool,
    /// Also in the middle of a tool call, and a locked worktree whose directory is missing.
    pub force: bool,
}

pub struct Removed {
    pub session: Session,
    /// `None` if it had no worktree to remove.
    pub archive: Option<Record>,
    /// Ignored paths that were deleted and are not in the archive.
    pub dropped: Vec<Skipped>,
}

impl Sessions {
    pub fn remove(&self, session: &Session, options: RemoveOptions) -> Result<Removed> {
        let (_busy, session) = self.claim_existing(session)?;
        if session.has_own_worktree() && !options.force {
            self.refuse_during_call(&session, "remove")?;
        }
        self.remove_claimed(&session, options)
    }

    pub fn remove_claimed(&self, session: &Session, options: RemoveOptions) -> Result<Removed> {
        let is_at_work = session.phase() == Phase::Active && self.store().dead_since(session).is_none();
        let archived = self.remove_worktree(session, options.force)?;
        let mut session = self.store().get(&session.id)?.context("the session is gone")?;
        if options.purge {
            self.note_unmerged_work(&session);
            self.purge(&session)?;
        } else if !session.has_own_worktree() || (!is_at_work && !self.overview(&session)?.has_unmerged_work()) {
            session = self
                .store()
                .update_durably(&session.id, |session| (session.completed, session.idle) = (true, false))?;
        }
        let (archive, dropped) = archived.map(|Archived { record, dropped }| (record, dropped)).unzip();
        Ok(Removed { session, archive, dropped: dropped.unwrap_or_default() })
    }

    /// Hold the session's claim.
    pub fn remove_worktree(&self, session: &Session, force: bool) -> Result<Option<Archived>> {
        if session.stage() != Some(Stage::Present) {
            return Ok(None);
        }
        let linked = self.linked(session).map_or_else(|| self.register_again(session), Ok)?;
        self.check_removable(session, &linked, force)?;
        if linked.root != session.path() && !self.is_stand_in(&linked) {
            self.store().update_durably(&session.id, |session| session.directory = linked.root.as_path().into())?;
        }
        // A killed `resume` may not have got that far.
        self.return_kept(session, &linked)?;
        let archived = self.archive(session, &linked)?;
        let session = self.begin_stage(session, Stage::Removing, &archived.record)?;
        if linked.is_on_disk() {
            let _uninterrupted = Uninterrupted::begin();
            self.take_away(&session, &linked, &archived.record).or_else(|error| {
                self.set_stage(&session, Stage::Present)?;
                Err(error)
            })?;
        }
        self.clear(&session)?;
        Ok(Some(archived))
    }

    fn check_removable(&self, session: &Session, linked: &LinkedWorktree, force: bool) -> Result<()> {
        if linked.is_locked() && !linked.is_on_disk() && !force {
            return Err(Fault::Conflict.error(
                format!("{} is locked and missing: it may be on a drive that is not mounted", shown(&linked.root)),
                words("mount it, or give up what is there with: ")
                    .command(format!("session-worktree remove --force {}", session.name)),
            ));
        }
        let is_nested = |other: &LinkedWorktree| {
            other.root != linked.root && other.root.starts_with(&linked.root) && other.is_on_disk()
        };
        match linked::all(&self.home).into_iter().find(is_nested) {
            None => Ok(()),
            Some(nested) => Err(Fault::Conflict.error(
                format!("{} holds another worktree, {}", session.name, shown(&nested.root)),
                "move or remove that one first",
            )),
        }
    }

    /// Renames the directory, and checks that no program wrote to it after it was archived.
    fn take_away(&self, session: &Session, linked: &LinkedWorktree, archive: &Record) -> Result<()> {
        let (bin, mut workspace) = (bin_for(session), self.workspace_at(linked.location(&linked.root)?)?);
        workspace.repo.location.work_dir = Some(bin.clone());
        fs::rename(&linked.root, &bin).with_context(|| format!("cannot remove {}", linked.root.display()))?;
        let check = || {
            let now = workspace.lock()?.scan(Limits::NONE)?.snapshot;
            if now.state == *archive.state() && now.skipped == archive.snapshot.skipped {
                return Ok(());
            }
            Err(Fault::Conflict.error(
                format!("files in {} changed while it was being archived", session.directory),
                "stop the program that is working there, then run the command again; nothing was removed",
            ))
        };
        check().or_else(|error| {
            fs::rename(&bin, &linked.root).with_context(|| format!("cannot move {} back", bin.display()))?;
            Err(error)
        })
    }

    /// After a kill. False if the directory was still in its place, where it then stays.
    pub fn finish_removal(&self, session: &Session) -> Result<bool> {
        if !files::exists(&bin_for(session)) && self.linked(session).is_some_and(|linked| linked.is_on_disk()) {
            return self.set_stage(session, Stage::Present).map(|_| false);
        }
        self.clear(session).map(|()| true)
    }

    /// Deletes the renamed directory, git's entry and the branch. Safe to repeat.
    fn clear(&self, session: &Session) -> Result<()> {
        let archive = self.archive_of(session)?.context("the session's archive is gone")?;
        let (bin, linked) = (bin_for(session), self.linked(session));
        self.move_aside(session, &archive, &bin, linked.as_ref().map(|linked| linked.git_dir.as_path()))?;
        linked.map(|linked| self.unregister(&linked)).transpose()?;
        let branch = session.checkout.clone().unwrap_or_default().branch;
        if let Some(commit) = self.home.refs.get(&branch)? {
            let is_ours = archive.branch_at_risk(&branch) == Some(commit) && self.is_our_branch(&branch)?;
            if is_ours && self.worktree_on(&branch)?.is_none() {
                self.home.move_refs(&[RefMove { name: branch, from: Some(commit), to: None }], "milestone: session")?;
            } else {
                self.warn(format!("left the branch {}, which is in other use", branch.short_ref()));
            }
        }
        let _phase = self.here.caller.progress.begin("Removing", Unit::Files, None);
        if let Err(error) = files::remove(&bin) {
            self.warn(format!("{error:#}; it is archived, so delete it by hand"));
        }
        self.set_stage(session, Stage::Removed).map(drop)
    }

    /// For a worktree that git has forgotten: gives it an entry again, so that it can be archived.
    pub fn register_again(&self, session: &Session) -> Result<LinkedWorktree> {
        let own = session.checkout.clone().unwrap_or_default();
        let timelines = Timelines::load(&self.home)?;
        let newest = own.timeline.and_then(|timeline| timelines.entries(timeline).next());
        let last = newest.map(|entry| entry?.load(&self.home)).transpose()?.map(|record| record.snapshot.state.head);
        let mut head = last.unwrap_or(Head { branch: Some(own.branch), commit: session.base });
        match head.branch.as_ref().map(|branch| self.home.refs.get(branch)).transpose()?.flatten() {
            Some(tip) => head.commit = Some(tip),
            None => head.branch = None,
        }
        let _ = revive_commits(&self.home, head.commit).and_then(|()| self.home.flush());
        let commit = head.commit.filter(|commit| self.home.has(*commit)).or(self.home.refs.head()?.commit);

        let stand_in = self.home.scratch()?.directory()?;
        let root = stand_in.path().join(session.path().file_name().unwrap_or("session".as_ref()));
        // Asked first: the new entry may get the name that a dangling `.git` file there points to.
        let is_abandoned = session.path().join(".git").is_file() && Location::at(session.path()).is_none();
        let mut linked = self.register(session, &root, &head, commit.context("the repository has no commit")?)?;
        if !is_abandoned && files::exists(session.path()) {
            self.warn(format!("left {} alone: it is no longer the session's worktree", session.directory));
        }
        if is_abandoned || !files::exists(session.path()) {
            if is_abandoned {
                crate::git::Repo::open(linked.location(&root)?)?.git(["read-tree", "HEAD"]).run()?;
            }
            linked.root = session.path().to_owned();
            linked.link()?;
        }
        Ok(linked)
    }

    /// Takes records off their timelines, but no milestone's.
    pub fn drop_records(&self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let mut editor = Editor::begin(&self.home)?;
        for record in records {
            let entry = record.position.map(|position| editor.timelines.entry(position)).transpose()?.flatten();
            if let (Some(entry), None) = (entry, naming_of(&self.home, record)?) {
                editor.remove(&entry)?;
            }
        }
        editor.commit().map(drop)
    }

    /// The archive's objects outlive its record until git collects them: a last chance after a mistake.
    fn note_unmerged_work(&self, session: &Session) {
        let is_unmerged = |_: &Oid| self.overview(session).is_ok_and(|overview| overview.has_unmerged_work());
        let archive = self.archive_of(session).ok().flatten();
        if let Some(record) = archive.and_then(|archive| archive.oid).filter(is_unmerged) {
            let rescue = format!("git archive -o {}.tar {record}:files", session.name);
            self.warn(format!(
                "{} had work that was never merged; until git gc runs, this gets its files: {rescue}",
                session.name
            ));
        }
    }

    fn purge(&self, session: &Session) -> Result<()> {
        self.drop_records(&archives(&self.home, &session.id)?)?;
        self.store().forget_conversation(&session.id)?;
        self.delete_record(session)
    }

    /// With the config of its deleted branch, which `resume` would have needed.
    pub fn delete_record(&self, session: &Session) -> Result<()> {
        if let Some(branch) = session.checkout.as_ref().map(|own| &own.branch)
            && self.home.refs.get(branch)?.is_none()
        {
            let section = BytePath([b"branch.", &branch.short_ref()[..]].concat());
            // It fails if there is no such section.
            self.home.git(["config", "--local", "--remove-section"]).arg(section).outcome()?;
        }
        self.store().delete(session)
    }
}

/// Beside the worktree, so that one rename takes it there, and named after its archive.
fn bin_for(session: &Session) -> PathBuf {
    let archive = session.checkout.as_ref().and_then(|own| own.archive);
    let id = archive.map(|position| position.timeline.record_id(position.sequence));
    session.path().with_file_name(format!(".removing-{}", id.unwrap_or_default()))
}
