//! Bad requests get a fitting status, and change nothing.

use super::description::operations;
use super::server::Server;
use crate::support::Repo;

fn edited_since_a_milestone() -> (Repo, Server) {
    let repo = Repo::new();
    repo.save("kept");
    repo.write("a.txt", "unsaved\n");
    let server = Server::of(&repo);
    (repo, server)
}

#[test]
fn what_does_not_exist_is_404() {
    let (repo, server) = edited_since_a_milestone();
    // Storing a state makes the session.
    let needs_session =
        |(method, path): &(String, String)| path.contains("{id}") && !(method == "POST" && path.ends_with("state"));
    for (method, path) in operations().into_iter().filter(needs_session) {
        let body = match path.rsplit('/').next() {
            Some("restore" | "rewind") => r#"{"oid": "kept"}"#,
            Some("name") => r#"{"oid": "kept", "name": "n"}"#,
            _ => "",
        };
        for id in ["absent", "..%2F..", "%00", "worktree:absent"] {
            let request = format!(
                "{method} {}",
                path.replace("{id}", id).replace("{milestone}", "kept").replace("{snapshot}", "kept")
            );
            server.send(&request, body).refused(404, "no session named");
        }
    }
    for word in ["kpet", &"0".repeat(40), &"f".repeat(64), &repo.rev("HEAD:a.txt"), "--output=x", "..", "99d"] {
        assert_eq!(server.send(&format!("GET /sessions/main/diff?from={word}"), "").status, 404, "{word}");
        assert_eq!(server.send(&format!("GET /sessions/main/diff?to={word}"), "").status, 404, "{word}");
        assert_eq!(server.send(&format!("GET /sessions/main/timeline?before={word}"), "").status, 404, "{word}");
        assert_eq!(server.send("POST /sessions/main/restore", format!(r#"{{"oid": "{word}"}}"#)).status, 404, "{word}");
    }
    for word in ["HEAD:a.txt", &repo.rev("HEAD"), &"f".repeat(40), &"f".repeat(64), "--output=x"] {
        server.send(&format!("GET /patch?to={word}"), "").refused(404, "no blob");
    }
    server.send("POST /sessions", r#"{"from": "absent"}"#).refused(404, "names no commit");
    server.send("GET /absent", "").refused(404, "no such route");
    server.send("GET /sessions/main/restore", "").refused(405, "method");
    assert_eq!((repo.read("a.txt").as_str(), repo.log().len()), ("unsaved\n", 1));
}

#[test]
fn what_is_malformed_is_400() {
    let (repo, server) = edited_since_a_milestone();
    let deep = format!(r#"{{"oid": {}"#, "[".repeat(100_000));
    for body in [
        &b""[..],
        b"{",
        b"null",
        b"\xff\0",
        br#"["kept"]"#,
        br#"{"oid": 7}"#,
        br#"{"oid": "kept"} and more"#,
        br#"{"oid": "kept", "dryRun": true}"#,
        br#"{"oid": "kept", "dry_run": "yes"}"#,
        br#"{"oid": "kept", "head": true, "merge": true}"#,
        br#"{"oid": "kept", "paths": [""]}"#,
        br#"{"oid": "kept", "paths": ["../outside"]}"#,
        br#"{"oid": "kept", "paths": ["a\u0000"]}"#,
        deep.as_bytes(),
    ] {
        server.send("POST /sessions/main/restore", body).refused(400, "");
    }
    let long = format!(r#"{{"message": "{}"}}"#, "x".repeat(70_000));
    let long_name = format!(r#"{{"oid": "kept", "name": "{}"}}"#, "x".repeat(70_000));
    for (request, body) in [
        ("POST /sessions/main/restore?dry_run=true", r#"{"oid": "kept"}"#),
        ("POST /sessions/main/save", r#"{"message": "a\u0000b"}"#),
        ("POST /sessions/main/save", r#"{"name": "???"}"#),
        ("POST /sessions/main/save", &long),
        ("POST /sessions/main/name", &long_name),
        ("POST /sessions", r#"{"id": " "}"#),
        ("POST /sessions", r#"{"id": "main"}"#),
        ("POST /sessions", r#"{"carry": true, "no_worktree": true}"#),
        ("DELETE /sessions/main/milestones/kept?dry_run=true", ""),
        ("GET /sessions/%ff", ""),
        ("GET /sessions?all=maybe", ""),
        ("GET /sessions/main/milestones?limit=-1", ""),
        ("GET /sessions/main/milestones?count=1", ""),
        ("GET /sessions/main/timeline?kind=unheard-of", ""),
    ] {
        assert_eq!(server.send(request, body).status, 400, "{request} {:.50}", body);
    }
    assert_eq!((repo.read("a.txt").as_str(), repo.log().len()), ("unsaved\n", 1));
    assert_eq!(server.get("/sessions").as_array().unwrap().len(), 1);
}

#[test]
fn an_oversized_body_is_413_however_it_comes() {
    let (_repo, server) = edited_since_a_milestone();
    let (request, host, bearer) = ("POST /sessions/main/save", server.host(), server.bearer());
    let padded = |length: usize| format!("{{{}}}", " ".repeat(length - 2));
    server.send(request, padded(1 << 20)).json(200);
    server.send(request, padded((1 << 20) + 1)).refused(413, "1 MiB");
    server.send(request, padded(20 << 20)).refused(413, "1 MiB");
    server.raw(request, &[&host, &bearer, "Content-Length: 9999999999"], b"{").refused(413, "1 MiB");
    let chunks = format!("10000\r\n{}\r\n", " ".repeat(1 << 16)).repeat(40) + "0\r\n\r\n";
    server.raw(request, &[&host, &bearer, "Transfer-Encoding: chunked"], chunks.as_bytes()).refused(413, "1 MiB");
}

#[test]
fn a_body_as_an_editor_saves_it_reads_like_a_clean_one() {
    let (_repo, server) = edited_since_a_milestone();
    let saved = server.send("POST /sessions/main/save", "\u{feff}\r\n{\r\n\"message\": \"from a file\"\r\n}\r\n");
    assert_eq!(saved.json(200)["message"], "from a file");
}

#[test]
fn a_mistake_in_the_settings_is_named_and_the_server_outlives_it() {
    let (repo, server) = edited_since_a_milestone();
    repo.write(".milestone.toml", "broken =");
    server.send("POST /sessions/main/save", "").refused(409, ".milestone.toml");
    repo.remove(".milestone.toml");
    server.send("POST /sessions/main/save", "").json(200);
}
