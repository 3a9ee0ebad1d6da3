//! The branch that a session lands on, and moving it with its checkout.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::merge_status::local_twin;
use super::overview::uncommitted;
use super::steps::{Undo, checkpoint_before, meets_untracked_file, refuse_operation, unguarded_git};
use crate::base::{BytePath, Fault, files, shown, some_of, words};
use crate::engine::history::current_tree;
use crate::engine::workspace::Workspace;
use crate::features::session::{Session, Sessions};
use crate::git::{Change, Location, Lock, Oid, Pathspec, RefMove, Repo, TreeId};

/// Another session's verify command may be running.
const LONGEST_TURN: Duration = Duration::from_secs(60 * 60);

pub struct Destination {
    pub branch: BytePath,
    pub commit: Oid,
    pub checkout: Option<Workspace>,
}

impl Sessions {
    /// Sessions that finish together land one after the other.
    pub(super) fn wait_for_turn(&self) -> Result<Lock> {
        let mut repo = Repo::open_for(self.home.location.clone(), &self.home.caller)?;
        repo.lock_wait = if self.verify_command()?.is_empty() { self.home.lock_wait } else { LONGEST_TURN };
        repo.lock(&self.store().root().join(".merge"))
    }

    /// By default, the session's base.
    pub(super) fn destination(&self, session: &Session, into: Option<&str>) -> Result<Destination> {
        let hint = || words("name a local branch with ").option("into <branch>");
        let branch = match (into, &session.base_branch) {
            (Some(name), _) => format!("refs/heads/{}", name.strip_prefix("refs/heads/").unwrap_or(name)).into(),
            (None, Some(base)) => local_twin(base).unwrap_or_else(|| base.clone()),
            (None, None) => {
                return Err(Fault::Conflict.error(format!("{} did not start from a branch", session.name), hint()));
            }
        };
        let commit = self.home.refs.get(&branch).ok().flatten();
        let commit = commit
            .ok_or_else(|| Fault::NotFound.error(format!("there is no branch {}", branch.short_ref()), hint()))?;
        let open = |root: PathBuf| {
            let location =
                if root == self.home_directory() { Some(self.home.location.clone()) } else { Location::at(&root) };
            let workspace = self.workspace_at(location.ok_or_else(|| {
                Fault::Conflict.error(
                    format!("{} is checked out in {}, which is missing", branch.short_ref(), shown(&root)),
                    "if it has moved: git worktree repair <its new path>; if it is gone for good: git worktree prune",
                )
            })?)?;
            refuse_operation(&workspace).map(|()| workspace)
        };
        Ok(Destination { checkout: self.worktree_on(&branch)?.map(open).transpose()?, branch, commit })
    }

    /// Moves the branch and its checkout, after a checkpoint from which a rewind takes that back. `None` if there is
    /// no worktree to hold one.
    pub(super) fn advance(&self, session: &Session, target: &Destination, to: Oid, step: &str) -> Result<Option<Undo>> {
        let moved = RefMove { name: target.branch.clone(), from: Some(target.commit), to: Some(to) };
        let reason = format!("merge session {}", session.name);
        let Some(checkout) = &target.checkout else {
            let here = Some(self.here.location.clone()).filter(|here| here.work_dir.is_some());
            let place = here.or(self.location(session)?).map(|location| self.workspace_at(location)).transpose()?;
            let undo = place.map(|place| checkpoint_before(&place, session, step, Some(&moved))).transpose()?;
            return self.home.move_refs(&[moved], &reason).map(|()| undo);
        };
        let (head, root) = (checkout.repo.refs.head()?, checkout.repo.root()?);
        if (head.branch.as_ref(), head.commit) != (Some(&target.branch), Some(target.commit)) {
            return Err(Fault::Conflict
                .error(format!("{} moved meanwhile", target.branch.short_ref()), "run the command again"));
        }
        let superseded = target.make_room(session, self.home.tree_of(Some(to))?)?;
        let undo = checkpoint_before(checkout, session, step, Some(&moved))?;
        let move_there = || {
            if !superseded.is_empty() {
                checkout.repo.git(["reset", "--quiet"]).on_paths(superseded.iter().map(|edit| &edit.path)).run()?;
                superseded.iter().try_for_each(|edit| files::remove(&root.join(edit.path.as_path())))?;
            }
            let arguments: &[&str] = match self.home.is_ancestor(target.commit, to)? {
                true => &["merge", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"],
                false => &["reset", "--keep"],
            };
            unguarded_git(root)
                .env("GIT_REFLOG_ACTION", &reason)
                .args(arguments)
                .args(["--quiet", &to.to_string()])
                .run()
        };
        move_there().map_err(|error| match superseded.is_empty() {
            true => error,
            false => {
                let lead = format!("nothing was merged; to get the edits in {} back, run there: ", shown(root));
                Fault::Failed.error(
                    error.to_string(),
                    words(lead).command(format!("rewind --to {}", undo.checkpoint.short_id())),
                )
            }
        })?;
        Ok(Some(undo))
    }
}

impl Destination {
    /// Fails if uncommitted files in the checkout are in the way of `tree`. Returns those that can go all the same,
    /// because they are as the session started with them, or as they will be.
    pub fn make_room(&self, session: &Session, tree: TreeId) -> Result<Vec<Change>> {
        let Some(checkout) = &self.checkout else { return Ok(Vec::new()) };
        let (repo, edited) = (&checkout.repo, uncommitted(&checkout.repo)?);
        let root = repo.root()?;
        let mut changes = repo.diff_trees(repo.tree_of(Some(self.commit))?, tree, &Pathspec::all())?;
        changes.retain(|change| edited.contains(&change.path) || meets_untracked_file(root, change));
        let origin = session.checkout.as_ref().and_then(|own| own.started_with).filter(|origin| repo.has(*origin));
        let mut superseded = Vec::new();
        if let Some(origin) = origin.filter(|_| !changes.is_empty()) {
            let today = current_tree(checkout)?;
            for change in std::mem::take(&mut changes) {
                let found = repo.find(today, &change.path)?;
                let is_held =
                    found.is_some_and(|item| item.mode.is_regular() || item.mode == crate::git::Mode::Symlink);
                let is_known = found == change.after || found == repo.find(repo.tree_id(origin), &change.path)?;
                match is_known && (is_held || !files::exists(&root.join(change.path.as_path()))) {
                    true => superseded.push(Change { after: found, ..change }),
                    false => changes.push(change),
                }
            }
        }
        if changes.is_empty() {
            return Ok(superseded);
        }
        let files = some_of(changes.iter().map(|change| &change.path));
        Err(Fault::Conflict.error(
            format!("the merge would overwrite uncommitted files in {}: {files}", shown(root)),
            match origin {
                None => words("nothing was changed; commit, stash or move them first"),
                Some(_) => words("nothing was changed; commit, stash or move them first; or, if the session replaces a prompt's work, take that back there: ")
                    .command("rewind --prompts"),
            },
        ))
    }
}
