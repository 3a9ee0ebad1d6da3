//! Taking back one action, and keeping all that happened since.

use anyhow::Result;

use super::{LeftAlone, Plan, Planner, RefPlanner};
use crate::base::{BytePath, Fault, printable};
use crate::engine::actions::{self, Action, Side, index_changes};
use crate::engine::snapshot::{Link, identify_file};
use crate::engine::store::{AtRisk, Record, revive_commits};
use crate::git::{Change, ConflictChoice, IndexEntry, IndexState, Layer, Mode, Repo, TreeId};

impl Planner<'_> {
    /// Without a `choice`, an overlap with later edits is an error. Refs move only if `may_move_refs`.
    pub fn plan_undo(&self, action: &Action, choice: Option<ConflictChoice>, may_move_refs: bool) -> Result<Plan> {
        let (repo, now) = (self.repo(), &self.current().state);
        let Action { before, after, .. } = action;
        if let Some(pushed) = action.refs.first().filter(|_| action.is_push) {
            return Err(super::pushes::refusal(repo, pushed));
        }
        if action.title.starts_with("git sparse-checkout")
            && action.records().iter().all(|record| record.at_risk.is_empty())
        {
            let hint = "nothing was changed; set the old patterns with git sparse-checkout set, or use git sparse-checkout disable";
            return Err(Fault::Conflict
                .error("a sparse checkout's patterns are in no snapshot, so they cannot be taken back", hint));
        }
        // Whatever is gone for good is reported when the plan needs it.
        let _ = revive_commits(repo, before.head.commit);
        let head_returns = before.head != after.head && may_move_refs && self.can_return(action)?;
        let refs = match may_move_refs {
            true => RefPlanner::new(repo, &now.head).reversing(action, head_returns)?,
            false => super::RefPlan::none(&now.head),
        };
        let head_stays_away = before.head != after.head && refs.head != before.head;
        // Then the changes that came with its commits stay too, and only uncommitted work comes back.
        let base = if head_stays_away { without_uncommitted(repo, before, after)? } else { after.clone() };
        if head_stays_away && now.head != before.head && !(action.discards_work() && base.files != before.files) {
            let why = match refs.refused.first() {
                _ if !may_move_refs => "HEAD has to move for that, and was told to stay".to_owned(),
                Some(left) => format!("{}: {}", left.path, left.reason),
                None => "HEAD has moved since".to_owned(),
            };
            return Err(refuse_moved(action, &why));
        }

        let source = if action.has_own_record() { &action.record } else { &Record::default() };
        let today = Side::of(repo, now)?;
        let theirs = repo.take_paths(base.files, before.files, &self.paths)?;
        let (mut target, conflicts) = self.merged([base.files, today.files, theirs], source, choice)?;
        if action.is_restore() && today == base {
            // A restore also writes what git would not stage, such as line endings and a database's journal.
            target.snapshot.state.files = source.state().files;
        }
        if action.has_own_record() {
            // A file that the record could not see was perhaps there all along.
            (target.snapshot.ignore_rules, target.snapshot.skipped) =
                (source.snapshot.ignore_rules, source.snapshot.skipped.clone());
            self.add_unscanned(&mut target.at_risk, source, [base.files, today.files])?;
        }
        let state = &mut target.snapshot.state;
        (state.head, state.index) = (refs.head.clone(), self.merged_index(&base.index, &before.index, choice)?);
        if before.operation != base.operation && now.operation.is_some() == base.operation.is_some() {
            state.operation = before.operation;
        }
        let records = action.records();
        target.at_risk.no_repository.clone_from(&source.at_risk.no_repository);
        let reached = self.add_lost_children(&mut target, source);
        let mut plan = self.plan(&target, &records, refs)?;
        source.at_risk.children.iter().for_each(|child| plan.keep_later_files(child, source.meta.time));
        for link in reached {
            self.plan_child(&link.path, &mut plan, |child| child.plan_own_undo(link, choice, may_move_refs))?;
        }
        if action.is_restore() && self.paths.is_all() {
            plan.return_outside(repo, source);
        }
        records.iter().try_for_each(|record| self.name_superseded(record, &mut plan))?;
        for Change { path, before, after } in repo.diff_trees(base.files, theirs, &self.paths)? {
            let reason = match [before, after].map(|item| item.map(|item| item.mode)) {
                _ if plan.changes(&path) || plan.left_alone.iter().any(|left| left.path == path) => continue,
                [Some(Mode::Gitlink), Some(Mode::Gitlink)] if !source.at_risk.children.contains(&path) => {
                    "a submodule; git submodule update checks out its commit"
                }
                [Some(Mode::Gitlink), None] if self.current().link(&path).is_some() => {
                    "a submodule that was checked out; its folder stays, as after git switch"
                }
                _ => continue,
            };
            plan.left_alone.push(LeftAlone::new(&path, reason));
        }
        if may_move_refs {
            plan.effect.operation.extend(reversed_files(&action.bisect)?);
        }
        plan.conflicts.extend(conflicts);
        Ok(plan)
    }

    /// Takes back what the parent's action did in this child. `link` is to the record that was taken for it.
    fn plan_own_undo(
        &self,
        link: &Link,
        choice: Option<ConflictChoice>,
        may_move_refs: bool,
    ) -> Result<Option<(Plan, Record)>> {
        let Some(record) = self.linked_record(link, true)? else { return Ok(None) };
        let plan = self
            .own_action(&record)?
            .map(|action| self.plan_undo(&action, choice, may_move_refs && self.paths.is_all()))
            .transpose()?;
        Ok(Some((plan.unwrap_or_default(), record)))
    }

    /// What the command of a record did.
    pub(super) fn own_action(&self, record: &Record) -> Result<Option<Action>> {
        Ok(actions::following(self.repo(), record, &self.present())?.into_iter().find(Action::has_own_record))
    }

    /// Adds the ignored and large files that the action destroyed or made, where nobody has written since.
    /// `left` are the files as the action left them.
    fn add_unscanned(&self, at_risk: &mut AtRisk, source: &Record, [left, today]: [TreeId; 2]) -> Result<()> {
        let repo = self.repo();
        let is_untouched = |path: &BytePath| {
            let path = &self.held_spelling(path)?;
            match repo.find_leaf(today, path)? {
                // No snapshot has an ignored file, so if the repository knows its content, git or a restore put it there.
                None => anyhow::Ok(
                    identify_file(repo, &repo.root()?.join(path.as_path())).map_or(true, |item| repo.has(item.oid)),
                ),
                found => Ok(found == repo.find_leaf(left, path)?),
            }
        };
        let mut files = Vec::new();
        for (path, item) in repo.leaves(source.at_risk.files, &self.paths)? {
            files.extend(is_untouched(&path)?.then_some((path, Some(item))));
        }
        at_risk.files = repo.edit_tree(None, &files)?;
        for file in &source.at_risk.held {
            at_risk.held.extend(is_untouched(&file.path)?.then(|| file.clone()));
        }
        for path in &source.at_risk.absent {
            at_risk.absent.extend(is_untouched(path)?.then(|| path.clone()));
        }
        at_risk.private.extend(source.at_risk.private.iter().cloned());
        at_risk.private.sort();
        Ok(())
    }

    /// Whether HEAD, and the branch that it was on, still stand where the action left them.
    fn can_return(&self, Action { before, after, refs, .. }: &Action) -> Result<bool> {
        let Some(branch) = &before.head.branch else { return Ok(self.current().state.head == after.head) };
        let left_at = super::refs::tip_after(self.repo(), refs, branch).unwrap_or(before.head.commit);
        Ok(self.current().state.head == after.head
            && self.repo().refs.get(branch)?.is_none_or(|tip| Some(tip) == left_at))
    }

    fn merged_index(
        &self,
        base: &IndexState,
        theirs: &IndexState,
        choice: Option<ConflictChoice>,
    ) -> Result<IndexState> {
        let (repo, mut index) = (self.repo(), self.current().state.index);
        let (mut entries, mut merged) = (Vec::new(), None);
        for (path, [left, wanted]) in index_changes(repo, [base, theirs], &self.paths)? {
            let found = repo.index_entry(&index, &path)?;
            if found == left || found == wanted {
                entries.push((path, wanted));
                continue;
            }
            // It was staged again since. The index gets no conflict markers.
            let choice = choice.filter(|choice| *choice == ConflictChoice::Overwrite).unwrap_or(ConflictChoice::Keep);
            let [base, ours, theirs] = [base, &index, theirs].map(|index| index.get(Layer::Staged));
            let tree =
                merged.map_or_else(|| repo.merge_in_place(base, ours, theirs, choice).map(|merged| merged.tree), Ok)?;
            let mut entry = IndexEntry::default();
            (entry.0[Layer::Staged as usize], merged) = (repo.find_leaf(tree, &path)?, Some(tree));
            entries.extend((found.get(Layer::Staged) == found.item()).then_some((path, entry)));
        }
        for layer in Layer::ALL {
            let edits: Vec<_> = entries.iter().map(|(path, entry)| (path.clone(), entry.get(layer))).collect();
            index.0[layer as usize] = repo.edit_tree(index.get(layer), &edits)?;
        }
        Ok(index)
    }
}

/// The state before an action, less the uncommitted work that the action changed.
fn without_uncommitted(repo: &Repo, before: &Side, after: &Side) -> Result<Side> {
    let committed = repo.tree_of(before.head.commit)?;
    let mut edits = Vec::new();
    for Change { path, .. } in repo.diff_trees(before.files, after.files, &Default::default())? {
        edits.push((path.clone(), repo.find_leaf(committed, &path)?));
    }
    let files: TreeId = repo.edit_tree(before.files, &edits)?;
    Ok(Side { files, ..before.clone() })
}

pub(super) fn reversed_files(changes: &[Change]) -> Result<Vec<Change>> {
    changes.iter().try_for_each(|change| super::files::check_operation_path(&change.path))?;
    Ok(changes.iter().map(|change| Change { before: change.after, after: change.before, ..change.clone() }).collect())
}

fn refuse_moved(action: &Action, why: &str) -> anyhow::Error {
    let hint = match (action.before.head.commit, action.after.head.commit) {
        (_, Some(made)) if action.title.starts_with("git commit:") => {
            format!("to reverse its changes: git revert {}", made.short())
        }
        (Some(old), _) => format!("to have the commits from before on a branch: git branch <name> {}", old.short()),
        _ => "take back the later actions first".to_owned(),
    };
    Fault::Conflict.error(
        format!("cannot take back \"{}\" and keep what came after it ({why})", printable(&action.title)),
        format!("nothing was changed; {hint}"),
    )
}
