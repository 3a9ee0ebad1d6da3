//! What a snapshot still notes about the directories that it does not visit.

use super::helpers::*;
use crate::support::{Repo, text, wait_until};

fn saved(repo: &Repo, record: &serde_json::Value, path: &str) -> String {
    repo.peek(&["show", &format!("{}:files/{path}", text(&record["oid"]))]).text()
}

#[test]
fn a_checkpoint_skips_unchanged_files_but_a_milestone_looks_at_all() {
    let repo = Watched::new();
    let mut round = 0;
    // A write through a link outside the worktree causes no event, so it shows who looked.
    repo.sh("ln dir/c.txt ../link");
    wait_until("a checkpoint relies on the watcher", || {
        round += 1;
        repo.checkpoint();
        repo.sh(&format!("echo {round} >../link; echo {round} >a.txt"));
        let record = repo.milestone(&["checkpoint"]).json();
        assert_eq!(saved(&repo, &record, "a.txt"), round.to_string());
        saved(&repo, &record, "dir/c.txt") != round.to_string()
    });
    repo.save("all");
    assert_eq!(repo.peek(&["show", "milestones/all:dir/c.txt"]).text(), round.to_string());
}

#[test]
fn ignored_files_in_an_unvisited_directory_are_saved_before_a_clean() {
    let repo = Watched::new();
    repo.write(".gitignore", "*.env\n").write("dir/deep/kept", "1\n").write("dir/deep/secret.env", "key\n");
    repo.prime();
    repo.sh("git clean -qfdX");
    assert!(!repo.exists("dir/deep/secret.env"));
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("dir/deep/secret.env"), "key\n");
}

#[test]
fn an_ignore_file_that_ignores_itself_still_protects_from_a_restore() {
    let repo = Watched::new();
    repo.write("dir/cache/.gitignore", ".gitignore\nold\n").checkpoint();
    repo.write("dir/cache/.gitignore", ".gitignore\nnew\n").checkpoint();
    // The second checkpoint added no record, so nothing holds the rules that it found.
    repo.sh("git gc -q --prune=now");
    repo.write("a.txt", "1\n").checkpoint();
    let unvisited = repo.write("a.txt", "22\n").checkpoint();
    repo.remove("dir/cache/.gitignore").write("dir/cache/old", "1\n").write("dir/cache/new", "1\n");
    repo.milestone(&["restore", &unvisited]).ok();
    assert_eq!([repo.exists("dir/cache/old"), repo.exists("dir/cache/new")], [false, true]);
    repo.fsck();
}

#[test]
fn what_is_skipped_stays_skipped_and_is_named_once() {
    let limits = "[checkpoint]\nmax_file_size = 100\nmax_untracked_files = 5\n";
    let repo = Watched::unstarted(Repo::new(), &format!("{NO_CHECKPOINTS}{limits}"));
    repo.write("dir/deep/large", [0; 200]).sh("mkdir -p new/a new/b; touch new/a/1 new/a/2; git init -q dir");
    repo.start();
    repo.milestone(&["checkpoint"]).ok().err_has("dir/deep/large").err_has("dir/.git").err_lacks("too many");
    // Only together with the unchanged files is the directory over the limit.
    repo.sh("touch new/b/3 new/b/4");
    repo.milestone(&["checkpoint"]).ok().err_has("too many").err_lacks("large");
    let watched = repo.write("a.txt", "edited\n").checkpoint();
    repo.milestone(&["watch", "stop"]).ok();
    assert_eq!(repo.checkpoint(), watched, "a full scan found something else");
}

#[test]
fn new_attributes_reach_unchanged_files() {
    let repo = Watched::new();
    repo.write("dir/deep/lines.txt", "one\r\ntwo\r\n");
    repo.prime();
    repo.check_steps(&["echo '*.txt text' >.gitattributes", "echo '*.txt -text' >.git/info/attributes"]);
}

#[test]
fn rules_that_move_to_another_directory_apply_anew() {
    let repo = Watched::new();
    repo.write(".gitignore", "/dir/deep/new\n").write("dir/deep/new", "1\n");
    repo.prime();
    repo.check_steps(&["mv .gitignore dir/", "mv dir/.gitignore ."]);
}

#[test]
fn directories_hundreds_of_levels_deep() {
    let repo = Watched::new();
    let file = format!("{}file", "d/".repeat(500));
    for content in ["first", "second"] {
        let record = repo.write(&file, content).milestone(&["checkpoint"]).json();
        assert_eq!(saved(&repo, &record, &file), content);
    }
}
