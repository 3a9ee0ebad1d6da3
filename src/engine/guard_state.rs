//! What the guard remembers for one worktree: the commands it has seen, and its last failure.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use chrono::{DateTime, FixedOffset, Local, TimeDelta};
use serde::{Deserialize, Serialize};

use crate::base::platform::processes::Process;
use crate::git::{Location, Repo};

const FORMAT_VERSION: u32 = 1;
/// Several commands can run at once, or inside one another.
const COMMANDS_REMEMBERED: usize = 8;
/// The file always has this size and is overwritten in place, which still works on a full disk.
const FILE_SIZE: usize = 4096;
const MAX_CAUSE_CHARS: usize = 300;
const FAILURE_SHOWN_FOR: TimeDelta = TimeDelta::days(7);

#[derive(Default, Serialize, Deserialize)]
pub struct GuardState {
    version: u32,
    seen: Vec<String>,
    failure: Option<Failure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub command: String,
    pub cause: String,
    pub timestamp: DateTime<FixedOffset>,
}

fn path(location: &Location) -> PathBuf {
    location.worktree_state_dir().join("guard.json")
}

impl GuardState {
    pub fn read(location: &Location) -> GuardState {
        std::fs::read(path(location)).ok().and_then(|content| serde_json::from_slice(&content).ok()).unwrap_or_default()
    }

    pub fn has_seen(&self, command: &str) -> bool {
        self.seen.iter().any(|seen| seen == command)
    }

    pub fn note_seen(repo: &Repo, command: &str) {
        GuardState::update(repo, |memory| {
            memory.seen.insert(0, command.to_owned());
            memory.seen.truncate(COMMANDS_REMEMBERED);
        });
    }

    pub fn note_failure(repo: &Repo, command: &str, cause: &str) {
        let failure = Failure {
            command: command.to_owned(),
            cause: cause.chars().take(MAX_CAUSE_CHARS).collect(),
            timestamp: Local::now().into(),
        };
        GuardState::update(repo, |memory| memory.failure = Some(failure));
    }

    /// Forgetting costs at most a second checkpoint, so errors are dropped.
    fn update(repo: &Repo, change: impl FnOnce(&mut GuardState)) {
        let mut memory = GuardState::read(&repo.location);
        if memory.version > FORMAT_VERSION {
            return;
        }
        memory.version = FORMAT_VERSION;
        change(&mut memory);
        let mut content = serde_json::to_vec(&memory).unwrap_or_default();
        content.resize(FILE_SIZE.max(content.len()), b' ');
        let path = path(&repo.location);
        if File::options().write(true).open(&path).and_then(|file| file.write_all_at(&content, 0)).is_err() {
            let _ = repo.scratch().and_then(|scratch| scratch.replace(&path, &content, false));
        }
    }
}

/// Whether a git command that the guard has seen is still running.
pub fn is_command_running(location: &Location) -> bool {
    GuardState::read(location).seen.iter().any(|identity| Process::is_running(identity))
}

/// The latest command that went ahead without a checkpoint.
pub fn last_failure(repo: &Repo) -> Option<Failure> {
    GuardState::read(&repo.location)
        .failure
        .filter(|failure| Local::now().signed_duration_since(failure.timestamp) < FAILURE_SHOWN_FOR)
}

pub fn dismiss_failure(repo: &Repo) {
    GuardState::update(repo, |memory| memory.failure = None);
}
