//! Codex. Its app server makes the fork, since a conversation is more than its transcript file.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::program::{PATIENCE, Running};
use super::{Adapter, ForkPoint, Forked, Layout, SettingsFile, command_with, common_moment, user_directory};
use crate::features::agents::event::{AgentEvent, Payload, Reply};

pub static CODEX: Adapter = Adapter {
    name: "codex",
    title: "Codex",
    layout: Layout {
        project: ".codex",
        user: || user_directory("CODEX_HOME", ".codex"),
        settings: Some(SettingsFile {
            in_project: "hooks.json",
            for_user: "hooks.json",
            hooks: include_str!("../../../../hooks/agents/codex/hooks.json"),
            worktree_hooks: None,
        }),
        files: &[
            ("skills/milestone/SKILL.md", include_str!("../../../../hooks/agents/codex/milestone.md")),
            ("skills/timeline/SKILL.md", include_str!("../../../../hooks/agents/codex/timeline.md")),
        ],
        advice: Some("Codex skips new hooks until you trust them: type /hooks in it"),
    },
    event,
    resume: Some("codex resume"),
    fork: Some(fork),
};

fn event(payload: &Payload) -> Result<Option<AgentEvent>> {
    let Some(moment) = common_moment(payload) else { return Ok(None) };
    let (event, turn) = (payload.event(moment, "session_id")?, payload.word("turn_id"));
    let patch = payload.argument("command").filter(|_| event.tool == "apply_patch");
    let files = patch.and_then(|patch| patched_files(&patch));
    let is_hurried = event.is_hurried || payload.word("hook_event_name").is_some_and(|name| name == "Interrupt");
    let (stamp, reply) = (event.stamp.clone().or(turn.clone()), Some(Reply::Json("UserPromptSubmit")));
    Ok(Some(AgentEvent { stamp, prompt_id: turn, files, is_hurried, reply, ..event }))
}

fn fork(place: &ForkPoint<'_>) -> Result<Forked> {
    let turn = place.prompt_id.context("Codex named no turn for that prompt")?;
    let mut server = Running::start(&["codex", "app-server"], place.directory, Stdio::piped())?;
    let (mut input, output) = server.child.stdin.take().zip(server.child.stdout.take()).context("no pipes")?;
    let (sender, replies) = mpsc::channel();
    std::thread::spawn(move || {
        let messages = BufReader::new(output).lines().map_while(Result::ok);
        for message in messages.filter_map(|line| serde_json::from_str::<Value>(&line).ok()) {
            // Notifications and the server's own requests have a method.
            if message.get("method").is_none() {
                let _ = sender.send(message);
            }
        }
    });
    let mut ask = |messages: &[Value]| {
        // If it is gone, the missing reply says so.
        let _ = messages.iter().try_for_each(|message| writeln!(input, "{message}"));
        let mut reply: Value = replies.recv_timeout(PATIENCE).ok().context("`codex app-server` did not answer")?;
        match reply["error"]["message"].as_str() {
            Some(message) => bail!("Codex refused: {message}"),
            None => Ok(reply["result"].take()),
        }
    };
    let client = json!({"name": "git-milestone", "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"clientInfo": client, "capabilities": {"experimentalApi": true}});
    ask(&[json!({"id": 1, "method": "initialize", "params": hello})])?;
    let mut wish = json!({"threadId": place.conversation, "beforeTurnId": turn, "excludeTurns": true});
    if let Some(directory) = place.destination {
        wish["cwd"] = directory.to_string_lossy().into();
    }
    let forked = ask(&[json!({"method": "initialized"}), json!({"id": 2, "method": "thread/fork", "params": wish})])?;
    let id = forked["thread"]["id"].as_str().context("the answer of `codex app-server` is not recognised")?;
    drop(input);
    // The fork exists by now, however the server ends.
    let _ = server.finish(Duration::from_secs(5));
    Ok(Forked { conversation: id.to_owned(), command: command_with("codex resume", id) })
}

/// The paths in the headers of a patch.
fn patched_files(patch: &str) -> Option<Vec<PathBuf>> {
    const HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let path = |line: &str| HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)).map(PathBuf::from);
    Some(patch.lines().filter_map(path).collect::<Vec<_>>()).filter(|files| !files.is_empty())
}
