//! A worktree that is prepared like a session's, to run a program in, and then deleted.
//!
//! It is a session that never gets past being added. So if we are killed, the next command clears it up.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::Result;

use super::busy::Busy;
use super::mirror::Mirror;
use super::prepare::run_until_stopped;
use crate::base::platform::Uninterrupted;
use crate::engine::store::{Record, revive_commits};
use crate::engine::workspace::Workspace;
use crate::features::session::{Session, Sessions};
use crate::git::{Head, Layer, Oid, TreeId};

pub struct Trial<'s> {
    workspace: Workspace,
    mirror: Mirror,
    /// HEAD and the index.
    shown: (Oid, TreeId),
    made: Made<'s>,
}

struct Made<'s> {
    sessions: &'s Sessions,
    session: Session,
    _busy: Busy,
    /// It comes last, so that a signal takes effect only after the clearing up.
    uninterrupted: Uninterrupted,
}

impl Drop for Made<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.sessions.unmake(&self.session) {
            self.sessions.warn(format!("the next command will clear up {}: {error:#}", self.session.directory));
        }
    }
}

impl Sessions {
    /// With `commit` checked out. Submodules come from the worktree `source` first.
    pub fn trial(&self, purpose: &str, commit: Oid, source: &crate::git::Repo) -> Result<Trial<'_>> {
        let (id, uninterrupted) = (format!("{purpose}-{:06x}", fastrand::u32(..1 << 24)), Uninterrupted::begin());
        let (_busy, _) = self.claim(&id)?;
        let session = self.reserve(&id, |session| {
            session.base = Some(commit);
            session.checkout.iter_mut().for_each(|own| own.is_trial = true);
        })?;
        let made = Made { sessions: self, session, _busy, uninterrupted };
        let linked =
            self.register(&made.session, made.session.path(), &Head { branch: None, commit: Some(commit) }, commit)?;
        let workspace = self.check_out(&linked)?;
        self.furnish(&workspace.repo, Some(source))?;
        let tree = workspace.repo.tree_of(Some(commit))?;
        Ok(Trial { workspace, mirror: Mirror::of(tree), shown: (commit, tree), made })
    }
}

impl Trial<'_> {
    /// Runs git's post-checkout hook and the setup command.
    pub fn set_up(&self) -> Result<()> {
        let Made { sessions, session, uninterrupted, .. } = &self.made;
        sessions.set_up(session, &self.workspace.repo, false, uninterrupted)
    }

    /// Gives it the files, HEAD and index of a snapshot from the worktree `source`. Ignored files stay as they are.
    pub fn show(&mut self, source: &crate::git::Repo, record: &Record) -> Result<()> {
        let (repo, state) = (&self.workspace.repo, record.state());
        self.mirror.show(repo, source, &record.snapshot)?;
        let head = state.head.commit.filter(|commit| revive_commits(repo, [*commit]).is_ok()).unwrap_or(self.shown.0);
        let index = state.index.get(Layer::Staged);
        repo.flush()?;
        if head != self.shown.0 {
            repo.git(["update-ref", "--no-deref", "HEAD", &head.to_string()]).run()?;
        }
        if index != self.shown.1 {
            repo.git(["read-tree", "--reset", "-i", &repo.tree_oid(index).to_string()]).run()?;
        }
        self.shown = (head, index);
        self.made.uninterrupted.stop_if_asked()
    }

    /// `directory` is relative to the root. As in a shell, a program that is not there has the status 127.
    pub fn run(&self, command: &[OsString], directory: &Path) -> Result<ExitStatus> {
        let Made { sessions, session, uninterrupted, .. } = &self.made;
        let directory = session.path().join(directory);
        std::fs::create_dir_all(&directory)?;
        let mut shell = sessions.command(session, session.path(), "sh");
        shell.args(["-c", r#"exec "$@""#, "sh"]).args(command).current_dir(&directory).env("PWD", &directory);
        run_until_stopped(shell, uninterrupted)
    }
}
