//! A session's work: reviewing, syncing and landing it, and its stored state.

use serde_json::json;

use super::server::{Server, as_printed, each, worktree};
use crate::support::Repo;

#[test]
fn work_is_reviewed_synced_merged_taken_back_and_merged_for_good() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let own = worktree(&repo, &server.post("/sessions", json!({"id": "s", "task": "Fix it"})));
    own.write("a.txt", "committed\n").commit("Edit");
    own.write("new.txt", "uncommitted\n");
    let base = repo.write("b.txt", "on main\n").commit("On main");
    let work = server.get("/sessions/s/work")["files"].clone();
    assert_eq!(each(&work, "path"), ["a.txt", "new.txt"]);
    assert_eq!(as_printed(&work), repo.git(&["session-worktree", "diff", "s"]).json()["files"]);
    assert_eq!(server.post("/sessions/s/sync", json!({}))["commits"], 1);
    assert_eq!(own.read("b.txt"), "on main\n");

    let plan = repo.unchanged_by(|| server.post("/sessions/s/merge", json!({"commit": true, "dry_run": true})));
    assert_eq!(plan, repo.git(&["session-worktree", "merge", "s", "--commit", "--dry-run"]).json());
    let merged = server.post("/sessions/s/merge", json!({"commit": true}));
    assert_eq!((&merged["to"], repo.exists("new.txt")), (&json!(repo.rev("main")), true));
    server.send("POST /sessions/s/merge", r#"{"undo": true, "remove": true}"#).refused(400, "undo");
    server.post("/sessions/s/merge", json!({"undo": true}));
    assert_eq!((repo.rev("main"), repo.sh("git status --short")), (base, String::new()));

    server.post("/sessions/s/merge", json!({"strategy": "squash", "remove": true}));
    assert_eq!(repo.sh("git log -2 --format=%s"), "Fix it\nOn main");
    assert!(!own.exists(".") && server.get("/sessions/s")["completed"] == true);
}

#[test]
fn conflicts_are_foretold_and_stop_a_merge() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    for id in ["s", "rival"] {
        worktree(&repo, &server.post("/sessions", json!({"id": id}))).write("a.txt", id).commit(id);
    }
    assert_eq!(each(&server.get("/sessions/s/work?other=rival")["files"], "path"), ["a.txt"]);
    let conflicts = &server.get("/sessions?conflicts=true")[1]["conflicts"];
    assert_eq!((&conflicts["base"], &conflicts["sessions"][0]["files"]), (&json!([]), &json!(["a.txt"])));
    server.post("/sessions/rival/merge", json!({}));
    repo.unchanged_by(|| server.send("POST /sessions/s/merge", "")).refused(409, "a.txt");
    server.send("POST /sessions/s/sync", "").refused(409, "a.txt");
    assert_eq!(
        server.get("/sessions/s/git-status")["files"],
        json!([{"path": "a.txt", "index": "U", "worktree": "U"}])
    );
    for request in ["GET /sessions/main/work", "POST /sessions/main/merge", "POST /sessions/main/state"] {
        server.send(request, "").refused(409, "not a session");
    }
}

#[test]
fn a_state_may_be_large_and_a_milestone_keeps_it() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let (then, now) = (json!([{"content": "x".repeat(2 << 20)}]), json!([{"content": "now"}]));
    assert_eq!(server.post("/sessions/new/state", json!({"user_task": "Task", "messages": then}))["task"], "Task");
    server.post("/sessions/new/save", json!({"name": "kept"}));
    server.post("/sessions/new/state", json!({"messages": now}));
    server.send("POST /sessions/new/state", "[").refused(400, "");
    assert_eq!(server.get("/sessions/new/state"), repo.git(&["session-worktree", "state", "show", "new"]).ok().json());
    assert_eq!(server.get("/sessions/new/state")["messages"], now);
    assert!(server.get("/sessions/new/state?at=kept")["messages"] == then);
    assert_eq!(server.post("/sessions/new/complete", json!({}))["completed"], true);
}
