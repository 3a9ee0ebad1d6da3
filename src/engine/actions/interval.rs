//! The time between two neighbouring records. What changed in it is handed out to actions: first to the
//! first record's own command, then to each further move of HEAD, and the rest to the refs themselves.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use chrono::{DateTime, FixedOffset, Local};

use super::{Action, Side};
use crate::base::BytePath;
use crate::base::platform::FileStat;
use crate::engine::store::{ActionId, Record};
use crate::git::{Change, Head, Layer, RefMove, ReflogEntry, Repo, StashEntry};

const SECOND: i64 = 1_000_000_000;

pub struct Interval<'a> {
    pub repo: &'a Repo,
    pub record: &'a Record,
    pub next: &'a Record,
    /// How many actions have been handed out.
    count: u32,
    /// Where HEAD stands after them.
    pub head: Head,
    /// What no action has taken yet.
    pub entries: Vec<&'a ReflogEntry>,
    pub moves: BTreeMap<BytePath, RefMove>,
    pub stash: [Vec<StashEntry>; 2],
    pub bisect: Vec<Change>,
}

impl<'a> Interval<'a> {
    pub fn new(repo: &'a Repo, record: &'a Record, next: &'a Record, log: &'a [ReflogEntry]) -> Result<Self> {
        let position = |record: &Record| record.position_in(log);
        let entries = log.get(position(record)..position(next)).unwrap_or_default().iter();
        let (before, after) = (&record.snapshot.refs, &next.snapshot.refs);
        let is_known = before.tree.and(after.tree).is_some();
        Ok(Interval {
            repo,
            record,
            next,
            count: 0,
            head: record.state().head.clone(),
            entries: entries.filter(|entry| !entry.message.starts_with(b"Branch: renamed")).collect(),
            moves: before.changes(repo, after)?.into_iter().map(|moved| (moved.name.clone(), moved)).collect(),
            stash: if is_known { [before.stash(repo)?, after.stash(repo)?] } else { Default::default() },
            bisect: before.bisect_changes(repo, after)?,
        })
    }

    /// What HEAD's reflog and the tables show beyond the record's own command, oldest first.
    pub fn other_actions(mut self) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        while !self.entries.is_empty() || (self.head != self.next.state().head && !self.is_renamed()) {
            let word = self.entries.first().map_or("checkout".to_owned(), |entry| first_word(entry));
            // A rebase writes an entry for each of its steps.
            let is_step =
                |entry: &&&ReflogEntry| entry.message.starts_with(format!("{word} ").as_bytes()) && !is_start(entry);
            let count = match self.entries.split_first() {
                Some((first, rest)) if is_start(first) => 1 + rest.iter().take_while(is_step).count(),
                found => found.is_some().into(),
            };
            let mut action = match self.entries[..count].last() {
                Some(last) => {
                    self.start(title_of(last), self.time_of(last.time, &self.repo.location.git_dir.join("logs/HEAD")))
                }
                None => self.start("moved HEAD".to_owned(), self.changed_at(&self.repo.location.git_dir.join("HEAD"))),
            };
            self.move_head(&mut action, count, count == 0);
            // A commit leaves the files alone. Any other move is taken to have checked its commit out.
            if word != "commit" && !word.is_empty() {
                for side in [&mut action.before, &mut action.after] {
                    side.files = side
                        .head
                        .commit
                        .filter(|commit| self.repo.has(*commit))
                        .map_or(Ok(None), |commit| self.repo.tree_of(Some(commit)))?;
                    side.index.0[Layer::Staged as usize] = side.files;
                }
            }
            actions.push(action);
        }
        actions.extend(self.ref_actions()?);
        actions.sort_by_key(|action| action.time);
        Ok(actions)
    }

    /// The next action, which has changed nothing yet.
    pub fn start(&mut self, title: String, time: DateTime<FixedOffset>) -> Action {
        let id = ActionId { sequence: self.record.sequence().unwrap_or_default(), number: self.count };
        self.count += 1;
        let side = Side { head: self.head.clone(), ..Side::default() };
        Action { id, title, time, record: self.record.clone(), before: side.clone(), after: side, ..Action::default() }
    }

    /// The time of an entry in a reflog. Its file's own time is finer, if no later second has written to it.
    pub fn time_of(&self, seconds: i64, log: &Path) -> DateTime<FixedOffset> {
        let written = FileStat::of_path(log).map(|found| found.modified).ok().filter(|time| time / SECOND == seconds);
        self.within(written.unwrap_or(seconds.saturating_mul(SECOND)))
    }

    /// When a file, or else the nearest directory above it, last changed.
    pub fn changed_at(&self, path: &Path) -> DateTime<FixedOffset> {
        self.within(
            path.ancestors().find_map(|place| FileStat::of_path(place).ok()).map_or(i64::MAX, |found| found.changed),
        )
    }

    pub fn within(&self, nanoseconds: i64) -> DateTime<FixedOffset> {
        let time = DateTime::from_timestamp_nanos(nanoseconds).with_timezone(&Local).fixed_offset();
        time.min(self.next.meta.time).max(self.record.meta.time)
    }

    /// Whether HEAD's branch has another name in the next record.
    pub fn is_renamed(&self) -> bool {
        let is_gone =
            self.head.branch.as_ref().and_then(|name| self.moves.get(name)).is_some_and(|moved| moved.to.is_none());
        is_gone && self.next.state().head.branch != self.head.branch
    }

    /// Gives an action the next `count` entries of HEAD's reflog, and the move of the branch that it ends on.
    pub fn move_head(&mut self, action: &mut Action, count: usize, goes_to_the_end: bool) {
        let end = &self.next.state().head;
        for entry in self.entries.drain(..count).collect::<Vec<_>>() {
            self.head = Head { branch: self.branch_after(entry), commit: entry.to };
        }
        if goes_to_the_end
            || (count > 0 && self.entries.is_empty() && self.head.commit == end.commit && !self.is_renamed())
        {
            self.head = end.clone();
        }
        action.after.head = self.head.clone();
        let Head { branch: Some(name), commit: to } = self.head.clone() else { return };
        let in_table = self.moves.get_mut(&name).filter(|_| action.before.head != self.head);
        let from = in_table.map(|moved| std::mem::replace(&mut moved.from, to));
        let from =
            if action.before.head.branch == self.head.branch { action.before.head.commit } else { from.unwrap_or(to) };
        self.moves.retain(|_, moved| moved.from != moved.to);
        action.refs.extend((from != to).then_some(RefMove { name, from, to }));
    }

    fn branch_after(&self, entry: &ReflogEntry) -> Option<BytePath> {
        use bstr::ByteSlice;
        let last_word = entry.message.rsplit_str(" ").next().unwrap_or_default();
        if entry.message.starts_with(b"checkout: moving from ") {
            let name = BytePath([b"refs/heads/", last_word].concat());
            let exists = self.moves.contains_key(&name) || self.repo.refs.get(&name).is_ok_and(|tip| tip.is_some());
            return exists.then_some(name);
        }
        if entry.message.contains_str("): returning to refs/") {
            return Some(last_word.into());
        }
        self.head.branch.clone().filter(|_| !entry.message.contains_str("(start): "))
    }
}

pub fn first_word(entry: &ReflogEntry) -> String {
    entry.message.lossy().split([' ', ':']).next().unwrap_or_default().to_owned()
}

fn is_start(entry: &ReflogEntry) -> bool {
    entry.message.lossy().contains("(start): ")
}

pub fn title_of(entry: &ReflogEntry) -> String {
    match entry.message.lossy() {
        message if message.is_empty() => "moved HEAD".to_owned(),
        message => format!("git {message}"),
    }
}
