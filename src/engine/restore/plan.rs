//! What a restore will do, as plain data.

use anyhow::Result;
use chrono::{DateTime, FixedOffset};
use serde::{Deserialize, Serialize};

use super::HeadChoice;
use crate::base::{BytePath, Message};
use crate::engine::snapshot::{Link, operation};
use crate::engine::store::outside::OutsideFile;
use crate::engine::store::{AtRisk, HeldFile, Record, RefChanges};
use crate::git::{Change, FileStatus, Head, IndexChange, IndexState, Item, Oid, Repo, TreeId};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub effect: Effect,
    /// What the safety checkpoint must hold beyond its snapshot.
    pub at_risk: AtRisk,
    /// Files in the way that the snapshot does not hold. They are stored only if the plan is carried out.
    pub obstacles: Vec<BytePath>,
    pub left_alone: Vec<LeftAlone>,
    /// Commits that leave their branch, newest first.
    pub leaving: Vec<Oid>,
    /// HEAD does not end up on the snapshot's commit, so only files change.
    pub is_files_only: bool,
    /// Files where a merge found overlapping changes.
    pub conflicts: Vec<BytePath>,
    /// What they leave alone, and their conflicts, are among this plan's own.
    pub children: Vec<ChildPlan>,
}

#[derive(Clone, Debug)]
pub struct ChildPlan {
    pub path: BytePath,
    pub target: Record,
    pub plan: Plan,
    pub(super) basis: Basis,
}

/// What the scan found that a plan was made from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Basis {
    pub index: IndexState,
    pub files: TreeId,
    pub scanned_at: i64,
}

impl Plan {
    /// This plan and those of its children at any depth, each with its repository's path.
    pub fn with_children(&self) -> Vec<(BytePath, &Plan)> {
        let mut all = vec![(BytePath::default(), self)];
        for child in &self.children {
            all.extend(child.plan.with_children().into_iter().map(|(inner, plan)| (child.path.join(&inner), plan)));
        }
        all
    }

    /// If it ends or brings back a merge, a rebase or the like: the name of the one in progress before, and after.
    pub fn operations(&self, repo: &Repo, target: &Record) -> Result<Option<[Option<&'static str>; 2]>> {
        let changes = &self.effect.operation;
        if changes.iter().all(|change| change.path.starts_with(b"BISECT_")) {
            return Ok(None);
        }
        let is_ending = changes.iter().all(|change| change.after.is_none());
        let after = target.state().operation.filter(|_| !is_ending);
        let before = repo
            .edit_tree(after, &changes.iter().map(|change| (change.path.clone(), change.before)).collect::<Vec<_>>())?;
        Ok(Some([operation::name(repo, before)?, operation::name(repo, after)?]))
    }

    /// What was written in a child's directory after the child went, at `time`, is somebody's later work.
    pub fn keep_later_files(&mut self, child: &BytePath, time: DateTime<FixedOffset>) {
        for arrival in self.effect.arrivals.iter_mut().filter(|arrival| arrival.link.path == *child) {
            arrival.keeps_after = time.timestamp_nanos_opt();
        }
    }

    /// Makes the effect include the children's plans as they are now.
    pub(super) fn take_childrens_effects(&mut self) {
        self.effect.children =
            self.children.iter().map(|child| (child.path.clone(), child.plan.effect.clone())).collect();
    }

    /// Whether it writes or deletes a path, or moves a repository around it.
    pub fn changes(&self, path: &BytePath) -> bool {
        let Effect { files, held, arrivals, departures, .. } = &self.effect;
        files.binary_search_by(|change| change.path.cmp(path)).is_ok()
            || held.iter().any(|file| file.path == *path)
            || arrivals.iter().any(|arrival| path.is_within(&arrival.link.path))
            || departures.iter().any(|departure| path.is_within(&departure.path))
    }
}

/// The changes themselves. The journal stores this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    pub held: Vec<HeldFile>,
    pub index: Vec<IndexChange>,
    pub operation: Vec<Change>,
    pub refs: RefChanges,
    /// Where HEAD ends up.
    pub head: Head,
    #[serde(default)]
    pub departures: Vec<Departure>,
    #[serde(default)]
    pub arrivals: Vec<Arrival>,
    /// The empty directories that git keeps for submodules which are not checked out.
    #[serde(default)]
    pub directories: Vec<BytePath>,
    /// Those of [`Plan::children`].
    #[serde(default)]
    pub children: Vec<(BytePath, Effect)>,
    /// Each file as it is, and as it will be.
    #[serde(default)]
    pub outside: Vec<[OutsideFile; 2]>,
}

/// A child that is moved aside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    /// Its directory, or its `.git` alone if the files stay.
    pub path: BytePath,
    /// Its name there. It gets one when the plan is carried out.
    pub name: String,
}

impl Departure {
    pub fn child(&self) -> BytePath {
        match self.path.split_name() {
            (child, b".git") => child.into(),
            _ => self.path.clone(),
        }
    }
}

/// A child that is put back, and then restored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub link: Link,
    /// Whether what its record holds at risk comes back too.
    pub with_at_risk: bool,
    pub head: HeadChoice,
    /// The files in its directory that were written after this time, in nanoseconds since 1970, stay as they are.
    #[serde(default)]
    pub keeps_after: Option<i64>,
}

impl Effect {
    /// Every path that is written or deleted.
    pub fn paths(&self) -> impl Iterator<Item = &BytePath> {
        self.files.iter().map(|change| &change.path).chain(self.held.iter().map(|file| &file.path))
    }

    /// Every path that changes, in children and outside too. A repository that comes or goes ends in a slash.
    pub fn all_paths(&self) -> Vec<BytePath> {
        let moved = self.arrivals.iter().map(|one| &one.link.path).chain(self.departures.iter().map(|one| &one.path));
        let mut all: Vec<_> = self.paths().chain(self.outside.iter().map(|[file, _]| &file.path)).cloned().collect();
        all.extend(moved.map(|path| BytePath([path, &b"/"[..]].concat())));
        for (child, effect) in &self.children {
            all.extend(effect.all_paths().iter().map(|path| child.join(path)));
        }
        all.sort();
        all.dedup();
        all
    }

    /// Whether it changes anything but this repository's own files, index and refs.
    pub(super) fn reaches_further(&self) -> bool {
        !(self.departures.is_empty() && self.arrivals.is_empty() && self.children.is_empty() && self.outside.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        *self == Effect { head: self.head.clone(), ..Effect::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: BytePath,
    /// What is on disk now. The safety checkpoint holds it.
    pub before: Option<Item>,
    pub after: Option<Item>,
    /// `after` is in git's form, and needs a checkout's conversions.
    pub needs_conversion: bool,
    /// Only the owner may read the new file.
    pub is_private: bool,
}

impl FileChange {
    pub fn new(path: BytePath, before: Option<Item>, after: Option<Item>) -> FileChange {
        FileChange { path, before, after, needs_conversion: false, is_private: false }
    }

    pub fn status(&self) -> FileStatus {
        FileStatus::between(self.before.is_some(), self.after.is_some())
    }
}

/// A path or a ref that a restore would have changed, and why it does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftAlone {
    pub path: BytePath,
    pub reason: String,
    /// What would take it back all the same.
    pub hint: Option<Message>,
}

impl LeftAlone {
    /// An indented line for each of the first few.
    pub fn lines(all: &[LeftAlone]) -> impl Iterator<Item = String> {
        const SHOWN: usize = 20;
        let shown =
            all.iter().take(SHOWN).map(|LeftAlone { path, reason, .. }| format!("  left alone: {path} ({reason})"));
        shown.chain((all.len() > SHOWN).then(|| format!("  left alone: {} more", all.len() - SHOWN)))
    }

    pub fn new(path: &BytePath, reason: impl Into<String>) -> LeftAlone {
        LeftAlone { path: path.clone(), reason: reason.into(), hint: None }
    }

    pub fn with_hint(self, hint: impl Into<Message>) -> LeftAlone {
        LeftAlone { hint: Some(hint.into()), ..self }
    }

    /// As seen from the repository that has this one at `child`.
    pub(super) fn below(self, child: &BytePath) -> LeftAlone {
        LeftAlone { path: child.join(&self.path), ..self }
    }
}
