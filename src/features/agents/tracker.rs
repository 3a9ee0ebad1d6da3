//! What one hook call leaves for the next: which tool calls are running. Hold the worktree's lock.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::event::{AgentEvent, digest};
use super::note::Work;
use crate::base::{BytePath, check_version, if_present};
use crate::git::Repo;

const FORMAT_VERSION: u32 = 1;
const REMEMBERED_EVENTS: usize = 32;
const MAX_OPEN_CALLS: usize = 64;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    version: u32,
    /// The sequence number of the session's newest record.
    pub last: Option<u32>,
    /// When its last event arrived, in milliseconds since 1970.
    pub heard: i64,
    pub open: Vec<ToolCall>,
    /// The commands that are in no record yet.
    pub commands: Vec<String>,
    /// The paths outside the snapshots that tools have named, newest first.
    pub named: Vec<BytePath>,
    /// A command was started that may still be running.
    pub has_background: bool,
    recent: Vec<u64>,
    #[serde(skip)]
    pub session: String,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct ToolCall {
    pub conversation: String,
    pub id: String,
    pub work: Work,
    #[serde(default)]
    pub outside: Vec<BytePath>,
}

impl Tracker {
    /// A missing or torn file costs no more than the attribution of one tool call.
    pub fn load(repo: &Repo, session: &str) -> Result<Tracker> {
        let path = repo.location.worktree_state_dir().join(format!("agents/{:016x}.json", digest(&[session])));
        let content = std::fs::read(&path).unwrap_or_default();
        let stored: serde_json::Value = serde_json::from_slice(&content).unwrap_or_default();
        let version = stored["version"].as_u64().map_or(0, |version| u32::try_from(version).unwrap_or(u32::MAX));
        check_version(&path.display().to_string(), version, FORMAT_VERSION)?;
        Ok(Tracker {
            version: FORMAT_VERSION,
            session: session.to_owned(),
            path,
            ..serde_json::from_value(stored).unwrap_or_default()
        })
    }

    /// Write in place: ext4 would sync a file that is renamed over another, which is slow.
    pub fn save(&self, repo: &Repo) -> Result<()> {
        let content = serde_json::to_vec(self)?;
        let open = || File::options().write(true).create(true).truncate(false).mode(0o600).open(&self.path);
        let scratch = repo.scratch()?;
        open()
            .or_else(|_| scratch.create_directories(self.path.parent().unwrap_or(&self.path)).and_then(|()| open()))
            .and_then(|file| file.write_all_at(&content, 0).and_then(|()| file.set_len(content.len() as u64)))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn remove(&self) -> Result<()> {
        Ok(if_present(std::fs::remove_file(&self.path)).map(drop)?)
    }

    /// Remembers an event. False if it has arrived before.
    pub fn admit(&mut self, event: &AgentEvent) -> bool {
        let fingerprint = event.fingerprint();
        // Without a timestamp, only an immediate repeat counts as the same event.
        let depth = if event.stamp.is_some() { REMEMBERED_EVENTS } else { 1 };
        if self.recent.iter().take(depth).any(|seen| *seen == fingerprint) {
            return false;
        }
        self.recent.insert(0, fingerprint);
        self.recent.truncate(REMEMBERED_EVENTS);
        true
    }

    pub fn position_of(&self, event: &AgentEvent) -> Option<usize> {
        self.open.iter().position(|call| call.conversation == event.conversation && call.id == event.call)
    }

    pub fn begin(&mut self, call: ToolCall) {
        self.open.insert(0, call);
        self.open.truncate(MAX_OPEN_CALLS);
    }

    /// What the running calls may have done since the last record.
    pub fn work(&self) -> Option<Work> {
        self.open.iter().map(|call| call.work.clone()).reduce(Work::joined)
    }
}
