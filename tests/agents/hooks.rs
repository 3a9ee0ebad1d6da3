use serde_json::{Value, json};

use super::agent::{Agent, hook, status};
use crate::support::{Repo, Sandbox};

const PROMPT: &str = r#"{"event": "prompt", "session_id": "s", "prompt": "hi"}"#;

fn record(repo: &Repo, id: &str) -> Value {
    serde_json::from_str(&repo.read(format!(".git/milestones/sessions/{id}/session.json"))).unwrap()
}

#[test]
fn nothing_on_stdin_or_the_command_line_fails_the_agent() {
    let repo = Repo::new();
    let deep = format!("{{\"a\":{}", "[".repeat(100_000));
    for payload in [
        &b""[..],
        b"\xff\0",
        b"[]",
        b"{",
        b"{\"event\":7}",
        br#"{"event":"prompt","session_id":"\n"}"#,
        deep.as_bytes(),
    ] {
        let said = hook(&repo, "--help", payload).err_has("no checkpoint was taken").stderr;
        assert_eq!(said.lines().count(), 1);
    }
    let full = repo.command("git-milestone").arg("agent-hook").stdin(PROMPT).full_disk(0).ok();
    assert_eq!((full.stdout, repo.log().len()), (String::new(), 0));
    repo.write(".milestone.toml", "broken =");
    hook(
        &repo,
        "mine",
        "\u{feff}{\"event\":\"prompt\",\r\n\"session_id\":\"../s\",\"prompt\":\"cut \\ud83d\",\"cwd\":null}",
    );
    assert!(repo.remove(".milestone.toml").log()[0]["message"].as_str().unwrap().starts_with("prompt: cut"));
}

#[test]
fn outside_a_repository_and_in_the_home_directory_nothing_is_created() {
    let sandbox = Sandbox::new();
    for place in [sandbox.dir("plain"), sandbox.init("home")] {
        let before = place.sh("find .");
        assert_eq!(hook(&place, "mine", PROMPT).stderr, "");
        assert_eq!(place.sh("find ."), before);
    }
}

#[test]
fn an_event_that_arrives_twice_makes_one_checkpoint() {
    let repo = Repo::new();
    let start = || repo.command("git-milestone").arg("agent-hook").stdin(PROMPT).spawn();
    for running in [start(), start(), start()] {
        running.wait().exited(0);
    }
    assert_eq!(repo.log().len(), 1);
    hook(&repo, "mine", r#"{"event": "turn-end", "session_id": "s"}"#);
    hook(&repo, "mine", PROMPT);
    assert_eq!((repo.log().len(), status(&repo)), (2, String::new()));
}

#[test]
fn a_session_in_the_main_checkout_completes_when_its_agent_exits() {
    let repo = Repo::new();
    let agent = Agent::new(&repo, "first");
    agent.turn("fix  the\nlogin", "true");
    let open = record(&repo, "first");
    assert_eq!((&open["task"], &open["completed"]), (&json!("fix the login"), &json!(false)));
    repo.git(&["session-worktree", "resume"]).ok().says("claude --resume first");
    agent.send("SessionEnd", json!({}));
    assert_eq!(record(&repo, "first")["completed"], true);
}

#[test]
fn claude_codes_worktrees_are_sessions_whose_removal_can_be_undone() {
    let repo = Repo::new();
    let call = |action, payload: Value| repo.milestone(&["agent-worktree", action]).stdin(payload.to_string()).text();
    let add = || call("add", json!({"name": "feature", "cwd": repo.root}));
    let worktree = Repo::at(repo.sandbox.clone(), add().into());
    Agent::new(&worktree, "talk").turn("one", "echo 1 >one").send("SessionEnd", json!({}));
    let idle = record(&repo, "feature");
    assert_eq!(
        (&idle["idle"], &idle["completed"], &idle["conversations"]),
        (&json!(true), &json!(false), &json!(["talk"]))
    );
    repo.rewind(&["--prompts", "1", "--session", "feature"]).fails().err_has("in its own");
    call("remove", json!({"worktree_path": worktree.root}));
    assert!(!worktree.root.exists());
    add();
    assert_eq!(worktree.read("one"), "1\n");
}
