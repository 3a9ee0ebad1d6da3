//! Which changes were a session's own, when others worked in the same directory meanwhile.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::note::{AgentNote, WriteScope};
use super::prompt_history::{AgentStep, Prompt, PromptHistory};
use crate::base::BytePath;
use crate::engine::restore::LeftAlone;
use crate::engine::snapshot::PastIgnores;
use crate::engine::store::{Kind, Record};
use crate::git::{Change, Item, Mode, Pathspec, Repo, TreeId};

/// A file before and after changes that nobody else interrupted.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Run {
    pub before: Option<Item>,
    pub after: Option<Item>,
}

/// What some steps did.
#[derive(Default)]
pub struct Changes<'t> {
    /// Oldest run first.
    pub(super) files: BTreeMap<BytePath, Vec<Run>>,
    /// The records around each stretch in which the session's commands had the index and refs to
    /// themselves, oldest first.
    pub(super) stretches: Vec<[&'t Record; 2]>,
    /// Taken by the guard during those stretches, oldest first.
    pub(super) guarded: Vec<&'t Record>,
    /// Earlier versions that are not plain bytes in a plain file.
    pub(super) in_git_form: HashSet<(BytePath, Item)>,
    pub(super) ignored: BTreeSet<BytePath>,
    pub(super) private: BTreeSet<BytePath>,
    pub(super) left_alone: Vec<LeftAlone>,
    /// The files when the last step ended.
    pub(super) last_tree: TreeId,
}

impl<'t> Changes<'t> {
    /// Adds the changes from one record to another, in the paths that `is_own` accepts.
    pub(super) fn add(
        &mut self,
        repo: &Repo,
        [from, to]: [&Record; 2],
        paths: &Pathspec,
        is_own: impl Fn(&BytePath) -> bool,
    ) -> Result<()> {
        let (mut earlier, mut later) = (View::of(repo, from)?, View::of(repo, to)?);
        self.last_tree = later.tree;
        for Change { path, before, after } in repo.diff_trees(earlier.tree, later.tree, paths)? {
            if !is_own(&path) || [before, after].iter().flatten().any(|item| item.mode == Mode::Gitlink) {
                continue;
            }
            if (before.is_none() && earlier.is_blind_to(&path)?) || (after.is_none() && later.is_blind_to(&path)?) {
                // Only one of the two may hold ignored files at all, which says nothing about a change.
                let are_alike = earlier.unheld.is_some() == later.unheld.is_some();
                if are_alike && self.left_alone.iter().all(|known| known.path != path) {
                    self.left_alone.push(LeftAlone::new(&path, "the checkpoints could not hold it throughout"));
                }
                continue;
            }
            if let Some(item) = before {
                if repo.find_leaf(from.state().files.in_git_form, &path)?.is_some() {
                    self.in_git_form.insert((path.clone(), item));
                }
                if repo.find_leaf(from.state().files.disk, &path)?.is_none() {
                    self.ignored.insert(path.clone());
                }
                self.private.extend(from.is_private(repo, &path)?.then(|| path.clone()));
            }
            let runs = self.files.entry(path).or_default();
            match runs.last_mut().filter(|run| run.after == before) {
                Some(run) => run.after = after,
                None => runs.push(Run { before, after }),
            }
        }
        Ok(())
    }

    /// The changed files alone, as they were before and after.
    pub fn trees(&self, repo: &Repo) -> Result<(TreeId, TreeId)> {
        let side = |pick: fn(&[Run]) -> Option<Item>| {
            let files = self.files.iter().filter_map(|(path, runs)| Some((path.clone(), Some(pick(runs)?))));
            repo.edit_tree(None, &files.collect::<Vec<_>>())
        };
        Ok((side(|runs| runs.first()?.before)?, side(|runs| runs.last()?.after)?))
    }
}

impl PromptHistory<'_> {
    /// What one prompt changed.
    pub fn changes_of<'t>(&'t self, prompt: &'t Prompt) -> Result<Changes<'t>> {
        self.changes(&self.steps_of(prompt), &Pathspec::all())
    }

    pub(super) fn changes(&self, steps: &[&AgentStep], paths: &Pathspec) -> Result<Changes<'_>> {
        let mut changes = Changes::default();
        for step in steps {
            let inside = || self.records.range(step.from..=step.to);
            let stops: Vec<_> = inside().filter(|(_, record)| record.meta.kind != Kind::Guard).collect();
            for pair in stops.windows(2) {
                let [(&start, from), (&end, to)] = [pair[0], pair[1]];
                let is_at_work = |step: &AgentStep| to.meta.time.timestamp_millis() >= step.work.began;
                if !is_at_work(step) && end != step.to {
                    continue;
                }
                let rivals: Vec<&AgentStep> =
                    (self.steps.iter().skip(self.steps.partition_point(|other| other.to < end)))
                        .filter(|other| other.session != step.session && other.from <= start)
                        .filter(|other| is_at_work(other) && self.doubt(other) < self.doubt(step))
                        .collect();
                let is_own = |path: &BytePath| {
                    step.work.reach.covers(path) && !rivals.iter().any(|rival| rival.work.reach.covers(path))
                };
                changes.add(self.repo, [from, to], paths, is_own)?;
                if step.work.reach == WriteScope::Everything
                    && rivals.iter().all(|rival| rival.work.reach != WriteScope::Everything)
                {
                    changes.stretches.push([from, to]);
                    let between = self.records.range(start..end).map(|(_, record)| record);
                    changes.guarded.extend(between.filter(|record| record.meta.kind == Kind::Guard));
                }
            }
        }
        Ok(changes)
    }

    /// Where calls of two sessions overlap, a change goes to the one that names the file, and else to
    /// the shorter one: a long test run is less likely its author than a quick `sed`.
    fn doubt(&self, step: &AgentStep) -> (bool, i64, u32) {
        let duration = self.records[&step.to].meta.time.timestamp_millis() - step.work.began;
        (step.work.reach == WriteScope::Everything, duration, step.to)
    }
}

/// A record's files, with the ignored ones that an agent's checkpoint holds.
struct View<'a> {
    tree: TreeId,
    record: &'a Record,
    /// `None` if the record says nothing about ignored files.
    unheld: Option<Vec<BytePath>>,
    ignores: PastIgnores<'a>,
}

impl<'a> View<'a> {
    fn of(repo: &'a Repo, record: &'a Record) -> Result<Self> {
        let unheld = AgentNote::of(&record.meta).map(|note| note.unheld);
        let held = repo.leaves(record.at_risk.files.filter(|_| unheld.is_some()), &Pathspec::all())?;
        let edits: Vec<_> = held.into_iter().map(|(path, item)| (path, Some(item))).collect();
        let tree = repo.edit_tree(record.state().files.disk, &edits)?;
        Ok(View { tree, record, unheld, ignores: PastIgnores::new(repo, &record.snapshot) })
    }

    /// Whether a file could have been at this path without the record holding it.
    fn is_blind_to(&mut self, path: &BytePath) -> Result<bool> {
        let may_be_unheld = self.unheld.as_ref().is_none_or(|unheld| unheld.iter().any(|place| path.is_within(place)));
        Ok(self.record.snapshot.skipped.iter().any(|skipped| path.is_within(&skipped.path))
            || (may_be_unheld && self.ignores.exclude(path)?))
    }
}
