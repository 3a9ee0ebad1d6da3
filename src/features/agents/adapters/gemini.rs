//! Gemini CLI. Its transcript is a log of changes, so the part before a prompt is a whole conversation.

use anyhow::Result;
use serde::Deserialize;

use super::transcript::{Draft, lines, unrecognised};
use super::{Adapter, ForkPoint, Forked, Layout, SettingsFile, command_with, edited_file, user_directory};
use crate::features::agents::event::{AgentEvent, Moment, Payload, Reply};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    session_id: Option<String>,
    r#type: String,
    #[serde(rename = "$set")]
    set: Option<Assignment>,
}

#[derive(Deserialize)]
struct Assignment {
    messages: Option<Vec<Entry>>,
}

impl Entry {
    fn has_answer(&self) -> bool {
        self.r#type == "gemini" || self.set.iter().flat_map(|set| &set.messages).flatten().any(Entry::has_answer)
    }
}

pub static GEMINI: Adapter = Adapter {
    name: "gemini",
    title: "Gemini CLI",
    layout: Layout {
        project: ".gemini",
        user: || user_directory("GEMINI_CLI_HOME", "").map(|home| home.join(".gemini")),
        settings: Some(SettingsFile {
            in_project: "settings.json",
            for_user: "settings.json",
            hooks: include_str!("../../../../hooks/agents/gemini/hooks.json"),
            worktree_hooks: None,
        }),
        files: &[
            ("commands/milestone.toml", include_str!("../../../../hooks/agents/gemini/milestone.toml")),
            ("commands/timeline.toml", include_str!("../../../../hooks/agents/gemini/timeline.toml")),
        ],
        advice: Some("Gemini CLI runs hooks only in folders that you trust"),
    },
    event,
    resume: Some("gemini --resume"),
    fork: Some(fork),
};

fn event(payload: &Payload) -> Result<Option<AgentEvent>> {
    let moment = match payload.word("hook_event_name").as_deref() {
        Some("SessionStart") => Moment::Start,
        Some("BeforeAgent") => Moment::Prompt,
        Some("BeforeTool") => Moment::BeforeTool,
        Some("AfterTool") => Moment::AfterTool,
        Some("Notification") if payload.word("notification_type").is_some_and(|kind| kind == "ToolPermission") => {
            Moment::Permission
        }
        Some("AfterAgent") => Moment::TurnEnd,
        Some("SessionEnd") => Moment::End,
        _ => return Ok(None),
    };
    let event = payload.event(moment, "session_id")?;
    let files = edited_file(payload, "file_path").filter(|_| matches!(&*event.tool, "write_file" | "replace"));
    Ok(Some(AgentEvent { files, reply: Some(Reply::Json("BeforeAgent")), ..event }))
}

fn fork(place: &ForkPoint<'_>) -> Result<Forked> {
    let (original, id) = (place.transcript()?, uuid::Uuid::new_v4().to_string());
    let mut draft = Draft::beside(original, place.conversation, &id)?;
    let (mut is_named, mut has_answer, mut end) = (false, false, 0);
    for line in lines::<Entry>(original)? {
        let line = line?;
        is_named |= line.fields.session_id.is_some();
        if line.start >= place.length {
            break;
        }
        has_answer |= line.fields.has_answer();
        end = line.start + line.bytes.len() as u64 + 1;
        draft.copy(&line.bytes)?;
    }
    // Anything else means that the file was rewritten since the prompt.
    if !is_named || end != place.length {
        return Err(unrecognised());
    }
    if !has_answer {
        return Ok(Forked { command: command_with("gemini --session-id", &id), conversation: id });
    }
    // Gemini CLI files a directory's conversations under a name of its own choice, so it imports this one itself.
    if place.destination.is_some() {
        let file = original.with_file_name(format!("fork-{id}.jsonl"));
        draft.finish(&file)?;
        return Ok(Forked {
            command: command_with("gemini --session-file", &file.to_string_lossy()),
            conversation: id,
        });
    }
    let name = format!("session-{}-{}.jsonl", chrono::Utc::now().format("%FT%H-%M"), &id[..8]);
    draft.finish(&original.with_file_name(name))?;
    Ok(Forked { command: command_with("gemini --resume", &id), conversation: id })
}
