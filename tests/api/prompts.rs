//! An app that runs an agent: its events, its prompts and their answers.

use serde_json::{Value, json};

use super::server::{Server, each, worktree};
use crate::agents::agent::Agent;
use crate::support::{Repo, text};

fn prompts(server: &Server) -> Value {
    server.get("/sessions/main/timeline?kind=prompt")
}

fn details(server: &Server, row: &Value) -> Value {
    server.get(&format!("/sessions/main/prompts/{}", text(&row["id"])))
}

#[test]
fn an_app_posts_events_and_rewinds_a_prompt_without_losing_the_users_edits() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let own = worktree(&repo, &server.post("/sessions", json!({"id": "s"})));
    let (transcript, mut lines) = (repo.sandbox.home().join("talk.jsonl"), String::new());
    for (number, file) in ["first", "second", "third"].into_iter().enumerate() {
        let send = |event| {
            let event = json!({"hook_event_name": event, "session_id": "talk", "transcript_path": transcript,
                "prompt": file, "prompt_id": file, "tool_name": "Bash", "tool_use_id": file, "tool_input": {"command": "x"}});
            server.post("/sessions/s/events?agent=claude", event);
        };
        send("UserPromptSubmit");
        let parent = number.checked_sub(1).map(|last| format!("u{last}"));
        let line = json!({"type": "user", "uuid": format!("u{number}"), "parentUuid": parent, "promptId": file,
            "sessionId": "talk", "message": file});
        lines += &format!("{line}\n");
        repo.write(&transcript, &lines);
        send("PreToolUse");
        own.write(file, "agent\n");
        assert_eq!(server.get("/sessions/s")["activity"]["state"], "working");
        ["PostToolUse", "Stop"].into_iter().for_each(send);
        own.write("a.txt", format!("mine after the {file}\n"));
    }
    let plan = own.unchanged_by(|| server.post("/sessions/s/rewind-prompts", json!({"count": 2, "dry_run": true})));
    assert_eq!(each(&plan["prompts"], "text"), ["third", "second"]);
    assert_eq!(plan["files"], own.rewind(&["--prompts", "2", "--dry-run"]).json()["files"]);

    let rewound = server.post("/sessions/s/rewind-prompts", json!({"prompt": plan["prompts"][1]["id"]}));
    assert_eq!(own.sh("git status --short; cat a.txt"), " M a.txt\n?? first\nmine after the third");
    let [fork, command] = ["fork", "resume_command"].map(|field| text(&rewound["conversation"][field]));
    assert!(command.contains(&text(&json!(own.root))) && command.ends_with(&format!("--resume {fork}")), "{command}");
    let forked = repo.read(transcript.with_file_name(format!("{fork}.jsonl")));
    assert!(forked.contains("first") && !forked.contains("second"), "{forked}");
    assert!(text(&server.get("/sessions/s")["resume_command"]).contains(&fork));

    let gone = text(&plan["prompts"][0]["id"]);
    assert_eq!(server.get(&format!("/sessions/s/prompts/{gone}"))["can_rewind"], false);
    server.send("POST /sessions/s/rewind-prompts", json!({"prompt": gone}).to_string()).refused(409, "no prompt");
    server.post("/sessions/s/undo", json!({"action": rewound["safety"]}));
    assert!(own.exists("second") && own.exists("third"));
    assert_eq!(server.get(&format!("/sessions/s/prompts/{gone}"))["can_rewind"], true);
}

#[test]
fn an_event_that_is_malformed_or_from_elsewhere_records_nothing() {
    let repo = Repo::new();
    let (server, other) = (Server::of(&repo), repo.sandbox.init("other"));
    let from = |cwd: Value| json!({"event": "prompt", "session_id": "s", "cwd": cwd}).to_string();
    for body in ["", "[]", r#"{"event": "prompt"}"#, &from(json!(other.root)), &from(json!("../other"))] {
        server.send("POST /sessions/main/events", body).refused(400, "");
    }
    for (route, limit, words) in [("events", 64 << 20, "64 MiB"), ("state", 128 << 20, "128 MiB")] {
        let headers = [&*server.host(), &server.bearer(), &format!("Content-Length: {}", limit + 1)];
        server.raw(&format!("POST /sessions/main/{route}"), &headers, b"{").refused(413, words);
    }
    assert!(repo.log().is_empty() && other.log().is_empty());
}

#[test]
fn a_prompt_has_the_counts_and_files_of_its_own_answer_named_or_not() {
    let repo = Repo::new();
    let (server, agent) = (Server::of(&repo), Agent::new(&repo, "talk"));
    repo.write(".gitignore", ".env\n").write(".env", "old\n").write("b.txt", "mine\n");
    agent.turn("Count", "seq 3 >a.txt").prompt("Configure");
    agent.call("Write", json!({"file_path": repo.path(".env")}), || _ = repo.write(".env", "new\n"));
    server.post("/sessions/main/name", json!({"oid": prompts(&server)[1]["id"], "name": "named"}));

    let rows = prompts(&server);
    assert_eq!([&rows[1]["name"], &rows[1]["origin"]], ["named", "prompt"]);
    assert_eq!(rows[1]["answer"], json!({"files_changed": 1, "insertions": 3, "deletions": 1}));
    assert_eq!(details(&server, &rows[1])["commands"], json!(["seq 3 >a.txt"]));
    let ignored = details(&server, &rows[0]);
    let [old, new] = ["old_blob", "new_blob"].map(|side| text(&ignored["files"][0][side]));
    assert_eq!(server.get(&format!("/patch?from={old}&to={new}"))["patch"], "@@ -1 +1 @@\n-old\n+new\n");
    assert_eq!(ignored["unfinished"], false);
    assert_eq!(each(&server.get("/sessions/main/timeline?kind=prompt&quick=true"), "id"), each(&rows, "id"));

    agent
        .prompt("Hang")
        .send("PreToolUse", json!({"tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": "x"}}));
    repo.write("half.txt", "half\n");
    assert_eq!(details(&server, &prompts(&server)[0])["unfinished"], true);
    agent.prompt("Go on");
    let unfinished = [0, 1, 2].map(|row| details(&server, &prompts(&server)[row])["unfinished"].clone());
    assert_eq!(unfinished, [false, true, false]);
}

#[test]
fn a_session_forks_from_a_prompt_with_its_files_and_conversation() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    Agent::new(&repo, "talk").turn("One", "echo one >a.txt").turn("Two", "echo two >a.txt");
    let fork = server.post("/sessions", json!({"id": "other-way", "from": prompts(&server)[0]["id"]}));
    assert_eq!([worktree(&repo, &fork).read("a.txt"), repo.read("a.txt")], ["one\n", "two\n"]);
    let command = text(&fork["resume_command"]);
    assert!(command.contains("claude --resume") && !command.ends_with(" talk"), "{command}");
}

#[test]
fn a_session_does_not_take_back_the_prompt_of_another_in_its_checkout() {
    let repo = Repo::new();
    for id in ["one", "two"] {
        Agent::new(&repo, id).turn(id, &format!("echo work >{id}"));
    }
    let server = Server::of(&repo);
    let prompt = json!({"prompt": server.get("/sessions/two/timeline?kind=prompt")[0]["id"]}).to_string();
    server.send("POST /sessions/one/undo", "").refused(409, "the session two");
    server.send("POST /sessions/one/rewind-prompts", prompt).refused(409, "the session two");
    server.post("/sessions/two/undo", json!({}));
    assert_eq!((repo.exists("one"), repo.exists("two")), (true, false));
}
