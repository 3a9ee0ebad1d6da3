//! Restores that apply a change on top of today's files instead of replacing them.

use anyhow::Result;

use super::plan::{LeftAlone, Plan};
use super::planner::Planner;
use super::refs::RefPlan;
use crate::base::platform::FileStat;
use crate::base::{BytePath, Fault, Message, count, some_of, words};
use crate::engine::history::committed_tree;
use crate::engine::snapshot::{Files, Snapshot, companions, identify_file};
use crate::engine::store::{AtRisk, Record, revive_commits};
use crate::git::{Change, ConflictChoice, Mode, Pathspec, TreeId};

impl Planner<'_> {
    /// Applies what was uncommitted in `source` onto today's files.
    pub fn plan_uncommitted(&self, source: &Record, choice: Option<ConflictChoice>) -> Result<Plan> {
        self.check_paths(source)?;
        self.merge_uncommitted(source, choice)
    }

    fn merge_uncommitted(&self, source: &Record, choice: Option<ConflictChoice>) -> Result<Plan> {
        // If the commit is gone for good, the index stands in for it.
        let _ = revive_commits(self.repo(), source.state().head.commit);
        self.plan_merge(committed_tree(self.repo(), source)?, source, choice)
    }

    /// Applies the change from the tree `base` to the files of `source`. HEAD and the index stay.
    /// Without a `choice`, an overlap is an error.
    pub fn plan_merge(&self, base: TreeId, source: &Record, choice: Option<ConflictChoice>) -> Result<Plan> {
        let repo = self.repo();
        let theirs = source.snapshot.staged_tree(repo)?;
        let ours = self.current().staged_tree(repo)?;
        let (mut target, conflicts) =
            self.merged([base, ours, repo.take_paths(base, theirs, &self.paths)?], source, choice)?;
        self.add_lost_children(&mut target, source);
        let mut plan = self.plan(&target, &[source], RefPlan::none(&self.current().state.head))?;
        self.name_superseded(source, &mut plan)?;
        source.at_risk.children.iter().for_each(|child| plan.keep_later_files(child, source.meta.time));
        for link in source.snapshot.children.iter().filter(|link| self.current().link(&link.path).is_some()) {
            let with_at_risk = source.at_risk.children.contains(&link.path);
            if with_at_risk || self.current().link(&link.path).is_some_and(|current| current.state != link.state) {
                self.plan_child(&link.path, &mut plan, |child| {
                    let Some(record) = child.linked_record(link, with_at_risk)? else { return Ok(None) };
                    Ok(Some((child.merge_uncommitted(&record, choice)?, record)))
                })?;
            }
        }
        plan.conflicts.extend(conflicts);
        Ok(plan)
    }

    /// Today's snapshot with the change from `base` to `theirs` applied, and the files where changes overlapped.
    /// `ours` are today's files, and `source` has the exact bytes of `theirs`.
    pub(super) fn merged(
        &self,
        [base, ours, theirs]: [TreeId; 3],
        source: &Record,
        choice: Option<ConflictChoice>,
    ) -> Result<(Record, Vec<BytePath>)> {
        let repo = self.repo();
        let mut merged = repo.merge_in_place(base, ours, theirs, choice.unwrap_or(ConflictChoice::Markers))?;
        // A child has a plan of its own.
        merged.conflicts.retain(|path| {
            let found: Vec<_> =
                [base, ours, theirs].into_iter().flat_map(|tree| repo.find(tree, path)).flatten().collect();
            found.is_empty() || found.iter().any(|item| item.mode != Mode::Gitlink)
        });
        if choice.is_none() && !merged.conflicts.is_empty() {
            return Err(Fault::Conflict.error(
                format!(
                    "the changes overlap with today's in {}: {}",
                    count(merged.conflicts.len(), "file"),
                    some_of(&merged.conflicts)
                ),
                overlap_hint(),
            ));
        }

        let (now, then) = (self.current().state.files, source.state().files);
        let (mut staged, mut disk, mut in_git_form) = (Vec::new(), Vec::new(), Vec::new());
        let mut at_risk = AtRisk::default();
        for Change { path, after, .. } in repo.diff_trees(ours, merged.tree, &Pathspec::all())? {
            // Where the source's version won outright, its exact bytes come back.
            let exact = repo.find_leaf(then.disk, &path)?.filter(|_| after.is_some());
            let is_exact = exact.is_some()
                && after == repo.find_leaf(theirs, &path)?
                && repo.find(then.in_git_form, &path)?.is_none();
            disk.push((path.clone(), if is_exact { exact } else { after }));
            in_git_form.push((path.clone(), after.filter(|_| !is_exact)));
            for companion in companions::of_database(&path).into_iter().filter(|_| is_exact) {
                if repo.find_leaf(ours, &companion)?.or(repo.find_leaf(merged.tree, &companion)?).is_none() {
                    disk.push((companion.clone(), repo.find_leaf(then.disk, &companion)?));
                }
            }
            at_risk.private.extend(source.is_private(repo, &path)?.then(|| path.clone()));
            staged.push((path, after));
        }
        at_risk.private.sort();
        let mut snapshot = Snapshot { skipped: Vec::new(), ..self.current().clone() };
        snapshot.state.files = Files {
            staged: repo.edit_tree(now.staged, &staged)?,
            disk: repo.edit_tree(now.disk, &disk)?,
            in_git_form: repo.edit_tree(now.in_git_form, &in_git_form)?,
            ..now
        };
        Ok((Record::new(source.meta.clone(), snapshot, at_risk), merged.conflicts))
    }

    /// Ignored files have no base to be merged from, so they only fill gaps.
    pub(super) fn name_superseded(&self, source: &Record, plan: &mut Plan) -> Result<()> {
        let repo = self.repo();
        for (path, item) in repo.leaves(source.at_risk.files, &self.paths)? {
            let is_written = plan.effect.files.binary_search_by(|change| change.path.cmp(&path)).is_ok();
            let full = repo.root()?.join(path.as_path());
            let size = repo.header(item.oid).map(|(_, size)| size);
            let Some(found) = FileStat::of_path(&full).ok().filter(|found| !is_written && !found.is_dir()) else {
                continue;
            };
            if Some(found.size) != size || identify_file(repo, &full).ok() != Some(item) {
                plan.left_alone.retain(|left| left.path != path);
                plan.left_alone.push(LeftAlone::new(&path, "it is ignored, and another version is there now"));
            }
        }
        Ok(())
    }
}

/// The next step when changes overlap and the user has not said what to do about it.
pub fn overlap_hint() -> Message {
    let hint =
        words("nothing was changed; edit those lines first").words(", or choose with ").option("conflict=markers");
    hint.words(", ").option("conflict=keep").words(" (today's lines) or ").option("conflict=overwrite")
}
