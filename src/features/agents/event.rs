//! What an agent reports, in terms that are the same for all of them.

use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, Visitor};
use serde_json::json;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::{decode_stream, size};

pub const MAX_PAYLOAD_SIZE: u64 = 64 << 20;
/// For ids, names and paths.
const MAX_FIELD_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Start,
    Prompt,
    BeforeTool,
    AfterTool,
    /// The agent has answered, and waits for the next prompt.
    TurnEnd,
    /// It asks the user whether a tool may run.
    Permission,
    /// It has waited for a prompt for a while, perhaps after an interruption that it did not report.
    Idle,
    End,
}

#[derive(Clone, Debug)]
pub struct AgentEvent {
    /// The name in the hook's command line.
    pub agent: String,
    pub moment: Moment,
    pub conversation: String,
    pub directory: PathBuf,
    /// Further directories that it works in all the time.
    pub roots: Vec<PathBuf>,
    pub transcript: Option<PathBuf>,
    pub prompt: String,
    /// The agent's own id for the prompt.
    pub prompt_id: Option<String>,
    pub tool: String,
    /// The same before and after one tool call.
    pub call: String,
    /// The only files that the tool can write. `None` for a shell.
    pub files: Option<Vec<PathBuf>>,
    /// What a shell runs.
    pub command: Option<String>,
    /// The command goes on after the call has ended.
    pub is_background: bool,
    /// The agent gives this hook only a second or so.
    pub is_hurried: bool,
    /// It came through the API, so our parent is not the agent.
    pub is_relayed: bool,
    /// How to tell the model something at this prompt, if there is a way.
    pub reply: Option<Reply>,
    /// Tells this event from a later one that looks the same, if the agent gives a way to.
    pub stamp: Option<String>,
    pub message_index: Option<usize>,
    pub resume_command: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Reply {
    Text,
    /// As the additional context of the hook with this name.
    Json(&'static str),
}

impl Reply {
    pub fn with(self, text: &str) -> String {
        match self {
            Reply::Text => text.to_owned(),
            Reply::Json(hook) => {
                json!({"hookSpecificOutput": {"hookEventName": hook, "additionalContext": text}}).to_string()
            }
        }
    }
}

impl AgentEvent {
    /// Equal for an event that arrives twice.
    pub(super) fn fingerprint(&self) -> u64 {
        let stamp = self.stamp.as_deref().unwrap_or_default();
        digest(&[&format!("{:?}", self.moment), &self.conversation, &self.prompt, &self.call, stamp])
    }
}

pub(super) fn digest(parts: &[&str]) -> u64 {
    xxh3_64(format!("{}\0", parts.join("\0")).as_bytes())
}

/// A JSON object whose fields are parsed when asked for, so that an odd one spoils no other.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Payload(HashMap<String, Box<RawValue>>);

impl Payload {
    /// Returns at the object's closing brace, even if the stream stays open.
    pub fn read(source: impl Read) -> Result<Payload> {
        let mut limited = source.take(MAX_PAYLOAD_SIZE);
        let reader = BufReader::with_capacity(64 << 10, decode_stream(&mut limited));
        let parsed = Payload::deserialize(&mut serde_json::Deserializer::from_reader(reader));
        if parsed.is_err() && limited.limit() == 0 {
            bail!("the event is over {}", size(MAX_PAYLOAD_SIZE));
        }
        // The parser's message can quote the input.
        parsed.ok().context("the event is not a JSON object")
    }

    pub(super) fn raw(&self, field: &str) -> &str {
        self.0.get(field).map_or("", |value| value.get())
    }

    pub(super) fn get<T: DeserializeOwned>(&self, field: &str) -> Option<T> {
        serde_json::from_str(self.raw(field)).ok()
    }

    /// JavaScript can cut a string inside a surrogate pair, so it is read as bytes.
    pub(super) fn text(&self, field: &str) -> Option<String> {
        struct Lossy;
        impl Visitor<'_> for Lossy {
            type Value = String;
            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a string")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
                Ok(String::from_utf8_lossy(bytes).into_owned())
            }
        }
        serde_json::Deserializer::from_str(self.raw(field)).deserialize_bytes(Lossy).ok()
    }

    /// A short string that is not empty.
    pub fn word(&self, field: &str) -> Option<String> {
        self.text(field).filter(|word| (1..=MAX_FIELD_BYTES).contains(&word.len()))
    }

    /// A string in the tool's arguments.
    pub(super) fn argument(&self, field: &str) -> Option<String> {
        self.get::<Payload>("tool_input")?.text(field)
    }

    /// An event with the fields that nearly all agents spell alike.
    pub(super) fn event(&self, moment: Moment, conversation_field: &str) -> Result<AgentEvent> {
        let (tool, call) = (self.word("tool_name").unwrap_or_default(), self.word("tool_use_id"));
        let (prompt_id, input) = (self.word("prompt_id"), self.get::<Payload>("tool_input").unwrap_or_default());
        let id = if moment == Moment::Prompt { prompt_id.clone() } else { call.clone() };
        Ok(AgentEvent {
            agent: String::new(),
            moment,
            conversation: self
                .word(conversation_field)
                .with_context(|| format!("the event has no {conversation_field}"))?,
            directory: std::path::absolute(self.word("cwd").as_deref().unwrap_or("."))?,
            transcript: self.word("transcript_path").map(PathBuf::from),
            prompt: self.text("prompt").unwrap_or_default(),
            stamp: id.or_else(|| self.word("timestamp")),
            prompt_id,
            call: call.unwrap_or_else(|| format!("{:x}", digest(&[&tool, self.raw("tool_input")]))),
            tool,
            roots: Vec::new(),
            files: None,
            command: input.text("command"),
            is_background: ["run_in_background", "is_background"].iter().any(|field| input.get(field) == Some(true)),
            is_hurried: moment == Moment::End,
            is_relayed: false,
            reply: None,
            message_index: None,
            resume_command: None,
        })
    }
}
