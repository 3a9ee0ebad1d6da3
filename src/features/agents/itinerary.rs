//! The worktrees that one conversation has worked in. An agent's directory follows its shell's `cd`, also out of the
//! repository, so this is kept in the user's own state directory. It holds nothing but paths.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::event::digest;
use crate::base::files::{age, base_directory, create_with_mode, files_in};
use crate::base::{BytePath, atomic};

const FORMAT_VERSION: u32 = 1;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Itinerary {
    version: u32,
    /// Where the agent was started. It files the conversation under that directory.
    pub started_in: BytePath,
    /// Their roots, in the order in which it entered them.
    pub worktrees: Vec<BytePath>,
}

pub fn directory() -> Option<PathBuf> {
    Some(base_directory("XDG_STATE_HOME", ".local/state")?.join("git-milestone/conversations"))
}

fn file(conversation: &str) -> Option<PathBuf> {
    Some(directory()?.join(format!("{:016x}.json", digest(&[conversation]))))
}

impl Itinerary {
    /// Without its file, a conversation starts again from where the agent is.
    pub fn load(conversation: &str) -> Itinerary {
        let stored = file(conversation).and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
        stored.unwrap_or_default()
    }

    /// A later release's file is left as it is.
    pub fn save(&self, conversation: &str) -> Result<()> {
        let (directory, file) = directory().zip(file(conversation)).context("there is no home directory")?;
        if self.version > FORMAT_VERSION {
            return Ok(());
        }
        create_with_mode(&directory, 0o700)?;
        let expired = files_in(&directory).filter(|other| age(other).is_some_and(|age| age > KEPT_FOR));
        expired.for_each(|other| _ = fs::remove_file(other));
        let content = serde_json::to_vec(&Itinerary { version: FORMAT_VERSION, ..self.clone() })?;
        Ok(atomic::stage(atomic::temporary_in(&directory, 0o600)?, &content, false)?.persist(file)?)
    }
}
