//! Clearing what is finished: worktrees that are merged or gone, and old completed records.

use anyhow::Result;
use serde::Serialize;

use crate::base::settings::SessionSettings;
use crate::features::session::{Overview, Phase, Presence, RemoveOptions, Session, SessionStore, Sessions, Stage};
use crate::git::Repo;

#[derive(Debug, Default, Serialize)]
pub struct PrunedSessions {
    /// Worktrees that were archived and removed.
    pub removed: Vec<Decision>,
    /// Sessions without a worktree that were marked finished.
    pub completed: Vec<Decision>,
    /// Records that were deleted.
    pub deleted: Vec<Decision>,
    /// Sessions that look finished and stay all the same.
    pub kept: Vec<Decision>,
}

#[derive(Debug, Serialize)]
pub struct Decision {
    pub id: String,
    pub name: String,
    pub reason: String,
}

impl Decision {
    fn new(session: &Session, reason: impl Into<String>) -> Decision {
        Decision { id: session.id.clone(), name: session.name.clone(), reason: reason.into() }
    }
}

/// Deletes the completed records beyond the configured count. It starts no git while there are none.
pub fn expire_records(repo: &Repo, settings: &SessionSettings) -> Result<PrunedSessions> {
    let mut pruned = PrunedSessions::default();
    let surplus = surplus(SessionStore::new(repo).list()?, settings.keep);
    if surplus.iter().any(has_no_worktree) {
        let sessions = Sessions::around(Repo::open(repo.location.clone())?, settings.clone())?;
        sessions.delete_records(surplus.into_iter().filter(has_no_worktree).collect(), false, &mut pruned)?;
    }
    Ok(pruned)
}

impl Sessions {
    pub fn prune(&self, keep: usize, dry_run: bool) -> Result<PrunedSessions> {
        let mut pruned = PrunedSessions::default();
        let all = self.store().list()?;
        let with_worktree = all.iter().filter(|session| session.stage() == Some(Stage::Present));
        for overview in self.overviews(with_worktree.cloned().collect())? {
            let session = &overview.session;
            let outcome = match verdict(&overview) {
                None => continue,
                Some(Ok(reason)) if !dry_run => self.remove_if_still_due(session).map(|_| reason),
                Some(decided) => decided.map_err(anyhow::Error::msg),
            };
            match outcome {
                Ok(reason) => pruned.removed.push(Decision::new(session, reason)),
                Err(reason) => pruned.kept.push(Decision::new(session, format!("{reason:#}"))),
            }
        }
        for session in
            all.iter().filter(|session| !session.has_own_worktree() && self.store().dead_since(session).is_some())
        {
            if !dry_run {
                self.complete(session)?;
            }
            pruned.completed.push(Decision::new(session, "its agent is dead"));
        }
        // Use the list from before pruning, so that a session that was just completed keeps its record.
        let mut surplus = surplus(all, keep);
        surplus.retain(|session| has_no_worktree(session) || pruned.removed.iter().any(|gone| gone.id == session.id));
        self.delete_records(surplus, dry_run, &mut pruned)?;
        if !dry_run {
            self.store().drop_unused_copies()?;
        }
        Ok(pruned)
    }

    /// Removing the ones before it took time, in which someone may have gone back to work.
    fn remove_if_still_due(&self, session: &Session) -> Result<()> {
        let (_busy, session) = self.claim_existing(session)?;
        verdict(&self.overview(&session)?).unwrap_or(Err("it is in use again")).map_err(anyhow::Error::msg)?;
        self.remove_claimed(&session, RemoveOptions::default()).map(drop)
    }

    /// Their archives then expire like any checkpoint.
    fn delete_records(&self, surplus: Vec<Session>, dry_run: bool, pruned: &mut PrunedSessions) -> Result<()> {
        for listed in surplus {
            let claim = (!dry_run).then(|| self.claim(&listed.id)).transpose()?;
            let now = claim.as_ref().map_or(Some(&listed), |(_, session)| session.as_ref());
            let Some(session) = now.filter(|now| now.completed && (dry_run || has_no_worktree(now))) else { continue };
            if session.has_own_worktree() && self.overview(session)?.has_unmerged_work() {
                pruned.kept.push(Decision::new(session, "its archive has unmerged work"));
                continue;
            }
            if !dry_run {
                self.delete_record(session)?;
            }
            pruned.deleted.push(Decision::new(session, "completed"));
        }
        Ok(())
    }
}

/// Why a worktree goes, or why it stays although it looks finished.
fn verdict(overview: &Overview) -> Option<Result<&'static str, &'static str>> {
    let reason = match overview {
        Overview { worktree: Presence::Missing, .. } => "its directory is gone",
        Overview { merged: true, .. } => "merged",
        Overview { completed: true, .. } => "completed",
        _ => return None,
    };
    Some(match overview {
        Overview { locked: true, .. } => Err("it is locked"),
        Overview { worktree: Presence::Missing, .. } => Ok(reason),
        Overview { changed_files: 1.., .. } => Err("it has uncommitted changes"),
        _ if overview.has_unmerged_work() => Err("it has unmerged commits"),
        Overview { phase: Phase::Active, .. } if !overview.is_dead() => Err("it is still active"),
        Overview { is_in_call: true, .. } => Err("its agent is in the middle of a tool call"),
        Overview { current: true, .. } => Err("you are in it"),
        _ => Ok(reason),
    })
}

/// The completed sessions after the newest `keep`.
fn surplus(newest_first: Vec<Session>, keep: usize) -> Vec<Session> {
    newest_first.into_iter().filter(|session| session.completed).skip(keep).collect()
}

fn has_no_worktree(session: &Session) -> bool {
    matches!(session.stage(), None | Some(Stage::Removed))
}
