use serde_json::json;

use super::driver::{Ask, Driver, everywhere};
use crate::agents::agent::Agent;
use crate::api::server::{Server, each};
use crate::support::{Repo, text};

const TIMELINE_REF: &str = "refs/milestones-timeline";

fn enter_session(driver: &mut Driver, id: &str) {
    let path = driver.repo.git(&["session-worktree", "add", id]).text();
    (driver.repo, driver.session) = (Repo::at(driver.repo.sandbox.clone(), path.into()), id.into());
}

#[test]
fn saving_listing_and_comparing() {
    everywhere(|driver| {
        driver.repo.write("a.txt", "edited\n").write("new.txt", "new\n").sh("git init -q nested");
        driver.save("First try");
        driver.repo.sh("mv new.txt moved.txt; echo more >>a.txt");
        assert_eq!(each(&driver.ask(Ask::Diff("first-try".into())), "status"), ["modified", "renamed"]);
        driver.save("second");
        assert_eq!(driver.ask(Ask::Save("second".into()))["error"], "the milestone \"second\" already exists");
        assert_eq!(each(&driver.ask(Ask::Milestones), "name"), ["second", "first-try"]);
        driver.ask(Ask::Timeline);
    });
}

#[test]
fn restoring_and_rewinding() {
    everywhere(|driver| {
        driver.repo.write("a.txt", "saved\n").write("new.txt", "saved\n").sh("git add new.txt");
        driver.save("good");
        driver.repo.write("a.txt", "later\n").remove("new.txt");
        assert_eq!(driver.ask(Ask::Restore(json!({"oid": "good", "dry_run": true})))["changed"], true);
        assert!(driver.ask(Ask::Restore(json!({"oid": "good", "merge": true})))["error"].is_string());
        driver.ask(Ask::Restore(json!({"oid": "good", "paths": ["new.txt"]})));
        assert_eq!([driver.repo.read("a.txt"), driver.repo.read("new.txt")], ["later\n", "saved\n"]);
        let safety = text(&driver.ask(Ask::Restore(json!({"oid": "good"})))["safety"]);
        driver.ask(Ask::Rewind(safety));
        assert_eq!(driver.repo.read("a.txt"), "later\n");
        driver.repo.commit("Later");
        assert_eq!(each(&driver.ask(Ask::Restore(json!({"oid": "good", "head": true})))["refs"], "name").len(), 1);
        assert!(driver.ask(Ask::Rewind("goood".into()))["error"].is_string());
        driver.ask(Ask::Timeline);
    });
}

#[test]
fn a_read_repairs_a_deleted_timeline_ref_before_git_gc_takes_the_checkpoints() {
    everywhere(|driver| {
        let id = driver.repo.write("a.txt", "only in a checkpoint\n").checkpoint();
        driver.repo.git(&["update-ref", "-d", TIMELINE_REF]).ok();
        driver.ask(Ask::Milestones);
        driver.repo.sh("git reset -q --hard; git gc -q --prune=now");
        driver.ask(Ask::Rewind(id));
        assert_eq!(driver.repo.read("a.txt"), "only in a checkpoint\n");
    });
}

#[test]
fn a_milestone_keeps_its_sessions_messages() {
    everywhere(|driver| {
        enter_session(driver, "login");
        let store = |words: &str| {
            let record = json!({"messages": [{"role": "user", "content": words}]}).to_string();
            driver.repo.git(&["session-worktree", "state", "save", "login"]).stdin(record).ok();
        };
        store("then");
        assert_eq!(driver.ask(Ask::Save("kept".into()))["session"], "login");
        store("now");
        let kept = driver.repo.git(&["session-worktree", "state", "show", "--at", "kept"]).json();
        assert_eq!(kept["messages"][0]["content"], "then");
    });
}

#[test]
fn a_milestone_is_deleted_by_name_id_or_oid_and_never_by_time() {
    everywhere(|driver| {
        for (field, length) in [("name", 4), ("id", 12), ("id", 7), ("oid", 40), ("oid", 9)] {
            let word = text(&driver.ask(Ask::Save("gone".into()))[field])[..length].to_owned();
            assert_eq!(driver.ask(Ask::Delete("0s".into()))["error"], "no milestone named \"0s\"");
            assert_eq!(driver.ask(Ask::Delete(word))["name"], "gone", "by {field}");
        }
        assert_eq!(driver.ask(Ask::Milestones), json!([]));
        assert!(driver.ask(Ask::Delete(driver.repo.write("a.txt", "x").checkpoint()))["error"].is_string());
    });
}

#[test]
fn a_named_checkpoint_is_still_the_guards() {
    everywhere(|driver| {
        driver.repo.sh("git milestone hooks install; echo edit >a.txt; git reset -q --hard");
        let id = text(&driver.ask(Ask::GuardTimeline)[0]["id"]);
        driver.ask(Ask::Name(id, "rescued".into()));
        driver.save("other");
        assert_eq!(each(&driver.ask(Ask::GuardTimeline), "name"), ["rescued"]);
    });
}

#[test]
fn saving_the_hook_the_badge_and_a_rewind_agree_on_the_current_session() {
    let repo = Repo::new();
    let (first, second) = (Agent::new(&repo, "first"), Agent::new(&repo, "second"));
    first.turn("one", "echo 1 >one");
    second.turn("two", "echo 2 >two");
    let assert_current = |conversation: &str, expected: &str| {
        let git = |words: &[&str]| repo.git(words).env("CLAUDE_CODE_SESSION_ID", conversation);
        git(&["milestone", "agent-save"]).stdin("").ok();
        let found = [
            text(&repo.log()[0]["session"]),
            text(&git(&["milestone", "save"]).json()["session"]),
            text(&git(&["session-worktree", "badge"]).json()["id"]),
            text(&git(&["rewind", "--prompts", "--list"]).json()[0]["session"]),
        ];
        assert_eq!(found, [expected; 4]);
    };
    assert_current("unknown", "second");
    assert_current("first", "first");
    first.turn("three", "echo 3 >three");
    assert_current("unknown", "first");
}

#[test]
fn an_unreadable_session_is_reported_by_the_command_and_the_api() {
    let repo = Repo::new();
    repo.git(&["session-worktree", "add", "later", "--no-worktree"]).ok();
    repo.write(".git/milestones/sessions/later/session.json", r#"{"version": 99}"#);
    let listed = Server::of(&repo).get("/sessions");
    assert_eq!(each(&listed, "id"), ["main", "later"]);
    repo.git(&["session-worktree", "list"]).ok().err_has(&format!("warning: {}", text(&listed[1]["error"])));
}

#[test]
fn a_hint_names_options_and_commands_as_its_front_end_has_them() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let hint = |request: &str, body: &str, status| text(&server.send(request, body).json(status)["hint"]);
    repo.write("a.txt", "saved\n").save("taken");
    repo.milestone(&["save", "taken"]).fails().err_has("hint: pick another name, or replace it with --force\n");
    assert_eq!(
        hint("POST /sessions/main/save", r#"{"name": "taken"}"#, 409),
        r#"pick another name, or replace it with "force""#
    );
    assert_eq!(hint("GET /sessions/nobody", "", 404), "see them with: GET /sessions?all=true");
    assert_eq!(
        hint("POST /sessions", r#"{"from": "nowhere"}"#, 404),
        r#"give "from" a branch, a tag, a commit, or a snapshot from: GET /sessions/{id}/timeline"#
    );
    repo.write("a.txt", "overlapping\n");
    assert_eq!(
        hint("POST /sessions/main/restore", r#"{"oid": "taken", "merge": true}"#, 409),
        concat!(
            r#"nothing was changed; edit those lines first, or choose with "conflict": "markers", "#,
            r#""conflict": "keep" (today's lines) or "conflict": "overwrite""#
        )
    );
    server.post("/sessions", json!({"id": "gone"}));
    server.delete("/sessions/gone");
    assert_eq!(hint("POST /sessions/gone/save", "{}", 409), "bring it back with: POST /sessions/gone/resume");
}

#[test]
fn a_full_disk_is_a_failure_and_no_conflict() {
    let repo = Repo::new();
    repo.write("large", std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 20).collect::<Vec<_>>());
    let server = Server::with(&repo, "", |command| command.full_disk(64 << 10));
    let error = server.send("POST /sessions/main/save", "{}").json(500);
    assert_eq!([&error["kind"], &error["hint"]], ["failed", "free some disk space, then run the command again"]);
}

#[test]
fn a_lock_that_git_holds_is_a_conflict() {
    let repo = Repo::new();
    repo.save("held");
    repo.write(".git/refs/milestones/held.lock", "");
    Server::of(&repo).send("DELETE /sessions/main/milestones/held", "").refused(409, "held.lock");
}

#[test]
fn a_session_whose_record_and_journal_are_damaged_is_found_by_its_worktree() {
    let repo = Repo::new();
    let path = repo.git(&["session-worktree", "add", "torn"]).text();
    repo.sh("cd .git/milestones/sessions/torn; echo junk | tee session.json >STATUS.md");
    assert_eq!(repo.git(&["session-worktree", "path", "torn"]).text(), path);
    let listed = &Server::of(&repo).get("/sessions")[1];
    assert_eq!(
        [&listed["worktree"], &listed["error"]],
        ["present", "its record is damaged, so details may be missing"]
    );
}

#[test]
fn the_hook_reads_a_name_in_any_encoding() {
    let repo = Repo::new();
    for (bytes, name) in [(&b"\xef\xbb\xbfone\r\n"[..], "one"), (b"\xff\xfet\0w\0o\0", "two")] {
        repo.milestone(&["agent-save"]).stdin(bytes).ok();
        assert_eq!(repo.log()[0]["message"], name);
    }
}
