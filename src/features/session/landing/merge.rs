//! Landing a session on a branch. Everything is checked first, and the branch then only fast-forwards.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::commit::{self, Strategy};
use super::merge_status::{Distance, has_landed, local_twin};
use super::overview::uncommitted;
use super::submodules;
use crate::base::files;
use crate::base::{BytePath, Fault, count, shown, some_of, words};
use crate::engine::history::current_tree;
use crate::engine::snapshot::operation;
use crate::engine::store::{AtRisk, Kind, Record, RecordMeta, RefAt};
use crate::engine::workspace::Workspace;
use crate::features::session::{Session, Sessions};
use crate::git::{Change, Git, Location, Oid, Pathspec, RefMove, Repo, TreeId};

#[derive(Clone, Debug, Default)]
pub struct MergeRequest {
    /// By default, the session's base.
    pub into: Option<String>,
    pub strategy: Strategy,
    /// Commit what is uncommitted first.
    pub commit: bool,
    pub message: Option<String>,
    pub dry_run: bool,
}

pub struct Landed {
    pub branch: BytePath,
    pub from: Oid,
    /// Equal to `from` if the branch had it all, and in a dry run.
    pub to: Oid,
    pub files_changed: usize,
    pub undo: Option<Undo>,
}

/// The checkpoint that takes a step back, and the worktree to rewind in.
pub struct Undo {
    pub directory: PathBuf,
    pub checkpoint: Record,
}

/// The branch to land on.
struct Destination {
    branch: BytePath,
    commit: Oid,
    checkout: Option<Workspace>,
}

impl Sessions {
    pub fn merge(&self, session: &Session, request: &MergeRequest) -> Result<Landed> {
        let (_busy, session) = self.claim_existing(session)?;
        let workspace = self.own_workspace(&session, "merge")?;
        let repo = &workspace.repo;
        // Sessions that finish together land one after the other.
        let _turn = self.home.lock(&self.store().root().join(".merge"))?;
        let target = self.target(&session, repo, request.into.as_deref())?;
        let mut tip = repo.refs.head()?.commit.context("the session's branch has no commit")?;
        let changed = uncommitted(repo)?;
        if !changed.is_empty() {
            if !request.commit {
                return Err(Fault::Conflict.error(
                    format!("{} has {}: {}", session.name, count(changed.len(), "uncommitted file"), some_of(&changed)),
                    words("commit them").words(", or add ").option("commit -m <message>"),
                ));
            }
            // Merge a temporary commit first, so that a conflict shows before anything is committed.
            tip = repo.write_commit(current_tree(&workspace)?, &[tip], "uncommitted", chrono::Local::now().into())?;
            repo.flush()?;
        }
        let from = target.commit;
        let mut landed = Landed { branch: target.branch.clone(), from, to: from, files_changed: 0, undo: None };
        if changed.is_empty() && has_landed(repo, tip, target.commit, Distance::between(repo, tip, target.commit)?)? {
            return Ok(landed);
        }
        let mut tree = check(&session, repo, &target, tip, request.strategy)?;
        landed.files_changed = repo.diff_trees(repo.tree_of(Some(target.commit))?, tree, &Pathspec::all())?.len();
        if request.dry_run {
            return Ok(landed);
        }
        if !changed.is_empty() {
            // Don't use the task as the message: it can be a prompt, and prompts stay private.
            let fallback = || format!("Work of the session {}", session.name);
            tip = commit_all(&workspace, &session, &request.message.clone().unwrap_or_else(fallback))?;
            // A hook may have changed what was committed.
            tree = check(&session, repo, &target, tip, request.strategy)?;
        }
        landed.to = build(&session, repo, &target, (tip, tree), request)?;
        let checkout = target.checkout.as_ref().map_or(&self.home, |checkout| &checkout.repo);
        submodules::bring_commits(repo, checkout, [from, landed.to], &BytePath::default())?;
        landed.undo = Some(self.advance(&session, &workspace, &target, landed.to)?);
        self.store().update(&session.id, |session| {
            session.checkout.iter_mut().for_each(|own| own.landed_on = Some(target.branch.clone()));
            session.touch();
        })?;
        Ok(landed)
    }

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

    fn target(&self, session: &Session, repo: &Repo, into: Option<&str>) -> Result<Destination> {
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
        if repo.refs.head()?.branch.as_ref() == Some(&branch) {
            return Err(Fault::Conflict.error(format!("{} is on {} itself", session.name, branch.short_ref()), hint()));
        }
        let open = |root: PathBuf| {
            let location =
                if root == self.home_directory() { Some(self.home.location.clone()) } else { Location::at(&root) };
            let workspace = self.workspace_at(location.ok_or_else(|| {
                Fault::Conflict.error(
                    format!("{} is checked out in {}, which is missing", branch.short_ref(), shown(&root)),
                    "bring that worktree back, or make git forget it with: git worktree prune",
                )
            })?)?;
            refuse_operation(&workspace).map(|()| workspace)
        };
        Ok(Destination { checkout: self.worktree_on(&branch)?.map(open).transpose()?, branch, commit })
    }

    /// Moves the branch and its checkout, after a checkpoint from which a rewind takes that back.
    fn advance(&self, session: &Session, own: &Workspace, target: &Destination, to: Oid) -> Result<Undo> {
        let moved = RefMove { name: target.branch.clone(), from: Some(target.commit), to: Some(to) };
        let here =
            self.here.location.work_dir.is_some().then(|| self.workspace_at(self.here.location.clone())).transpose()?;
        let to_rewind_in = target.checkout.as_ref().or(here.as_ref()).unwrap_or(own);
        let undo = checkpoint_before(to_rewind_in, session, "merge", Some(&moved))?;
        let reason = format!("merge session {}", session.name);
        match &target.checkout {
            None => self.home.move_refs(&[moved], &reason)?,
            Some(checkout) => {
                let head = checkout.repo.refs.head()?;
                if (head.branch.as_ref(), head.commit) != (Some(&target.branch), Some(target.commit)) {
                    return Err(Fault::Conflict
                        .error(format!("{} moved meanwhile", target.branch.short_ref()), "run the command again"));
                }
                let git = unguarded_git(checkout.repo.root()?).env("GIT_REFLOG_ACTION", reason);
                let flags = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet"];
                git.arg("merge").args(flags).arg(to.to_string()).run()?;
            }
        }
        Ok(undo)
    }
}

/// The tree that the branch will have, if nothing is in its way.
fn check(session: &Session, repo: &Repo, target: &Destination, tip: Oid, strategy: Strategy) -> Result<TreeId> {
    let (name, branch) = (&session.name, target.branch.short_ref());
    let is_base = session.base_branch.as_ref() == Some(&target.branch);
    let from = if is_base { String::new() } else { format!(" --from {branch}") };
    let flag = if strategy == Strategy::Rebase { " --rebase" } else { "" };
    let conflict = |files: Vec<BytePath>| {
        Fault::Conflict.error(
            format!("{name} conflicts with {branch} in {}: {}", count(files.len(), "file"), some_of(&files)),
            words("nothing was changed; resolve that in the session: ")
                .command(format!("session-worktree sync {name}{flag}{from}")),
        )
    };
    let tree = commit::merge(repo, target.commit, tip)?.map_err(conflict)?;
    let before = repo.tree_of(Some(target.commit))?;
    if strategy == Strategy::Rebase {
        let steps = commit::replay(repo, target.commit, tip)?.map_err(conflict)?;
        if steps.last().map_or(before, |(_, tree)| *tree) != tree {
            return Err(Fault::Conflict.error(
                format!("a rebase would lose changes that {name} made in its merge commits"),
                words("nothing was changed").words("; land it as a merge, or with ").option("squash"),
            ));
        }
    }
    let Some(checkout) = &target.checkout else { return Ok(tree) };
    let (root, edited) = (checkout.repo.root()?, uncommitted(&checkout.repo)?);
    let mut changes = repo.diff_trees(before, tree, &Pathspec::all())?;
    changes.retain(|change| edited.contains(&change.path) || meets_untracked_file(root, change));
    if changes.is_empty() {
        return Ok(tree);
    }
    let files = some_of(changes.iter().map(|change| &change.path));
    Err(Fault::Conflict.error(
        format!("the merge would overwrite uncommitted files in {}: {files}", shown(root)),
        "nothing was changed; commit, stash or move them first",
    ))
}

/// Whether a change adds a file where one is on disk already. Git would overwrite an ignored one.
pub fn meets_untracked_file(root: &Path, change: &Change) -> bool {
    let on_disk = root.join(change.path.as_path());
    change.before.is_none() && files::exists(&on_disk) && !files::is_directory(&on_disk)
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

fn refuse_operation(workspace: &Workspace) -> Result<()> {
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

/// As the user would, with their hooks.
fn commit_all(workspace: &Workspace, session: &Session, message: &str) -> Result<Oid> {
    let root = workspace.repo.root()?;
    let undo = checkpoint_before(workspace, session, "merge --commit", None)?;
    Git::as_user(root).args(["add", "--all"]).run()?;
    Git::as_user(root).args(["commit", "--quiet", "--file=-"]).input(message).run().map_err(|error| {
        let id = undo.checkpoint.short_id();
        Fault::Failed.error(
            error.to_string(),
            words(format!("nothing was merged; to get the index back, in {}: ", session.name))
                .command(format!("rewind --to {id}")),
        )
    })?;
    workspace.repo.refs.head()?.commit.context("git made no commit")
}

fn build(
    session: &Session,
    repo: &Repo,
    target: &Destination,
    (tip, tree): (Oid, TreeId),
    request: &MergeRequest,
) -> Result<Oid> {
    let is_ahead = repo.is_ancestor(target.commit, tip)?;
    let message = |otherwise: String| request.message.clone().unwrap_or(otherwise);
    match request.strategy {
        Strategy::Merge if is_ahead => Ok(tip),
        Strategy::Merge | Strategy::MergeCommit => {
            let default = format!("Merge session '{}'", session.name);
            let message = if request.commit { default } else { message(default) };
            commit::commit(repo, tree, &[target.commit, tip], &message)
        }
        Strategy::Squash => {
            commit::commit(repo, tree, &[target.commit], &message(squash_message(session, repo, target, tip)?))
        }
        Strategy::Rebase => {
            let steps = commit::replay(repo, target.commit, tip)?.ok().context("the commits no longer apply")?;
            steps.into_iter().try_fold(target.commit, |parent, (original, tree)| {
                match repo.commit(original)?.parents == [parent] {
                    true => Ok(original),
                    false => commit::recommit(repo, original, tree, parent),
                }
            })
        }
    }
}

/// One commit keeps its message. Several are listed.
fn squash_message(session: &Session, repo: &Repo, target: &Destination, tip: Oid) -> Result<String> {
    let commits = commit::own_commits(repo, target.commit, tip)?.into_iter().map(|commit| repo.commit(commit));
    Ok(match &commits.collect::<Result<Vec<_>>>()?[..] {
        [only] => only.message.clone(),
        several => {
            let subjects: String = several.iter().map(|commit| format!("* {}\n", commit.subject())).collect();
            format!("Squash session '{}'\n\n{subjects}", session.name)
        }
    })
}
