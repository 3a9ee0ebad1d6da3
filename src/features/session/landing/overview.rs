//! What `list` and `diff` show of a session.

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::conflicts::Conflicts;
use super::merge_status::{Distance, short_name};
use crate::base::BytePath;
use crate::engine::history::{current_tree, shareable_tree};
use crate::engine::snapshot::State;
use crate::engine::store::revive_commits;
use crate::features::session::worktree::linked::{self, LinkedWorktree};
use crate::features::session::{Activity, AgentState, Phase, Session, SessionStore, Sessions, Stage};
use crate::git::{Head, Location, Oid, Pathspec, Repo, TreeId, nul_separated};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Presence {
    #[default]
    Present,
    /// It works in a checkout that is not its own.
    Shared,
    /// Its directory went without `remove`.
    Missing,
    Removed,
    /// Another command is making or removing it.
    Busy,
}

/// The JSON form of a session.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Overview {
    pub id: String,
    pub name: String,
    pub path: String,
    /// `None` while HEAD is detached.
    pub branch: Option<String>,
    pub completed: bool,
    pub phase: Phase,
    pub activity: Option<Activity>,
    pub started: bool,
    pub task: Option<String>,
    pub worktree: Presence,
    pub locked: bool,
    pub current: bool,
    pub base: Option<Oid>,
    pub base_branch: Option<String>,
    pub head: Option<Oid>,
    /// Files that are not committed, untracked ones too.
    pub changed_files: usize,
    pub ahead: usize,
    pub behind: usize,
    /// It made commits, and they have all landed.
    pub merged: bool,
    /// Only `list` looks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Conflicts>,
    pub port: Option<u16>,
    pub agent: Option<String>,
    pub resume_command: Option<String>,
    pub archive: Option<String>,
    pub created: String,
    pub last_activity: String,
    pub damaged: bool,
    /// Why its files or commits could not be looked at.
    pub error: Option<String>,
    #[serde(skip)]
    pub session: Session,
    #[serde(skip)]
    pub is_in_call: bool,
    #[serde(skip)]
    has_work: bool,
    #[serde(skip)]
    pub(super) uncommitted: Vec<BytePath>,
}

impl Overview {
    /// Edits or commits that are nowhere else. A session that cannot be looked at counts as having some.
    pub fn has_unmerged_work(&self) -> bool {
        self.worktree != Presence::Shared && (self.has_work || self.changed_files > 0 || self.error.is_some())
    }

    pub fn is_dead(&self) -> bool {
        self.activity.is_some_and(|activity| activity.state == AgentState::Dead)
    }

    pub fn active_at(&self) -> chrono::DateTime<chrono::FixedOffset> {
        self.session.last_activity
    }
}

impl Sessions {
    pub fn overview(&self, session: &Session) -> Result<Overview> {
        Ok(self.overviews(vec![session.clone()])?.remove(0))
    }

    /// Newest activity first. A commit counts as activity.
    pub fn overviews(&self, sessions: Vec<Session>) -> Result<Vec<Overview>> {
        let (all, current) = (linked::all(&self.home), SessionStore::new(&self.here).current()?);
        let look = |session: Session| {
            let linked = linked::find(&all, &session).filter(|_| session.has_own_worktree());
            let mut overview = outline(session, linked);
            overview.activity = self.store().activity(&overview.session);
            overview.is_in_call = self.store().is_in_call(&overview.session);
            overview.current = current.as_ref().is_some_and(|current| current.id == overview.id);
            overview.error = self.look_closer(&mut overview, linked).err().map(|error| format!("{error:#}"));
            overview.last_activity = overview.active_at().to_rfc3339();
            overview
        };
        let mut overviews: Vec<_> = sessions.into_par_iter().map(look).collect();
        overviews.sort_by_key(|overview| std::cmp::Reverse(overview.active_at()));
        Ok(overviews)
    }

    /// The trees between which lies all that a session did, committed or not.
    pub fn work(&self, session: &Session) -> Result<(TreeId, TreeId)> {
        let archive = self.archive_of(session)?.filter(|_| session.stage() == Some(Stage::Removed));
        let (head, tree) = match archive {
            Some(archive) => {
                revive_commits(&self.home, archive.tips())?;
                self.home.flush()?;
                (archive.state().head.clone(), shareable_tree(&self.home, &archive)?)
            }
            None => {
                let workspace = self.workspace(session)?;
                let tree = current_tree(&workspace)?;
                workspace.repo.flush()?;
                (workspace.repo.refs.head()?, tree)
            }
        };
        let has_edits = tree != self.home.tree_of(head.commit)?;
        let start = head
            .commit
            .map(|tip| self.fork_point(session, tip, head.branch.as_ref(), has_edits))
            .transpose()?
            .flatten();
        Ok((self.home.tree_of(start)?, tree))
    }

    fn look_closer(&self, overview: &mut Overview, linked: Option<&LinkedWorktree>) -> Result<()> {
        let session = &overview.session.clone();
        let own_branch = session.checkout.as_ref().map(|own| own.branch.clone());
        let mut tips: Vec<Oid> = own_branch.iter().filter_map(|branch| self.home.refs.get(branch).ok()?).collect();
        let location = match overview.worktree {
            Presence::Busy => return Ok(()),
            Presence::Shared => Location::at(session.path()),
            Presence::Present => linked.map(|linked| linked.location(&linked.root)).transpose()?,
            Presence::Missing | Presence::Removed => None,
        };
        let head = if let Some(repo) = location.map(Repo::open).transpose()? {
            if overview.worktree == Presence::Present || !session.completed {
                overview.uncommitted = uncommitted(&repo)?;
                overview.changed_files = overview.uncommitted.len();
            }
            if overview.worktree == Presence::Present {
                let written = repo.location.git_dir.join("logs/HEAD").metadata().and_then(|log| log.modified());
                let latest = written.map(|time| chrono::DateTime::<chrono::Local>::from(time).fixed_offset());
                overview.session.last_activity = session.last_activity.max(latest.unwrap_or_default());
            }
            repo.refs.head()?
        } else if let Some(missing) = linked {
            missing.head()?
        } else if let Some(archive) = self.archive_of(session)?.filter(|_| overview.worktree == Presence::Removed) {
            let State { head, files, .. } = archive.state();
            (overview.archive, overview.has_work, tips) =
                (Some(archive.id.clone()), archive.has_uncommitted_work(), archive.tips());
            revive_commits(&self.home, archive.tips())?;
            self.home.flush()?;
            overview.changed_files =
                self.home.diff_trees(self.home.tree_of(head.commit)?, files.staged, &Pathspec::all())?.len();
            head.clone()
        } else {
            Head { branch: own_branch, commit: tips.first().copied() }
        };
        overview.branch = head.branch.as_ref().map(|branch| branch.short_ref().lossy().into_owned());
        overview.head = head.commit;
        let Some(tip) = head.commit.filter(|_| session.has_own_worktree()) else { return Ok(()) };

        let mut targets = self.targets(session)?;
        targets.retain(|(name, _)| Some(name) != head.branch.as_ref());
        // The remote branch may not have heard yet that a landing was taken back.
        if let Some(revert) = session.landings().last().filter(|last| last.is_revert)
            && targets.iter().any(|(name, _)| *name == revert.branch)
        {
            targets.retain(|(name, _)| *name == revert.branch);
        }
        let mut targets: Vec<Oid> = targets.into_iter().map(|(_, commit)| commit).collect();
        targets.dedup();
        let Some(base) = targets.first().copied().or(session.base) else {
            overview.has_work = true;
            return Ok(());
        };
        let distance = Distance::between(&self.home, tip, base)?;
        (overview.ahead, overview.behind) = (distance.ahead, distance.behind);
        let is_landed = |commit: Oid| {
            for &target in &targets {
                let is_known = (commit, target) == (tip, base);
                let distance = if is_known { distance } else { Distance::between(&self.home, commit, target)? };
                if self.has_all_landed(session, commit, target, distance)? {
                    return anyhow::Ok(true);
                }
            }
            Ok(Some(commit) == session.base && session.landings().is_empty())
        };
        tips.retain(|other| *other != tip);
        let mut are_all_landed = true;
        for commit in [tip].into_iter().chain(tips) {
            are_all_landed = are_all_landed && is_landed(commit)?;
        }
        overview.has_work |= !are_all_landed;
        overview.merged = are_all_landed && self.has_committed(session, tip, head.branch.as_ref())?;
        Ok(())
    }
}

/// The paths that `git status` reports, whatever the user's config hides.
pub fn uncommitted(repo: &Repo) -> Result<Vec<BytePath>> {
    let status = repo.git(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]).output()?;
    Ok(nul_separated(&status).filter_map(|line| line.get(3..)).map(BytePath::from).collect())
}

/// What the record and git's entry say, without starting git.
fn outline(session: Session, linked: Option<&LinkedWorktree>) -> Overview {
    let worktree = match session.stage() {
        None => Presence::Shared,
        Some(Stage::Present) if linked.is_some_and(LinkedWorktree::is_on_disk) => Presence::Present,
        Some(Stage::Present) => Presence::Missing,
        Some(Stage::Removed) => Presence::Removed,
        Some(_) => Presence::Busy,
    };
    Overview {
        id: session.id.clone(),
        name: session.name.clone(),
        path: linked.map_or(session.path(), |linked| &linked.root).to_string_lossy().into_owned(),
        branch: session.checkout.as_ref().map(|own| short_name(&own.branch)),
        completed: session.completed,
        phase: session.phase(),
        started: session.started,
        task: session.task.clone(),
        worktree,
        locked: linked.is_some_and(LinkedWorktree::is_locked),
        base: session.base,
        base_branch: session.base_branch.as_ref().map(short_name),
        port: session.port,
        agent: session.agent.clone(),
        resume_command: session.resume_command.clone(),
        created: session.created.to_rfc3339(),
        damaged: session.is_damaged,
        session,
        ..Overview::default()
    }
}
