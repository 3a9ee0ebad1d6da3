//! Claude Code. A fork is a cut copy of the transcript, filed under a new id.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::transcript::{Draft, lines, unrecognised};
use super::{
    Adapter, ForkPoint, Forked, Layout, SettingsFile, command_with, common_moment, edited_file, user_directory,
};
use crate::base::files::create_with_mode;
use crate::features::agents::event::{AgentEvent, Moment, Payload, Reply};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: String,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    prompt_id: Option<String>,
    is_sidechain: bool,
}

impl Entry {
    fn is_message(&self) -> bool {
        self.uuid.is_some() && !self.is_sidechain
    }
}

pub static CLAUDE: Adapter = Adapter {
    name: "claude",
    title: "Claude Code",
    layout: Layout {
        project: ".claude",
        user: || user_directory("CLAUDE_CONFIG_DIR", ".claude"),
        settings: Some(SettingsFile {
            in_project: "settings.local.json",
            for_user: "settings.json",
            hooks: include_str!("../../../../hooks/agents/claude/hooks.json"),
            worktree_hooks: Some(include_str!("../../../../hooks/agents/claude/worktree-hooks.json")),
        }),
        files: &[
            ("commands/milestone.md", include_str!("../../../../hooks/agents/claude/milestone.md")),
            ("commands/timeline.md", include_str!("../../../../hooks/agents/claude/timeline.md")),
        ],
        advice: None,
    },
    event,
    resume: Some("claude --resume"),
    fork: Some(fork),
};

fn event(payload: &Payload) -> Result<Option<AgentEvent>> {
    let Some(moment) = common_moment(payload) else { return Ok(None) };
    let event = payload.event(moment, "session_id")?;
    // What the agent does about a finished background task belongs to the user's last prompt.
    if moment == Moment::Prompt && event.prompt.trim_start().starts_with("<task-notification>") {
        return Ok(None);
    }
    let files = match event.tool.as_str() {
        "Edit" | "MultiEdit" | "Write" => edited_file(payload, "file_path"),
        "NotebookEdit" => edited_file(payload, "notebook_path"),
        _ => None,
    };
    let is_background = event.is_background || event.tool == "Monitor";
    Ok(Some(AgentEvent { files, is_background, reply: Some(Reply::Json("UserPromptSubmit")), ..event }))
}

fn fork(place: &ForkPoint<'_>) -> Result<Forked> {
    let (original, id) = (place.transcript()?, uuid::Uuid::new_v4().to_string());
    let Some(last) = last_message_before(place)? else {
        return Ok(Forked { command: command_with("claude --session-id", &id), conversation: id });
    };
    let folder =
        place.destination.and_then(|directory| Some(original.parent()?.with_file_name(folder_name(directory)?)));
    folder.iter().try_for_each(|folder| create_with_mode(folder, 0o700))?;
    let name = format!("{id}.jsonl");
    let copy = folder.map_or_else(|| original.with_file_name(&name), |folder| folder.join(&name));
    let mut draft = Draft::beside(&copy, place.conversation, &id)?;
    if let Some(directory) = place.destination {
        draft.change("cwd", &place.directory.to_string_lossy(), &directory.to_string_lossy());
    }
    for line in lines::<Entry>(original)? {
        let line = line?;
        // The other lines are bookkeeping, such as queued prompts and the title.
        if line.fields.is_message() || line.fields.r#type == "content-replacement" {
            draft.copy(&line.bytes)?;
        }
        if line.fields.uuid.as_ref() == Some(&last) {
            draft.finish(&copy)?;
            return Ok(Forked { command: command_with("claude --resume", &id), conversation: id });
        }
    }
    Err(unrecognised())
}

/// Where Claude Code files the conversations of a directory. A longer name would end in a hash of its own.
fn folder_name(directory: &Path) -> Option<String> {
    let letter = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    Some(directory.to_str()?.encode_utf16().map(letter).collect()).filter(|name: &String| name.len() <= 200)
}

/// The message that the prompt follows. After Claude Code's own rewind that is not the line above it.
fn last_message_before(place: &ForkPoint<'_>) -> Result<Option<String>> {
    let (mut last, mut has_messages, mut end) = (None, false, 0);
    for line in lines::<Entry>(place.transcript()?)? {
        let line = line?;
        end = line.start + line.bytes.len() as u64 + 1;
        let entry = line.fields;
        if !entry.is_message() {
            continue;
        }
        has_messages = true;
        if line.start < place.length {
            last = entry.uuid;
        } else if entry.r#type == "user" && place.prompt_id.is_some() && entry.prompt_id.as_deref() == place.prompt_id {
            return Ok(entry.parent_uuid);
        }
    }
    if has_messages && end >= place.length { Ok(last) } else { Err(unrecognised()) }
}
