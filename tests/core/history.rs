//! Which refs a rewind moves, and that no commit is dropped silently.

use super::common::*;
use crate::support::Repo;

/// `main` has the commits Start, One and Two; `side` has Start and Aside.
fn with_history() -> Repo {
    let repo = Repo::new();
    repo.sh("
        git switch -qc side; echo aside >b.txt; git commit -qam Aside
        git switch -q main; echo one >a.txt; git commit -qam One; echo two >a.txt; git commit -qam Two
    ");
    repo
}

/// A rewind takes back the whole of `command`, and a redo repeats it, even after garbage collection.
#[track_caller]
fn assert_taken_back(repo: &Repo, command: &str) {
    let before = repo.state();
    repo.checkpoint();
    repo.sh(command);
    let after = repo.state();
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
    repo.sh(COLLECT_GARBAGE);
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&after);
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
    repo.fsck();
}

#[test]
fn a_hard_reset_is_taken_back_with_the_edits_it_destroyed() {
    let repo = with_history();
    repo.sh(MESS);
    assert_taken_back(&repo, "git reset -q --hard HEAD~2");
}

#[test]
fn a_soft_reset_is_taken_back() {
    assert_taken_back(&with_history(), "git reset -q --soft HEAD~");
}

#[test]
fn a_merge_is_taken_back() {
    assert_taken_back(&with_history(), "git merge -q --no-edit side");
}

#[test]
fn a_rebase_is_taken_back() {
    assert_taken_back(&with_history(), "git rebase -q side");
}

#[test]
fn a_switch_is_taken_back_without_moving_either_branch() {
    assert_taken_back(&with_history(), "git switch -q side");
}

#[test]
fn a_switch_is_taken_back_when_the_reflog_expired_within_the_checkpoints_second() {
    let (repo, second) = (with_history(), "export GIT_COMMITTER_DATE='@4000000000 +0000'");
    let before = repo.sh(&format!("{second}; git commit -q --allow-empty -m Last; git rev-parse HEAD"));
    repo.checkpoint();
    repo.sh(&format!("{second}; git reflog expire --expire=all --all; git switch -q side; git rewind"));
    assert_eq!(repo.sh("git branch --show-current; git rev-parse HEAD"), format!("main\n{before}"));
}

#[test]
fn the_output_lists_the_ref_move_and_the_commits_that_leave() {
    let repo = with_history();
    let before = repo.rev("HEAD");
    repo.checkpoint();
    repo.sh("git merge -q -m 'Join the two' side");
    let plan = repo.unchanged_by(|| repo.rewind(&["--dry-run"]).json());
    let moves = plan["refs"].as_array().unwrap();
    let main = moves.iter().find(|step| step["name"].as_str().unwrap().ends_with("main")).unwrap();
    assert_eq!(main["from"], repo.rev("HEAD"));
    assert_eq!(main["to"], before);
    repo.rewind(&[]).ok().says("Join the two");
}

#[test]
fn a_plain_commit_stays_unless_head_is_asked_for() {
    let repo = Repo::new();
    let saved = repo.write("a.txt", "draft\n").state();
    let id = repo.checkpoint();
    repo.write("a.txt", "final\n").commit("Finish");
    let committed = repo.state();
    repo.rewind(&[]).ok().says("--head");
    assert_eq!(repo.rev("main"), committed.head);
    repo.assert_files(&saved);
    repo.rewind(&["--redo"]).ok();

    repo.rewind(&["--to", &id, "--head"]).ok().says("Finish");
    repo.assert_state(&saved);
    repo.sh(COLLECT_GARBAGE);
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&committed);
    repo.fsck();
}

#[test]
fn a_reset_is_not_taken_back_once_a_commit_stands_on_it() {
    let repo = with_history();
    let saved = repo.state();
    repo.checkpoint();
    repo.sh("git reset -q --hard HEAD~2");
    let since = repo.write("b.txt", "since\n").commit("Since");
    repo.rewind(&[]).ok();
    assert_eq!(repo.rev("main"), since);
    repo.assert_files(&saved);
}

#[test]
fn no_head_changes_only_files() {
    let repo = with_history();
    let saved = repo.state();
    repo.checkpoint();
    repo.sh("git reset -q --hard HEAD~2");
    let mut expected = repo.state();
    expected.files = saved.files;
    repo.rewind(&["--no-head"]).ok();
    repo.assert_state(&expected);
}

#[test]
fn rewinding_paths_moves_no_branch() {
    let repo = with_history();
    repo.checkpoint();
    repo.sh("git reset -q --hard HEAD~2");
    let head = repo.rev("HEAD");
    repo.rewind(&["--", "a.txt"]).ok();
    assert_eq!((repo.rev("HEAD"), &*repo.read("a.txt")), (head, "two\n"));
}

#[test]
fn a_branch_checked_out_in_another_worktree_never_moves() {
    let repo = with_history();
    let id = repo.checkpoint();
    repo.sh("git reset -q --hard HEAD~2; git switch -q side; git worktree add -q ../other main");
    let other = repo.sandbox.dir("other");
    other.unchanged_by(|| repo.rewind(&["--to", &id, "--head"]).run().says("main"));
    assert_ne!(repo.state().branch, "refs/heads/main");
}

#[test]
fn head_can_return_to_before_the_first_commit_and_redo_brings_it_back() {
    let repo = Repo::unborn();
    let saved = repo.write("draft.txt", "draft\n").state();
    repo.checkpoint();
    repo.commit("First");
    let committed = repo.state();
    repo.rewind(&["--head"]).ok();
    repo.assert_state(&saved);
    repo.sh(COLLECT_GARBAGE);
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&committed);
}
