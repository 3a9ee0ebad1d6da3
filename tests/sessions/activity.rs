//! Whether an agent works, waits or is dead.

use serde_json::json;

use super::common::RECORDS;
use crate::agents::agent::Agent;
use crate::support::{Repo, Running, Signal, wait_until};

fn state(repo: &Repo, id: &str) -> String {
    repo.session(id)["activity"]["state"].as_str().unwrap_or("none").to_owned()
}

/// A process that reports a prompt and the start of a call through `sh -c`, as agents do, and then hangs.
fn agent_in_a_call(place: &Repo, id: &str) -> Running {
    let send = |event| {
        format!(r#"echo '{{"event":"{event}","session_id":"{id}"}}' | sh -c 'git-milestone agent-hook || true'"#)
    };
    let home = place.sandbox.dir("home");
    home.write_script(id, &format!("{}\n{}\ntouch \"$0.ready\"; exec sleep 100", send("prompt"), send("before-tool")));
    let running = place.command(home.path(id)).spawn();
    wait_until("the agent is in its call", || home.exists(format!("{id}.ready")));
    running
}

fn kill(agent: Running) {
    agent.signal(Signal::KILL);
    agent.wait();
}

#[test]
fn through_a_conversation() {
    let repo = Repo::new();
    let agent = Agent::new(&repo.add(&["one"]), "talk");
    assert_eq!(state(&repo, "one"), "none");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t"});
    for (event, fields, expected) in [
        ("SessionStart", json!({}), "waiting"),
        ("UserPromptSubmit", json!({"prompt": "Go"}), "working"),
        ("PreToolUse", call.clone(), "working"),
        ("PermissionRequest", call.clone(), "waiting for permission"),
        ("PostToolUse", call, "working"),
        ("Notification", json!({"notification_type": "auth_success"}), "working"),
        ("Notification", json!({"notification_type": "idle_prompt"}), "waiting"),
        ("Stop", json!({}), "waiting"),
    ] {
        agent.send(event, fields);
        assert_eq!(state(&repo, "one"), expected.split(' ').next().unwrap(), "{event}");
        repo.sessions(&["list"]).ok().out_has(expected);
    }
    assert_eq!(repo.session("one")["phase"], "active");
    agent.send("SessionEnd", json!({}));
    assert_eq!(state(&repo, "one"), "none");
}

#[test]
fn a_tool_call_holds_up_merge_and_remove_until_its_agent_dies() {
    let repo = Repo::new();
    let session = repo.add_with_commit("one");
    let agent = agent_in_a_call(&session, "talk");
    for command in ["merge", "remove"] {
        repo.unchanged_by(|| repo.sessions(&[command, "one"]).fails().says("middle of a tool call").says("--force"));
    }
    repo.sessions(&["merge", "one", "--force"]).ok();
    session.write("more.txt", "").commit("More");
    session.sessions(&["merge"]).env("CLAUDE_CODE_SESSION_ID", "talk").ok();
    repo.sessions(&["prune"]).ok().says("it is still active");

    kill(agent);
    assert_eq!(state(&repo, "one"), "dead");
    repo.sessions(&["prune"]).ok().says("Removed one: merged");
}

#[test]
fn a_program_that_run_started_works_until_it_is_killed() {
    let repo = Repo::new();
    let session = repo.add(&["one"]);
    let running = repo
        .command("git-session-worktree")
        .args(&["run", "one", "--", "sh", "-c", "touch up; exec sleep 100"])
        .spawn();
    wait_until("it runs", || session.exists("up"));
    assert_eq!(state(&repo, "one"), "working");
    running.signal(Signal::TERM);
    running.wait();
    assert_eq!(state(&repo, "one"), "dead");
}

#[test]
fn an_agent_behind_a_wrapper_is_not_taken_for_dead() {
    let repo = Repo::new();
    let home = repo.sandbox.dir("home");
    home.write_script("wrapper", "git-milestone agent-hook; true");
    for event in ["prompt", "before-tool", "after-tool"] {
        repo.command(home.path("wrapper")).stdin(json!({"event": event, "session_id": "talk"}).to_string()).ok();
        assert_eq!(state(&repo, "talk"), "working");
    }
}

#[test]
fn a_dead_agents_checkpoints_expire_after_a_week() {
    let repo = Repo::new();
    repo.sandbox.settings("[retention]\nkeep_all_days = 0\nkeep_hourly_days = 0\nkeep_days = 0");
    kill(agent_in_a_call(&repo, "talk"));
    repo.write("a.txt", "later").checkpoint();
    let has_prompt = || repo.sh("sleep 1; git milestone prune; git milestone log").contains("prompt");
    assert!(has_prompt());
    repo.sh(&format!("sed -i 's/\"heard\":\"[0-9]*/\"heard\":\"2001/' {RECORDS}/talk/activity.json"));
    assert!(!has_prompt());
    repo.sessions(&["prune"]).ok().says("Completed talk: its agent is dead");
}

#[test]
fn the_list_can_be_watched() {
    let repo = Repo::new();
    let agent = Agent::new(&repo.add(&["one"]), "talk");
    agent.prompt("Go");
    let terminal = repo.sessions(&["list", "--watch"]).terminal(24, 120);
    terminal.wait_for("working");
    agent.send("Stop", json!({}));
    terminal.wait_for("waiting");
}

#[test]
fn in_a_shared_checkout_each_diff_has_its_own_agents_work() {
    let repo = Repo::new();
    repo.sh("seq 30 >a.txt; git commit -qam Lines");
    let [one, two] = ["one", "two"].map(|id| Agent::new(&repo, id));
    one.turn("Go", "sed -i 1s/.*/one/ a.txt");
    two.turn("Go", "sed -i 15s/.*/two/ a.txt; echo two >b.txt");
    one.turn("Go on", "sed -i 30s/.*/one/ a.txt; git commit -qam All");
    let added = |id| {
        repo.sessions(&["diff", id])
            .lines()
            .into_iter()
            .filter(|line| line.starts_with('+') && !line.starts_with("++"))
            .collect::<Vec<_>>()
    };
    assert_eq!((added("one"), added("two")), (vec!["+one".into(); 2], vec!["+two".into(); 2]));
}

#[test]
fn pruning_waits_for_the_tool_call_of_a_completed_session() {
    let repo = Repo::new();
    let session = repo.add(&["one"]);
    let agent = agent_in_a_call(&session, "talk");
    repo.sh("git session-worktree complete one; git session-worktree prune");
    assert!(session.exists("a.txt"));
    kill(agent);
    repo.sessions(&["prune"]).ok();
    assert!(!session.exists("a.txt"));
}
