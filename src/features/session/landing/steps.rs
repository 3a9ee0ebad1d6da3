//! What `merge` and `sync` share: each runs git in a worktree, as one step that a rewind can take back.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::{Fault, files, shown};
use crate::engine::snapshot::operation;
use crate::engine::store::{AtRisk, Kind, Record, RecordMeta, RefAt};
use crate::engine::workspace::Workspace;
use crate::features::session::{Session, Sessions};
use crate::git::{Change, Git, RefMove, Repo, TreeId};

/// The checkpoint that takes a step back, and the worktree to rewind in.
pub struct Undo {
    pub directory: PathBuf,
    pub checkpoint: Record,
}

impl Sessions {
    /// A session's own worktree, with no merge or rebase in progress.
    pub fn own_workspace(&self, session: &Session, action: &str) -> Result<Workspace> {
        if !session.has_own_worktree() {
            return Err(Fault::Conflict.error(
                format!("{} has no branch of its own to {action}: it works in {}", session.name, session.directory),
                "use git there as usual",
            ));
        }
        let workspace = self.workspace(session)?;
        refuse_operation(&workspace)?;
        Ok(workspace)
    }
}

/// Whether a change to `tree` adds a file where another is on disk already. Git would overwrite an ignored one.
pub fn meets_untracked_file(repo: &Repo, tree: TreeId, Change { path, before, .. }: &Change) -> bool {
    let Ok(on_disk) = repo.root().map(|root| root.join(path.as_path())) else { return false };
    let is_respelled = || repo.spelling_in(tree, path).is_ok_and(|known| known != *path);
    before.is_none() && files::exists(&on_disk) && !files::is_directory(&on_disk) && !is_respelled()
}

/// Git with the user's hooks, after [`checkpoint_before`]: the guard would record the step a second time.
pub fn unguarded_git(root: &Path) -> Git {
    Git::as_user(root).env(crate::features::guard::SWITCH_VARIABLE, "0")
}

/// A step of its own on the timeline, as the guard would record it.
pub fn checkpoint_before(
    workspace: &Workspace,
    session: &Session,
    subcommand: &str,
    moved: Option<&RefMove>,
) -> Result<Undo> {
    let meta = RecordMeta {
        session: Some(session.id.clone()),
        ..RecordMeta::now(Kind::Guard, format!("git session-worktree {subcommand} {}", session.name))
    };
    let at_risk = AtRisk {
        refs: moved.iter().map(|moved| RefAt { name: moved.name.clone(), commit: moved.from }).collect(),
        moves: moved.into_iter().cloned().collect(),
        ..AtRisk::default()
    };
    let locked = workspace.lock()?;
    let checkpoint = locked.record(locked.scan(workspace.automatic_limits())?, meta, at_risk)?;
    Ok(Undo { directory: workspace.repo.root()?.to_owned(), checkpoint })
}

pub fn refuse_operation(workspace: &Workspace) -> Result<()> {
    let repo = &workspace.repo;
    let state = workspace.lock()?.scan_own_files(workspace.automatic_limits())?.snapshot.state;
    let has_conflicts = crate::git::Layer::ALL[1..4].iter().any(|stage| state.index.get(*stage).is_some());
    let cause = match operation::name(repo, state.operation)? {
        Some(operation) => format!("a {operation} is in progress in {}", shown(repo.root()?)),
        None if has_conflicts => format!("there are unresolved conflicts in {}", shown(repo.root()?)),
        None => return Ok(()),
    };
    Err(Fault::Conflict.error(cause, "finish or abort that first; git status there shows how"))
}
