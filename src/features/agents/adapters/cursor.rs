//! Cursor. Its hook before a tool has to answer with a permission, so we install none.

use std::path::PathBuf;

use anyhow::Result;

use super::{Adapter, Layout, SettingsFile, edited_file};
use crate::features::agents::event::{AgentEvent, Moment, Payload};

pub static CURSOR: Adapter = Adapter {
    name: "cursor",
    title: "Cursor",
    layout: Layout {
        project: ".cursor",
        user: || std::env::home_dir().map(|home| home.join(".cursor")),
        settings: Some(SettingsFile {
            in_project: "hooks.json",
            for_user: "hooks.json",
            hooks: include_str!("../../../../hooks/agents/cursor/hooks.json"),
            worktree_hooks: None,
        }),
        files: &[
            ("commands/milestone.md", include_str!("../../../../hooks/agents/cursor/milestone.md")),
            ("commands/timeline.md", include_str!("../../../../hooks/agents/cursor/timeline.md")),
        ],
        advice: Some("Cursor cannot fork a conversation, so a rewind restores its files only"),
    },
    event,
    resume: None,
    fork: None,
};

fn event(payload: &Payload) -> Result<Option<AgentEvent>> {
    let moment = match payload.word("hook_event_name").unwrap_or_default().to_ascii_lowercase().as_str() {
        "sessionstart" => Moment::Start,
        "beforesubmitprompt" | "userpromptsubmit" => Moment::Prompt,
        "pretooluse" => Moment::BeforeTool,
        "posttooluse" | "posttoolusefailure" => Moment::AfterTool,
        "stop" => Moment::TurnEnd,
        "sessionend" => Moment::End,
        _ => return Ok(None),
    };
    let (event, generation) = (payload.event(moment, "conversation_id")?, payload.word("generation_id"));
    // The user's own hooks run in ~/.cursor, and only tool events have a `cwd`.
    let roots: Vec<PathBuf> = payload.get("workspace_roots").unwrap_or_default();
    Ok(Some(AgentEvent {
        directory: roots.first().unwrap_or(&event.directory).clone(),
        roots,
        files: edited_file(payload, "file_path").filter(|_| event.tool != "Shell"),
        stamp: if moment == Moment::Prompt { generation.clone() } else { event.stamp.clone() },
        prompt_id: generation,
        ..event
    }))
}
