//! Taking a session up again, and bringing its worktree back if that is gone.

use anyhow::{Context, Result};

use super::{linked, submodules};
use crate::base::files;
use crate::base::platform::Uninterrupted;
use crate::base::{BytePath, Fault, words};
use crate::engine::restore::{RestoreOptions, restore_what_can_be};
use crate::engine::store::{Kind, Record, RefAt, revive_commits};
use crate::engine::workspace::Workspace;
use crate::features::session::record::names;
use crate::features::session::{Session, Sessions, Stage};
use crate::git::{Head, Oid, Repo};

impl Sessions {
    /// The sessions that are not completed, in the order in which `resume` picks them: newest first,
    /// with those that someone removed last.
    pub fn incomplete(&self) -> Result<Vec<Session>> {
        let mut sessions = self.store().list()?;
        sessions.retain(|session| !session.completed);
        sessions.sort_by_key(|session| session.stage() == Some(Stage::Removed));
        Ok(sessions)
    }

    pub fn resume(&self, session: &Session, no_setup: bool) -> Result<Session> {
        let (_busy, mut session) = self.claim_existing(session)?;
        if session.stage() == Some(Stage::Present) {
            let linked = self.linked(&session).map_or_else(|| self.register_again(&session), Ok)?;
            if linked.is_on_disk() {
                if crate::git::Location::at(&linked.root).is_none() {
                    linked.link()?;
                }
                self.return_kept(&session, &linked)?;
            } else {
                self.remove_worktree(&session, false)?;
                session = self.store().get(&session.id)?.context("the session is gone")?;
            }
        }
        if session.stage() == Some(Stage::Removed) {
            // The folder around it has been moved or deleted.
            if !session.path().parent().is_some_and(files::exists) {
                let directory = self.directory_for(&session.name)?;
                session = self
                    .store()
                    .update_durably(&session.id, |session| session.directory = directory.as_path().into())?;
            }
            self.bring_back(&session, no_setup)?;
        }
        self.store().update_durably(&session.id, |session| {
            session.idle |= session.completed && session.started;
            session.completed = false;
            session.touch();
        })
    }

    fn bring_back(&self, session: &Session, no_setup: bool) -> Result<()> {
        let mut archive = self.archive_of(session)?.ok_or_else(|| {
            Fault::Failed.error(
                format!("the archive of {} is no longer in the repository", session.name),
                words("delete its record with: ").command(format!("session-worktree remove --purge {}", session.name)),
            )
        })?;
        let _ = std::fs::remove_dir(session.path());
        if files::exists(session.path()) || linked::all(&self.home).iter().any(|other| other.root == session.path()) {
            return Err(Fault::Conflict.error(
                format!("something else is at {}, where {} worked", session.directory, session.name),
                "move it away (a deleted worktree goes with git worktree prune), then run the command again",
            ));
        }
        // Its children are moved back whole.
        archive.snapshot.drop_links();
        // `forget` gives up the commits that hold a forgotten file.
        if let Err(error) = revive_commits(&self.home, archive.tips()) {
            let base = session.base.filter(|base| self.home.has(*base)).or(self.home.refs.head()?.commit);
            self.warn(format!("{error}, so the work of {} comes back as uncommitted changes", session.name));
            let state = &mut archive.snapshot.state;
            (state.head.commit, state.operation) = (base, None);
            archive.at_risk.refs.retain(|saved_ref| saved_ref.commit.is_none_or(|commit| self.home.has(commit)));
        }
        self.home.flush()?;
        crate::engine::store::kept_lfs::return_to_store(&self.home);

        let uninterrupted = Uninterrupted::begin();
        let session = self.begin_stage(session, Stage::Resuming, &archive)?;
        let rebuild = || {
            let head = self.return_branches(&session, &archive)?;
            let commit = head.commit.or(self.home.refs.head()?.commit).context("the repository has no commit")?;
            let linked = self.register(&session, session.path(), &head, commit)?;
            self.return_checkout_settings(&session, &archive, &linked)?;
            // A branch without a commit has nothing to check out.
            let workspace = match head.commit {
                Some(_) => self.check_out(&linked).or_else(|error| {
                    let repo = Repo::open(linked.location(&linked.root)?)?;
                    repo.check_out_head_despite_lost_lfs_content().map_err(|_| error)?;
                    self.warn(
                        "some LFS content is gone, so those files are pointers; git lfs ls-files marks them with -",
                    );
                    self.workspace_at(repo.location)
                })?,
                None => self.workspace_at(linked.location(&linked.root)?)?,
            };
            // A fresh checkout holds nothing to go back to, and should not be the next step of a rewind.
            let safety = self.restore_archive(&workspace, &archive)?;
            self.drop_records(safety.filter(|record| record.meta.kind == Kind::Safety).as_slice())?;
            anyhow::Ok((linked, workspace))
        };
        let (linked, workspace) = rebuild().or_else(|error| {
            self.unmake(&self.store().get(&session.id)?.unwrap_or_else(|| session.clone()))?;
            Err(error)
        })?;
        let session = self.set_stage(&session, Stage::Present)?;
        self.return_kept(&session, &linked)?;
        let repo = &workspace.repo;
        submodules::reconnect(repo)?;
        if let Err(error) =
            self.furnish(repo, None).and_then(|()| self.set_up(&session, repo, no_setup, &uninterrupted))
        {
            self.warn(format!("{error:#}"));
        }
        // A setup command often writes `.env` afresh, and the session's own must win.
        if !no_setup && !self.settings.setup.is_empty() {
            self.restore_archive(&workspace, &archive)?;
        }
        Ok(())
    }

    /// Returns the checkpoint of what it replaced.
    fn restore_archive(&self, workspace: &Workspace, archive: &Record) -> Result<Option<Record>> {
        let outcome = restore_what_can_be(workspace, archive.clone(), &RestoreOptions::default())?;
        for file in outcome.failed {
            self.warn(format!("cannot restore {}: {}", file.path, file.reason));
        }
        for left in outcome.plan.left_alone {
            self.warn(format!("left alone: {} ({})", left.path, left.reason));
        }
        Ok(outcome.safety)
    }

    /// Creates the archive's branches again, and returns where HEAD goes. No branch is ever moved.
    fn return_branches(&self, session: &Session, archive: &Record) -> Result<Head> {
        let mut head = archive.state().head.clone();
        let checked_out = head.branch.clone().map(|name| RefAt { name, commit: head.commit });
        let others = archive.at_risk.refs.iter().filter(|saved_ref| Some(&saved_ref.name) != head.branch.as_ref());
        for RefAt { name, commit } in others.cloned().chain(checked_out).collect::<Vec<_>>() {
            let Some(commit) = commit else { continue };
            let is_head = head.branch.as_ref() == Some(&name);
            if self.can_create_branch(&name)? {
                self.create_branch(&name, commit)?;
            } else if self.home.refs.get(&name)? != Some(commit) || (is_head && self.worktree_on(&name)?.is_some()) {
                let substitute = self.substitute_branch(session, commit)?;
                let (old, new) = (name.short_ref(), substitute.short_ref());
                self.warn(format!("{old} has moved or is in use, so its commits are on {new}"));
                if is_head {
                    head.branch = Some(substitute);
                }
            }
        }
        Ok(head)
    }

    fn substitute_branch(&self, session: &Session, commit: Oid) -> Result<BytePath> {
        let free = names::candidates(&session.name).find_map(|name| self.free_branch(&name).transpose());
        let branch = free.context("no name is free")??;
        self.update_checkout(session, |own| own.branch = branch.clone())?;
        self.create_branch(&branch, commit)?;
        Ok(branch)
    }
}
