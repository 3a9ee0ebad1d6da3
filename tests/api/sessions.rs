//! Sessions, the main checkout and other worktrees.

use git_milestone::api::{Api, ErrorKind, NewSession, Save};
use serde_json::json;

use super::server::{Server, each, worktree};
use crate::support::{Repo, text};

#[test]
fn a_session_is_created_read_removed_and_resumed() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let created = server.post("/sessions", json!({"id": "fix-login", "task": "Fix the login"}));
    let own = worktree(&repo, &created);
    assert_eq!(own.git(&["branch", "--show-current"]).text(), text(&created["branch"]));
    assert_eq!(server.post("/sessions", json!({"id": "fix-login"}))["path"], created["path"]);
    let at_work = own.write("a.txt", "edited\n").write("new.txt", "new\n").state();
    let read = server.get("/sessions/fix-login");
    assert_eq!(each(&read["files"], "path"), ["a.txt", "new.txt"]);
    assert_eq!((&read["changed_files"], &read["task"]), (&json!(2), &json!("Fix the login")));
    assert_eq!(server.get("/sessions/main")["files"], json!([]));
    server.send("POST /sessions/fix-login/disable", "").refused(409, "would leave behind");

    let removed = server.delete("/sessions/fix-login");
    assert!(!own.exists("."));
    assert_eq!(each(&server.get("/sessions"), "id"), ["main"]);
    assert_eq!(each(&server.get("/sessions?all=true"), "worktree"), ["present", "removed"]);
    assert_eq!(server.get("/sessions/fix-login")["files"], read["files"]);
    assert_eq!(server.get("/sessions/fix-login/timeline")[0]["id"], removed["archive"]);
    let step = server.get(&format!("/sessions/fix-login/diff?to={}", text(&removed["archive"])));
    assert_eq!(step["files"], read["files"]);
    server.send("POST /sessions/fix-login/save", "").refused(409, "is not at");
    repo.checkpoint();
    for query in ["diff?to=0s", "tree?at=0s", "file?path=a.txt&at=0s"] {
        server.send(&format!("GET /sessions/fix-login/{query}"), "").refused(409, "is not at");
    }
    let archived = server.get(&format!("/sessions/fix-login/file?path=a.txt&at={}", text(&removed["archive"])));
    assert_eq!(archived["content"], "edited\n");

    server.post("/sessions/fix-login/resume", json!({}));
    own.assert_state(&at_work);
}

#[test]
fn the_worktree_is_switched_until_the_session_starts() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let main = server.get("/sessions/main")["path"].clone();
    assert_eq!(server.post("/sessions", json!({"id": "s", "no_worktree": true}))["path"], main);
    let own = worktree(&repo, &server.post("/sessions/s/enable", json!({})));
    assert!(own.exists("a.txt") && own.path("a.txt") != repo.path("a.txt"));
    assert_eq!(server.post("/sessions/s/disable", json!({}))["path"], main);
    assert!(!own.exists("."));
    repo.git(&["session-worktree", "run", "s", "--", "true"]).ok();
    server.send("POST /sessions/s/enable", "").refused(409, "has started");
    for request in ["DELETE /sessions/main", "POST /sessions/main/enable", "POST /sessions/main/disable"] {
        repo.unchanged_by(|| server.send(request, "")).refused(409, "not a session");
    }
}

#[test]
fn main_is_the_main_checkout_wherever_the_server_starts_and_whatever_goes() {
    let repo = Repo::new();
    let plain = repo.worktree("plain");
    let own = worktree(&repo, &repo.git(&["session-worktree", "add", "s"]).json());
    let server = Server::of(&own);
    let listed = server.get("/sessions");
    assert_eq!(each(&listed, "id"), ["main", "s", "worktree:plain"]);
    assert_eq!([&listed[0]["current"], &listed[1]["current"], &listed[2]["current"]], [false, true, false]);
    server.delete("/sessions/s");

    for (id, checkout) in [("main", &repo), ("worktree:plain", &plain)] {
        checkout.write("a.txt", id);
        let saved = server.post(&format!("/sessions/{id}/save"), json!({}));
        assert_eq!(json!(checkout.log()), json!([saved]));
        checkout.write("a.txt", "lost");
        server.post(&format!("/sessions/{id}/restore"), json!({"oid": saved["oid"]}));
        assert_eq!(checkout.read("a.txt"), id);
    }
}

#[test]
fn a_bare_repository_has_sessions_and_no_main_checkout() {
    let repo = Repo::new();
    repo.sh("git clone -q --bare . ../bare.git");
    let server = Server::of(&repo.sandbox.dir("bare.git"));
    server.post("/sessions", json!({"id": "s"}));
    server.post("/sessions/s/save", json!({}));
    assert_eq!(each(&server.get("/sessions"), "id"), ["s"]);
    server.send("POST /sessions/main/save", "").refused(409, "bare repository");
}

#[test]
fn any_id_survives_the_client_and_parallel_creation() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let client = server.client();
    std::thread::scope(|scope| {
        for id in ["a/b", "..", "é ?#%2F+", "--force", "same", "same", "same"] {
            let client = &client;
            scope.spawn(move || {
                assert_eq!(client.create_session(&NewSession::new(id)).unwrap().session.id, id);
                assert_eq!(client.save(id, &Save::new(id)).unwrap().session.unwrap(), id);
            });
        }
    });
    assert_eq!(repo.git(&["worktree", "list"]).lines().len(), 6);
    assert_eq!(client.session("absent").unwrap_err().kind, ErrorKind::NotFound);
}

#[test]
fn a_setup_command_that_awaits_approval_does_not_run_and_is_named() {
    let repo = Repo::new();
    repo.write(".milestone.toml", "[session]\nsetup = 'touch ran'\n");
    let created = Server::of(&repo).post("/sessions", json!({}));
    assert!(!worktree(&repo, &created).exists("ran"));
    assert!(created["warnings"].to_string().contains("git milestone trust"), "{created}");
}
