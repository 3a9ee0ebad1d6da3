//! The real agents against a mock model. `.ci/agents` installs them and runs these tests.

mod mock;

use serde_json::json;

use crate::children::family::{assert_picture, picture};
use crate::support::{Cmd, Repo, text};
use mock::Mock;

struct Bench {
    repo: Repo,
    mock: Mock,
    agent: &'static str,
}

impl Bench {
    /// A private home in which the agent knows only the mock, with telemetry and updates off.
    fn new(agent: &'static str, install: &[&str]) -> Bench {
        let repo = Repo::new();
        let (mock, home) = (Mock::start(repo.root.clone()), repo.sandbox.dir("home"));
        let api = format!("{}/v1", mock.url);
        let codex = format!(
            "model = 'mock'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\napproval_policy = 'never'\n\
             sandbox_mode = 'danger-full-access'\nanalytics.enabled = false\nfeedback.enabled = false\nfeatures.plugins = false\n\
             model_providers.mock = {{ name = 'mock', base_url = '{api}', wire_api = 'responses' }}\n\
             projects.'{}'.trust_level = 'trusted'\n",
            repo.root.display()
        );
        let gemini = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "model": {"name": "gemini-2.5-flash"},
        });
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": api, "apiKey": "dummy"}, "models": {"mock": {}}});
        let opencode = json!({"autoupdate": false, "model": "mock/mock", "enabled_providers": ["mock"], "provider": {"mock": provider}});
        home.write(".codex/config.toml", codex).write(".gemini/settings.json", gemini.to_string());
        // Without these two, opencode downloads its plugin package before it starts.
        let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
        home.write(".config/opencode/package-lock.json", lock.to_string())
            .write(".config/opencode/node_modules/.keep", "");
        home.write(".config/opencode/opencode.json", opencode.to_string());
        repo.milestone(&["hooks", "install", "--agent", agent]).args(install).ok();
        Bench { repo, mock, agent }
    }

    fn command(&self, program: &str) -> Cmd {
        let addresses = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "HTTP_PROXY", "HTTPS_PROXY"];
        let switches = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_AUTOUPDATER",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        ];
        let others = [
            ("ANTHROPIC_AUTH_TOKEN", "dummy"),
            ("GEMINI_API_KEY", "dummy"),
            ("NO_PROXY", "127.0.0.1"),
            ("GEMINI_CLI_NO_RELAUNCH", "true"),
        ];
        let variables = addresses
            .map(|name| (name, &*self.mock.url))
            .into_iter()
            .chain(switches.map(|name| (name, "1")))
            .chain(others);
        variables.fold(self.repo.command(program), |command, (name, value)| command.env(name, value))
    }

    /// Sends one prompt without a terminal. `resume` is a command that we printed, or just the agent's name.
    fn prompt(&self, resume: &str, prompt: &str) -> crate::support::Output {
        let words = shell_words::split(resume).unwrap();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        assert_eq!(words[0], self.agent);
        let (before, after): (&[&str], &[&str]) = match self.agent {
            "claude" => (&["--allowedTools", "Write,Bash", "--permission-mode", "acceptEdits"], &["-p"]),
            "codex" => (&["exec", "--dangerously-bypass-hook-trust"], &[]),
            "gemini" => (&["--yolo"], &["-p"]),
            _ => (&["run"], &[]),
        };
        self.command(self.agent).args(before).args(&words[1..]).args(after).arg(prompt).ok()
    }

    fn resume_command(&self) -> String {
        let sessions: Vec<_> =
            std::fs::read_dir(self.repo.git_dir().join("milestones/sessions")).unwrap().flatten().collect();
        let records: Vec<_> =
            sessions.iter().flat_map(|entry| std::fs::read(entry.path().join("session.json"))).collect();
        assert_eq!(records.len(), 1, "every prompt and every fork belongs to one session");
        text(&serde_json::from_slice::<serde_json::Value>(&records[0]).unwrap()["resume_command"])
    }

    fn rewind(&self, prompts: &str) -> String {
        self.command("git").args(&["rewind", "--prompts", prompts]).ok().err_lacks("warning").stdout
    }

    fn three_prompts_then_two_back(&self) {
        let repo = &self.repo;
        self.prompt(self.agent, "task-one");
        let original = self.resume_command();
        self.prompt(&original, "task-two");
        repo.write("mine.txt", "the user's\n");
        self.prompt(&original, "task-three");
        assert_eq!(repo.sh("git status --short"), " M a.txt\n D b.txt\n?? mine.txt\n?? one.txt\n?? three.txt");

        let fork = self.rewind("2");
        assert_eq!(repo.sh("git status --short; cat one.txt"), "?? mine.txt\n?? one.txt\nnew");
        self.prompt(&fork, "task-four");
        self.assert_model_saw(&["task-one", "task-four"], &["task-two", "task-three"]);
        assert_eq!(self.resume_command(), fork.trim());

        // A fork of the fork, back to before the very first prompt.
        let fresh = self.rewind("2");
        assert_eq!(repo.sh("git status --short"), "?? mine.txt");
        self.prompt(&fresh, "hello");
        self.assert_model_saw(&["hello"], &["task-"]);
        self.resume_command();
    }

    /// Claude Code's hooks are told of the `cd`, and the next prompt starts at the top again.
    fn work_in_children_is_taken_back_and_the_model_is_told(&self) {
        let repo = &self.repo;
        repo.sandbox.settings("checkpoint.max_file_size = 1000");
        repo.sh("git clone -q . ../lib; git submodule -q add ../lib lib; git commit -qm Lib; git clone -q . nested; seq 1000 >large");
        let before = picture(repo);
        self.prompt(self.agent, "task-enter");
        let conversation = self.resume_command();
        self.prompt(&conversation, "task-inside");
        assert_eq!(repo.sh("git status --short"), " m lib\n?? inside.txt");
        let prompts = repo.rewind(&["--prompts", "--list"]).json();
        assert_eq!(prompts.as_array().unwrap().len(), 2);
        repo.milestone(&["show", &text(&prompts[1]["id"])]).ok().out_has("$ rm -r nested").out_has("--- a/lib/a.txt");

        repo.rewind(&["--prompts", "2", "--files-only"]).ok().err_lacks("left alone");
        assert_picture(repo, &before, "after the rewind");
        self.prompt(&conversation, "hello");
        self.assert_model_saw(&["task-enter", "hello", "git-milestone restore these paths", "- lib/a.txt"], &[]);
    }

    fn a_fork_goes_on_in_a_new_worktree(mut self) {
        self.prompt(self.agent, "task-one");
        self.prompt(&self.resume_command(), "task-two");
        let prompt = text(&self.repo.rewind(&["--prompts", "--list"]).json()[0]["id"]);
        let added = self.command("git").args(&["session-worktree", "add", "fork", "--json", "--from", &prompt]);
        let session = added.ok().err_lacks("warning").json();
        let original = std::mem::replace(&mut self.repo.root, text(&session["path"]).into());
        assert_eq!(self.repo.sh("git status --short"), "?? one.txt");
        self.prompt(&text(&session["resume_command"]), "hello");
        self.assert_model_saw(&["task-one", "hello", &format!("began in {}", original.display())], &["task-two"]);
        assert_eq!(self.repo.rewind(&["--prompts", "--list"]).json()[0]["session"], "fork");
    }

    #[track_caller]
    fn assert_model_saw(&self, present: &[&str], absent: &[&str]) {
        let seen = self.mock.last_conversation();
        assert!(
            present.iter().all(|word| seen.contains(word)) && !absent.iter().any(|word| seen.contains(word)),
            "{seen}"
        );
    }

    fn assert_saved_as_typed(&self) {
        assert_eq!(self.repo.milestone(&["list"]).json()[0]["message"], NAME);
        self.assert_model_saw(&["Saved the milestone"], &[]);
    }
}

const NAME: &str = "it's $(touch x) done";

#[test]
#[ignore = "needs Claude Code: run .ci/agents"]
fn claude_code() {
    let bench = Bench::new("claude", &[]);
    bench.three_prompts_then_two_back();
    bench.prompt("claude", &format!("/milestone {NAME}"));
    bench.assert_saved_as_typed();
    bench.prompt("claude", "/timeline");
    bench.assert_model_saw(&["prompt: task-one"], &[]);
}

#[test]
#[ignore = "needs Claude Code: run .ci/agents"]
fn claude_code_makes_its_worktree_a_session() {
    let bench = Bench::new("claude", &["--global", "--worktrees"]);
    bench.prompt("claude --worktree feature", "task-two");
    let path = bench.repo.git(&["session-worktree", "resume", "feature"]).text();
    let worktree = Repo::at(bench.repo.sandbox.clone(), path.into());
    assert_eq!((worktree.read("a.txt"), bench.repo.read("a.txt")), ("changed\n".into(), "a\n".into()));
    assert_eq!(worktree.rewind(&["--prompts", "--list"]).json()[0]["session"], "feature");
}

#[test]
#[ignore = "needs Codex: run .ci/agents"]
fn codex() {
    let bench = Bench::new("codex", &[]);
    bench.three_prompts_then_two_back();
    bench.prompt("codex", "$milestone first");
    bench.assert_model_saw(&["git milestone save --"], &[]);
}

#[test]
#[ignore = "needs Gemini CLI: run .ci/agents"]
fn gemini_cli() {
    let bench = Bench::new("gemini", &[]);
    bench.three_prompts_then_two_back();
    bench.prompt("gemini", &format!("/milestone {NAME}"));
    bench.assert_saved_as_typed();
}

#[test]
#[ignore = "needs opencode: run .ci/agents"]
fn opencode() {
    let bench = Bench::new("opencode", &["--global"]);
    bench.three_prompts_then_two_back();
    bench.command("opencode").args(&["run", "--command", "milestone"]).args(&NAME.split(' ').collect::<Vec<_>>()).ok();
    bench.assert_saved_as_typed();
}

#[test]
#[ignore = "needs the agents: run .ci/agents"]
fn each_agents_whole_effect() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        Bench::new(agent, &["--global"]).work_in_children_is_taken_back_and_the_model_is_told();
    }
}

#[test]
#[ignore = "needs the agents: run .ci/agents"]
fn each_agents_fork_into_a_session() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        Bench::new(agent, &["--global"]).a_fork_goes_on_in_a_new_worktree();
    }
}
