//! Giving, changing and removing milestones' names.

use super::common::*;
use crate::support::{Repo, text};

#[test]
fn words_become_the_message_and_either_spelling_finds_the_milestone() {
    let repo = Repo::new();
    let saved = repo.save("Before the refactor");
    assert_eq!(saved["name"], "before-the-refactor");
    assert_eq!(saved["message"], "Before the refactor");
    for spelling in ["Before the refactor", "before-the-refactor"] {
        assert_eq!(repo.milestone(&["show", spelling]).json()["id"], saved["id"]);
    }
}

#[test]
fn a_name_is_made_up_when_none_is_given() {
    let repo = Repo::new();
    let names = [(); 2].map(|()| text(&repo.milestone(&["save"]).json()["name"]));
    assert_ne!(names[0], names[1]);
    for name in names {
        repo.rev(&format!("refs/milestones/{name}"));
    }
}

#[test]
fn any_words_give_a_valid_ref_or_a_clear_error() {
    let repo = Repo::new();
    let long = "long ".repeat(100);
    for words in
        ["../../heads/main", "x.lock", "a@{1}..b~^:?*[", "$(touch made)", "two\nlines", "保存", "...", "", &long]
    {
        let output = repo.unchanged_by(|| repo.milestone(&["save", words, "--json"]).run());
        if output.status.success() {
            let saved = output.json();
            let name = format!("refs/milestones/{}", text(&saved["name"]));
            assert_eq!(saved["oid"], repo.rev(&name), "{words:?}");
        } else {
            output.err_has("error:");
        }
    }
    repo.fsck();
}

#[test]
fn a_taken_name_is_refused_until_forced_and_the_old_state_stays_on_the_timeline() {
    let repo = Repo::new();
    let old = repo.write("a.txt", "old\n").save("work");
    repo.write("a.txt", "new\n");
    refused(&repo, repo.milestone(&["save", "work"])).err_has("work").err_has("--force");
    assert_eq!(old["oid"], repo.rev("milestones/work"));

    repo.milestone(&["save", "work", "--force"]).ok();
    assert_eq!(repo.sh("git show milestones/work:a.txt"), "new");
    assert_eq!(milestone_names(&repo), ["work"]);
    repo.sh(COLLECT_GARBAGE);
    restore(&repo, &text(&old["id"]));
    assert_eq!(repo.read("a.txt"), "old\n");
}

#[test]
fn naming_a_checkpoint_uses_its_files_and_its_head_not_todays() {
    let repo = Repo::new();
    repo.sh(MESS);
    let (saved, tree) = (repo.state(), tree_by_git(&repo));
    let id = repo.checkpoint();
    repo.sh(WIPE);
    repo.write("a.txt", "later\n").commit("Later");
    repo.unchanged_by(|| repo.milestone(&["name", &id, "kept"]).ok());
    assert_eq!(milestone_names(&repo), ["kept"]);
    assert_eq!(repo.rev("milestones/kept^{tree}"), tree);
    assert_eq!(repo.rev("milestones/kept^"), saved.head);
    refused(&repo, repo.milestone(&["name", &id, "kept"])).err_has("kept");
    repo.milestone(&["restore", "kept", "--head"]).ok();
    repo.assert_state(&saved);
}

#[test]
fn rename_keeps_the_snapshot_and_its_note() {
    let repo = Repo::new();
    repo.git(&["session-worktree", "add", "--no-worktree", "agent-1"]).ok();
    let saved = repo.milestone(&["save", "old", "--session", "agent-1"]).json();
    repo.sh("git pack-refs --all");
    repo.milestone(&["rename", "old", "new"]).ok();
    assert_eq!(repo.sh("git for-each-ref --format='%(refname)' refs/milestones/"), "refs/milestones/new");
    let shown = repo.milestone(&["show", "new"]).json();
    assert_eq!((&shown["id"], &shown["session"]), (&saved["id"], &saved["session"]));
    assert_eq!(repo.log()[0]["name"], "new");
    repo.sh("git notes --ref milestones show refs/milestones/new");
}

#[test]
fn rename_refuses_a_taken_or_unknown_name() {
    let repo = Repo::new();
    let (one, two) = (repo.save("one"), repo.save("two"));
    refused(&repo, repo.milestone(&["rename", "one", "two"])).err_has("two");
    refused(&repo, repo.milestone(&["rename", "absent", "three"])).err_has("absent");
    assert_eq!(one["oid"], repo.rev("milestones/one"));
    assert_eq!(two["oid"], repo.rev("milestones/two"));
}

#[test]
fn delete_removes_every_name_given_and_frees_it() {
    let repo = Repo::new();
    repo.save("one");
    repo.sh("git pack-refs --all");
    repo.save("two");
    repo.save("three");
    repo.unchanged_by(|| repo.milestone(&["delete", "one", "three"]).ok());
    assert_eq!(milestone_names(&repo), ["two"]);
    assert_eq!(repo.sh("git for-each-ref --format='%(refname)' refs/milestones/"), "refs/milestones/two");
    refused(&repo, repo.milestone(&["delete", "one"])).err_has("one");
    repo.save("one");
}

#[test]
fn words_too_long_for_a_message_make_no_name() {
    let repo = Repo::new();
    let id = repo.checkpoint();
    refused(&repo, repo.milestone(&["name", &id, &"word ".repeat(14_000)])).err_has("over 64 KiB");
    assert!(milestone_names(&repo).is_empty());
}
