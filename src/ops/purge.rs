//! Removing every trace of the tool from a repository.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::base::{BytePath, as_path, files, if_present};
use crate::engine::milestone::notes::NOTES_REF;
use crate::engine::milestone::{self, REF_PREFIX};
use crate::engine::store::{Entry, MilestoneInfo, TIMELINE_REF, Timelines, held_files};
use crate::features::agents::{HookState, INSTALLABLE, Installation};
use crate::features::guard::{self, Scope};
use crate::features::retention::{self, Ledger};
use crate::features::session::{SessionStore, exclude};
use crate::features::watch;
use crate::git::{Location, Repo};

/// What [`purge`] removes.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Traces {
    pub checkpoints: usize,
    pub milestones: Vec<String>,
    pub held_files: usize,
    /// The sessions' records. Their worktrees and branches stay.
    pub sessions: Vec<String>,
    /// Those of them whose worktree exists only as an archive.
    pub archived_sessions: Vec<String>,
    /// Whether the repository's own config has the guard.
    pub guard: bool,
    /// The settings files of agents that have our hooks.
    pub agent_hooks: Vec<BytePath>,
    pub refs: Vec<BytePath>,
    pub directories: Vec<BytePath>,
}

impl Traces {
    pub fn is_empty(&self) -> bool {
        *self == Traces::default()
    }
}

/// What is damaged goes uncounted, and is removed all the same.
pub fn traces(repo: &Repo) -> Result<Traces> {
    let entries = Timelines::load(repo)?.all_entries().into_iter().flatten().flatten();
    let milestones = milestone::all(repo)?;
    let is_named =
        |naming: MilestoneInfo| milestones.iter().any(|found| found.was_saved_as(repo, &naming).unwrap_or(false));
    let is_milestone = |entry: &Entry| {
        !milestones.is_empty() && entry.load(repo).is_ok_and(|record| record.meta.milestone.is_some_and(is_named))
    };
    let sessions = SessionStore::new(repo).list().unwrap_or_default();
    let archived = sessions.iter().filter(|session| session.checkout.as_ref().is_some_and(|own| own.archive.is_some()));
    let archived = archived.filter(|session| !session.path().exists());
    let worktrees = worktrees(repo);
    let hooks = worktrees.iter().flat_map(|worktree| agent_hooks(Scope::Repository(worktree)));
    Ok(Traces {
        checkpoints: entries.filter(|entry| !is_milestone(entry)).count(),
        milestones: milestones.iter().map(|milestone| milestone.name.clone()).collect(),
        held_files: held_files(repo).len(),
        archived_sessions: archived.map(|session| session.name.clone()).collect(),
        sessions: sessions.iter().map(|session| session.name.clone()).collect(),
        guard: guard::is_installed(Scope::Repository(&repo.location))?,
        agent_hooks: hooks.map(|hooks| hooks.file().as_path().into()).collect(),
        refs: our_refs(repo)?,
        directories: state_directories(repo).map(|path| path.as_path().into()).collect(),
    })
}

/// The submodules and nested repositories that the newest snapshot links to. Purging leaves them as they are.
pub fn children(repo: &Repo) -> Vec<BytePath> {
    let newest = Timelines::load(repo).and_then(|timelines| timelines.newest()).ok().flatten().unwrap_or_default();
    newest.snapshot.children.into_iter().map(|link| link.path).collect()
}

/// What could write again goes first. Run again after a crash, it finishes the job.
pub fn purge(repo: &Repo) -> Result<()> {
    guard::uninstall(Scope::Repository(&repo.location))?;
    guard::ConfigFile(Scope::Repository(&repo.location).file()?).set_untracked_cache(false)?;
    for worktree in worktrees(repo) {
        agent_hooks(Scope::Repository(&worktree)).try_for_each(|hooks| hooks.uninstall().map(drop))?;
        watch::stop(&worktree)?;
    }
    exclude::remove_unused(repo)?;
    let _upkeep = Ledger::lock(repo)?;
    let locks =
        state_directories(repo).filter_map(|directory| Some(retention::lock_worktree(repo, directory.parent()?)));
    let _worktrees = locks.collect::<Result<Vec<_>>>()?;
    let _refs = repo.lock_refs()?;
    repo.clear_stale_git_locks();
    let refs = our_refs(repo)?;
    if !refs.is_empty() {
        let commands: Vec<u8> = refs.iter().flat_map(|name| [b"delete ", &name[..], b"\0\0"].concat()).collect();
        repo.git(["update-ref", "--no-deref", "-z", "--stdin"]).input(commands).uninterruptible().run()?;
    }
    // Git neither lists nor deletes a ref that a power cut has emptied.
    let common = &repo.location.common_dir;
    for name in [TIMELINE_REF, NOTES_REF, REF_PREFIX].into_iter().filter(|_| repo.refs.are_files()) {
        remove(&common.join(name))?;
        remove(&common.join("logs").join(name))?;
    }
    state_directories(repo).try_for_each(|directory| remove(&directory))
}

/// An agent cannot read a settings file that we cannot, so no hook in one runs.
pub fn agent_hooks(scope: Scope<'_>) -> impl Iterator<Item = Installation<'_>> {
    let possible = INSTALLABLE.iter().filter_map(move |adapter| Installation::new(adapter, scope).ok());
    possible.filter(|hooks| hooks.presence().is_ok_and(|presence| presence != HookState::Absent))
}

fn our_refs(repo: &Repo) -> Result<Vec<BytePath>> {
    let listing = repo.git(["for-each-ref", "--format=%(refname)", TIMELINE_REF, NOTES_REF, REF_PREFIX]).output()?;
    Ok(listing.split(|&byte| byte == b'\n').filter(|name| !name.is_empty()).map(BytePath::from).collect())
}

/// The one that all worktrees share comes last.
fn state_directories(repo: &Repo) -> impl Iterator<Item = PathBuf> {
    repo.git_dirs().map(|git_dir| git_dir.join("milestones")).filter(|directory| directory.exists())
}

pub fn worktrees(repo: &Repo) -> Vec<Location> {
    let location = |git_dir: PathBuf| {
        if git_dir == repo.location.git_dir {
            return Some(repo.location.clone());
        }
        let link = fs::read(git_dir.join("gitdir")).map(|link| git_dir.join(as_path(link.trim_ascii_end())));
        let root = link.as_ref().unwrap_or(&git_dir).parent().and_then(Location::at);
        root.filter(|found| found.git_dir == git_dir).or_else(|| Location::of_git_dir(&git_dir, None))
    };
    repo.git_dirs().filter_map(location).collect()
}

fn remove(path: &Path) -> Result<()> {
    if !path.is_dir() {
        return files::delete(path).map(drop);
    }
    if_present(fs::remove_dir_all(path)).map(drop).with_context(|| format!("cannot remove {}", path.display()))
}
