//! The objects that only expired records held, for as long as they take room.
//!
//! The file has a line for each: its id, the time of the last record that held it, and whether it may go early.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::DAY;
use super::graph::{Graph, NodeId, Tally};
use super::needs::Candidate;
use crate::git::{Mode, Oid, Repo};

const FIRST_LINE: &str = "version 1\n";
/// How long after its record's time a scan may still be storing a file.
const SCAN_SECONDS: i64 = 60;
/// What is still there after this long is the user's, or waits for a `git gc` that never comes.
const LISTED_FOR: i64 = 90 * DAY;

#[derive(Clone, Copy, PartialEq)]
pub struct ExpiredObject {
    pub time: i64,
    /// False for what the user is known to have staged, or git has touched since we stored it. That gets
    /// git's usual two weeks.
    pub may_go_early: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Expired(pub BTreeMap<Oid, ExpiredObject>);

fn path(repo: &Repo) -> PathBuf {
    repo.location.shared_state_dir().join("expired")
}

/// Whether an object's loose file has been written or renewed since a record of this time was taken.
pub fn was_touched_after(repo: &Repo, oid: Oid, time: i64) -> bool {
    use std::os::unix::fs::MetadataExt;
    repo.loose_path(oid).metadata().is_ok_and(|file| file.mtime() > time + SCAN_SECONDS)
}

impl Expired {
    /// Without the file, what has expired is simply left to git.
    pub fn read(repo: &Repo) -> Expired {
        let content = std::fs::read_to_string(path(repo)).unwrap_or_default();
        let parse = |line: &str| {
            let [oid, time, early] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some((Oid::parse(oid)?, ExpiredObject { time: time.parse().ok()?, may_go_early: early.parse().ok()? }))
        };
        Expired(content.strip_prefix(FIRST_LINE).unwrap_or_default().lines().filter_map(parse).collect())
    }

    /// Brings the list up to date. `freed` has each node with the time of the newest `dropped` record that held it.
    pub fn update(&mut self, repo: &Repo, graph: &Graph<'_>, dropped: &[&Candidate], freed: &[(NodeId, i64)]) {
        let oldest = chrono::Utc::now().timestamp() - LISTED_FOR;
        self.0.retain(|oid, object| object.time > oldest && !graph.knows(*oid) && repo.has(*oid));
        let mut staged = Tally::new(graph);
        for layer in dropped.iter().flat_map(|candidate| candidate.index.0).flatten() {
            staged.take(graph.id_of(layer));
        }
        for &(id, time) in freed {
            let item = graph.nodes[id].item;
            let may_go_early = item.mode != Mode::Tree && !staged.has(id) && !was_touched_after(repo, item.oid, time);
            self.0.insert(item.oid, ExpiredObject { time, may_go_early });
        }
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        if *self == Expired::read(repo) {
            return Ok(());
        }
        let lines = self.0.iter().map(|(oid, object)| format!("{oid} {} {}\n", object.time, object.may_go_early));
        repo.scratch()?.replace(&path(repo), (FIRST_LINE.to_owned() + &lines.collect::<String>()).as_bytes(), false)
    }
}
