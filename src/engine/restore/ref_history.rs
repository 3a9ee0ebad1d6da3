//! What the reflog says a rewind may take back: resets, rebases, merges and switches, and never a
//! commit that someone made outside such a step.

use anyhow::Result;

use crate::base::BytePath;
use crate::engine::actions::UPDATED_BY_REBASE;
use crate::engine::store::Record;
use crate::git::{Head, Oid, RefMove, ReflogEntry, Repo};

/// How our own ref moves start in the reflog.
pub const OUR_PREFIX: &str = "milestone: ";

/// How the entries of a step start. The last two conclude one that stopped on a conflict.
const STEP_PREFIXES: [&str; 14] = [
    OUR_PREFIX,
    UPDATED_BY_REBASE,
    "reset: ",
    "checkout: ",
    "merge ",
    "pull",
    "rebase",
    "cherry-pick",
    "revert",
    "am: ",
    "am --",
    "branch: Reset to",
    "commit (merge)",
    "commit (cherry-pick)",
];

pub struct RefHistory<'a> {
    repo: &'a Repo,
    head_log: Vec<ReflogEntry>,
}

impl<'a> RefHistory<'a> {
    pub fn read(repo: &'a Repo) -> Result<Self> {
        Ok(RefHistory { repo, head_log: repo.refs.reflog(b"HEAD")? })
    }

    /// The first of `steps` to which HEAD can return by undoing nothing but steps.
    pub fn oldest_reachable(
        &self,
        head: &Head,
        steps: &[&Record],
        resume_from: Option<&Record>,
    ) -> Result<Option<usize>> {
        let log = &self.head_log;
        let resumed =
            resume_from.filter(|record| record.state().head == *head).and_then(|record| self.position_of(record));
        let end = resumed.unwrap_or(log.len());
        let is_logged = log[..end].last().is_none_or(|entry| entry.to == head.commit);
        let declared: Vec<&RefMove> = steps.iter().flat_map(|record| &record.at_risk.moves).collect();
        let barrier =
            barrier(&log[..end], &declared, head.branch.is_none() && self.repo.branch_being_rebased().is_some());
        for (step, record) in steps.iter().enumerate() {
            let then = &record.state().head;
            let is_reachable = match self.position_of(record).filter(|_| is_logged) {
                Some(position) => (barrier..=end).contains(&position) && (position < end || then.commit == head.commit),
                // The log has expired, or is switched off.
                None => then.branch == head.branch && leads_back(&declared, head.commit, then.commit),
            };
            let is_branch_free = |branch| {
                Ok(head.branch.as_ref() == Some(branch) && resumed.is_some()
                    || self.may_return(branch, then.commit, &steps[step..])?)
            };
            // Git logs no switch to an orphan branch, and leaving one that has no commit drops nothing.
            let is_before_orphan = head.commit.is_none()
                && (then.branch.as_ref().filter(|_| then.commit.is_some()))
                    .is_some_and(|branch| self.repo.refs.get(branch).is_ok_and(|tip| tip == then.commit));
            if (is_reachable || is_before_orphan) && then.branch.as_ref().map_or(anyhow::Ok(true), is_branch_free)? {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    /// Whether a branch is gone, or only steps have moved it since it stood at `commit`.
    pub fn may_return(&self, branch: &BytePath, commit: Option<Oid>, steps: &[&Record]) -> Result<bool> {
        let now = self.repo.refs.get(branch)?;
        let declared: Vec<&RefMove> =
            steps.iter().flat_map(|record| &record.at_risk.moves).filter(|moved| moved.name == *branch).collect();
        if now.is_none() || leads_back(&declared, now, commit) {
            return Ok(true);
        }
        let log = self.repo.refs.reflog(branch)?;
        let undoable = &log[barrier(&log, &declared, false)..];
        Ok(undoable.last().is_some_and(|entry| entry.to == now) && undoable.iter().any(|entry| entry.from == commit))
    }

    /// How many entries of HEAD's log are older than the record.
    fn position_of(&self, record: &Record) -> Option<usize> {
        let (log, commit) = (&self.head_log, record.state().head.commit);
        let fits = |&position: &usize| {
            log.get(position).is_some_and(|next| next.from == commit)
                || log[..position].last().is_some_and(|last| last.to == commit)
        };
        // If the log expired within the record's second, its mark counts newer entries.
        [record.position_in(log), record.position_by_time(log)].into_iter().find(fits)
    }
}

/// The smallest position after which the log has only entries that may be taken back.
fn barrier(log: &[ReflogEntry], declared: &[&RefMove], mut is_in_rebase: bool) -> usize {
    let mut position = log.len();
    while let Some(entry) = log[..position].last() {
        let start_of = |moved: &&RefMove| log[..position].iter().rposition(|earlier| earlier.from == moved.from);
        if let Some(start) =
            declared.iter().filter(|moved| moved.to == entry.to && entry.from != entry.to).find_map(start_of)
        {
            position = start;
            continue;
        }
        let message = entry.message.lossy();
        let action = message.split(": ").next().unwrap_or_default();
        if !(is_in_rebase || entry.from == entry.to || STEP_PREFIXES.iter().any(|prefix| message.starts_with(prefix))) {
            break;
        }
        // Commits made while a rebase was stopped belong to it. Only HEAD's log has its start.
        let ends_rebase =
            message.contains(": returning to ") && (action.ends_with("(finish)") || action.ends_with("(abort)"));
        is_in_rebase =
            (is_in_rebase || ends_rebase) && !action.ends_with("(start)") && !message.starts_with(OUR_PREFIX);
        position -= 1;
    }
    position
}

/// Whether undoing declared moves, newest first, takes a ref from `now` to `then`.
fn leads_back(declared: &[&RefMove], mut now: Option<Oid>, then: Option<Oid>) -> bool {
    for moved in declared.iter().rev() {
        if now != then && moved.to == now {
            now = moved.from;
        }
    }
    now == then
}
