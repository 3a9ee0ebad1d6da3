//! The protocol for any other agent, as docs/agents.md describes it.

use anyhow::{Result, bail};

use super::{Adapter, Layout};
use crate::features::agents::event::{AgentEvent, Moment, Payload, Reply};

pub static GENERIC: Adapter = Adapter {
    name: "generic",
    title: "this agent",
    layout: Layout { project: "", user: || None, settings: None, files: &[], advice: None },
    event,
    resume: None,
    fork: None,
};

pub fn event(payload: &Payload) -> Result<Option<AgentEvent>> {
    let moment = match payload.word("event").as_deref() {
        Some("start") => Moment::Start,
        Some("prompt") => Moment::Prompt,
        Some("before-tool") => Moment::BeforeTool,
        Some("after-tool") => Moment::AfterTool,
        Some("permission") => Moment::Permission,
        Some("turn-end") => Moment::TurnEnd,
        Some("end") => Moment::End,
        _ => bail!("\"event\" is none of start, prompt, before-tool, after-tool, permission, turn-end and end"),
    };
    Ok(Some(AgentEvent {
        files: payload.get("files"),
        command: payload.text("command"),
        is_background: payload.get("background") == Some(true),
        reply: (payload.get("reads_reply") == Some(true)).then_some(Reply::Text),
        message_index: payload.get::<u32>("message_index").map(|index| index as usize),
        resume_command: payload.word("resume_command"),
        ..payload.event(moment, "session_id")?
    }))
}
