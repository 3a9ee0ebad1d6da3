//! Where a session's changes count from once some have landed. After a squash, a rebase or a revert, git's history no
//! longer says that, so the session's record does.

use anyhow::Result;

use super::commit;
use super::merge_status::{Distance, has_landed, merge_base};
use crate::features::session::record::model::Landing;
use crate::features::session::{Session, Sessions};
use crate::git::{Oid, Repo};

const MAX_LANDINGS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    /// Git's merge base is right.
    InHistory,
    /// The target has the session's changes up to this commit.
    Landed(Oid),
    /// The session has dropped commits that it had from the target when it landed. Counting from that landing would
    /// take other people's changes off the target.
    Lost,
}

impl Base {
    pub fn commit(self) -> Option<Oid> {
        if let Base::Landed(commit) = self { Some(commit) } else { None }
    }
}

impl Sessions {
    pub(super) fn base(&self, session: &Session, tip: Oid, target: Oid) -> Result<Base> {
        let repo = &self.home;
        for landing in session.landings().iter().rev() {
            if !is_in(repo, landing, target)? {
                continue;
            }
            let Some(shared) = merge_base(repo, tip, target)?.filter(|_| repo.has(landing.has)) else { break };
            if (shared == landing.has && !landing.is_revert) || is_in(repo, landing, shared)? {
                break;
            }
            let from_target = merge_base(repo, landing.has, landing.from)?;
            let has_those = from_target.map_or(Ok(true), |commit| repo.is_ancestor(commit, tip))?;
            return Ok(if has_those { Base::Landed(landing.has) } else { Base::Lost });
        }
        Ok(Base::InHistory)
    }

    /// A rebase replays the session's commits that this one does not have. After a sync, git's history no longer
    /// shows that those of an earlier squash have landed.
    pub(super) fn upstream_of_rebase(
        &self,
        session: &Session,
        tip: Oid,
        target: Oid,
        base: Option<Oid>,
    ) -> Result<Oid> {
        let repo = &self.home;
        let Some(last) = session.landings().last().filter(|last| base.is_none() && !last.is_revert) else {
            return Ok(base.unwrap_or(target));
        };
        if !(repo.has(last.has) && is_in(repo, last, target)? && repo.is_ancestor(last.has, tip)?) {
            return Ok(target);
        }
        let both = repo.throwaway_commit(repo.tree_of(Some(target))?, &[target, last.has], "landed")?;
        repo.flush().map(|()| both)
    }

    /// Whether a merge would change nothing.
    pub(super) fn has_all_landed(&self, session: &Session, tip: Oid, target: Oid, distance: Distance) -> Result<bool> {
        let repo = &self.home;
        match self.base(session, tip, target)? {
            Base::Landed(base) => Ok(commit::merge(repo, target, tip, Some(base))? == Ok(repo.tree_of(Some(target))?)),
            _ => has_landed(repo, tip, target, distance),
        }
    }

    /// It counts only while its branch has it, so it can be noted before the branch moves.
    pub(super) fn note_landing(&self, session: &Session, landing: Landing) -> Result<()> {
        let add = |own: &mut crate::features::session::record::model::Checkout| {
            own.landings.push(landing.clone());
            own.landings.drain(..own.landings.len().saturating_sub(MAX_LANDINGS));
        };
        self.update_checkout(session, add).map(drop)
    }
}

/// Also after `git pull --rebase` has rewritten the landing.
pub(super) fn is_in(repo: &Repo, landing: &Landing, commit: Oid) -> Result<bool> {
    if !repo.has(landing.to) {
        return Ok(false);
    }
    let distance = Distance::between(repo, landing.to, commit)?;
    Ok(distance.ahead == 0 || (!landing.is_revert && has_landed(repo, landing.to, commit, distance)?))
}
