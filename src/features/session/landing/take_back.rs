//! Taking one landing off its branch. If other commits have followed, or others have it, a new commit reverses it.

use anyhow::Result;
use bstr::ByteSlice;

use super::base::is_in;
use super::commit;
use super::merge::Landed;
use super::steps::meets_untracked_file;
use crate::base::{Fault, count, some_of};
use crate::engine::history::current_tree;
use crate::features::session::record::model::Landing;
use crate::features::session::{Session, Sessions};
use crate::git::{Oid, Pathspec, RefMove, Repo, TreeId};

impl Sessions {
    /// Takes back the session's last landing that is still in force.
    pub fn take_back(&self, session: &Session, dry_run: bool) -> Result<Landed> {
        let (_busy, session) = self.claim_existing(session)?;
        let (repo, _turn) = (&self.home, self.wait_for_turn()?);
        let landing = self.landings_in_force(&session).pop().ok_or_else(|| {
            Fault::NotFound
                .error(format!("{} has no landing to take back", session.name), "see the branch with: git log")
        })?;
        let target = self.destination(&session, Some(&landing.branch.lossy()))?;
        let (from, moved) =
            (target.commit, RefMove { name: landing.branch.clone(), from: Some(landing.from), to: Some(landing.to) });
        let to = match from == landing.to && !self.is_built_upon(Some(&session), &moved)? {
            true => landing.from,
            false => self.revert(Some(&session), &moved, from, dry_run)?,
        };
        let tree = repo.tree_of(Some(to))?;
        target.make_room(&session, tree)?;
        let files_changed = repo.diff_trees(repo.tree_of(Some(from))?, tree, &Pathspec::all())?.len();
        let (to, branch) = (if dry_run { from } else { to }, target.branch.clone());
        let undo = if to == from { None } else { self.advance(&session, &target, to, "merge --undo")? };
        if let Some(checkout) = target.checkout.as_ref().filter(|_| undo.is_some() && !landing.replaced.is_empty()) {
            let (repo, today) = (&checkout.repo, current_tree(checkout)?);
            let wanted = self.with_replaced_edits(Some(&session), landing.to, repo, today)?;
            let edits = repo.diff_trees(today, wanted, &Pathspec::all())?;
            // An ignored file is in neither tree.
            let root = repo.root()?;
            let paths: Vec<_> =
                edits.iter().filter(|edit| !meets_untracked_file(root, edit)).map(|edit| &edit.path).collect();
            if !paths.is_empty() {
                repo.flush()?;
                let source = format!("--source={}", repo.tree_oid(wanted));
                repo.git(["restore", &source]).on_paths(paths).run()?;
            }
        }
        Ok(Landed { branch, from, to, files_changed, tree: repo.tree_oid(tree), takes_back: Some(landing.to), undo })
    }

    /// Whether a remote or another branch has the landing. It would come back from there if the branch only went back.
    pub fn is_built_upon(&self, session: Option<&Session>, landed: &RefMove) -> Result<bool> {
        let (repo, Some(to)) = (&self.home, landed.to) else { return Ok(false) };
        let own = session.and_then(|session| session.checkout.as_ref()).map(|own| &own.branch);
        let git = repo.git([
            "for-each-ref",
            "--format=%(refname)",
            &format!("--contains={to}"),
            "refs/heads",
            "refs/remotes",
        ]);
        let is_other = |name: &[u8]| name != &landed.name[..] && own.is_none_or(|own| name != &own[..]);
        Ok(git.output()?.lines().any(is_other))
    }

    /// `tree` with the uncommitted edits that made way for the landing which ended at `to`.
    pub fn with_replaced_edits(&self, session: Option<&Session>, to: Oid, repo: &Repo, tree: TreeId) -> Result<TreeId> {
        let landing = session.and_then(|session| session.landings().iter().rfind(|landing| landing.to == to));
        let (fitting, others): (Vec<_>, Vec<_>) =
            landing.iter().flat_map(|landing| &landing.replaced).partition(|edit| {
                edit.after.is_none_or(|item| repo.has(item.oid))
                    && repo.find(tree, &edit.path).is_ok_and(|found| found == edit.before)
            });
        if !others.is_empty() {
            let files = some_of(others.iter().map(|edit| &edit.path));
            self.warn(format!(
                "the edits that the landing replaced do not come back to files that have changed since: {files}"
            ));
        }
        repo.edit_tree(tree, &fitting.iter().map(|edit| (edit.path.clone(), edit.after)).collect::<Vec<_>>())
    }

    /// A commit on top of `tip` that reverses what a landing did, or `tip` if nothing of that is left. No ref moves.
    pub fn revert(&self, session: Option<&Session>, landed: &RefMove, tip: Oid, dry_run: bool) -> Result<Oid> {
        let (repo, branch) = (&self.home, landed.name.short_ref());
        let (Some(from), Some(to)) = (landed.from, landed.to) else { return Ok(tip) };
        let tree = commit::merge(repo, tip, from, Some(to))?.map_err(|files| {
            Fault::Conflict.error(
                format!("later commits on {branch} overlap with that landing in {}: {}", count(files.len(), "file"), some_of(&files)),
                format!("nothing was changed; to resolve that by hand, on {branch}: git diff --binary {} {} | git apply --3way", to.short(), from.short()),
            )
        })?;
        if tree == repo.tree_of(Some(tip))? {
            return Ok(tip);
        }
        let what = session.map_or("a session".to_owned(), |session| format!("session '{}'", session.name));
        let message = format!("Revert the landing of {what}\n\nThis reverses the changes from {from} to {to}.");
        if dry_run {
            return repo.throwaway_commit(tree, &[tip], &message).and_then(|commit| repo.flush().map(|()| commit));
        }
        let reverted = commit::commit(repo, tree, &[tip], &message)?;
        // The next merge lands those changes again.
        if let Some(session) = session
            && let Some(undone) = self.landings_in_force(session).into_iter().rfind(|landing| landing.to == to)
        {
            let (had, has) = (undone.has, self.base_without(session, undone)?);
            let (branch, replaced) = (landed.name.clone(), Vec::new());
            self.note_landing(
                session,
                Landing { branch, from: tip, to: reverted, had, has, is_revert: true, replaced },
            )?;
        }
        Ok(reverted)
    }

    /// Where the session's work counts from once one of its landings is gone, and its later ones are not.
    fn base_without(&self, session: &Session, undone: &Landing) -> Result<Oid> {
        let (repo, last) = (&self.home, self.landings_on_branch(session).last().map_or(undone.has, |last| last.has));
        if last == undone.has || ![last, undone.has, undone.had].iter().all(|commit| repo.has(*commit)) {
            return Ok(undone.had);
        }
        let Ok(tree) = commit::merge(repo, last, undone.had, Some(undone.has))? else { return Ok(undone.had) };
        let base = repo.throwaway_commit(tree, &[last], "without one landing")?;
        repo.flush().map(|()| base)
    }

    /// Oldest first, with the commits that took some back.
    fn landings_on_branch<'s>(&self, session: &'s Session) -> impl Iterator<Item = &'s Landing> {
        session.landings().iter().filter(|landing| {
            let tip = self.home.refs.get(&landing.branch).ok().flatten();
            tip.is_some_and(|tip| is_in(&self.home, landing, tip).unwrap_or(false))
        })
    }

    /// Oldest first.
    fn landings_in_force<'s>(&self, session: &'s Session) -> Vec<&'s Landing> {
        let mut in_force: Vec<&Landing> = Vec::new();
        for landing in self.landings_on_branch(session) {
            match landing.is_revert {
                true => in_force.retain(|earlier| earlier.has != landing.had),
                false => in_force.push(landing),
            }
        }
        in_force
    }
}
