//! Every worktree's records, in order, under one ref that names a tree.
//!
//! ```text
//! version
//! <timeline id>/info.toml
//! <timeline id>/<sequence / 1024>/<sequence / 32 % 32>/<sequence>-<time>-<kind>[=][+]
//! ```
//!
//! An entry's name carries what searching and thinning need, so neither opens records. A `+` marks
//! a record with [`AtRisk`], and a `=` one that [is relied on](Entry::is_relied_on).

mod commits;
pub mod disk;
mod effect;
mod held;
pub mod kept_lfs;
pub mod outside;
mod parts;
mod record;
pub mod scaffold;
mod tip;
mod write;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use commits::{commits_as_data, keep_commits, keep_dropped_tips, kept_commits, revive_commits};
pub use effect::{ActionId, FileEffect, Writes};
pub use held::{REPLACED_PREFIX, held_files, held_path};
pub use parts::RecordPart;
pub use record::{
    AtRisk, FOR_PARENT, HeldFile, Kind, MilestoneInfo, Record, RecordMeta, RedoEntry, RefAt, RefChanges, RewindCursor,
    parse_versioned,
};
pub use tip::{TIMELINE_REF, copy_path as tip_copy_path, loss_note_path, write as set_root};
pub use write::{Editor, git_dir_of};

use crate::base::{BytePath, Fault, check_version, is_damage, words};
pub use crate::engine::id::{Position, SHORT_LENGTH, TimelineId, short_id};
use crate::git::{Oid, Repo, TreeId};
use record::FORMAT_VERSION;

const VERSION_FILE: &str = "version";
const INFO_FILE: &str = "info.toml";
/// How far below the root the trees are that list records.
const LEAF_LEVEL: usize = 3;

/// What is known of a record without opening it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: Position,
    /// Seconds since 1970.
    pub time: i64,
    pub kind: Kind,
    pub holds_at_risk: bool,
    /// The first release took no checkpoint before a destructive step if this record held everything.
    pub is_relied_on: bool,
    pub oid: Oid,
}

impl Entry {
    fn parse(timeline: TimelineId, name: &[u8], oid: Oid) -> Option<Entry> {
        let name = str::from_utf8(name).ok()?;
        let mut parts = name.trim_end_matches(['=', '+']).splitn(3, '-');
        Some(Entry {
            position: Position { timeline, sequence: u32::from_str_radix(parts.next()?, 16).ok()? },
            time: parts.next()?.parse().ok()?,
            kind: parts.next()?.parse().unwrap_or_default(),
            holds_at_risk: name.ends_with('+'),
            is_relied_on: name.contains('='),
            oid,
        })
    }

    pub fn path(&self) -> BytePath {
        let mark = [if self.is_relied_on { "=" } else { "" }, if self.holds_at_risk { "+" } else { "" }].concat();
        format!("{}/{:07x}-{}-{}{mark}", bucket(self.position), self.position.sequence, self.time.max(0), self.kind)
            .into()
    }

    pub fn id(&self) -> String {
        self.position.timeline.record_id(self.position.sequence)
    }

    pub fn load(&self, repo: &Repo) -> Result<Record> {
        Record::load(repo, self.oid).map_err(as_damage)
    }
}

fn bucket_names(sequence: u32) -> [String; 2] {
    [format!("{:05x}", sequence >> 10), format!("{:02x}", (sequence >> 5) & 31)]
}

fn bucket(position: Position) -> String {
    format!("{}/{}", position.timeline, bucket_names(position.sequence).join("/"))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimelineInfo {
    version: u32,
    /// Where its worktree was last seen.
    pub worktree: BytePath,
    pub is_main: bool,
    /// Sequence numbers below this one are spent, even if their records are gone.
    #[serde(default)]
    spent: u32,
}

/// All timelines as of one moment.
#[derive(Clone, Copy)]
pub struct Timelines<'r> {
    repo: &'r Repo,
    root: TreeId,
}

impl<'r> Timelines<'r> {
    pub fn load(repo: &'r Repo) -> Result<Self> {
        let timelines = Timelines { repo, root: tip::read(repo)? };
        if let Some(file) = repo.find_leaf(timelines.root, VERSION_FILE.as_bytes())?.filter(|file| repo.has(file.oid)) {
            let version = String::from_utf8_lossy(&repo.read(file.oid)?).trim().parse().unwrap_or(u32::MAX);
            check_version("the timeline", version, FORMAT_VERSION)?;
        }
        Ok(timelines)
    }

    pub fn root(&self) -> TreeId {
        self.root
    }

    pub fn ids(&self) -> Result<Vec<TimelineId>> {
        Ok(self.repo.tree(self.root)?.keys().filter_map(|name| TimelineId::parse(name)).collect())
    }

    /// This worktree's timeline, once it has one.
    pub fn own(&self) -> Result<Option<TimelineId>> {
        let noted = std::fs::read(id_file(self.repo)).ok().and_then(|content| TimelineId::parse(&content));
        let is_borrowed = self.repo.location.is_borrowed_worktree();
        // A git directory without a worktree of its own can be lent to several.
        let is_anothers = |id: &TimelineId| {
            let last_root = self.info(*id).map(|info| info.worktree).unwrap_or_default();
            Some(last_root.as_path()) != self.repo.location.work_dir.as_deref() && last_root.as_path().is_dir()
        };
        if let Some(id) = noted.filter(|id| !(is_borrowed && is_anothers(id))) {
            return Ok(Some(id));
        }
        // The main worktree is never removed, so its timeline can be found again without the file.
        if is_borrowed || !self.repo.location.is_linked_worktree() {
            let here = BytePath::from(self.repo.root()?);
            for id in self.ids()? {
                if self.info(id).is_ok_and(|info| (info.is_main || is_borrowed) && info.worktree == here)
                    && self.damage_at_end(id).is_none()
                {
                    return Ok(Some(id));
                }
            }
        }
        Ok(None)
    }

    pub fn info(&self, timeline: TimelineId) -> Result<TimelineInfo> {
        match self.repo.find_leaf(self.root, format!("{timeline}/{INFO_FILE}").as_bytes()).map_err(as_damage)? {
            Some(file) => parse_versioned("a timeline", &self.repo.read(file.oid).map_err(as_damage)?, FORMAT_VERSION),
            None => Ok(TimelineInfo::default()),
        }
    }

    /// This worktree's entries, newest first.
    pub fn own_entries(&self) -> Result<impl Iterator<Item = Result<Entry>> + use<'r>> {
        let this = *self;
        Ok(self.own()?.into_iter().flat_map(move |timeline| this.entries(timeline)))
    }

    /// A timeline's entries, newest first.
    pub fn entries(&self, timeline: TimelineId) -> impl Iterator<Item = Result<Entry>> + use<'r> {
        self.before(Position { timeline, sequence: u32::MAX })
    }

    /// Every timeline's entries, each newest first.
    pub fn all_entries(&self) -> Result<impl Iterator<Item = Result<Entry>> + use<'r>> {
        let this = *self;
        Ok(self.ids()?.into_iter().flat_map(move |timeline| this.entries(timeline)))
    }

    /// The entries older than a position, newest first. Trees are read as they are reached.
    pub fn before(&self, end: Position) -> impl Iterator<Item = Result<Entry>> + use<'r> {
        let (repo, timeline) = (self.repo, end.timeline);
        let [top, middle] = bucket_names(end.sequence.min((1 << 28) - 1));
        let bounds = [timeline.to_string(), top, middle];
        // Each item is a name, its tree, its level, and whether it lies on the path to `end`.
        let mut stack: Vec<(BytePath, Oid, usize, bool)> =
            self.root.map(|root| (BytePath::default(), root, 0, true)).into_iter().collect();
        std::iter::from_fn(move || {
            while let Some((name, oid, level, is_on_path)) = stack.pop() {
                if level > LEAF_LEVEL {
                    match Entry::parse(timeline, &name, oid).filter(|entry| entry.position < end) {
                        Some(entry) => return Some(Ok(entry)),
                        None => continue,
                    }
                }
                let tree = match repo.tree(Some(oid)) {
                    Ok(tree) => tree,
                    Err(error) => return Some(Err(as_damage(error))),
                };
                let bound = bounds.get(level).filter(|_| is_on_path).map(String::as_bytes);
                let is_wanted = |name: &[u8]| bound.is_none_or(|bound| name == bound || (level > 0 && name < bound));
                for (name, item) in tree.iter().filter(|(name, _)| is_wanted(name)) {
                    stack.extend(item.as_tree().map(|oid| (name.clone(), oid, level + 1, bound == Some(name))));
                }
            }
            None
        })
    }

    pub fn entry(&self, position: Position) -> Result<Option<Entry>> {
        let bucket = self.repo.find(self.root, bucket(position).as_bytes())?.and_then(|item| item.as_tree());
        let bucket = self.repo.tree(bucket)?;
        Ok(bucket
            .iter()
            .filter_map(|(name, item)| Entry::parse(position.timeline, name, item.oid))
            .find(|entry| entry.position == position))
    }

    pub fn record(&self, position: Position) -> Result<Option<Record>> {
        self.entry(position)?.map(|entry| entry.load(self.repo)).transpose()
    }

    /// The record before this one on its timeline. Before a step of a rewind, only another step counts.
    pub fn previous(&self, record: &Record) -> Result<Option<Record>> {
        let counts = |entry: &Result<Entry>| !record.meta.kind.is_step() || is_step(entry);
        let entry = record.position.and_then(|position| self.before(position).find(counts));
        entry.map(|entry| entry?.load(self.repo)).transpose()
    }

    /// This worktree's newest record that is a step of a rewind.
    pub fn newest_step(&self) -> Result<Option<Record>> {
        self.own_entries()?.find(is_step).map(|entry| entry?.load(self.repo)).transpose()
    }

    /// This worktree's newest record.
    pub fn newest(&self) -> Result<Option<Record>> {
        self.own_entries()?.next().map(|entry| entry?.load(self.repo)).transpose()
    }

    /// The entries of any timeline whose ids start with these lower-case hex digits.
    pub fn with_id_prefix(&self, prefix: &str) -> Result<Vec<Entry>> {
        let (mut found, mut damage) = (Vec::new(), None);
        for timeline in self.ids()? {
            // Decode the id first: that is cheap, and rules out nearly every other timeline.
            if prefix.len() > SHORT_LENGTH && timeline.sequences_matching(prefix, 1 << 28).is_empty() {
                continue;
            }
            // Damage to one timeline must not hide the records of another.
            let end = self.end(timeline).map_err(|error| damage = Some(error)).unwrap_or(0);
            for sequence in timeline.sequences_matching(prefix, end) {
                found.extend(self.entry(Position { timeline, sequence })?);
            }
        }
        damage.filter(|_| found.is_empty()).map_or(Ok(found), Err)
    }

    /// One past the newest entry's sequence number.
    fn end(&self, timeline: TimelineId) -> Result<u32> {
        Ok(self.entries(timeline).next().transpose()?.map_or(0, |entry| entry.position.sequence + 1))
    }
}

/// True for an error too, so that it is not passed over.
fn is_step(entry: &Result<Entry>) -> bool {
    entry.as_ref().map_or(true, |entry| entry.kind.is_step())
}

/// Names the repair, if an error means that a part of the timeline is lost.
fn as_damage(error: anyhow::Error) -> anyhow::Error {
    match is_damage(&error) {
        true => Fault::Failed.error(
            format!("the timeline is damaged: {error:#}"),
            words("repair it with: ").command("milestone doctor --fix"),
        ),
        false => error,
    }
}

fn id_file(repo: &Repo) -> PathBuf {
    repo.location.worktree_state_dir().join("timeline")
}
