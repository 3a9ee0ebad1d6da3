//! What the hooks and rewinds note in a record's private details.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::BytePath;
use crate::engine::spare::large::LargeFile;
use crate::engine::store::{Record, RecordMeta};
use crate::git::Repo;

const NOTE_KEY: &str = "agent";
const PROMPT_KEY: &str = "prompt";
const COMMANDS_KEY: &str = "commands";
const TAKEN_BACK_KEY: &str = "taken-back";
/// More of a prompt than this is only in the agent's transcript.
const MAX_PROMPT_BYTES: usize = 64 << 10;

/// The files that a tool call can have changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WriteScope {
    /// And the index and refs.
    Everything,
    Files(Vec<BytePath>),
}

impl WriteScope {
    /// A tool may spell a file's name in any way that leads to it.
    pub fn names(&self, repo: &Repo, path: &BytePath) -> bool {
        matches!(self, WriteScope::Files(files) if files.iter().any(|file| repo.folding().equates(file, path)))
    }

    pub fn covers(&self, repo: &Repo, path: &BytePath) -> bool {
        *self == WriteScope::Everything || self.names(repo, path)
    }
}

/// Says that the changes since the session's previous record were made by its tool calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub reach: WriteScope,
    /// Milliseconds since 1970.
    pub began: i64,
    /// The agent never reported the call's end, so other changes may be among them.
    pub is_unfinished: bool,
}

impl Work {
    pub fn joined(self, other: Work) -> Work {
        let reach = match (self.reach, other.reach) {
            (WriteScope::Files(some), WriteScope::Files(more)) => WriteScope::Files([some, more].concat()),
            _ => WriteScope::Everything,
        };
        Work { reach, began: self.began.min(other.began), is_unfinished: self.is_unfinished || other.is_unfinished }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentNote {
    /// The sequence number of the session's record before this one.
    pub previous: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    /// Ignored files and directories that were there and are not held. The empty path stands for any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unheld: Vec<BytePath>,
    /// Paths outside the snapshot that a tool has named. The record holds each, unless there was no file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<BytePath>,
    /// The files that have a spare copy instead of a place in the record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub large: Vec<LargeFile>,
    /// What the work changed and no record holds, each with the reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<(BytePath, String)>,
    /// Without any work, what of the agent's may have made the changes all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspect: Option<Suspect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<PromptLocation>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Suspect {
    UnfinishedCommand,
    BackgroundCommand,
}

/// Where a prompt is in its conversation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PromptLocation {
    pub agent: String,
    pub conversation: String,
    pub prompt_id: Option<String>,
    pub transcript: Option<PathBuf>,
    pub transcript_length: u64,
    pub directory: BytePath,
    /// Milliseconds since 1970. It is the same in each worktree that records this prompt.
    pub time: i64,
}

/// What one rewind took back, by sequence number.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TakenBack {
    /// Prompts and steps whose changes are gone.
    pub files: Vec<u32>,
    /// Prompts that the session is no longer at.
    pub dropped: Vec<u32>,
    /// Those of them that a fork leaves out.
    pub forked: Vec<u32>,
}

impl AgentNote {
    pub fn of(meta: &RecordMeta) -> Option<AgentNote> {
        read(meta, NOTE_KEY)
    }

    pub fn attach(&self, meta: &mut RecordMeta) {
        write(meta, NOTE_KEY, self);
    }
}

impl TakenBack {
    pub fn of(meta: &RecordMeta) -> Option<TakenBack> {
        read(meta, TAKEN_BACK_KEY)
    }

    pub fn attach(&self, meta: &mut RecordMeta) {
        write(meta, TAKEN_BACK_KEY, self);
    }
}

pub fn prompt_of(meta: &RecordMeta) -> &str {
    meta.details.get(PROMPT_KEY).unwrap_or(&meta.message)
}

pub fn attach_prompt(meta: &mut RecordMeta, prompt: &str) {
    meta.details.insert(PROMPT_KEY.to_owned(), shortened(prompt, MAX_PROMPT_BYTES));
}

/// What the agent ran, in the order in which it did.
pub fn commands_of(meta: &RecordMeta) -> Vec<String> {
    read(meta, COMMANDS_KEY).unwrap_or_default()
}

pub fn add_commands(meta: &mut RecordMeta, commands: Vec<String>) {
    if !commands.is_empty() {
        write(meta, COMMANDS_KEY, &[commands_of(meta), commands].concat());
    }
}

/// Removes what was said and run. Rewinding by prompts needs the other details.
pub fn forget_words(record: &mut Record) {
    let meta = &mut record.meta;
    meta.details.retain(|key, _| ![PROMPT_KEY, COMMANDS_KEY].contains(&key.as_str()));
    if meta.kind.is_agents() {
        meta.message.clear();
    }
}

pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

fn read<T: DeserializeOwned>(meta: &RecordMeta, key: &str) -> Option<T> {
    serde_json::from_str(meta.details.get(key)?).ok()
}

fn write(meta: &mut RecordMeta, key: &str, value: &impl Serialize) {
    meta.details.extend(serde_json::to_string(value).map(|json| (key.to_owned(), json)));
}
