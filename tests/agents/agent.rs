//! Plays Claude Code's part: sends its events and writes its transcript.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Output, Repo};

pub fn hook(repo: &Repo, agent: &str, payload: impl AsRef<[u8]>) -> Output {
    let output = repo.command("git-milestone").args(&["agent-hook", agent]).stdin(payload).ok();
    assert_eq!(output.stdout, "");
    output
}

pub struct Agent {
    pub repo: Repo,
    pub id: String,
    directory: RefCell<PathBuf>,
    count: Cell<usize>,
    last_message: Cell<Option<usize>>,
}

impl Agent {
    pub fn new(repo: &Repo, id: &str) -> Agent {
        let directory = RefCell::new(repo.root.clone());
        Agent { repo: repo.clone(), id: id.into(), directory, count: Cell::new(0), last_message: Cell::new(None) }
    }

    /// Only its events say so. Its scripts still start in the repository.
    pub fn change_directory(&self, path: &str) {
        self.directory.replace(self.repo.path(path).canonicalize().unwrap());
    }

    pub fn transcript(&self) -> PathBuf {
        self.repo.sandbox.home().join(format!("{}.jsonl", self.id))
    }

    pub fn send(&self, event: &str, mut fields: Value) {
        let common = json!({"hook_event_name": event, "session_id": self.id, "cwd": *self.directory.borrow(), "transcript_path": self.transcript()});
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        let output = self.repo.command("git-milestone").args(&["agent-hook", "claude"]).stdin(fields.to_string()).ok();
        assert!(output.stderr.is_empty() && (output.stdout.is_empty() || event == "UserPromptSubmit"), "{output}");
    }

    fn next(&self) -> usize {
        self.count.replace(self.count.get() + 1)
    }

    pub fn prompt(&self, words: &str) -> &Self {
        let number = self.next();
        self.send("UserPromptSubmit", json!({"prompt": words, "prompt_id": format!("p{number}")}));
        let parent = self.last_message.replace(Some(number)).map(|last| format!("u{last}"));
        let line = json!({"type": "user", "uuid": format!("u{number}"), "parentUuid": parent, "promptId": format!("p{number}"), "sessionId": self.id, "message": words});
        writeln!(std::fs::File::options().create(true).append(true).open(self.transcript()).unwrap(), "{line}")
            .unwrap();
        self
    }

    pub fn call(&self, tool: &str, input: Value, during: impl FnOnce()) -> &Self {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("t{}", self.next())});
        self.send("PreToolUse", call.clone());
        during();
        self.send("PostToolUse", call);
        self
    }

    pub fn shell(&self, script: &str) -> &Self {
        self.call("Bash", json!({"command": script}), || drop(self.repo.sh(script)))
    }

    pub fn turn(&self, words: &str, script: &str) -> &Self {
        self.prompt(words).shell(script).send("Stop", json!({}));
        self
    }
}

pub fn status(repo: &Repo) -> String {
    repo.sh("git status --short --ignored")
}
