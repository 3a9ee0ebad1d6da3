//! Bringing the base's new commits into a session.

use anyhow::Result;

use super::commit;
use super::merge_status::{Distance, merge_base, short_name};
use super::steps::{Undo, checkpoint_before, meets_untracked_file, unguarded_git};
use crate::base::{BytePath, Fault, count, printable, shown, some_of, words};
use crate::features::session::{Session, Sessions};
use crate::git::{Change, Oid, Pathspec, RefMove, Repo, nul_separated};

const WITH_STAND_INS: [&str; 3] = ["core.useReplaceRefs=true", "gc.auto=0", "maintenance.auto=false"];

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

        let landed = self.base(&session, tip, source)?.commit();
        let upstream = self.upstream_of_rebase(&session, tip, source, landed)?;
        if rebase && !session.landings().is_empty() {
            // Git cannot see what was landed by a squash or taken back by a commit, so compare its result with a merge's.
            let is_safe = match commit::merge(repo, source, tip, landed)? {
                Ok(tree) => commit::replayed(repo, source, upstream, tip)? == Ok(tree),
                Err(_) => {
                    has_merges()?.is_empty() && landed.map_or(Ok(true), |landed| repo.is_ancestor(landed, tip))?
                }
            };
            if !is_safe {
                return Err(Fault::Conflict.error(
                    format!("a rebase would lose changes that {} made around an earlier landing", session.name),
                    words("nothing was changed; leave out ").option("rebase"),
                ));
            }
        }
        let had_work = self.has_committed(&session, tip, repo.refs.head()?.branch.as_ref())?;
        let committed = repo.tree_of(Some(tip))?;
        let mut in_the_way = repo.diff_trees(committed, repo.tree_of(Some(source))?, &Pathspec::all())?;
        let shared = repo.tree_of(landed.or(merge_base(repo, tip, source)?))?;
        // What the base still has as it was, and the session stopped tracking, is not coming back.
        let arrives =
            |change: &Change| rebase || repo.find_leaf(shared, &change.path).is_ok_and(|old| old != change.after);
        in_the_way.retain(|change| meets_untracked_file(repo, committed, change) && arrives(change));
        if !in_the_way.is_empty() {
            let files = some_of(in_the_way.iter().map(|change| &change.path));
            return Err(Fault::Conflict.error(
                format!("{from} would overwrite untracked or ignored files: {files}"),
                "nothing was changed; commit or move them first",
            ));
        }

        let undo = checkpoint_before(&workspace, &session, "sync", None)?;
        let message = format!("Merge '{from}' into session '{}'", session.name);
        let stand_ins =
            landed.filter(|_| !rebase).map(|base| StandIns::new(repo, &session, base, [tip, source])).transpose()?;
        let attempt = |stashing: &str| {
            let (git, source) = (unguarded_git(root), source.to_string());
            let git = match &stand_ins {
                Some(stand_ins) => git
                    .env("GIT_REPLACE_REF_BASE", &stand_ins.prefix)
                    .args(WITH_STAND_INS.iter().flat_map(|setting| ["-c", setting])),
                None => git,
            };
            match rebase {
                true => git.args(["rebase", "--no-update-refs", stashing, "--onto", &source]).arg(upstream.to_string()),
                false => {
                    git.args(["merge", "--ff", "--no-edit", "--no-overwrite-ignore", "-m", &message, stashing, &source])
                }
            }
            .run()
        };
        // A stash forgets what was staged, so it is the second choice.
        let is_untouched = || {
            anyhow::Ok(workspace.lock()?.scan(workspace.automatic_limits())?.snapshot.state == *undo.checkpoint.state())
        };
        let outcome = attempt("--no-autostash")
            .or_else(|error| if is_untouched()? { attempt("--autostash") } else { Err(error) });
        let has_followed = !had_work && repo.refs.head()?.commit == Some(source);
        self.store().update(&session.id, |session| {
            session.base = if has_followed { Some(source) } else { session.base };
            session.touch();
        })?;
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

/// `git merge` cannot be given a base. These replace refs, which only that one git sees, make it find ours.
struct StandIns<'r> {
    repo: &'r Repo,
    prefix: String,
}

impl<'r> StandIns<'r> {
    fn new(repo: &'r Repo, session: &Session, base: Oid, commits: [Oid; 2]) -> Result<Self> {
        let stand_ins = StandIns { repo, prefix: format!("refs/milestones-sync/{}/", session.name) };
        stand_ins.clear()?;
        let [base, ours, theirs] = [base, commits[0], commits[1]].map(|commit| repo.tree_of(Some(commit)));
        let replacements = commits.into_iter().zip(repo.on_common_base(base?, [ours?, theirs?])?);
        let create = |(real, stand_in)| RefMove {
            name: format!("{}{real}", stand_ins.prefix).into(),
            from: None,
            to: Some(stand_in),
        };
        repo.flush()?;
        repo.move_refs(&replacements.map(create).collect::<Vec<_>>(), "milestone: session")?;
        Ok(stand_ins)
    }

    fn clear(&self) -> Result<()> {
        let delete = |(name, commit)| RefMove { name, from: Some(commit), to: None };
        self.repo.move_refs(
            &self.repo.refs.list(&self.prefix)?.into_iter().map(delete).collect::<Vec<_>>(),
            "milestone: session",
        )
    }
}

impl Drop for StandIns<'_> {
    fn drop(&mut self) {
        let _ = self.clear();
    }
}
