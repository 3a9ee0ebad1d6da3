//! The small part of a session's record.

use std::path::Path;

use chrono::{DateTime, FixedOffset, Local};
use serde::{Deserialize, Serialize};

use crate::base::BytePath;
use crate::engine::store::{Position, TimelineId};
use crate::git::{Change, Oid};

/// More of a task than this is kept in the [`crate::features::session::SessionState`] only.
const MAX_TASK_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// The short id: unique among the sessions, and safe in a ref and in a path.
    pub name: String,
    /// The root of the worktree that it works in: its own, or one that it shares.
    pub directory: BytePath,
    /// `None` for a session without a worktree of its own.
    pub checkout: Option<Checkout>,
    /// The commit that it started from.
    pub base: Option<Oid>,
    /// The full name of the branch that it started from, local or remote.
    pub base_branch: Option<BytePath>,
    pub port: Option<u16>,
    pub task: Option<String>,
    pub created: DateTime<FixedOffset>,
    pub last_activity: DateTime<FixedOffset>,
    /// It has had a prompt, a saved state or a `run`.
    pub started: bool,
    /// Its agent exited in good order, and the work is not finished.
    pub idle: bool,
    pub completed: bool,
    /// How many messages its conversation has.
    pub message_index: Option<usize>,
    pub agent: Option<String>,
    /// The shell command that takes up the agent's conversation again.
    pub resume_command: Option<String>,
    /// The ids of the agent conversations that belong to it, oldest first.
    #[serde(default)]
    pub conversations: Vec<String>,
    /// Without a worktree of its own, it works in the main checkout, wherever that moves.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_main: bool,
    /// Until its first prompt: the worktree that its conversation was forked from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<BytePath>,
    /// Fields that this release does not know, or that only an agent's hooks need.
    #[serde(flatten)]
    pub other: serde_json::Map<String, serde_json::Value>,
    /// Its file could not be read, and this is what its journal says.
    #[serde(skip)]
    pub is_damaged: bool,
}

/// A session's own worktree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// The full name of the branch that we created.
    pub branch: BytePath,
    pub stage: Stage,
    pub timeline: Option<TimelineId>,
    /// The record that `resume` restores.
    pub archive: Option<Position>,
    /// The branch that `merge` last landed the session on.
    pub landed_on: Option<BytePath>,
    /// While `enable` runs: the directory to go back to if it fails.
    pub shared_before: Option<BytePath>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub landings: Vec<Landing>,
    /// The tree of the files that it started with, if some of them were uncommitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_with: Option<Oid>,
    /// It exists only while one command runs a program in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_trial: bool,
}

/// A merge of the session, or the commit that took one back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub branch: BytePath,
    pub from: Oid,
    pub to: Oid,
    /// The commit of the session up to which the branch had its changes before, and has them now.
    pub had: Oid,
    pub has: Oid,
    pub is_revert: bool,
    /// The uncommitted edits in the branch's checkout that made way for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<Change>,
}

/// Written before each step, so that the next command can finish or undo one that was killed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Adding,
    #[default]
    Present,
    Removing,
    Removed,
    Resuming,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::IntoStaticStr, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Phase {
    #[default]
    Created,
    Active,
    Idle,
    Completed,
}

impl Session {
    pub fn path(&self) -> &Path {
        self.directory.as_path()
    }

    pub fn has_own_worktree(&self) -> bool {
        self.checkout.is_some()
    }

    pub fn stage(&self) -> Option<Stage> {
        self.checkout.as_ref().map(|checkout| checkout.stage)
    }

    /// It has a worktree, or is unfinished in a shared one.
    pub fn is_open(&self) -> bool {
        self.stage().map_or(!self.completed, |stage| stage != Stage::Removed)
    }

    pub fn landings(&self) -> &[Landing] {
        self.checkout.as_ref().map_or(&[], |own| &own.landings)
    }

    pub fn phase(&self) -> Phase {
        match self {
            Session { completed: true, .. } => Phase::Completed,
            Session { idle: true, .. } => Phase::Idle,
            Session { started: true, .. } => Phase::Active,
            _ => Phase::Created,
        }
    }

    pub fn touch(&mut self) {
        self.last_activity = Local::now().fixed_offset();
    }

    /// Work is going on now, even if the session had been idle or completed.
    pub fn mark_active(&mut self) {
        (self.started, self.idle, self.completed) = (true, false, false);
        self.touch();
    }

    /// Keeps the first words of a task, as one line.
    pub fn set_task(&mut self, task: &str) {
        let words = task.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
        self.task = Some(words.skip(1).take(MAX_TASK_CHARS).collect::<String>()).filter(|task| !task.is_empty());
    }

    pub fn add_conversation(&mut self, id: &str) {
        if !self.conversations.iter().any(|known| known == id) {
            self.conversations.push(id.to_owned());
        }
    }
}
