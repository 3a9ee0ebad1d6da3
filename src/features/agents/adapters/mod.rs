//! What differs between agents. Each has one file here, and its templates in `hooks/agents/`.

mod claude;
mod codex;
mod cursor;
mod gemini;
mod generic;
mod opencode;
mod program;
mod transcript;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::event::{AgentEvent, Moment, Payload};

pub struct Adapter {
    /// As typed after `--agent`.
    pub name: &'static str,
    /// As its makers write it.
    pub title: &'static str,
    layout: Layout,
    /// Gives `None` for an event that is of no interest.
    event: fn(&Payload) -> Result<Option<AgentEvent>>,
    /// The words that come before a conversation's id in the command that resumes it.
    resume: Option<&'static str>,
    fork: Option<fn(&ForkPoint<'_>) -> Result<Forked>>,
}

impl Adapter {
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The command that takes a conversation up again.
    pub fn resume(&self, conversation: &str) -> Option<String> {
        self.resume.map(|start| command_with(start, conversation))
    }

    /// Makes a new conversation of everything before a prompt. The original is only read.
    pub fn fork(&self, place: &ForkPoint<'_>) -> Result<Forked> {
        let Some(fork) = self.fork else { bail!("{} has no way to fork a conversation", self.title) };
        fork(place)
    }
}

/// Where an agent keeps its settings, and what we put there.
pub struct Layout {
    /// Its directory in a project.
    pub project: &'static str,
    /// Its directory for all projects.
    pub user: fn() -> Option<PathBuf>,
    pub settings: Option<SettingsFile>,
    /// Whole files of ours, by path from that directory.
    pub files: &'static [(&'static str, &'static str)],
    /// What the user still has to do or know after installing.
    pub advice: Option<&'static str>,
}

pub struct SettingsFile {
    pub in_project: &'static str,
    pub for_user: &'static str,
    pub hooks: &'static str,
    /// Hooks that hand the agent's own worktrees to `git session-worktree`.
    pub worktree_hooks: Option<&'static str>,
}

/// Where a prompt is in a conversation.
pub struct ForkPoint<'a> {
    pub conversation: &'a str,
    pub prompt_id: Option<&'a str>,
    pub transcript: Option<&'a Path>,
    /// How long the transcript was when the prompt arrived.
    pub length: u64,
    /// Where the agent was started.
    pub directory: &'a Path,
    /// Where the fork goes on, if that is another directory.
    pub destination: Option<&'a Path>,
}

pub struct Forked {
    pub conversation: String,
    pub command: String,
}

pub static INSTALLABLE: [&Adapter; 5] =
    [&claude::CLAUDE, &codex::CODEX, &gemini::GEMINI, &opencode::OPENCODE, &cursor::CURSOR];

/// Any other name is an agent that speaks the generic protocol.
pub fn adapter(name: &str) -> &'static Adapter {
    INSTALLABLE.into_iter().find(|adapter| adapter.name == name).unwrap_or(&generic::GENERIC)
}

/// `agent` is the name in the hook's command line.
pub fn event_from(agent: &str, payload: &Payload) -> Result<Option<AgentEvent>> {
    // Cursor runs Claude Code's hooks too, with its own payloads.
    let agent = if payload.word("cursor_version").is_some() { cursor::CURSOR.name } else { agent };
    Ok((adapter(agent).event)(payload)?.map(|event| AgentEvent { agent: agent.to_owned(), ..event }))
}

/// The event names of Claude Code, which Codex shares.
fn common_moment(payload: &Payload) -> Option<Moment> {
    Some(match payload.word("hook_event_name")?.as_str() {
        // The conversation goes on, and is still filed where it began.
        "SessionStart" if payload.word("source").is_some_and(|source| source == "compact") => return None,
        "SessionStart" => Moment::Start,
        // A subagent's tool calls belong to the prompt that the user typed.
        "UserPromptSubmit" | "Stop" | "StopFailure" | "Interrupt" if payload.word("agent_id").is_some() => return None,
        "UserPromptSubmit" => Moment::Prompt,
        "PreToolUse" => Moment::BeforeTool,
        "PostToolUse" | "PostToolUseFailure" => Moment::AfterTool,
        "Stop" | "StopFailure" | "Interrupt" => Moment::TurnEnd,
        "PermissionRequest" => Moment::Permission,
        "Notification" if payload.word("notification_type")? == "idle_prompt" => Moment::Idle,
        "SessionEnd" => Moment::End,
        _ => return None,
    })
}

/// The file that an editing tool names in its arguments.
fn edited_file(payload: &Payload, field: &str) -> Option<Vec<PathBuf>> {
    Some(vec![payload.argument(field)?.into()])
}

/// The directory in this variable, or else `default` in the home directory.
fn user_directory(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    named.or_else(|| Some(std::env::home_dir()?.join(default)))
}

fn command_with(start: &str, conversation: &str) -> String {
    format!("{start} {}", shell_words::quote(conversation))
}
