//! The log as a story, `grep`, `show <snapshot>:<path>`, times, and deleting from a remote.

use std::time::Duration;

use super::with_history;
use crate::api::server::each;
use crate::guard::helpers::guarded;
use crate::support::{Repo, text};

/// Each row's words, without its id, time, branch and counts.
fn story(repo: &Repo, flags: &[&str]) -> Vec<String> {
    let rows = repo.milestone(&["log"]).args(flags).lines().into_iter().skip(1);
    rows.map(|row| row.split("  ").filter(|cell| !cell.is_empty()).nth(3).unwrap().trim().to_owned()).collect()
}

/// A time that falls after all that has happened and before all that follows.
fn moment() -> String {
    std::thread::sleep(Duration::from_millis(1100));
    let now = chrono::Local::now().to_rfc3339();
    std::thread::sleep(Duration::from_millis(1100));
    now
}

#[test]
fn the_log_has_a_row_for_each_thing_that_was_done() {
    let repo = with_history();
    let since = moment();
    repo.sh(
        "git pull -q; git commit -q --allow-empty -m Work; git commit -q --amend --allow-empty -m Better; git push -q
        git branch -qD feature; echo x >>a.txt; git reset -q --hard; git rewind; git checkout -q .",
    );
    let mut rows = story(&repo, &["--since", &since]);
    assert!(rows.remove(1).starts_with("before rewind to "), "{rows:?}");
    let expected = [
        "before \"git checkout -q .\"",
        "before \"git reset -q --hard\"",
        "deleted the branch feature",
        "git push to origin/main",
        "git commit (amend): Better",
        "git commit: Work",
        "before \"git pull -q\"",
    ];
    assert_eq!(rows, expected);
    assert_eq!(story(&repo, &["--until", &since, "-n", "2"]), ["checkpoint", "before \"git stash -q\""]);
    repo.milestone(&["log", "-p", "--until", &since]).ok().out_has("\n+feature\n");
}

#[test]
fn grep_finds_each_version_once_and_agrees_with_git_grep() {
    let repo = guarded();
    let ids: Vec<_> = ["fn lost() {}\n", "// fn Lost(x)\r\n", "fn lost() {}\n", "gone\n"]
        .map(|text| repo.write("a.txt", text).checkpoint())
        .into();
    let found = repo.milestone(&["grep", "-i", "fn lost"]).json();
    assert_eq!(each(&found, "id"), [ids[2].clone(), ids[1].clone()]);
    assert_eq!(found[1]["matches"], serde_json::json!([{"line": 1, "text": "// fn Lost(x)"}]));
    repo.write("a.txt", "fn lost() {}\n");
    for pattern in [&["lost()"][..], &["-E", "lost()"], &["-F", "l.st"], &["l\\(o\\|a\\)st"], &["-w", "los"]] {
        let status = |words: &[&str]| repo.git(words).args(pattern).args(&["--", "a.txt"]).run().status.code();
        assert_eq!(status(&["milestone", "grep"]), status(&["grep"]), "{pattern:?}");
    }
    repo.milestone(&["grep", "lost", "--", "dir"]).fails().err_has("no version of any file matches");
    repo.milestone(&["grep", "-E", "("]).fails().err_has("cannot search");
    assert_eq!(each(&repo.milestone(&["log", "-S", "lost"]).json(), "id"), ids.into_iter().rev().collect::<Vec<_>>());
}

#[test]
fn show_prints_a_file_byte_for_byte() {
    let repo = guarded();
    repo.write(".gitignore", ".env\n").write(".env", "KEY\n").write("dir/odd:name", b"\xff\r\n").sh("git clean -qfdx");
    let id = text(&repo.log()[0]["id"]);
    let show = |path: &str| repo.milestone(&["show", &format!("{id}:{path}")]).cwd(repo.path("dir"));
    for path in ["dir/odd:name", "./odd:name", "../dir/odd:name"] {
        assert_eq!(show(path).ok().bytes, b"\xff\r\n");
    }
    assert_eq!(show(".env").text(), "KEY");
    show("missing").fails().err_has("has no file missing");
}

#[test]
fn a_time_gives_the_files_as_a_command_had_left_them() {
    let repo = with_history();
    repo.sh("echo discarded >>a.txt; git switch -qf feature");
    let (time, expected) = (moment(), repo.read("a.txt"));
    assert_eq!(repo.milestone(&["show", &format!("{time}:feature.txt")]).text(), "feature");
    repo.write("a.txt", "later\n").commit("Later");
    repo.milestone(&["restore", &time, "--", "a.txt"]).ok();
    assert_eq!(repo.read("a.txt"), expected);
    repo.milestone(&["restore", "2999-01-01 10:00"]).fails().err_has("is in the future").err_has("yesterday 15:00");
}

#[test]
fn a_deleted_milestone_stays_deleted_on_both_sides() {
    let repo = with_history();
    let on_remote = || repo.sh("git -C ../origin for-each-ref --format='%(refname:short)' refs/milestones");
    repo.sh("git milestone save one; git milestone save two; git milestone push; git milestone delete one");
    repo.milestone(&["fetch"]).ok().err_has("Left out what you deleted here: one");
    assert_eq!(each(&repo.milestone(&["list"]).json(), "name"), ["two"]);
    repo.milestone(&["fetch", "one"]).ok();
    repo.milestone(&["push", "--delete", "one"]).ok().err_has("Deleted one from origin");
    assert_eq!((on_remote(), repo.milestone(&["list"]).json().as_array().unwrap().len()), ("milestones/two".into(), 2));
    repo.milestone(&["push", "--delete"]).fails().err_has("no milestone is named");
}

#[test]
fn status_and_doctor_name_only_what_is_not_covered() {
    let repo = guarded();
    for command in ["status", "doctor"] {
        repo.milestone(&[command]).ok().out_has("shell-init").out_has("git milestone watch").out_lacks("hooks install");
        let in_shell = format!("eval \"$(git milestone shell-init bash)\"; git milestone {command}");
        repo.command("bash").args(&["-c", &in_shell]).ok().out_lacks("shell-init");
    }
}
