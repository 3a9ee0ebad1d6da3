//! Commits and history.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use anyhow::{Context, Result};
use chrono::{DateTime, FixedOffset};

use super::{ObjectKind, Oid, Repo, TreeId, nul_separated};
use crate::base::BytePath;

const FALLBACK_NAME: &str = "git-milestone";
const FALLBACK_EMAIL: &str = "git-milestone@localhost";
const SHORT_LINE: usize = 8;

pub struct CommitInfo {
    pub tree: TreeId,
    pub parents: Vec<Oid>,
    pub time: i64,
    pub message: String,
}

impl CommitInfo {
    pub fn parse(repo: &Repo, content: &[u8]) -> Result<CommitInfo> {
        let commit = gix::objs::CommitRef::from_bytes(content, repo.gix().object_hash())?;
        Ok(CommitInfo {
            tree: repo.tree_id(Oid(commit.tree())),
            parents: commit.parents().map(Oid).collect(),
            time: commit.committer().map_or(0, |committer| committer.seconds()),
            message: commit.message.to_string(),
        })
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Repo {
    pub fn commit(&self, oid: Oid) -> Result<CommitInfo> {
        CommitInfo::parse(self, &self.read(oid)?).with_context(|| format!("{oid} is not a commit"))
    }

    /// A commit's tree. No commit has the empty one.
    pub fn tree_of(&self, commit: Option<Oid>) -> Result<TreeId> {
        commit.map_or(Ok(None), |oid| Ok(self.commit(oid)?.tree))
    }

    /// Writes an unsigned commit, by the user if git knows who that is.
    pub fn write_commit(
        &self,
        tree: TreeId,
        parents: &[Oid],
        message: &str,
        time: DateTime<FixedOffset>,
    ) -> Result<Oid> {
        let identity = |variable: &str, key: &str, fallback: &str| {
            let value = std::env::var(variable).ok().or_else(|| self.config_text(key)).unwrap_or_default();
            let value = value.replace(['<', '>', '\n', '\0'], "");
            if value.trim().is_empty() { fallback.to_owned() } else { value.trim().to_owned() }
        };
        let name = identity("GIT_COMMITTER_NAME", "user.name", FALLBACK_NAME);
        let email = identity("GIT_COMMITTER_EMAIL", "user.email", FALLBACK_EMAIL);
        let signature = format!("{name} <{email}> {}", time.format("%s %z"));
        let tree = tree.map_or_else(|| self.write(ObjectKind::Tree, Vec::new()), Ok)?;
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let message = message.replace('\0', "");
        let content =
            format!("tree {tree}\n{parents}author {signature}\ncommitter {signature}\n\n{}\n", message.trim_end());
        self.write(ObjectKind::Commit, content.into_bytes())
    }

    /// The commit that a revision such as `HEAD~2` names.
    pub fn resolve_commit(&self, revision: impl AsRef<OsStr>) -> Result<Option<Oid>> {
        let mut peeled = revision.as_ref().to_owned();
        peeled.push("^{commit}");
        Ok(Oid::parse(self.git(["rev-parse", "-q", "--verify", "--end-of-options"]).arg(peeled).outcome()?.stdout))
    }

    /// The commit or tree that a revision names, through any tag.
    pub fn resolve_commit_or_tree(&self, revision: impl AsRef<OsStr>) -> Result<Option<Oid>> {
        let git = self.git(["rev-parse", "-q", "--verify", "--end-of-options"]).arg(revision);
        let Some(oid) = Oid::parse(git.outcome()?.stdout) else { return Ok(None) };
        match self.header(oid) {
            Some((ObjectKind::Commit | ObjectKind::Tree, _)) => Ok(Some(oid)),
            Some((ObjectKind::Tag, _)) => self.resolve_commit(oid.to_string()),
            _ => Ok(None),
        }
    }

    /// The paths that the newest `commits` of all branches and the stash have added or deleted.
    pub fn paths_in_history(&self, commits: usize) -> Result<BTreeSet<BytePath>> {
        let tips = ["--branches", "--remotes", "--tags", "--reflog"];
        let listed = self.git(["rev-list", &format!("--max-count={commits}")]).args(tips).output()?;
        let format = ["--root", "-r", "-z", "--no-commit-id", "--name-only", "--no-renames", "--diff-filter=AD"];
        let paths = self.git_without_index(["diff-tree", "--stdin"]).args(format).input(listed).output()?;
        Ok(nul_separated(&paths).map(BytePath::from).collect())
    }

    pub fn is_ancestor(&self, ancestor: Oid, of: Oid) -> Result<bool> {
        Ok(self
            .git(["merge-base", "--is-ancestor", &ancestor.to_string(), &of.to_string()])
            .outcome()?
            .status
            .success())
    }

    /// The commits from `tip` down to just above `base`, if they are a short line without a merge. No git is started.
    pub fn short_line(&self, tip: Oid, base: Oid) -> Option<Vec<Oid>> {
        let mut line = vec![tip];
        while line.len() <= SHORT_LINE {
            let (_, content) = self.try_read(*line.last()?).ok()??;
            match CommitInfo::parse(self, &content).ok()?.parents[..] {
                [parent] if parent == base => return Some(line),
                [parent] => line.push(parent),
                _ => break,
            }
        }
        None
    }

    /// Up to `limit` commits that `tips` reach and `others` do not, newest first.
    pub fn commits_only_in(&self, tips: &[Oid], others: &[Oid], limit: usize) -> Result<Vec<Oid>> {
        self.rev_list(tips, others, limit, Vec::new())
    }

    /// Like [`Repo::commits_only_in`], less what a tag or a branch other than `moving` reaches.
    pub fn commits_left_behind(
        &self,
        tips: &[Oid],
        others: &[Oid],
        moving: &[BytePath],
        limit: usize,
    ) -> Result<Vec<Oid>> {
        let mut arguments = vec![BytePath::from("--not")];
        arguments.extend(moving.iter().map(|name| BytePath([b"--exclude=", &name.short_ref()[..]].concat())));
        arguments.extend(["--branches", "--tags", "--remotes"].map(BytePath::from));
        self.rev_list(tips, others, limit, arguments)
    }

    /// How many of these commits a remote is known to have.
    pub fn pushed_among(&self, commits: &[Oid]) -> Result<usize> {
        let local = self.rev_list(commits, &[], usize::MAX >> 33, vec!["--not".into(), "--remotes".into()])?;
        Ok(commits.iter().filter(|commit| !local.contains(commit)).count())
    }

    fn rev_list(&self, tips: &[Oid], others: &[Oid], limit: usize, more: Vec<BytePath>) -> Result<Vec<Oid>> {
        if tips.iter().all(|tip| others.contains(tip)) {
            return Ok(Vec::new());
        }
        if tips.iter().chain(others).any(|commit| self.is_queued(*commit)) {
            self.flush()?;
        }
        let revisions =
            tips.iter().map(|tip| format!("{tip}\n")).chain(others.iter().map(|other| format!("^{other}\n")));
        let git = self.git(["rev-list", "--ignore-missing", &format!("--max-count={limit}"), "--stdin"]).args(more);
        Ok(git.input(revisions.collect::<String>()).text()?.lines().filter_map(Oid::parse).collect())
    }
}
