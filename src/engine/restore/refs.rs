//! Which refs a restore moves.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;

use super::plan::LeftAlone;
use super::ref_history::RefHistory;
use crate::base::BytePath;
use crate::engine::actions::{Action, UPDATED_BY_REBASE};
use crate::engine::snapshot::RefTable;
use crate::engine::store::{Record, RefChanges};
use crate::git::{Head, Oid, RefMove, Repo, StashEntry};

pub struct RefPlan {
    pub changes: RefChanges,
    /// Where HEAD ends up.
    pub head: Head,
    pub refused: Vec<LeftAlone>,
    /// Refs that are wanted, and are there only in another spelling that the file system takes for the same.
    respelled: Vec<Head>,
}

impl RefPlan {
    pub fn none(head: &Head) -> RefPlan {
        RefPlan { changes: RefChanges::default(), head: head.clone(), refused: Vec::new(), respelled: Vec::new() }
    }
}

pub struct RefPlanner<'a> {
    repo: &'a Repo,
    head: &'a Head,
    history: OnceCell<RefHistory<'a>>,
    elsewhere: OnceCell<Vec<(BytePath, PathBuf)>>,
}

impl<'a> RefPlanner<'a> {
    pub fn new(repo: &'a Repo, head: &'a Head) -> Self {
        RefPlanner { repo, head, history: OnceCell::new(), elsewhere: OnceCell::new() }
    }

    /// Puts HEAD, its branch, and the refs at risk where the record has them, whatever happened since.
    pub fn forcing(&self, target: &Record) -> Result<RefPlan> {
        let mut plan = RefPlan::none(self.head);
        self.go_to(&mut plan, &target.state().head)?;
        for saved_ref in &target.at_risk.refs {
            self.move_other(&mut plan, &saved_ref.name, saved_ref.commit)?;
        }
        self.return_stashes(&mut plan, &[target])?;
        Ok(plan)
    }

    /// Takes back the ref moves of `steps`, which start with the target and go forward in time.
    /// `resume_from` is where earlier rewinds have brought HEAD already.
    pub fn undoing(&self, steps: &[&Record], resume_from: Option<&Record>) -> Result<RefPlan> {
        let mut plan = RefPlan::none(self.head);
        let mut first_reached = 0;
        if steps.first().is_some_and(|target| target.state().head != *self.head) {
            let reached = self.history()?.oldest_reachable(self.head, steps, resume_from)?;
            if let Some(step) = reached {
                self.go_to(&mut plan, &steps[step].state().head)?;
            }
            first_reached = reached.unwrap_or(steps.len());
        }
        let mut seen = Vec::new();
        for (step, record) in steps.iter().enumerate() {
            for saved_ref in &record.at_risk.refs {
                // For a branch that was checked out, HEAD's reflog decides.
                let was_checked_out = record.state().head.branch.as_ref() == Some(&saved_ref.name);
                if seen.contains(&&saved_ref.name) || (was_checked_out && step < first_reached) {
                    continue;
                }
                seen.push(&saved_ref.name);
                if self.history()?.may_return(&saved_ref.name, saved_ref.commit, steps)? {
                    self.move_other(&mut plan, &saved_ref.name, saved_ref.commit)?;
                }
            }
        }
        if steps
            .iter()
            .skip(first_reached)
            .any(|step| ["git rebase", "git pull"].iter().any(|start| step.meta.message.starts_with(start)))
        {
            self.return_stacked_branches(&mut plan, steps[first_reached])?;
        }
        self.return_stashes(&mut plan, steps)?;
        Ok(plan)
    }

    /// Takes back what `git rebase --update-refs` did to other branches since a record.
    fn return_stacked_branches(&self, plan: &mut RefPlan, record: &Record) -> Result<()> {
        let then = &record.snapshot.refs;
        let now = RefTable::capture(self.repo, then, i64::MAX)?;
        for moved in then.changes(self.repo, &now)?.iter().filter(|moved| moved.from.and(moved.to).is_some()) {
            let last = self.repo.refs.reflog(&moved.name)?.pop();
            if last.is_some_and(|entry| *entry.message == *UPDATED_BY_REBASE.as_bytes())
                && self.history()?.may_return(&moved.name, moved.from, &[])?
            {
                self.move_other(plan, &moved.name, moved.from)?;
            }
        }
        Ok(())
    }

    /// Reverses an action's ref moves, for each ref that still stands where it left it. HEAD goes back only
    /// `with_head`, and its branch never moves without it.
    pub fn reversing(&self, action: &Action, with_head: bool) -> Result<RefPlan> {
        let mut plan = RefPlan::none(self.head);
        if with_head {
            self.go_to(&mut plan, &action.before.head)?;
        }
        for RefMove { name, from, to } in &action.refs {
            match self.repo.refs.get(name)? {
                // It may be there in another spelling.
                now if now == *from => self.move_other(&mut plan, name, now)?,
                now if now == *to && (with_head || !self.is_on(self.head, name)) => {
                    self.move_other(&mut plan, name, *from)?
                }
                _ => {
                    let then = from.map_or("it did not exist".to_owned(), |from| format!("it was at {}", from.short()));
                    plan.refused.push(LeftAlone::new(&name.short_ref(), format!("it has moved since; before, {then}")));
                }
            }
        }
        if let Some([before, after]) = &action.stash {
            let now = self.repo.refs.stash()?;
            let stays = |entry: &&StashEntry| has(&now, entry) || !has(after, entry);
            let newer = now.iter().filter(|entry| !has(after, entry) && !has(before, entry));
            let wanted: Vec<_> = before.iter().filter(stays).chain(newer).cloned().collect();
            plan.changes.stash = (wanted != now).then_some((now, wanted));
        }
        Ok(plan)
    }

    /// Only brings back branches and stashes that are gone.
    pub fn reviving(&self, target: &Record) -> Result<RefPlan> {
        let mut plan = RefPlan::none(self.head);
        for saved_ref in &target.at_risk.refs {
            if self.repo.refs.get(&saved_ref.name)?.is_none() {
                self.move_other(&mut plan, &saved_ref.name, saved_ref.commit)?;
            }
        }
        self.return_stashes(&mut plan, &[target])?;
        Ok(plan)
    }

    /// Reverses a rewind's changes, for each ref that still stands where it left it.
    pub fn retracing(&self, done: &RefChanges, head_before: &Head, head_after: &Head) -> Result<RefPlan> {
        let mut plan = RefPlan::none(self.head);
        let left_at = |name: &BytePath| tip_after(self.repo, &done.moves, name).unwrap_or(head_before.commit);
        let is_untouched = |name: &BytePath| self.repo.refs.get(name).map(|now| now == left_at(name));
        if self.head == head_after && head_before.branch.as_ref().map_or(Ok(true), is_untouched)? {
            self.go_to(&mut plan, head_before)?;
        }
        for moved in &done.moves {
            if is_untouched(&moved.name)? {
                self.move_other(&mut plan, &moved.name, moved.from)?;
            }
        }
        if let Some((before, after)) = &done.stash {
            let now = self.repo.refs.stash()?;
            let newer = now.iter().filter(|entry| !has(after, entry) && !has(before, entry));
            let wanted: Vec<_> = before.iter().chain(newer).cloned().collect();
            plan.changes.stash = (wanted != now).then_some((now, wanted));
        }
        Ok(plan)
    }

    fn go_to(&self, plan: &mut RefPlan, goal: &Head) -> Result<()> {
        if goal == self.head || *goal == Head::default() {
            return Ok(());
        }
        if let Some(branch) = &goal.branch
            && !self.move_branch(plan, branch, goal.commit)?
        {
            return Ok(());
        }
        if goal.branch.is_none() || goal.branch != self.head.branch {
            plan.changes.switch = Some((self.head.clone(), goal.clone()));
        }
        plan.head = goal.clone();
        Ok(())
    }

    /// Moves a ref, unless HEAD ends up on it or it is planned already.
    fn move_other(&self, plan: &mut RefPlan, name: &BytePath, to: Option<Oid>) -> Result<()> {
        let is_decided =
            plan.head.branch.as_ref() == Some(name) || plan.changes.moves.iter().any(|moved| moved.name == *name);
        if is_decided {
            return Ok(());
        }
        let twin = self.repo.twin_ref(name)?.map(|(twin, _)| twin);
        let is_successor = |other: &&Head| to.is_none() && self.is_on(other, name);
        let successor = plan.respelled.iter().chain([&plan.head]).find(is_successor).cloned();
        match (twin, successor) {
            // The ref stays under another spelling, so that is what it is renamed to.
            (None, Some(Head { branch: Some(other), commit })) if self.move_branch(plan, name, None)? => {
                plan.changes.moves.retain(|moved| moved.name != other);
                plan.changes.moves.push(RefMove { name: other, from: None, to: commit });
            }
            (None, None) if self.repo.refs.get(name)? != to => _ = self.move_branch(plan, name, to)?,
            (Some(twin), _) if to.is_some() => match plan.changes.moves.iter().find(|moved| moved.name == twin) {
                Some(RefMove { to: None, .. }) => {
                    plan.changes.moves.push(RefMove { name: name.clone(), from: None, to })
                }
                _ => {
                    plan.respelled.push(Head { branch: Some(name.clone()), commit: to });
                    self.move_other(plan, &twin, to)?;
                }
            },
            _ => {}
        }
        Ok(())
    }

    fn is_on(&self, head: &Head, branch: &BytePath) -> bool {
        head.branch.as_ref().is_some_and(|own| self.repo.folding().equates(own, branch))
    }

    /// False if another worktree has the branch.
    fn move_branch(&self, plan: &mut RefPlan, name: &BytePath, to: Option<Oid>) -> Result<bool> {
        if self.elsewhere.get().is_none() {
            let _ = self.elsewhere.set(self.repo.branches_elsewhere()?);
        }
        let is_it = |(branch, _): &&(BytePath, PathBuf)| self.repo.folding().equates(branch, name);
        if let Some((_, worktree)) = self.elsewhere.get().into_iter().flatten().find(is_it) {
            let reason = format!("the branch is checked out in {}", BytePath::from(worktree.as_path()));
            plan.refused.push(LeftAlone::new(&name.short_ref(), reason));
            return Ok(false);
        }
        let from = self.repo.refs.get(name)?;
        plan.changes.moves.extend((from != to).then(|| RefMove { name: name.clone(), from, to }));
        Ok(true)
    }

    /// Puts dropped stash entries back in their old places. Newer ones stay on top.
    fn return_stashes(&self, plan: &mut RefPlan, steps: &[&Record]) -> Result<()> {
        let recorded: Vec<_> = steps.iter().filter_map(|record| record.at_risk.stash.as_ref()).collect();
        if recorded.is_empty() {
            return Ok(());
        }
        let now = self.repo.refs.stash()?;
        let mut wanted: Vec<StashEntry> = Vec::new();
        for entry in recorded.into_iter().flatten().chain(&now) {
            if !has(&wanted, entry) {
                wanted.push(entry.clone());
            }
        }
        if wanted.iter().any(|entry| !has(&now, entry)) {
            plan.changes.stash = Some((now, wanted));
        }
        Ok(())
    }

    fn history(&self) -> Result<&RefHistory<'a>> {
        if let Some(history) = self.history.get() {
            return Ok(history);
        }
        let history = RefHistory::read(self.repo)?;
        Ok(self.history.get_or_init(|| history))
    }
}

/// Where some moves left a ref, in any spelling. `None` if they did not move it.
pub(super) fn tip_after(repo: &Repo, moves: &[RefMove], name: &BytePath) -> Option<Option<Oid>> {
    moves.iter().filter(|moved| repo.folding().equates(&moved.name, name)).map(|moved| moved.to).max()
}

fn has(stash: &[StashEntry], entry: &StashEntry) -> bool {
    stash.iter().any(|other| other.commit == entry.commit)
}
