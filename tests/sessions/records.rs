use serde_json::{Value, json};

use super::common::RECORDS;
use crate::support::Repo;

fn shown(repo: &Repo, arguments: &[&str]) -> Value {
    repo.sessions(&["state", "show"]).args(arguments).ok().json()
}

#[test]
fn a_record_comes_back_as_it_was_saved() {
    let repo = Repo::new();
    let record = json!({
        "session_id": "work", "working_dir": "/somewhere", "user_task": "Fix\nit", "model": "m", "system_prompt": "s",
        "messages": [{"role": "user", "content": "重\u{0}"}], "last_reasoning": "r", "ui_state": {"scroll": 3},
        "timestamp": "2026-01-02T03:04:05Z", "completed": false, "version": 99, "unknown": {"deep": [1.5, null]},
    });
    repo.unchanged_by(|| repo.save_state("work", &record));
    assert_eq!(shown(&repo, &["work"]), record);
    assert_eq!(repo.sh(&format!("find {RECORDS}/work -perm -044")), "");

    repo.sessions(&["state", "save", "other"]).stdin("\u{feff}{\r\n\"big\": 123456789012345678901234567890}\r\n").ok();
    let latest = repo.sessions(&["state", "show"]).ok().out_has("123456789012345678901234567890").json();
    assert_eq!(
        (&latest["session_id"], &latest["working_dir"], &latest["messages"]),
        (&json!("other"), &json!(repo.root), &json!([]))
    );
    repo.sessions(&["complete", "work"]).ok();
    assert_eq!(shown(&repo, &["work"])["completed"], true);
}

#[test]
fn bad_or_oversized_json_is_refused_and_the_old_record_stays() {
    let repo = Repo::new();
    repo.sessions(&["state", "show"]).fails();
    repo.save_state("work", &json!({"model": "old"}));
    let before = shown(&repo, &[]);
    for bad in ["", "{", "[]", "{} {}", r#"{"messages": 1}"#, r#"{"completed": "yes"}"#, r#"{"session_id": "other"}"#] {
        repo.sessions(&["state", "save", "work"]).stdin(bad).fails();
    }
    repo.script("git session-worktree state save work </dev/zero").fails().err_has("128 MiB");
    repo.sessions(&["state", "save", "work"])
        .stdin(json!({"model": "x".repeat(20_000)}).to_string())
        .full_disk(8192)
        .fails();
    assert_eq!(shown(&repo, &[]), before);
}

#[test]
fn saves_at_the_same_time_leave_one_whole_record() {
    let repo = Repo::new();
    let record = |number: usize| json!({"user_task": number.to_string(), "messages": vec![number; 20_000]}).to_string();
    let saves: Vec<_> =
        (0..8).map(|number| repo.sessions(&["state", "save", "work"]).stdin(record(number)).spawn()).collect();
    saves.into_iter().for_each(|save| drop(save.wait().exited(0)));
    let state = shown(&repo, &[]);
    assert_eq!(state["user_task"], state["messages"][19_999].to_string());
    assert_eq!(repo.session("work")["task"], state["user_task"]);
}

#[test]
fn resume_picks_the_newest_incomplete_session_and_names_the_others() {
    let repo = Repo::new();
    repo.sessions(&["resume"]).fails().err_has("no incomplete");
    let [_, crashed, _, _] = ["older", "crashed", "finished", "removed"].map(|id| repo.add_with_commit(id));
    repo.sh("git session-worktree complete finished; git session-worktree remove removed");
    let file = format!("{RECORDS}/crashed/session.json");
    let mut stored: Value = serde_json::from_str(&repo.read(&file)).unwrap();
    (stored["resume_command"], stored["later_field"]) = (json!("agent --resume 1"), json!([1]));
    repo.write(&file, stored.to_string());
    let resumed = repo
        .sessions(&["resume"])
        .ok()
        .err_has("removed")
        .err_has("older")
        .err_lacks("finished")
        .err_has("agent --resume 1");
    assert_eq!(resumed.stdout.trim_end(), crashed.root.to_str().unwrap());
    assert!(repo.read(&file).contains("later_field"));
}

#[test]
fn the_journal_stands_in_for_a_damaged_or_missing_record() {
    let repo = Repo::new();
    let [open, _, _] = ["open|`x`", "done", "removed"].map(|id| repo.add(&[id]).write("new.txt", id).root.clone());
    repo.sh("git session-worktree complete done; git session-worktree remove removed");
    let journal = repo.read(format!("{RECORDS}/done/STATUS.md"));
    assert!(journal.contains("| Session | `done` |") && journal.contains("| Phase | `completed` |"), "{journal}");
    repo.save_state("healthy", &json!({"completed": true}));
    repo.sh(&format!("cd {RECORDS}; rm done/session.json; for file in open*/session.json removed/session.json; do echo '{{' >$file; done"));

    assert_eq!(repo.names(), ["done", "healthy", "open-x", "removed"]);
    assert_eq!(["done", "open|`x`"].map(|id| repo.session(id)["completed"].clone()), [true, false]);
    repo.sessions(&["list"]).ok().out_has("damaged");
    assert_eq!(repo.sessions(&["resume"]).text(), open.to_str().unwrap());
    assert_eq!(repo.add(&["removed"]).read("new.txt"), "removed");

    repo.write(format!("{RECORDS}/healthy/state.json"), "{")
        .sessions(&["state", "show", "healthy"])
        .fails()
        .err_has("damaged");
    repo.save_state("healthy", &json!({}));
}

#[test]
fn a_newer_format_is_refused_and_left_untouched() {
    let repo = Repo::new();
    for (id, file) in [("small", "session.json"), ("large", "state.json")] {
        repo.save_state(id, &json!({}));
        let file = format!("{RECORDS}/{id}/{file}");
        repo.write(&file, r#"{"version":2,"new":true}"#);
        repo.sessions(&["state", "show", id]).fails().err_has("version 2");
        repo.sessions(&["state", "save", id]).stdin("{}").fails().err_has("version 2");
        assert_eq!(repo.read(&file), r#"{"version":2,"new":true}"#);
    }
    repo.sessions(&["list"]).ok().out_has("large").err_has("version 2");
}

#[test]
fn a_milestone_knows_its_session_and_keeps_that_moments_messages_to_itself() {
    let repo = Repo::new();
    let session = repo.add(&["0a1b2c3d-0000-4000-8000-000000000001"]);
    session.save_state("0a1b2c3d", &json!({"user_task": "hush", "messages": ["hush 1", "hush 2"]}));
    let saved = session.save("early");
    assert_eq!((&saved["session"], &saved["message_index"]), (&repo.session("0a1b2c3d")["id"], &json!(2)));
    assert_eq!(repo.save("outside")["session"], Value::Null);
    assert_eq!(repo.milestone(&["log", "--session", "0a1b2c3d"]).json()[0]["name"], "early");
    session.save_state("0a1b2c3d", &json!({"messages": [1, 2, 3], "completed": true}));
    repo.sessions(&["prune", "--keep", "0"]).ok();
    assert!(repo.names().is_empty());
    assert_eq!(shown(&repo, &["--at", "early"])["messages"], json!(["hush 1", "hush 2"]));
    repo.git(&["cat-file", "--batch-all-objects", "--batch"]).ok().out_lacks("hush");

    repo.unchanged_by(|| repo.milestone(&["save", "never", "--session", "nope"]).fails().err_has("nope"));
    repo.milestone(&["show", "never"]).fails();
    repo.milestone(&["log", "--session", "nope"]).fails();
}

#[test]
fn restoring_a_milestone_brings_its_messages_back_and_that_can_be_taken_back() {
    let repo = Repo::new();
    let say = |messages: Value| {
        repo.sessions(&["state", "save", "chat"]).stdin(json!({"messages": messages}).to_string()).ok();
    };
    let now = || (shown(&repo, &["chat"])["messages"].clone(), repo.read("a.txt"));
    say(json!(["one"]));
    repo.write("a.txt", "1").save("first");
    say(json!(["one", "two"]));
    repo.write("a.txt", "2");

    repo.milestone(&["restore", "first", "--dry-run"]).ok();
    repo.milestone(&["restore", "first", "--files-only"]).ok();
    assert_eq!(now(), (json!(["one", "two"]), "1".into()));
    repo.write("a.txt", "2").milestone(&["restore", "first", "--conversation-only"]).ok();
    assert_eq!(now(), (json!(["one"]), "2".into()));

    say(json!(["one", "three"]));
    let said = repo.milestone(&["restore", "first"]).ok().stderr;
    assert_eq!(now(), (json!(["one"]), "1".into()));
    repo.milestone(&["restore", "first"]).ok().err_lacks("messages");
    repo.milestone(&["prune"]).ok();
    for undo in said.lines().filter_map(|line| line.split_once(" back: ")) {
        repo.sh(undo.1);
    }
    assert_eq!(now(), (json!(["one", "three"]), "2".into()));
}
