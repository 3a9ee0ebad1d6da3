//! Bringing the base's new commits into a session.

use anyhow::Result;

use super::merge::{Undo, checkpoint_before, meets_untracked_file, unguarded_git};
use super::merge_status::{Distance, merge_base, short_name};
use crate::base::{BytePath, Fault, count, printable, shown, some_of, words};
use crate::features::session::{Session, Sessions};
use crate::git::{Change, Pathspec, nul_separated};

pub struct Synced {
    /// The branch or revision, as git shows it.
    pub from: String,
    pub commits: usize,
    /// `None` if there was nothing new.
    pub undo: Option<Undo>,
}

impl Sessions {
    /// Merges or rebases, with uncommitted work kept. A conflict is left in the worktree, and is an error.
    pub fn sync(&self, session: &Session, from: Option<&str>, rebase: bool) -> Result<Synced> {
        let (_busy, session) = self.claim_existing(session)?;
        let workspace = self.own_workspace(&session, "sync")?;
        let (repo, root) = (&workspace.repo, workspace.repo.root()?);
        let hint = || words("name a branch or a commit with ").option("from");
        let revision = from.map(BytePath::from).or(session.base_branch.clone());
        let revision = revision
            .ok_or_else(|| Fault::Conflict.error(format!("{} did not start from a branch", session.name), hint()))?;
        let from = short_name(&revision);
        let source = repo.resolve_commit(&revision)?;
        let source =
            source.ok_or_else(|| Fault::NotFound.error(format!("\"{}\" names no commit", printable(&from)), hint()))?;
        let tip = repo.refs.head()?.commit.unwrap_or(source);
        let commits = Distance::between(repo, tip, source)?.behind;
        let has_merges = || repo.git(["rev-list", "-1", "--merges", &format!("{source}..{tip}"), "--"]).output();
        if commits == 0 && (!rebase || has_merges()?.is_empty()) {
            return Ok(Synced { from, commits, undo: None });
        }

        let mut in_the_way =
            repo.diff_trees(repo.tree_of(Some(tip))?, repo.tree_of(Some(source))?, &Pathspec::all())?;
        let shared = repo.tree_of(merge_base(repo, tip, source)?)?;
        // What the base still has as it was, and the session stopped tracking, is not coming back.
        let arrives =
            |change: &Change| rebase || repo.find_leaf(shared, &change.path).is_ok_and(|old| old != change.after);
        in_the_way.retain(|change| meets_untracked_file(root, change) && arrives(change));
        if !in_the_way.is_empty() {
            let files = some_of(in_the_way.iter().map(|change| &change.path));
            return Err(Fault::Conflict.error(
                format!("{from} would overwrite untracked or ignored files: {files}"),
                "nothing was changed; commit or move them first",
            ));
        }

        let undo = checkpoint_before(&workspace, &session, "sync", None)?;
        let message = format!("Merge '{from}' into session '{}'", session.name);
        let attempt = |stashing: &str| {
            let arguments: &[&str] = match rebase {
                true => &["rebase", "--no-update-refs"],
                false => &["merge", "--ff", "--no-edit", "--no-overwrite-ignore", "-m", &message],
            };
            unguarded_git(root).args(arguments).args([stashing, &source.to_string()]).run()
        };
        // A stash forgets what was staged, so it is the second choice.
        let is_untouched = || {
            anyhow::Ok(workspace.lock()?.scan(workspace.automatic_limits())?.snapshot.state == *undo.checkpoint.state())
        };
        let outcome = attempt("--no-autostash")
            .or_else(|error| if is_untouched()? { attempt("--autostash") } else { Err(error) });
        self.store().update(&session.id, Session::touch)?;
        let unmerged = repo.git(["diff", "--name-only", "-z", "--diff-filter=U"]).output()?;
        let conflicts: Vec<BytePath> = nul_separated(&unmerged).map(BytePath::from).collect();
        if !conflicts.is_empty() {
            let next = match (&outcome, rebase) {
                (Ok(()), _) => "git stash drop",
                (Err(_), true) => "git rebase --continue",
                (Err(_), false) => "git commit",
            };
            let (files, root) = (count(conflicts.len(), "file"), shown(root));
            return Err(Fault::Conflict.error(
                format!("{from} conflicts with {} in {files}: {}", session.name, some_of(&conflicts)),
                words(format!("in {root}, resolve them, then git add and {next}; or take the sync back there with: "))
                    .command(format!("rewind --to {}", undo.checkpoint.short_id())),
            ));
        }
        outcome.map(|()| Synced { from, commits, undo: Some(undo) })
    }
}
