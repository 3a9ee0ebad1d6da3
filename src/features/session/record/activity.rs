//! What a session's agent is doing. Every hook rewrites this, so it is a small file of its own.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use chrono::{DateTime, FixedOffset, Local, TimeDelta};
use serde::{Deserialize, Serialize};

use super::model::{Phase, Session};
use super::store::{FORMAT_VERSION, SessionStore, refuse_newer};
use crate::base::platform::processes::{Process, numbering};
use crate::base::trace;

/// An agent whose process we cannot look at counts as dead after this long without an event.
const LONGEST_SILENCE: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doing {
    Thinking,
    ToolCall,
    AskingPermission,
    AwaitingPrompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AgentState {
    Working,
    Waiting,
    Dead,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Activity {
    pub state: AgentState,
    /// For a dead agent, its last event.
    pub since: DateTime<FixedOffset>,
    pub asks_permission: bool,
    #[serde(skip)]
    pub is_in_call: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    doing: Doing,
    since: DateTime<FixedOffset>,
    heard: DateTime<FixedOffset>,
    /// Its identity, and where that is valid.
    process: [String; 2],
    /// False for a process that has sent only one event. It may be a wrapper that ends at once.
    is_lasting: bool,
}

impl Doing {
    fn state(self) -> AgentState {
        match self {
            Doing::Thinking | Doing::ToolCall => AgentState::Working,
            Doing::AskingPermission | Doing::AwaitingPrompt => AgentState::Waiting,
        }
    }
}

impl SessionStore<'_> {
    fn activity_file(&self, session: &Session) -> PathBuf {
        self.directory(&session.id).join("activity.json")
    }

    /// Also if someone has marked the session completed meanwhile.
    pub fn is_in_call(&self, session: &Session) -> bool {
        self.activity(&Session { completed: false, ..session.clone() }).is_some_and(|activity| activity.is_in_call)
    }

    /// `None` if no agent or program is known to be at work.
    pub fn activity(&self, session: &Session) -> Option<Activity> {
        if !session.is_open() || matches!(session.phase(), Phase::Idle | Phase::Completed) {
            return None;
        }
        let content = std::fs::read(self.activity_file(session)).unwrap_or_default();
        let stored = serde_json::from_slice(&content).ok().filter(|stored: &Stored| stored.version <= FORMAT_VERSION);
        let heard = stored.as_ref().map_or(session.last_activity, |stored| stored.heard);
        let is_dead = match stored.as_ref().filter(|stored| stored.is_lasting && stored.process[1] == numbering()) {
            Some(stored) => !Process::is_running(&stored.process[0]),
            None => Local::now().fixed_offset() - heard.max(session.last_activity) > LONGEST_SILENCE,
        };
        if is_dead {
            let dead = Activity { state: AgentState::Dead, since: heard, asks_permission: false, is_in_call: false };
            return session.started.then_some(dead);
        }
        stored.map(|Stored { doing, since, .. }| Activity {
            state: doing.state(),
            since,
            asks_permission: doing == Doing::AskingPermission,
            is_in_call: matches!(doing, Doing::ToolCall | Doing::AskingPermission),
        })
    }

    /// Since when its agent has been silent, if that has died.
    pub fn dead_since(&self, session: &Session) -> Option<DateTime<FixedOffset>> {
        self.activity(session).filter(|activity| activity.state == AgentState::Dead).map(|activity| activity.since)
    }

    /// `agent` is `None` if its process is not known. A failure costs only this line of `list`.
    pub fn note_activity(&self, session: &Session, doing: Doing, agent: Option<Process>) {
        let (path, now) = (self.activity_file(session), Local::now().fixed_offset());
        let write = || {
            let content = std::fs::read(&path).unwrap_or_default();
            refuse_newer("the session's activity", &content)?;
            let (earlier, process) = (
                serde_json::from_slice::<Stored>(&content).ok(),
                [agent.map(Process::identity).unwrap_or_default(), numbering()],
            );
            let is_same = earlier.as_ref().is_some_and(|earlier| earlier.process == process);
            let goes_on = |earlier: &Stored| earlier.doing.state() == doing.state() && (is_same || !earlier.is_lasting);
            let since = earlier.filter(goes_on).map_or(now, |earlier| earlier.since);
            let is_lasting = agent.is_some_and(|agent| is_same || agent == Process::ours());
            let content =
                serde_json::to_vec(&Stored { version: FORMAT_VERSION, doing, since, heard: now, process, is_lasting })?;
            // In place: ext4 would sync a file that is renamed over another.
            let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(&path)?;
            file.write_all_at(&content, 0)?;
            anyhow::Ok(file.set_len(content.len() as u64)?)
        };
        write().unwrap_or_else(|error| trace!("the activity is not noted: {error:#}"));
    }

    pub fn clear_activity(&self, session: &Session) {
        let _ = std::fs::remove_file(self.activity_file(session));
    }
}
