//! `git milestone diff`.

use serde_json::json;

use super::common::*;
use crate::support::Repo;

#[test]
fn diff_compares_a_snapshot_with_the_files_on_disk_untracked_ones_too() {
    let repo = Repo::new();
    repo.write("notes.md", "same\n").save("start");
    repo.write("a.txt", "one\ntwo\n").write("new.txt", "new\n").remove("b.txt");
    let diff = repo.unchanged_by(|| repo.milestone(&["diff", "start"]).json());
    let rows = diff["files"].as_array().unwrap().iter();
    let rows: Vec<_> =
        rows.map(|row| json!([row["path"], row["status"], row["insertions"], row["deletions"]])).collect();
    let expected =
        [json!(["a.txt", "modified", 2, 1]), json!(["b.txt", "deleted", 0, 1]), json!(["new.txt", "added", 1, 0])];
    assert_eq!(rows, expected);
    assert_eq!(repo.log().len(), 1, "looking is not a step");
}

#[test]
fn diff_without_arguments_starts_at_the_latest_snapshot() {
    let repo = Repo::new();
    repo.write("a.txt", "saved\n").save("start");
    assert_eq!(repo.milestone(&["diff"]).text(), "");
    repo.write("b.txt", "since\n");
    assert_eq!(paths(&repo.milestone(&["diff"]).json()["files"]), ["b.txt"]);
}

#[test]
fn two_snapshots_give_gits_own_patch_and_stat_under_the_users_settings() {
    let repo = Repo::new();
    repo.sh("git config diff.noprefix true");
    repo.save("one");
    repo.sh(MESS);
    repo.save("two");
    repo.write("a.txt", "in neither\n");
    assert_eq!(repo.sh("git milestone diff one two"), repo.sh("git diff milestones/one milestones/two"));
    assert_eq!(repo.sh("git milestone diff one two --stat"), repo.sh("git diff --stat milestones/one milestones/two"));
}

#[test]
fn a_rename_has_its_old_path() {
    let repo = Repo::new();
    let id = repo.write("old.txt", "line\n".repeat(20)).checkpoint();
    repo.sh("mv old.txt new.txt");
    let files = &repo.milestone(&["diff", &id]).json()["files"];
    assert_eq!(paths(files), ["new.txt"]);
    assert_eq!(files[0]["status"], "renamed");
    assert_eq!(files[0]["old_path"], "old.txt");
}

#[test]
fn pathspecs_are_relative_to_the_current_directory() {
    let repo = Repo::new();
    repo.save("start");
    repo.write("a.txt", "top\n").write("dir/a.txt", "inner\n");
    for (pathspec, expected) in
        [("a.txt", "dir/a.txt"), (".", "dir/a.txt"), ("../a.txt", "a.txt"), (":/a.txt", "a.txt")]
    {
        let diff = repo.milestone(&["diff", "start", "--", pathspec]).cwd("dir").json();
        assert_eq!(paths(&diff["files"]), [expected], "{pathspec}");
    }
    let patch = repo.milestone(&["diff", "start", "--", "a.txt"]).cwd("dir").ok();
    patch.out_has("+inner").out_lacks("+top");
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let repo = Repo::new();
    repo.milestone(&["save", "start", "-m", &"words ".repeat(10_000)]).ok();
    repo.write("long.txt", "line\n".repeat(50_000));
    for command in ["diff start", "log --json"] {
        let output = repo.script(&format!("git milestone {command} | head -c 1")).ok();
        assert_eq!((output.bytes.len(), &*output.stderr), (1, ""), "{command}");
    }
}

#[test]
fn a_path_without_its_dashes_is_restored_and_explained_by_diff() {
    let repo = Repo::new();
    repo.save("start");
    repo.write("a.txt", "edited\n").write("b.txt", "edited\n");
    repo.milestone(&["diff", "start", "a.txt"]).fails().err_has("write -- before it");
    repo.milestone(&["restore", "start", "a.txt"]).ok();
    assert_eq!(repo.sh("git status --porcelain"), " M b.txt");
}
