//! Submodules, and worktrees that come and go.

use super::helpers::{add_work, globally_guarded, guard_log, guarded};
use crate::support::{Repo, text};

fn edited_submodule(repo: &Repo) -> Repo {
    repo.sandbox.init("library").seed();
    repo.git(&["submodule", "add", "../library", "lib"]).ok();
    repo.commit("Add the library");
    let submodule = Repo::at(repo.sandbox.clone(), repo.path("lib"));
    add_work(&submodule);
    submodule
}

#[test]
fn a_recursive_reset_checkpoints_the_submodule_once() {
    for repo in [guarded(), globally_guarded()] {
        let submodule = edited_submodule(&repo);
        let (before, earlier) = (submodule.state(), guard_log(&submodule).len());
        repo.git(&["reset", "--hard", "--recurse-submodules"]).ok();
        assert_eq!(submodule.read("a.txt"), "a\n");
        assert_eq!(guard_log(&submodule).len(), earlier + 1);
        submodule.rewind(&[]).ok();
        submodule.assert_files(&before);
        assert_eq!(submodule.state().index, before.index);
    }
}

#[test]
fn a_reset_that_recurses_by_config_does_too() {
    let repo = guarded();
    let submodule = edited_submodule(&repo);
    let before = submodule.state();
    repo.sh("git config submodule.recurse true; git reset --hard");
    assert_eq!(submodule.read("a.txt"), "a\n");
    submodule.rewind(&[]).ok();
    submodule.assert_files(&before);
}

#[test]
fn edits_survive_deinit() {
    for repo in [guarded(), globally_guarded()] {
        let submodule = edited_submodule(&repo);
        let before = submodule.state();
        repo.git(&["submodule", "deinit", "-f", "lib"]).ok();
        assert!(!submodule.exists("a.txt"));
        repo.git(&["submodule", "update", "--init"]).ok();
        submodule.rewind(&[]).ok();
        submodule.assert_files(&before);
    }
}

#[test]
fn adding_a_worktree_records_no_empty_state() {
    let linked = guarded().worktree("linked");
    assert_eq!(linked.log().len(), 0);
}

/// The newest record, in any worktree, whose message has these words.
pub fn find_anywhere(repo: &Repo, words: &str) -> String {
    let log = repo.milestone(&["log", "--all"]).json();
    let mut records = log.as_array().unwrap().iter();
    let found = records.find(|record| text(&record["message"]).contains(words));
    text(&found.unwrap_or_else(|| panic!("no {words:?} in {log}"))["id"])
}

#[test]
fn removing_a_worktree_saves_its_ignored_files() {
    let main = guarded();
    main.write(".gitignore", ".env\n").commit("Ignore");
    main.worktree("linked").write(".env", "KEY=secret\n");
    let said = main.git(&["worktree", "remove", "../linked"]).ok().stderr;
    let rescued = main.sh(said.split_once(" back: ").unwrap().1);
    assert_eq!(main.read(format!("{rescued}/.env")), "KEY=secret\n");
    let id = find_anywhere(&main, "worktree remove");
    main.milestone(&["restore", &id, "--", ".env"]).ok();
    assert_eq!(main.read(".env"), "KEY=secret\n");
}

#[test]
fn a_removed_worktrees_timeline_outlives_it_and_is_not_inherited() {
    let main = guarded();
    let linked = main.worktree("linked");
    add_work(&linked);
    let before = linked.state();
    linked.sh("git checkout -f; git clean -fd");
    main.sh("git worktree remove ../linked; git branch -D linked; git gc -q --prune=now");

    let successor = main.worktree("linked");
    assert_eq!(successor.log().len(), 0);
    successor.unchanged_by(|| successor.rewind(&[]).fails());

    let id = find_anywhere(&main, "checkout -f");
    main.milestone(&["restore", &id]).ok();
    main.assert_files(&before);
}
