//! An agent's hook calls, which the agent waits for.

use std::cell::Cell;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::edits::Tree;
use crate::fixtures;
use crate::lab::Lab;
use crate::race::{Contender, race, timed};
use crate::report::Report;

const TRANSCRIPT_SIZE: usize = 100 << 20;

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let tree = fixtures::with_checkpoints(lab, 0)?;
    std::fs::write(tree.root.join(".git/info/exclude"), ".env\n")?;
    std::fs::write(tree.root.join(".env"), "KEY=1\n")?;
    let transcript = lab.folder()?.join("transcript.jsonl");
    let line = format!("{}\n", json!({"type": "user", "uuid": "0", "message": "x".repeat(1000)}));
    std::fs::write(&transcript, line.repeat(TRANSCRIPT_SIZE / line.len() + 1))?;
    rustix::fs::sync();

    let agent = Agent { lab, tree: &tree, transcript: &transcript, calls: Cell::new(0) };
    let after_edits = |name, event| {
        let (agent, tree) = (&agent, &tree);
        Contender::new(name, move || {
            tree.edit()?;
            let time = agent.send(event)?;
            tree.check_edits_are_saved(&lab.plain)?;
            Ok(time)
        })
    };
    let [prompt, after, before, stash] = race(
        31,
        [
            after_edits("hook at a prompt", "UserPromptSubmit"),
            after_edits("hook after a tool", "PostToolUse"),
            Contender::new("hook, nothing changed", || {
                agent.send("Stop")?;
                agent.send("PreToolUse")
            }),
            Contender::new("git stash create", || {
                tree.edit()?;
                timed(|| lab.plain.git(&tree.root, &["stash", "create"]))
            }),
        ],
    );
    for ours in [prompt, after, before] {
        report.ratio("5,000 files, 100 MiB transcript", &ours, &stash, Some(1.0));
    }
    Ok(())
}

struct Agent<'a> {
    lab: &'a Lab,
    tree: &'a Tree,
    transcript: &'a Path,
    calls: Cell<usize>,
}

impl Agent<'_> {
    /// Through a shell, as Claude Code starts its hooks.
    fn send(&self, event: &str) -> Result<Duration> {
        let id = self.calls.replace(self.calls.get() + 1).to_string();
        let payload = json!({
            "hook_event_name": event, "session_id": "benchmark", "cwd": self.tree.root, "transcript_path": self.transcript,
            "prompt": "Make it faster", "prompt_id": id, "tool_name": "Bash", "tool_use_id": id,
        });
        let mut command =
            self.lab.plain.command(&self.tree.root, &["sh", "-c", "git-milestone agent-hook claude || true"])?;
        timed(|| {
            let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            child.stdin.take().context("no pipe")?.write_all(payload.to_string().as_bytes())?;
            let said = child.wait_with_output()?.stderr;
            ensure!(said.is_empty(), "{}", String::from_utf8_lossy(&said));
            Ok(())
        })
    }
}
