//! A record: one snapshot with why and when it was taken, stored as a tree.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::{DateTime, FixedOffset, Local};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::Position;
use super::outside::OutsideFile;
use crate::base::{BytePath, check_version};
use crate::engine::snapshot::{Link, RefTable, SkipReason, Skipped, Snapshot, State, Unconverted};
use crate::engine::store::{ActionId, FileEffect, RecordPart};
use crate::git::{
    Head, Item, Oid, PathPatterns, RefMove, ReflogEntry, ReflogMark, Repo, StashEntry, Stats, Tree, TreeId,
};

pub const FORMAT_VERSION: u32 = 1;
/// Only a record with a kind, or a reason for skipping, that the first release does not know has this version.
const NEWEST_RECORD_VERSION: u32 = 2;
/// The detail that marks a record which was taken for a command in the repository around this one.
pub const FOR_PARENT: &str = "for-parent";
const BEFORE_GIT_ADD: &str = "before git add";
const RESTORED: &str = "restored";
const MAX_RESTORED_NOTED: usize = 40;
const META_FILE: &str = "meta.toml";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    #[default]
    Checkpoint,
    /// Taken by `save`.
    Milestone,
    /// Taken just before a git command.
    Guard,
    /// Taken just before a restore.
    Safety,
    /// The state that a rewind or a redo left.
    Rewind,
    /// Taken when an agent gets a prompt.
    Prompt,
    BeforeTool,
    AfterTool,
    /// Taken when an agent's turn ends.
    Turn,
    /// Taken by the watcher, once edits have settled.
    Watch,
    /// Taken just before a session's worktree is removed.
    Archive,
    /// Taken just before `git commit`.
    Commit,
    /// Taken just before a `git add` replaces content that is only in the index.
    Add,
    /// Taken in passing, while git runs a command that destroys nothing.
    Background,
}

impl Kind {
    /// Whether a plain rewind stops at it. The other kinds are there for an undo and for finding lost work.
    pub fn is_step(self) -> bool {
        !matches!(self, Kind::Commit | Kind::Add | Kind::Background)
    }

    /// Whether an agent's hook takes it.
    pub fn is_agents(self) -> bool {
        matches!(self, Kind::Prompt | Kind::BeforeTool | Kind::AfterTool | Kind::Turn)
    }

    /// Whether it is taken for a command, just before that runs.
    pub fn starts_action(self) -> bool {
        matches!(self, Kind::Guard | Kind::Safety | Kind::Commit | Kind::Add)
    }

    /// Whether it is taken just before something is destroyed.
    pub fn is_protective(self) -> bool {
        matches!(self, Kind::Guard | Kind::Safety | Kind::Archive | Kind::Add)
    }

    /// Whether it only notes how things stand, and nothing depends on its being taken.
    pub fn is_routine(self) -> bool {
        !self.is_protective() && !matches!(self, Kind::Milestone | Kind::Rewind)
    }

    /// A record is a milestone while it has a name, whatever it was taken for.
    pub fn as_shown(self, is_named: bool) -> Kind {
        match self {
            _ if is_named => Kind::Milestone,
            Kind::Milestone => Kind::Checkpoint,
            kind => kind,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// Set when the record is stored.
    pub id: String,
    /// The record's tree. For a milestone that arrived without a record, its commit.
    pub oid: Option<Oid>,
    /// `None` until it is stored, and for a milestone that arrived without a record.
    pub position: Option<Position>,
    pub meta: RecordMeta,
    pub snapshot: Snapshot,
    pub at_risk: AtRisk,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordMeta {
    pub time: DateTime<FixedOffset>,
    pub kind: Kind,
    pub message: String,
    pub session: Option<String>,
    pub message_index: Option<usize>,
    pub milestone: Option<MilestoneInfo>,
    pub rewind: Option<RewindCursor>,
    /// What the command after it does to the files.
    pub effect: Option<FileEffect>,
    /// What only the taker of this kind of record needs, such as an agent's conversation. Private.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub details: BTreeMap<String, String>,
}

impl RecordMeta {
    /// Why it was taken, in one line.
    pub fn title(&self) -> String {
        let message = self.message.lines().next().unwrap_or_default();
        match self.kind {
            Kind::Guard | Kind::Add | Kind::Commit => format!("before \"{message}\""),
            Kind::Background if message.is_empty() => "edits noticed".to_owned(),
            Kind::Watch if message.is_empty() => "edits settled".to_owned(),
            _ if message.is_empty() => "checkpoint".to_owned(),
            _ => message.to_owned(),
        }
    }

    pub fn now(kind: Kind, message: impl Into<String>) -> RecordMeta {
        RecordMeta { time: Local::now().fixed_offset(), kind, message: message.into(), ..RecordMeta::default() }
    }

    /// For the record that keeps the index as a command left it, before the next `git add` changes it.
    pub fn before_git_add() -> RecordMeta {
        RecordMeta::now(Kind::Background, BEFORE_GIT_ADD)
    }

    pub fn is_before_git_add(&self) -> bool {
        self.kind == Kind::Background && self.message == BEFORE_GIT_ADD
    }

    /// Notes in a safety checkpoint which paths the restore after it changes: the first few, and how many in all.
    pub fn note_restored(&mut self, paths: &[BytePath]) {
        let noted = serde_json::to_string(&(&paths[..paths.len().min(MAX_RESTORED_NOTED)], paths.len()));
        self.details.extend(noted.ok().filter(|_| !paths.is_empty()).map(|json| (RESTORED.to_owned(), json)));
    }

    pub fn restored(&self) -> (Vec<BytePath>, usize) {
        self.details.get(RESTORED).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

/// A record is a milestone only while `refs/milestones/<name>` names this commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MilestoneInfo {
    pub name: String,
    pub commit: Oid,
    /// The commit's message, where the record's own is private.
    pub message: Option<String>,
    #[serde(flatten)]
    pub stats: Stats,
}

/// Where rewinding stands. Numbers are sequence numbers on the same timeline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RewindCursor {
    /// The next rewind looks before this record; without one, it starts from the newest.
    pub at: Option<u32>,
    /// What `--redo` takes back.
    pub redo: Option<RedoEntry>,
    /// The first and the last of the actions that an undo or a redo took back.
    pub undone: Option<[ActionId; 2]>,
}

/// One rewind, as `--redo` needs it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RedoEntry {
    /// The record of the state before it.
    pub from: u32,
    /// The record whose cursor was in force before it.
    pub outer: Option<u32>,
    pub paths: PathPatterns,
    pub refs: RefChanges,
}

/// Everything that a restore changes about refs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RefChanges {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<RefMove>,
    /// HEAD before and after, if it changes its branch or is detached.
    pub switch: Option<(Head, Head)>,
    /// The stash before and after, oldest entry first.
    pub stash: Option<(Vec<StashEntry>, Vec<StashEntry>)>,
}

/// What a record holds beyond the snapshot, because the next step was about to destroy it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AtRisk {
    /// Ignored and oversized files, byte for byte.
    #[serde(skip)]
    pub files: TreeId,
    /// For each commit about to lose its branch: `<id>.commit`, its bytes, and `<id>.tree`.
    #[serde(skip)]
    pub commits: TreeId,
    /// Those of `files` that only their owner could read. Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<BytePath>,
    /// Paths known not to exist, which the snapshot could not otherwise vouch for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<BytePath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<HeldFile>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<RefAt>,
    /// The whole stash, oldest entry first.
    pub stash: Option<Vec<StashEntry>>,
    /// Moves that belong to a step and that a rewind may take back, whatever the reflog calls them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<RefMove>,
    /// The children whose linked records were taken for this same step, so that what those hold at risk counts too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<BytePath>,
    /// Directories known not to have been there, or their `.git`, where a repository came next.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub no_repository: Vec<BytePath>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outside: Vec<OutsideFile>,
}

impl AtRisk {
    pub fn is_empty(&self) -> bool {
        *self == AtRisk::default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefAt {
    pub name: BytePath,
    pub commit: Option<Oid>,
}

/// A large file kept outside the object store, as `milestones/held/<name>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldFile {
    pub path: BytePath,
    pub name: String,
    pub size: u64,
}

/// The content of `meta.toml`.
#[derive(Serialize, Deserialize)]
struct MetaFile {
    version: u32,
    id: String,
    #[serde(flatten)]
    position: Position,
    #[serde(flatten)]
    meta: RecordMeta,
    head: Head,
    head_log: Option<ReflogMark>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ref_stamps: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unconverted: Vec<Unconverted>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    children: Vec<Link>,
    #[serde(rename = "stakes", default, skip_serializing_if = "AtRisk::is_empty")]
    at_risk: AtRisk,
}

/// Parses versioned TOML. A newer version is refused by name, whether or not it would parse.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(what: &str, content: &[u8], supported: u32) -> Result<T> {
    let damaged = || format!("{what} is damaged");
    let table: toml::Table = toml::from_slice(content).with_context(damaged)?;
    let version = table.get("version").and_then(toml::Value::as_integer).with_context(damaged)?;
    check_version(what, u32::try_from(version).unwrap_or(u32::MAX), supported)?;
    table.try_into().with_context(damaged)
}

impl Record {
    pub fn new(meta: RecordMeta, snapshot: Snapshot, at_risk: AtRisk) -> Record {
        Record { meta, snapshot, at_risk, ..Record::default() }
    }

    pub fn short_id(&self) -> &str {
        super::short_id(&self.id)
    }

    pub fn state(&self) -> &State {
        &self.snapshot.state
    }

    pub fn sequence(&self) -> Option<u32> {
        self.position.map(|position| position.sequence)
    }

    /// How many entries of HEAD's reflog are older than this record.
    pub fn position_in(&self, log: &[ReflogEntry]) -> usize {
        self.snapshot.head_log.map_or(0, |mark| mark.position(log).unwrap_or_else(|| self.position_by_time(log)))
    }

    /// How many entries are from an earlier second.
    pub fn position_by_time(&self, log: &[ReflogEntry]) -> usize {
        log.partition_point(|entry| entry.time < self.meta.time.timestamp())
    }

    /// Whether only its owner could read this file, be it in the snapshot or at risk.
    pub fn is_private(&self, repo: &Repo, path: &BytePath) -> Result<bool> {
        Ok(self.at_risk.private.binary_search(path).is_ok()
            || repo.find_leaf(self.state().files.owner_only, path)?.is_some())
    }

    /// Whether a tree is a record's.
    pub fn is_one(repo: &Repo, oid: Oid) -> bool {
        repo.find_leaf(Some(oid), META_FILE.as_bytes()).is_ok_and(|stored| stored.is_some())
    }

    pub fn load(repo: &Repo, oid: Oid) -> Result<Record> {
        let what = format!("the record {}", oid.short());
        let tree = repo.tree(Some(oid))?;
        let stored = tree.get(META_FILE.as_bytes()).with_context(|| format!("{what} has no {META_FILE}"))?;
        let stored: MetaFile = parse_versioned(&what, &repo.read(stored.oid)?, NEWEST_RECORD_VERSION)?;
        let MetaFile {
            id, position, meta, head, head_log, ref_stamps, skipped, unconverted, children, at_risk, ..
        } = stored;
        let refs = RefTable { tree: None, stamps: ref_stamps };
        let state = State { head, ..State::default() };
        let mut snapshot = Snapshot { state, skipped, unconverted, head_log, refs, ..Snapshot::default() };
        snapshot.add_links(children);
        let mut record = Record { id, oid: Some(oid), position: Some(position), meta, snapshot, at_risk };
        for (name, part, slot) in record.parts() {
            let is_left_out = part == RecordPart::Disk && !tree.contains_key(name.as_bytes());
            let name = if is_left_out { "files" } else { name };
            *slot = tree.get(name.as_bytes()).and_then(|item| repo.tree_id(item.as_tree()?));
        }
        Ok(record)
    }

    /// Writes the record's tree, and gives the record its place, id and oid.
    pub(super) fn store(&mut self, repo: &Repo, position: Position) -> Result<Oid> {
        (self.id, self.position) = (position.timeline.record_id(position.sequence), Some(position));
        let Snapshot { state, skipped, unconverted, head_log, refs, children, .. } = self.snapshot.clone();
        let is_in_first_format =
            self.meta.kind.is_step() && skipped.iter().all(|file| file.reason != SkipReason::Restless);
        let stored = MetaFile {
            version: if is_in_first_format { FORMAT_VERSION } else { NEWEST_RECORD_VERSION },
            id: self.id.clone(),
            position,
            meta: self.meta.clone(),
            head: state.head,
            head_log,
            ref_stamps: refs.stamps,
            skipped,
            unconverted,
            children,
            at_risk: AtRisk { files: None, commits: None, ..self.at_risk.clone() },
        };
        let mut tree = Tree::new();
        for (name, part, slot) in self.parts() {
            let stored = match (part, *slot) {
                // Left out, it means the same as `files`.
                (RecordPart::Disk, disk) if disk == state.files.staged => None,
                (RecordPart::Disk, None) => Some(repo.write(crate::git::ObjectKind::Tree, Vec::new())?),
                (_, stored) => stored,
            };
            tree.extend(stored.map(|oid| (name.into(), Item::tree(oid))));
        }
        tree.insert(META_FILE.into(), Item::file(repo.write_blob(toml::to_string(&stored)?)?));
        self.oid = repo.write_tree(&tree)?;
        self.oid.context("a record is never empty")
    }
}
