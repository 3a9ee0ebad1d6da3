//! A merge, rebase, cherry-pick or revert in progress is part of a snapshot.

use super::common::*;
use crate::support::Repo;

/// `main` and `side` changed `a.txt` differently; `side` has a second commit, which adds a file.
pub fn diverge(repo: &Repo) {
    repo.sh("
        git switch -qc side; echo theirs >a.txt; git commit -qam Theirs
        echo extra >extra.txt; git add extra.txt; git commit -qm Extra
        git switch -q main; echo ours >a.txt; git commit -qam Ours
    ");
}

fn stopped_in(command: &str) -> Repo {
    let repo = Repo::new();
    diverge(&repo);
    repo.script(command).exits(1);
    repo.write("a.txt", "half resolved\n=======\n");
    repo
}

#[test]
fn a_conflicted_merge_comes_back_and_can_be_committed() {
    let repo = stopped_in("git merge side");
    round_trip(&repo, "git reset -q --hard");
    assert_eq!(repo.sh("git show :1:a.txt :2:a.txt :3:a.txt"), "a\nours\ntheirs");
    repo.sh("git add a.txt; git commit -q --no-edit");
    assert_eq!(repo.rev("HEAD^2"), repo.rev("side"));
}

#[test]
fn a_milestone_of_a_conflict_holds_the_file_on_disk() {
    let repo = stopped_in("git merge side");
    repo.save("work");
    assert_tree_matches_git(&repo, "work");
}

#[test]
fn a_series_of_cherry_picks_comes_back_and_can_go_on() {
    let repo = stopped_in("git cherry-pick main..side");
    round_trip(&repo, "git cherry-pick --abort");
    repo.sh("git add a.txt; git cherry-pick --continue");
    assert_eq!(repo.sh("git log --format=%s"), "Extra\nTheirs\nOurs\nStart");
}

#[test]
fn a_revert_comes_back() {
    round_trip(&stopped_in("git revert side~"), "git revert --abort");
}

#[test]
fn an_aborted_rebase_comes_back_with_head_and_can_go_on() {
    for backend in ["--merge", "--apply"] {
        let repo = stopped_in(&format!("git rebase {backend} main side"));
        let saved = repo.state();
        repo.save("work");
        repo.sh("git rebase --abort");
        repo.milestone(&["restore", "work", "--head"]).ok();
        repo.assert_state(&saved);
        repo.sh("git add a.txt; git rebase --continue");
        assert_eq!(repo.sh("git log --format=%s side"), "Extra\nTheirs\nOurs\nStart");
    }
}

#[test]
fn restoring_the_state_before_a_merge_ends_the_merge() {
    let repo = Repo::new();
    diverge(&repo);
    round_trip(&repo, "git merge side || test -f .git/MERGE_HEAD");
}

#[test]
fn an_operation_is_not_restored_onto_another_commit() {
    let repo = stopped_in("git merge side");
    let saved = repo.state();
    repo.save("work");
    repo.sh("git reset -q --hard; git commit -q --allow-empty -m Later");
    let mut expected = repo.state();
    expected.files = saved.files;
    restore(&repo, "work");
    repo.assert_state(&expected);
}
