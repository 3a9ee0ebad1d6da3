//! Building the commit that a merge lands, without touching a worktree, an index or a ref.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::base::{BytePath, Fault, words};
use crate::git::{ConflictChoice, Oid, Repo, TreeId, nul_separated};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// A fast-forward if that is possible, else a merge commit.
    #[default]
    Merge,
    MergeCommit,
    Squash,
    Rebase,
}

/// The result, or the files that conflict.
pub type Attempt<T> = std::result::Result<T, Vec<BytePath>>;

/// Without a `base`, git finds one.
pub fn merge(repo: &Repo, target: Oid, tip: Oid, base: Option<Oid>) -> Result<Attempt<TreeId>> {
    if base.is_some() {
        let [base, ours, theirs] = [base, Some(target), Some(tip)].map(|commit| repo.tree_of(commit));
        let merged = repo.merge_trees(base?, ours?, theirs?, ConflictChoice::Markers)?;
        return Ok(if merged.conflicts.is_empty() { Ok(merged.tree) } else { Err(merged.conflicts) });
    }
    let git = repo.git(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
    let outcome = git.args([target.to_string(), tip.to_string()]).outcome()?;
    let mut fields = nul_separated(&outcome.stdout);
    match (outcome.status.code(), fields.next().and_then(Oid::parse)) {
        (Some(0), Some(tree)) => Ok(Ok(repo.tree_id(tree))),
        (Some(1), Some(_)) => Ok(Err(fields.map(BytePath::from).collect())),
        _ => Err(Fault::Conflict.error(
            format!("cannot merge: {}", String::from_utf8_lossy(&outcome.stderr).trim().trim_start_matches("fatal: ")),
            words("name a branch that shares history with the session, with ").option("into"),
        )),
    }
}

/// The commits that a rebase replays, oldest first.
pub fn own_commits(repo: &Repo, upstream: Oid, tip: Oid) -> Result<Vec<Oid>> {
    let git = repo.git(["rev-list", "--reverse", "--topo-order", "--no-merges", "--cherry-pick", "--right-only"]);
    Ok(git.args([&format!("{upstream}...{tip}"), "--"]).text()?.lines().filter_map(Oid::parse).collect())
}

/// The tree that a rebase ends with.
pub fn replayed(repo: &Repo, target: Oid, upstream: Oid, tip: Oid) -> Result<Attempt<TreeId>> {
    let unchanged = repo.tree_of(Some(target))?;
    Ok(replay(repo, target, upstream, tip)?.map(|steps| steps.last().map_or(unchanged, |(_, tree)| *tree)))
}

/// Each commit with the tree that it has on top of `target`. Those that become empty are left out.
pub fn replay(repo: &Repo, target: Oid, upstream: Oid, tip: Oid) -> Result<Attempt<Vec<(Oid, TreeId)>>> {
    let (mut tree, mut steps) = (repo.tree_of(Some(target))?, Vec::new());
    for oid in own_commits(repo, upstream, tip)? {
        let commit = repo.commit(oid)?;
        let before = repo.tree_of(commit.parents.first().copied())?;
        let merged = repo.merge_trees(before, tree, commit.tree, ConflictChoice::Markers)?;
        if !merged.conflicts.is_empty() {
            return Ok(Err(merged.conflicts));
        }
        if merged.tree != tree || before == commit.tree {
            tree = merged.tree;
            steps.push((oid, tree));
        }
    }
    Ok(Ok(steps))
}

/// A commit by the user, signed if the config asks for it.
pub fn commit(repo: &Repo, tree: TreeId, parents: &[Oid], message: &str) -> Result<Oid> {
    let output = commit_tree(repo, tree, parents)?.input(format!("{}\n", message.trim_end())).output()?;
    Oid::parse(output).context("git commit-tree printed no commit")
}

/// A copy of `original` with its author and message.
pub fn recommit(repo: &Repo, original: Oid, tree: TreeId, parent: Oid) -> Result<Oid> {
    let shown =
        repo.git(["log", "-1", "--no-show-signature", "--date=raw", "--format=format:%an%x00%ae%x00@%ad%x00%B"]);
    let shown = shown.args([&original.to_string(), "--"]).output()?;
    let mut fields = shown.splitn_str(4, "\0");
    let mut git = commit_tree(repo, tree, &[parent])?;
    for variable in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"] {
        git = git.env(variable, BytePath::from(fields.next().unwrap_or_default()));
    }
    Oid::parse(git.input(fields.next().unwrap_or_default()).output()?).context("git commit-tree printed no commit")
}

fn commit_tree(repo: &Repo, tree: TreeId, parents: &[Oid]) -> Result<crate::git::Git> {
    repo.flush()?;
    let git = repo.git(["commit-tree"]).args((repo.config_bool("commit.gpgSign") == Some(true)).then_some("-S"));
    Ok(git
        .args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]))
        .arg(repo.tree_oid(tree).to_string()))
}
