//! How a session's commits stand to its base: ahead, behind, and whether they have landed.

use anyhow::{Context, Result};

use super::base::Base;
use crate::base::BytePath;
use crate::features::session::{Session, Sessions};
use crate::git::{Oid, Pathspec, Repo};

impl Sessions {
    /// The branches on which a session's work counts as merged, its base first: also the base's local
    /// or remote twin, and where `merge` put it. Without a base, the main checkout's branch.
    pub fn targets(&self, session: &Session) -> Result<Vec<(BytePath, Oid)>> {
        let mut targets = Vec::new();
        let own = session.checkout.as_ref();
        let base = match &session.base_branch {
            Some(base) if self.home.refs.get(base)?.is_some() => Some(base.clone()),
            _ => self.home.refs.head()?.branch,
        };
        let twin = base.as_ref().and_then(|base| local_twin(base).or_else(|| self.upstream(base)));
        for name in [base, twin, own.and_then(|own| own.landed_on.clone())].into_iter().flatten() {
            if own.is_none_or(|own| own.branch != name) && targets.iter().all(|(known, _)| *known != name) {
                targets.extend(self.home.refs.get(&name)?.map(|commit| (name, commit)));
            }
        }
        Ok(targets)
    }

    fn upstream(&self, branch: &BytePath) -> Option<BytePath> {
        let setting = |key| self.home.config_text(&format!("branch.{}.{key}", branch.short_ref().lossy()));
        Some(format!("refs/remotes/{}/{}", setting("remote")?, setting("merge")?.strip_prefix("refs/heads/")?).into())
    }

    /// Where a session's own work starts: after what `sync` brought in, and after what has landed. One that was merged
    /// whole and has no edits since counts from its start.
    pub fn fork_point(
        &self,
        session: &Session,
        tip: Oid,
        branch: Option<&BytePath>,
        has_edits: bool,
    ) -> Result<Option<Oid>> {
        let repo = &self.home;
        let started = session.base.filter(|base| repo.is_ancestor(*base, tip).unwrap_or(false));
        let target = self.targets(session)?.into_iter().next().filter(|_| session.has_own_worktree());
        let target = target.map(|(_, target)| target);
        if let Some(Base::Landed(base)) = target.map(|target| self.base(session, tip, target)).transpose()? {
            return Ok(Some(base));
        }
        let shared = target.map(|target| merge_base(repo, target, tip)).transpose()?.flatten();
        Ok(match shared.zip(started) {
            Some((shared, _)) if shared == tip && !has_edits && self.has_committed(session, tip, branch)? => started,
            Some((shared, base)) if repo.is_ancestor(shared, base)? => started,
            _ => shared.or(started).or(session.base.filter(|base| repo.has(*base))),
        })
    }

    /// False for a session that has only followed its base, so that it never counts as merged.
    pub fn has_committed(&self, session: &Session, tip: Oid, branch: Option<&BytePath>) -> Result<bool> {
        if session.base == Some(tip) {
            return Ok(false);
        }
        let log = branch.map(|branch| self.home.refs.reflog(branch)).transpose()?.unwrap_or_default();
        let starts = ["rebase", "pull --rebase", "reset: ", "Branch: renamed", "milestone: "];
        let follows =
            |message: &str| message.contains(": Fast-forward") || starts.iter().any(|start| message.starts_with(start));
        Ok(match log.iter().position(|entry| entry.to == session.base) {
            Some(start) if log[0].from.is_none() => {
                !log[start + 1..].iter().all(|entry| follows(&entry.message.lossy()))
            }
            _ => true,
        })
    }
}

/// `refs/heads/main` for `refs/remotes/origin/main`.
pub fn local_twin(branch: &BytePath) -> Option<BytePath> {
    let rest = branch.strip_prefix(b"refs/remotes/")?;
    Some(BytePath::from("refs/heads").join(&rest[rest.iter().position(|&byte| byte == b'/')? + 1..]))
}

/// A local or remote branch as git shows it: `main`, `origin/main`.
pub fn short_name(branch: &BytePath) -> String {
    BytePath::from(branch.strip_prefix(b"refs/remotes/").unwrap_or(branch)).short_ref().lossy().into_owned()
}

pub fn merge_base(repo: &Repo, one: Oid, other: Oid) -> Result<Option<Oid>> {
    Ok(Oid::parse(repo.git(["merge-base", &one.to_string(), &other.to_string()]).outcome()?.stdout))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Distance {
    pub ahead: usize,
    pub behind: usize,
}

impl Distance {
    pub fn between(repo: &Repo, tip: Oid, target: Oid) -> Result<Distance> {
        if tip == target {
            return Ok(Distance::default());
        }
        let counts = repo.git(["rev-list", "--left-right", "--count", &format!("{tip}...{target}"), "--"]).text()?;
        let (ahead, behind) = counts.split_once('\t').context("cannot read the output of git rev-list")?;
        Ok(Distance { ahead: ahead.parse()?, behind: behind.parse()? })
    }
}

/// Whether `target` has all the work of `tip`: by a merge, a rebase or a squash. In doubt, no.
pub fn has_landed(repo: &Repo, tip: Oid, target: Oid, distance: Distance) -> Result<bool> {
    if distance.ahead == 0 || distance.behind == 0 {
        return Ok(distance.ahead == 0);
    }
    let Some(base) = merge_base(repo, tip, target)? else { return Ok(false) };
    let (tree, target_tree) = (repo.tree_of(Some(tip))?, repo.tree_of(Some(target))?);
    let changes = repo.diff_trees(repo.tree_of(Some(base))?, tree, &Pathspec::all())?;
    let mut is_same = true;
    for change in &changes {
        match repo.find_leaf(target_tree, &change.path)? {
            there if there == change.before => return Ok(false),
            there => is_same &= there == change.after,
        }
    }
    // A file that both lack may have been renamed there.
    if is_same && changes.iter().all(|change| change.after.is_some()) {
        return Ok(!changes.is_empty());
    }
    // The target has changed the same files further.
    if super::commit::merge(repo, target, tip, None)?.is_ok_and(|merged| merged == target_tree) {
        return Ok(true);
    }
    let squashed = repo.throwaway_commit(tree, &[base], "squashed")?;
    repo.flush()?;
    let has_twins = |commit: Oid| {
        let git = repo.git(["rev-list", "--cherry-pick", "--right-only", "-1", &format!("{target}...{commit}"), "--"]);
        git.output().map(|unmatched| unmatched.is_empty())
    };
    Ok(has_twins(squashed)? || has_twins(tip)?)
}
