//! The stream of events, and connections that stall.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use git_milestone::api::{Api, MAIN, Restore};
use serde_json::json;

use super::server::Server;
use crate::support::Repo;

#[test]
fn the_stream_fires_on_a_save_a_commit_and_an_agents_change_of_state() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    server.event("main", "before-tool");
    let (mut lines, mut seen) = (server.stream(), Vec::new());
    let mut expect_change = || {
        let data = format!("data: {}", server.get("/revision"));
        assert!(!seen.contains(&data) && lines.by_ref().take(40).any(|line| line == data), "{data} after {seen:?}");
        seen.push(data);
    };
    expect_change();
    repo.write("a.txt", "edited\n").save("saved");
    expect_change();
    repo.commit("Edit");
    expect_change();
    repo.sh("git switch -q --detach");
    expect_change();
    server.post("/sessions", json!({"id": "s"}));
    server.event("s", "before-tool");
    expect_change();
    server.event("s", "permission");
    expect_change();
    let activity = &server.get("/sessions/s")["activity"];
    assert_eq!((&activity["state"], &activity["asks_permission"]), (&json!("waiting"), &json!(true)));
    assert_eq!(lines.next().unwrap(), ": alive");
}

#[test]
fn a_request_that_stalls_is_dropped_and_the_stream_is_not() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let (mut lines, mut stalled) = (server.stream(), TcpStream::connect(&server.address).unwrap());
    stalled.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stalled.write_all(b"GET /sessions HTTP/1.1\r\nHo").unwrap();
    assert_eq!(stalled.read_to_end(&mut Vec::new()).unwrap(), 0);
    repo.save("later");
    let data = format!("data: {}", server.get("/revision"));
    assert!(lines.by_ref().take(100).any(|line| line == data));
}

#[test]
fn the_stream_reports_a_requests_long_phase() {
    let repo = Repo::new();
    repo.write(".gitattributes", "a.txt filter=slow\n").write("a.txt", "saved\n").commit("Filter");
    // The files of a milestone that is a plain commit go through the filter, which holds the restore up.
    repo.sh("git update-ref refs/milestones/then HEAD; echo later >a.txt; git config filter.slow.clean cat");
    repo.sh("git config filter.slow.smudge 'until test -e ~/go; do sleep 0.1; done; cat'");
    let server = Server::of(&repo);
    let (lines, client) = (server.stream(), server.client());
    std::thread::scope(|scope| {
        scope.spawn(|| client.restore(MAIN, &Restore::new("then")).unwrap());
        let has_heard = lines.take(30).any(|line| line.contains(r#""label":"Restoring""#));
        repo.write(repo.sandbox.home().join("go"), "");
        assert!(has_heard);
    });
    assert_eq!(repo.read("a.txt"), "saved\n");
}
