//! The large part of a record: the conversation, as the JSON object that was saved.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use super::model::Session;
use super::store::{FORMAT_VERSION, SessionStore, refuse_newer};
use crate::base::{Fault, decode_stream, if_present, printable, size, words};

pub const MAX_STATE_SIZE: u64 = 128 << 20;
/// The fields that every record has, in the order in which they are printed.
const FIELDS: [&str; 10] = [
    "session_id",
    "working_dir",
    "user_task",
    "model",
    "system_prompt",
    "messages",
    "last_reasoning",
    "ui_state",
    "timestamp",
    "completed",
];

/// Values stay as they were written, so unknown fields and long numbers come back unchanged.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct SessionState(BTreeMap<String, Box<RawValue>>);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    state: T,
}

impl Serialize for SessionState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let known = FIELDS.iter().filter_map(|field| self.0.get_key_value(*field));
        serializer.collect_map(known.chain(self.0.iter().filter(|(field, _)| !FIELDS.contains(&field.as_str()))))
    }
}

impl SessionState {
    /// Reads a JSON object of at most [`MAX_STATE_SIZE`].
    pub fn read(source: impl Read) -> Result<SessionState> {
        let mut bytes = Vec::new();
        decode_stream(source).take(MAX_STATE_SIZE + 1).read_to_end(&mut bytes).context("cannot read the record")?;
        if bytes.len() as u64 > MAX_STATE_SIZE {
            return Err(Fault::Invalid.error(
                format!("the record is over {}", size(MAX_STATE_SIZE)),
                "leave out old messages or attachments; the stored record is unchanged",
            ));
        }
        serde_json::from_slice(&bytes).map_err(|error| {
            Fault::Invalid.error(
                format!("the record is not a JSON object: {:.200}", error.to_string()),
                r#"send an object such as {"user_task": "...", "messages": []}; the stored record is unchanged"#,
            )
        })
    }

    pub fn set(&mut self, field: &str, value: impl Serialize) -> Result<()> {
        self.0.insert(field.to_owned(), to_raw_value(&value)?);
        Ok(())
    }

    /// `None` for a field that is missing or null.
    fn get<T: DeserializeOwned>(&self, field: &str, expected: &str) -> Result<Option<T>> {
        self.0.get(field).map_or(Ok(None), |value| serde_json::from_str(value.get())).map_err(|_| {
            Fault::Invalid.error(
                format!("\"{field}\" in the record is not {expected}"),
                "correct it; the stored record is unchanged",
            )
        })
    }

    pub fn message_count(&self) -> Result<Option<usize>> {
        Ok(self.get::<Vec<IgnoredAny>>("messages", "an array")?.map(|messages| messages.len()))
    }

    /// With every field present. The session has the last word on its id and on being completed.
    pub fn completed_from(mut self, session: &Session) -> Result<SessionState> {
        let defaults = [
            ("working_dir", session.directory.lossy().into()),
            ("user_task", session.task.clone().into()),
            ("messages", serde_json::Value::Array(Vec::new())),
            ("timestamp", session.last_activity.to_rfc3339().into()),
        ];
        for (field, value) in defaults.into_iter().chain(FIELDS.map(|field| (field, serde_json::Value::Null))) {
            if !self.0.contains_key(field) {
                self.set(field, value)?;
            }
        }
        self.set("session_id", &session.id)?;
        self.set("completed", session.completed)?;
        Ok(self)
    }

    pub fn load(path: &Path) -> Result<Option<SessionState>> {
        let what = path.display().to_string();
        let Some(content) = if_present(std::fs::read(path)).with_context(|| format!("cannot read {what}"))? else {
            return Ok(None);
        };
        if let Ok(Stored { version: ..=FORMAT_VERSION, state }) = serde_json::from_slice(&content) {
            return Ok(Some(state));
        }
        refuse_newer(&what, &content)?;
        Err(Fault::Failed.error(
            format!("{what} is damaged"),
            words("replace it with: ").command("session-worktree state save <id>"),
        ))
    }

    pub fn to_stored(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&Stored { version: FORMAT_VERSION, state: self })?)
    }
}

impl SessionStore<'_> {
    /// The whole record, with every field present.
    pub fn state(&self, session: &Session) -> Result<SessionState> {
        SessionState::load(&self.state_file(&session.id))?.unwrap_or_default().completed_from(session)
    }

    /// Whether a conversation was ever saved for it.
    pub fn has_state(&self, session: &Session) -> bool {
        self.state_file(&session.id).exists()
    }

    /// Replaces a session's record, and starts the session. An id that is new makes one.
    pub fn save_state(&self, word: &str, state: &SessionState) -> Result<Session> {
        let known = self.named(word)?;
        let id = known.as_ref().map_or(word, |session| &session.id);
        if let Some(other) = state.get::<String>("session_id", "a string")?.filter(|other| other != id && other != word)
        {
            return Err(Fault::Invalid.error(
                format!("the record's session_id is \"{:.80}\", not \"{}\"", printable(&other), printable(id)),
                "save it under that id, or leave the field out; the stored record is unchanged",
            ));
        }
        let completed = state.get::<bool>("completed", "true or false")?;
        let (task, messages) = (state.get::<String>("user_task", "a string")?, state.message_count()?);
        let staged = self.stage(&state.to_stored()?, true)?;

        let _lock = self.lock()?;
        let before = self.get(id)?;
        let mut session = before.clone().map_or_else(|| self.fresh(id, |_| Ok(true)), Ok)?;
        refuse_newer_file(&self.state_file(id))?;
        session.mark_active();
        (session.completed, session.message_index) = (completed.unwrap_or(false), messages);
        if let Some(task) = task {
            session.set_task(&task);
        }
        self.put(staged, &self.state_file(id))?;
        self.write(before.as_ref(), session, true)
    }

    pub fn state_file(&self, id: &str) -> PathBuf {
        self.directory(id).join("state.json")
    }
}

/// The version comes first in the file, so a long conversation need not be read for it.
fn refuse_newer_file(path: &Path) -> Result<()> {
    let mut head = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut head));
    let first_field = head.split(|&byte| byte == b',').next().unwrap_or_default();
    refuse_newer(&path.display().to_string(), &[first_field, b"}"].concat())
}
