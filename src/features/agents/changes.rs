//! What some steps of an agent did.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::attribution::Span;
use super::note::AgentNote;
use crate::base::BytePath;
use crate::engine::children::{self, changes::graft};
use crate::engine::restore::LeftAlone;
use crate::engine::snapshot::{Link, PastIgnores, SkipReason, Skipped, Snapshot};
use crate::engine::store::outside::OutsideFile;
use crate::engine::store::{HeldFile, Record};
use crate::git::{Change, ConflictChoice, Item, Mode, Pathspec, Repo, TreeId};

/// A file before and after changes that nobody else interrupted.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Run {
    pub before: Option<Item>,
    pub after: Option<Item>,
}

/// What became of a submodule or nested repository.
#[derive(Default)]
pub(super) struct ChildChanges {
    /// The spans in which it changed, before it was removed.
    pub spans: Vec<Span>,
    pub removed: Option<Removal>,
    pub made: Option<Making>,
}

pub(super) struct Removal {
    /// How it was before, and before the changes that led up to that.
    pub link: Link,
    pub span: Span,
}

pub(super) struct Making {
    /// Where there was nothing before: its directory, or its `.git`.
    pub place: BytePath,
    /// The record from before.
    pub start: Record,
    /// How the agent left it. `None` if others have worked there in between.
    pub left: Option<Link>,
}

#[derive(Default)]
pub struct Changes {
    /// Oldest run first.
    pub(super) files: BTreeMap<BytePath, Vec<Run>>,
    /// The spans in which the session had the index and refs to itself, oldest first.
    pub(super) stretches: Vec<Span>,
    /// Earlier versions that are not plain bytes in a plain file.
    pub(super) in_git_form: HashSet<(BytePath, Item)>,
    pub(super) ignored: BTreeSet<BytePath>,
    pub(super) private: BTreeSet<BytePath>,
    /// The first version of each large file that was deleted or replaced, and the id of its record.
    pub(super) held: BTreeMap<BytePath, (HeldFile, String)>,
    pub(super) outside: BTreeMap<BytePath, [OutsideFile; 2]>,
    pub(super) children: BTreeMap<BytePath, ChildChanges>,
    pub(super) left_alone: Vec<LeftAlone>,
    /// The files when the last step ended, and that time in nanoseconds since 1970.
    pub(super) last_tree: TreeId,
    pub(super) ended: i64,
}

impl Changes {
    pub(super) fn of(repo: &Repo, spans: Vec<Span>, paths: &Pathspec) -> Result<Changes> {
        let mut changes = Changes::default();
        for span in spans {
            changes.add_files(repo, &span, paths)?;
            changes.add_children(repo, &span)?;
            changes.ended = span.ends[1].meta.time.timestamp_nanos_opt().unwrap_or(i64::MAX);
            changes.stretches.extend(span.owns_refs().then_some(span));
        }
        Ok(changes)
    }

    /// The changes in one child. `None` if it no longer has the records.
    pub(super) fn in_child(
        &self,
        path: &BytePath,
        child: &Repo,
        paths: &Pathspec,
    ) -> Result<Option<(Changes, Record)>> {
        let spans = self.children[path].spans.iter().map(|span| span.in_child(path, child));
        let Some(spans) = spans.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        let start = spans.first().map(|span| span.ends[0].clone()).unwrap_or_default();
        Ok(Some((Changes::of(child, spans, paths)?, start)))
    }

    /// Whether a file, a HEAD or a child is other than before.
    pub(super) fn are_any(&self) -> bool {
        let differs = |path: &BytePath, span: &Span| {
            let [before, after] = span.ends.each_ref().map(|end| end.snapshot.link(path).map(|link| &link.state));
            before != after
        };
        let has_changed = |(path, child): (&BytePath, &ChildChanges)| {
            child.removed.is_some() || child.made.is_some() || child.spans.iter().any(|span| differs(path, span))
        };
        !(self.files.is_empty() && self.held.is_empty())
            || self.stretches.iter().any(|Span { ends: [from, to], .. }| from.state().head != to.state().head)
            || self.children.iter().any(has_changed)
    }

    fn add_files(&mut self, repo: &Repo, span: &Span, paths: &Pathspec) -> Result<()> {
        let [from, to] = &span.ends;
        let (mut earlier, mut later) = (View::of(repo, from)?, View::of(repo, to)?);
        self.last_tree = later.tree;
        for Change { path, before, after } in repo.diff_trees(earlier.tree, later.tree, paths)? {
            let [before, after] = [before, after].map(|item| item.filter(|item| item.mode != Mode::Gitlink));
            if !span.owns(repo, &path) || before == after {
                continue;
            }
            if (before.is_none() && earlier.is_blind_to(&path)?) || (after.is_none() && later.is_blind_to(&path)?) {
                // Only one of the two may hold ignored files at all, which says nothing about a change.
                if earlier.note.is_some() == later.note.is_some() {
                    self.leave_alone(&path, "the checkpoints could not hold it throughout");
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

    fn add_children(&mut self, repo: &Repo, span: &Span) -> Result<()> {
        let [from, to] = span.ends.each_ref().map(|end| &end.snapshot);
        for path in from.children.iter().chain(&to.children).map(|link| &link.path).collect::<BTreeSet<_>>() {
            let [before, after] = [from.link(path), to.link(path)];
            let is_same_repository = before.zip(after).is_some_and(|(a, b)| a.record.timeline == b.record.timeline);
            if before == after || !(is_same_repository || span.owns_refs()) {
                continue;
            }
            // It was there, and could not be linked.
            if [from, to].iter().any(|end| end.link(path).is_none() && end.repositories().any(|other| other == path)) {
                self.leave_alone(path, "the checkpoints could not hold it throughout");
                continue;
            }
            let child = self.children.entry(path.clone()).or_default();
            let is_original = child.removed.is_none() && child.made.is_none();
            if let Some(made) = &mut child.made {
                let is_as_left = made.left.as_ref().map(|left| &left.state) == before.map(|link| &link.state);
                made.left = after.filter(|_| is_as_left || before.is_none()).cloned();
            }
            if is_same_repository {
                child.spans.extend(is_original.then(|| span.clone()));
                continue;
            }
            if let Some(mut link) = before.filter(|_| is_original).cloned() {
                let end_state = |span: &Span, end: usize| span.ends[end].snapshot.link(path).cloned();
                while let Some(span) =
                    child.spans.pop_if(|span| end_state(span, 1).is_some_and(|end| end.state == link.state))
                {
                    link = end_state(&span, 0).unwrap_or(link);
                }
                child.removed = Some(Removal { link, span: span.clone() });
            }
            if after.is_some() && child.made.is_none() {
                let had_files = repo.find(from.state.files.disk, path)?.is_some_and(|item| item.mode == Mode::Tree)
                    || AgentNote::of(&span.ends[0].meta).is_some_and(|note| note.unheld.contains(path));
                let place = if had_files { path.join(b".git") } else { path.clone() };
                child.made = Some(Making { place, start: span.ends[0].clone(), left: after.cloned() });
            }
        }
        Ok(())
    }

    /// Adds what two neighbouring records of one session say beyond their files.
    pub(super) fn add_unscanned(&mut self, [from, to]: [&Record; 2], paths: &Pathspec) {
        for file in from.at_risk.held.iter().filter(|file| paths.matches(&file.path)) {
            self.held.entry(file.path.clone()).or_insert_with(|| (file.clone(), from.short_id().to_owned()));
        }
        for (path, reason) in AgentNote::of(&to.meta).unwrap_or_default().unsaved {
            if paths.matches_directory(&path) {
                self.leave_alone(&path, &reason);
            }
        }
        for before in from.at_risk.outside.iter().filter(|_| paths.is_all()) {
            let Some(after) = to.at_risk.outside.iter().find(|after| after.path == before.path && *after != before)
            else {
                continue;
            };
            // Where someone else wrote in between, only the later change can be taken back.
            let first = self.outside.remove(&before.path).filter(|[_, end]| end == before).map(|[first, _]| first);
            self.outside.insert(before.path.clone(), [first.unwrap_or_else(|| before.clone()), after.clone()]);
        }
    }

    fn leave_alone(&mut self, path: &BytePath, reason: &str) {
        if self.left_alone.iter().all(|known| known.path != *path) {
            self.left_alone.push(LeftAlone::new(path, reason));
        }
    }

    /// The changes that [`Changes::trees`] cannot show.
    pub fn beyond_trees(&self) -> Vec<LeftAlone> {
        let large = self.held.keys().map(|path| LeftAlone::new(path, "a large file that was deleted or replaced"));
        let outside = self.outside.keys().map(|path| LeftAlone::new(path, "outside the repository"));
        large.chain(outside).chain(self.left_alone.iter().cloned()).collect()
    }

    /// The changed files alone, as they were before and after.
    pub fn trees(&self, repo: &Repo) -> Result<(TreeId, TreeId)> {
        let side = |pick: fn(&[Run]) -> Option<Item>| {
            let files = self.files.iter().filter_map(|(path, runs)| Some((path.clone(), Some(pick(runs)?))));
            repo.edit_tree(None, &files.collect::<Vec<_>>())
        };
        let mut trees = [side(|runs| runs.first()?.before)?, side(|runs| runs.last()?.after)?];
        // What others did to a file between two runs is in both versions.
        for (path, runs) in self.files.iter().filter(|(_, runs)| runs.len() > 1) {
            let pending = BTreeMap::from([(path.clone(), runs.clone())]);
            let (before, _) =
                super::revert::revert_files(repo, trees[1], pending, trees[1], Some(ConflictChoice::Overwrite))?;
            trees[0] = repo.edit_tree(trees[0], &[(path.clone(), repo.find_leaf(before, path)?)])?;
        }
        for (path, child) in &self.children {
            // One that came or went shows as its commit, as in git.
            let ends = [
                child.removed.as_ref().map(|removed| &removed.link),
                child.made.as_ref().and_then(|made| made.left.as_ref()),
            ];
            for (tree, link) in trees.iter_mut().zip(ends) {
                let found = link.and_then(|link| children::find(repo, link));
                let head = found
                    .filter(|found| found.repo.null_oid() == repo.null_oid())
                    .and_then(|found| found.record.state().head.commit);
                if let Some(oid) =
                    head.filter(|_| child.spans.is_empty() && repo.find(*tree, path).is_ok_and(|found| found.is_none()))
                {
                    *tree = repo.edit_tree(*tree, &[(path.clone(), Some(Item { mode: Mode::Gitlink, oid }))])?;
                }
            }
            let link = child.spans.first().and_then(|span| span.ends[1].snapshot.link(path));
            if let Some(found) = link.and_then(|link| children::find(repo, link))
                && let Some((inner, _)) = self.in_child(path, &found.repo, &Pathspec::all())?
            {
                trees = graft(repo, trees, path, &found.repo, inner.trees(&found.repo)?.into())?;
            }
        }
        Ok(trees.into())
    }
}

/// A record's files, with the ignored ones that an agent's checkpoint holds.
struct View<'a> {
    repo: &'a Repo,
    tree: TreeId,
    record: &'a Record,
    /// `None` if the record says nothing about ignored files.
    note: Option<AgentNote>,
    ignores: PastIgnores<'a>,
}

impl<'a> View<'a> {
    fn of(repo: &'a Repo, record: &'a Record) -> Result<Self> {
        let note = AgentNote::of(&record.meta);
        let held = repo.leaves(record.at_risk.files.filter(|_| note.is_some()), &Pathspec::all())?;
        let edits: Vec<_> = held.into_iter().map(|(path, item)| (path, Some(item))).collect();
        let tree = repo.edit_tree(record.state().files.disk, &edits)?;
        Ok(View { repo, tree, record, note, ignores: PastIgnores::new(repo, &record.snapshot) })
    }

    /// Whether a file could have been at this path without the record holding it.
    fn is_blind_to(&mut self, path: &BytePath) -> Result<bool> {
        let (note, snapshot) = (self.note.as_ref(), &self.record.snapshot);
        let is_it = |named: &BytePath| self.repo.folding().equates(named, path);
        if note.is_some_and(|note| note.named.iter().any(is_it)) || snapshot.link(path).is_some() {
            return Ok(false);
        }
        let may_be_unheld = note.is_none_or(|note| note.unheld.iter().any(|place| path.is_within(place)));
        if snapshot.link_around(path).is_some() {
            return Ok(may_be_unheld
                || note.is_none_or(|note| note.large.iter().any(|file| file.path == *path))
                || is_in_child(self.repo, snapshot, path));
        }
        // Nothing is below a file.
        let covers = |skipped: &Skipped| match skipped.reason {
            SkipReason::TooLarge => *path == skipped.path,
            _ => path.is_within(&skipped.path),
        };
        Ok(snapshot.skipped.iter().any(covers) || (may_be_unheld && self.ignores.exclude(path)?))
    }
}

/// Whether a child's own record has a file, or may have it.
fn is_in_child(repo: &Repo, snapshot: &Snapshot, path: &BytePath) -> bool {
    match children::holder_of(repo, snapshot, path) {
        Some((child, inner)) => {
            child.repo.find(child.record.state().files.disk, &inner).map_or(true, |found| found.is_some())
        }
        None => true,
    }
}
