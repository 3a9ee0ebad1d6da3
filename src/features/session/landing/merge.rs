//! Landing a session on a branch. Everything is checked first, and the branch then only fast-forwards.

use anyhow::{Context, Result};

use super::base::Base;
use super::commit::{self, Strategy};
use super::destination::Destination;
use super::merge_status::{Distance, merge_base};
use super::overview::uncommitted;
use super::steps::{Undo, checkpoint_before};
use super::submodules;
use crate::base::{BytePath, Fault, count, printable, some_of, trace, words};
use crate::engine::history::current_tree;
use crate::engine::workspace::{Workspace, load_settings};
use crate::features::session::record::model::Landing;
use crate::features::session::{Session, Sessions};
use crate::git::{Git, Oid, Pathspec, Repo, TreeId};

#[derive(Clone, Debug, Default)]
pub struct MergeRequest {
    /// By default, the session's base.
    pub into: Option<String>,
    pub strategy: Strategy,
    /// Commit what is uncommitted first.
    pub commit: bool,
    pub message: Option<String>,
    /// Also in the middle of a tool call.
    pub force: bool,
    pub no_verify: bool,
    pub dry_run: bool,
}

pub struct Landed {
    pub branch: BytePath,
    pub from: Oid,
    /// Equal to `from` if the branch had it all, and in a dry run.
    pub to: Oid,
    pub files_changed: usize,
    /// The branch's files afterwards, also in a dry run.
    pub tree: Oid,
    /// The end of the landing that this takes back.
    pub takes_back: Option<Oid>,
    /// `None` also where there is no worktree to hold a checkpoint.
    pub undo: Option<Undo>,
}

/// One session on its way to a branch.
struct Merge<'a> {
    session: &'a Session,
    repo: &'a Repo,
    target: &'a Destination,
    /// See [`Base::Landed`].
    base: Option<Oid>,
    /// See [`Sessions::upstream_of_rebase`].
    upstream: Oid,
    request: &'a MergeRequest,
}

impl Sessions {
    pub fn merge(&self, session: &Session, request: &MergeRequest) -> Result<Landed> {
        let (_busy, session) = self.claim_existing(session)?;
        let workspace = self.own_workspace(&session, "merge")?;
        if !request.force && !request.dry_run {
            self.refuse_during_call(&session, "merge")?;
        }
        let (repo, _turn) = (&workspace.repo, self.wait_for_turn()?);
        let (target, head) = (self.destination(&session, request.into.as_deref())?, repo.refs.head()?);
        if head.branch.as_ref() == Some(&target.branch) {
            let cause = format!("{} is on {} itself", session.name, target.branch.short_ref());
            return Err(Fault::Conflict.error(cause, words("name a local branch with ").option("into <branch>")));
        }
        let (mut tip, from) = (head.commit.context("the session's branch has no commit")?, target.commit);
        let base = self.base_to_merge_from(&session, tip, &target)?;
        let upstream = self.upstream_of_rebase(&session, tip, from, base)?;
        let merge = Merge { session: &session, repo, target: &target, base, upstream, request };
        let changed = uncommitted(repo)?;
        if !changed.is_empty() {
            if !request.commit {
                return Err(Fault::Conflict.error(
                    format!("{} has {}: {}", session.name, count(changed.len(), "uncommitted file"), some_of(&changed)),
                    words("commit them").words(", or add ").option("commit -m <message>"),
                ));
            }
            // Merge a temporary commit first, so that a conflict shows before anything is committed.
            tip = repo.throwaway_commit(current_tree(&workspace)?, &[tip], "uncommitted")?;
            repo.flush()?;
        }
        let (branch, tree) = (target.branch.clone(), repo.tree_oid(repo.tree_of(Some(from))?));
        let mut landed = Landed { branch, from, to: from, files_changed: 0, tree, takes_back: None, undo: None };
        if changed.is_empty() && self.has_all_landed(&session, tip, from, Distance::between(repo, tip, from)?)? {
            return Ok(landed);
        }
        let mut tree = merge.check(tip)?;
        landed.files_changed = repo.diff_trees(repo.tree_of(Some(from))?, tree, &Pathspec::all())?.len();
        if request.dry_run {
            return Ok(Landed { tree: repo.tree_oid(tree), ..landed });
        }
        if !changed.is_empty() {
            // Don't use the task as the message: it can be a prompt, and only a squash is known to publish that.
            let fallback = || format!("Work of the session {}", session.name);
            tip = commit_all(&workspace, &session, &request.message.clone().unwrap_or_else(fallback))?;
            // A hook may have changed what was committed.
            tree = merge.check(tip)?;
        }
        let to = merge.build(tip, tree)?;
        if !request.no_verify {
            self.verify(&session, repo, to)?;
        }
        let checkout = target.checkout.as_ref().map_or(&self.home, |checkout| &checkout.repo);
        submodules::bring_commits(repo, checkout, [from, to], &BytePath::default())?;
        let had = base.or(merge_base(repo, tip, from)?).unwrap_or(from);
        let (branch, replaced) = (target.branch.clone(), target.make_room(&session, tree)?);
        self.note_landing(&session, Landing { branch, from, to, had, has: tip, is_revert: false, replaced })?;
        let undo = self.advance(&session, &target, to, "merge")?;
        if let Err(error) = self.name_edits_that_stay(&session, &target, tip, tree) {
            trace!("{error:#}");
        }
        self.store().update(&session.id, |session| {
            session.checkout.iter_mut().for_each(|own| own.landed_on = Some(target.branch.clone()));
            session.touch();
        })?;
        Ok(Landed { to, undo, tree: repo.tree_oid(tree), ..landed })
    }

    /// A session may drop an edit that it started with just to keep it out of its commits, so the original is not ours to remove.
    fn name_edits_that_stay(&self, session: &Session, target: &Destination, tip: Oid, landed: TreeId) -> Result<()> {
        let repo = &self.home;
        let origin =
            session.checkout.as_ref().and_then(|own| own.started_with).filter(|_| session.landings().is_empty());
        let Some(origin) = origin else { return Ok(()) };
        let mut edits = repo.diff_trees(repo.tree_of(session.base)?, repo.tree_id(origin), &Pathspec::all())?;
        let own = repo.tree_of(Some(tip))?;
        edits.retain(|edit| repo.find_leaf(own, &edit.path).is_ok_and(|found| found == edit.before));
        let (there, today) = match target.checkout.as_ref().filter(|_| !edits.is_empty()) {
            Some(checkout) => (&checkout.repo, current_tree(checkout)?),
            None => (repo, landed),
        };
        edits.retain(|edit| there.find_leaf(today, &edit.path).is_ok_and(|found| found == edit.after));
        if !edits.is_empty() {
            let (files, branch) = (some_of(edits.iter().map(|edit| &edit.path)), target.branch.short_ref());
            self.warn(format!(
                "{} dropped edits that it started with, and {branch} or its checkout still has them: {files}",
                session.name
            ));
        }
        Ok(())
    }

    /// The main checkout's, so that a session which is older than the setting, or has deleted it, is checked too.
    pub(super) fn verify_command(&self) -> Result<String> {
        let at_home = load_settings(self.default_worktree()?.as_ref().unwrap_or(&self.home)).settings.session.verify;
        Ok(if at_home.is_empty() { self.settings.verify.clone() } else { at_home })
    }

    fn base_to_merge_from(&self, session: &Session, tip: Oid, target: &Destination) -> Result<Option<Oid>> {
        let (name, branch) = (&session.name, target.branch.short_ref());
        match self.base(session, tip, target.commit)? {
            Base::InHistory => Ok(None),
            Base::Landed(base) => {
                let was_landed = session.landings().iter().any(|landing| landing.has == base && !landing.is_revert);
                if was_landed && !self.home.is_ancestor(base, tip)? {
                    let landed = base.short();
                    self.warn(format!("{name} no longer has {landed}, which it landed; what it has dropped since goes from {branch} too"));
                }
                Ok(Some(base))
            }
            Base::Lost => Err(Fault::Conflict.error(
                format!("{name} has gone back past commits of {branch} that it had when it last landed"),
                words("nothing was changed; bring them in again, and then check its work: ")
                    .command(format!("session-worktree sync {name}")),
            )),
        }
    }

    /// Runs the verify command, if there is one, in a worktree of its own that has `commit`.
    fn verify(&self, session: &Session, own: &Repo, commit: Oid) -> Result<()> {
        let command = &self.verify_command()?;
        if command.is_empty() {
            return Ok(());
        }
        self.here
            .caller
            .tell(crate::base::Notice::Done(format!("Verifying the merge: {:.200}", printable(command)).into()));
        let trial = self.trial("verify", commit, own)?;
        trial.set_up()?;
        let status = trial.run(&["sh".into(), "-ec".into(), command.into()], "".as_ref())?;
        if status.success() {
            return Ok(());
        }
        Err(Fault::Conflict.error(
            format!("the verify command failed on the result of merging {} ({status})", session.name),
            words("nothing was merged; to mend it in the session, begin with: ")
                .command(format!("session-worktree sync {}", session.name))
                .words("; or land it all the same with ")
                .option("no-verify"),
        ))
    }
}

impl Merge<'_> {
    /// The tree that the branch will have, if nothing is in its way.
    fn check(&self, tip: Oid) -> Result<TreeId> {
        let Merge { session, repo, target, base, upstream, request } = *self;
        let (name, branch, is_rebase) =
            (&session.name, target.branch.short_ref(), request.strategy == Strategy::Rebase);
        let is_base = session.base_branch.as_ref() == Some(&target.branch);
        let from = if is_base { String::new() } else { format!(" --from {branch}") };
        let flag = if is_rebase { " --rebase" } else { "" };
        let conflict = |files: Vec<BytePath>| {
            Fault::Conflict.error(
                format!("{name} conflicts with {branch} in {}: {}", count(files.len(), "file"), some_of(&files)),
                words("nothing was changed; resolve that in the session: ")
                    .command(format!("session-worktree sync {name}{flag}{from}")),
            )
        };
        let tree = commit::merge(repo, target.commit, tip, base)?.map_err(conflict)?;
        if is_rebase {
            let (replayed, has_landed) =
                (commit::replayed(repo, target.commit, upstream, tip)?, !session.landings().is_empty());
            if (if has_landed { replayed.ok() } else { Some(replayed.map_err(conflict)?) }) != Some(tree) {
                let how = if has_landed { "around an earlier landing" } else { "in its merge commits" };
                return Err(Fault::Conflict.error(
                    format!("a rebase would lose changes that {name} made {how}"),
                    words("nothing was changed").words("; land it as a merge, or with ").option("squash"),
                ));
            }
        }
        repo.flush()?;
        target.make_room(session, tree).map(|_| tree)
    }

    fn build(&self, tip: Oid, tree: TreeId) -> Result<Oid> {
        let Merge { session, repo, target, upstream, request, .. } = *self;
        let message = |otherwise: String| request.message.clone().unwrap_or(otherwise);
        match request.strategy {
            Strategy::Merge if repo.is_ancestor(target.commit, tip)? => Ok(tip),
            Strategy::Merge | Strategy::MergeCommit => {
                let default = format!("Merge session '{}'", session.name);
                let message = if request.commit { default } else { message(default) };
                commit::commit(repo, tree, &[target.commit, tip], &message)
            }
            Strategy::Squash => commit::commit(repo, tree, &[target.commit], &message(self.squash_message(tip)?)),
            Strategy::Rebase => {
                let steps =
                    commit::replay(repo, target.commit, upstream, tip)?.ok().context("the commits no longer apply")?;
                steps.into_iter().try_fold(target.commit, |parent, (original, tree)| {
                    match repo.commit(original)?.parents == [parent] {
                        true => Ok(original),
                        false => commit::recommit(repo, original, tree, parent),
                    }
                })
            }
        }
    }

    /// The task, with the commits listed below it. Without a task, one commit keeps its message.
    fn squash_message(&self, tip: Oid) -> Result<String> {
        let Merge { session, repo, upstream, .. } = *self;
        let commits = commit::own_commits(repo, upstream, tip)?.into_iter().map(|commit| repo.commit(commit));
        Ok(match (&session.task, &commits.collect::<Result<Vec<_>>>()?[..]) {
            (None, [only]) => only.message.clone(),
            (task, all) => {
                let subjects: String = all.iter().map(|commit| format!("* {}\n", commit.subject())).collect();
                format!(
                    "{}\n\n{subjects}",
                    task.clone().unwrap_or_else(|| format!("Squash session '{}'", session.name))
                )
            }
        })
    }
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
