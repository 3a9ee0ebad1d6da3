//! Git's linked worktrees: finding a session's, registering one, and checking it out.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::files;
use crate::base::{BytePath, Fault, as_path, shown, words};
use crate::engine::restore::finish_interrupted;
use crate::engine::workspace::Workspace;
use crate::features::session::record::store::{owner_file, owner_of};
use crate::features::session::{Session, Sessions, Stage};
use crate::git::{Git, Head, Location, Lock, Oid, Repo, is_same_place};

/// A directory under `worktrees/` in the git directory.
#[derive(Clone)]
pub struct LinkedWorktree {
    pub git_dir: PathBuf,
    /// Where git has it, which is not where we put it after a `git worktree move`.
    pub root: PathBuf,
    pub owner: Option<String>,
}

impl LinkedWorktree {
    pub fn is_locked(&self) -> bool {
        self.git_dir.join("locked").exists()
    }

    /// A broken or deleted `.git` file changes nothing, but another repository's does.
    pub fn is_on_disk(&self) -> bool {
        let is_ours = |found: Location| is_same_place(&found.git_dir, &self.git_dir);
        files::is_directory(&self.root) && Location::at(&self.root).is_none_or(is_ours)
    }

    /// With its files at `root`.
    pub fn location(&self, root: &Path) -> Result<Location> {
        let location = Location::of_git_dir(&self.git_dir, None).ok_or_else(|| {
            Fault::Failed.error(
                format!("{} is damaged", shown(&self.git_dir)),
                "delete that directory, then run the command again",
            )
        })?;
        Ok(location.with_work_dir(root.to_owned()))
    }

    /// Read through git, which needs no directory for it.
    pub fn head(&self) -> Result<Head> {
        let ask =
            |question: [&str; 3]| Git::plumbing(&self.git_dir).env("GIT_DIR", &self.git_dir).args(question).outcome();
        let branch = BytePath::from(ask(["symbolic-ref", "-q", "HEAD"])?.stdout.trim_ascii_end());
        let commit = Oid::parse(ask(["rev-parse", "--verify", "HEAD"])?.stdout);
        Ok(Head { branch: (!branch.is_empty()).then_some(branch), commit })
    }

    /// Writes the two files by which a worktree and its git directory name each other.
    pub fn link(&self) -> Result<()> {
        let dot_git = self.root.join(".git");
        fs::write(self.git_dir.join("gitdir"), [&shown(&dot_git)[..], b"\n"].concat())?;
        if self.is_on_disk() && Location::at(&self.root).is_none() {
            fs::write(&dot_git, [b"gitdir: ", &shown(&self.git_dir)[..], b"\n"].concat())
                .with_context(|| format!("cannot write {}", dot_git.display()))?;
        }
        Ok(())
    }
}

pub fn all(repo: &Repo) -> Vec<LinkedWorktree> {
    let entries = fs::read_dir(repo.location.common_dir.join("worktrees")).into_iter().flatten().flatten();
    let read = |git_dir: PathBuf| {
        let dot_git = git_dir.join(as_path(fs::read(git_dir.join("gitdir")).ok()?.trim_ascii_end()));
        Some(LinkedWorktree {
            root: crate::base::files::resolve(dot_git.parent()?),
            owner: owner_of(&git_dir),
            git_dir,
        })
    };
    entries.filter_map(|entry| read(entry.path())).collect()
}

pub fn find<'a>(all: &'a [LinkedWorktree], session: &Session) -> Option<&'a LinkedWorktree> {
    let owned = all.iter().find(|linked| linked.owner.as_ref() == Some(&session.id));
    // The owner is written a moment after git has registered the worktree.
    let is_new = matches!(session.stage(), Some(Stage::Adding | Stage::Resuming));
    owned.or_else(|| all.iter().find(|linked| is_new && linked.owner.is_none() && linked.root == session.path()))
}

impl Sessions {
    pub fn linked(&self, session: &Session) -> Option<LinkedWorktree> {
        find(&all(&self.home), session).filter(|_| session.has_own_worktree()).cloned()
    }

    /// The directory that a session works in, or did until it was removed.
    pub fn path(&self, session: &Session) -> PathBuf {
        let linked = self.linked(session).filter(|linked| !self.is_stand_in(linked));
        linked.map_or_else(|| session.path().to_owned(), |linked| linked.root)
    }

    /// Whether git has it at a temporary directory of ours, in place of one that is gone.
    pub fn is_stand_in(&self, linked: &LinkedWorktree) -> bool {
        linked.root.starts_with(self.home.location.shared_state_dir())
    }

    /// Where the worktree is that a session works in, its own or not, if it is on disk.
    pub fn location(&self, session: &Session) -> Result<Option<Location>> {
        Ok(match self.linked(session) {
            Some(linked) if linked.is_on_disk() => Some(linked.location(&linked.root)?),
            _ if session.has_own_worktree() => None,
            _ => Location::at(session.path()).filter(|found| found.common_dir == self.home.location.common_dir),
        })
    }

    pub fn workspace(&self, session: &Session) -> Result<Workspace> {
        let workspace = self.workspace_at(self.location(session)?.ok_or_else(|| {
            Fault::Conflict.error(
                format!("the worktree of {} is not at {}", session.name, session.directory),
                words("bring it back with: ").command(format!("session-worktree resume {}", session.name)),
            )
        })?)?;
        finish_interrupted(&workspace)?;
        Ok(workspace)
    }

    /// Git fails when it lists worktrees while one is half registered, so we change them in turn.
    pub fn lock_worktree_list(&self) -> Result<Lock> {
        self.home.lock(&self.store().root().join(".worktrees"))
    }

    /// Makes `root` a worktree of the session, with no files yet.
    pub fn register(&self, session: &Session, root: &Path, head: &Head, commit: Oid) -> Result<LinkedWorktree> {
        let _lock = self.lock_worktree_list()?;
        self.ignore_if_inside(root)?;
        // From the caller's worktree, whose sparse checkout git passes on.
        let from = if self.here.location.git_dir.exists() { &self.here } else { &self.home };
        let git = from.git(["worktree", "add", "--no-checkout", "--detach", "--"]);
        git.arg(root).arg(commit.to_string()).uninterruptible().run()?;
        let location = Location::at(root).with_context(|| format!("git made no worktree at {}", root.display()))?;
        let owner = Some(session.id.clone());
        let linked = LinkedWorktree { git_dir: location.git_dir.clone(), root: root.to_owned(), owner };
        let scratch = self.home.scratch()?;
        if let Some(timeline) = session.checkout.as_ref().and_then(|checkout| checkout.timeline) {
            let file = location.worktree_state_dir().join("timeline");
            scratch.replace(&file, format!("{timeline}\n").as_bytes(), true)?;
        }
        scratch.replace(&owner_file(&linked.git_dir), session.id.as_bytes(), true)?;
        // Git-crypt looks for its keys in each worktree's own git directory.
        let keys = [&from.location.git_dir, &self.home.location.git_dir].map(|git_dir| git_dir.join("git-crypt"));
        let others = all(&self.home).into_iter().map(|other| other.git_dir.join("git-crypt"));
        if let Some(keys) =
            keys.into_iter().chain(others.filter(|_| from.root().is_err())).find(|keys| keys.join("keys").is_dir())
        {
            files::copy(&keys, &linked.git_dir.join("git-crypt"), &|_, _| true)?;
        }
        if head.branch.is_some() {
            Repo::open(location)?.switch_head(head, "milestone: session")?;
        }
        Ok(linked)
    }

    pub fn check_out(&self, linked: &LinkedWorktree) -> Result<Workspace> {
        let repo = Repo::open_for(linked.location(&linked.root)?, &self.here.caller)?;
        repo.check_out_head()?;
        self.workspace_at(repo.location)
    }

    /// Makes git forget a worktree, in one step.
    pub fn unregister(&self, linked: &LinkedWorktree) -> Result<()> {
        let _lock = self.lock_worktree_list()?;
        let bin = self.home.scratch()?.directory()?;
        files::relocate(&linked.git_dir, &bin.path().join("worktree"))
    }

    /// The root of the worktree that has this branch checked out, or is rebasing it.
    pub fn worktree_on(&self, branch: &[u8]) -> Result<Option<PathBuf>> {
        let at_home = self.home.refs.head()?.branch.or_else(|| self.home.branch_being_rebased());
        let is_it = |other: &BytePath| self.home.folding().equates(other, branch);
        if at_home.as_ref().is_some_and(is_it) && self.home.location.work_dir.is_some() {
            return Ok(self.home.location.work_dir.clone());
        }
        let _lock = self.lock_worktree_list()?;
        Ok(self.home.branches_elsewhere()?.into_iter().find(|(name, _)| is_it(name)).map(|(_, root)| root))
    }
}
