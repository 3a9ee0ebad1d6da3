//! Names of milestones, sessions and branches, which are names of files too.

use super::{APART, JOINED, repo_with};
use crate::support::Repo;

fn names(repo: &Repo) -> Vec<String> {
    repo.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/milestones"]).lines()
}

#[test]
fn a_milestone_is_renamed_and_deleted_whole_by_any_spelling() {
    let Some(repo) = repo_with("echo one >file") else { return };
    // Each ref is both packed and loose, and only the loose one answers to another spelling.
    repo.sh("git milestone save one; git milestone save two; git pack-refs --all; echo two >file");
    repo.sh("git milestone save --force one; git milestone save --force two");
    assert_eq!(repo.milestone(&["show", "ONE"]).json()["name"], "one");
    repo.milestone(&["delete", "ONE"]).ok();
    repo.milestone(&["rename", "Two", "three"]).ok();
    assert_eq!(names(&repo), ["three"]);
}

#[test]
fn a_new_name_never_hides_a_milestone_that_would_share_its_file() {
    let Some(repo) = repo_with("echo one >file") else { return };
    repo.sh("git milestone save straße; git update-ref refs/milestones/Mine HEAD; git pack-refs --all; echo two >file");
    repo.milestone(&["save", "strasse"]).fails().err_has("\"straße\" already exists");
    repo.milestone(&["save", "mine"]).fails().err_has("\"Mine\" already exists");
    assert_eq!(names(&repo), ["Mine", "straße"]);
}

#[test]
fn an_accent_gives_the_same_name_however_it_is_typed() {
    let repo = Repo::new();
    repo.save(&format!("{APART} noir"));
    assert_eq!(names(&repo), [format!("{JOINED}-noir")]);
    repo.milestone(&["save", &format!("{JOINED} noir")]).fails().err_has("already exists");
    repo.milestone(&["show", &format!("{APART} noir")]).ok();

    // The first release made this name of the word.
    repo.save("cafe");
    assert_eq!(repo.milestone(&["show", APART]).json()["name"], "cafe");
}

#[test]
fn sessions_whose_ids_differ_only_in_case_get_a_worktree_and_a_branch_each() {
    let Some(repo) = repo_with("echo one >file") else { return };
    repo.sh("git session-worktree add Fix; git pack-refs --all; git session-worktree add fix");
    let places =
        repo.sh("for id in Fix fix; do cd $(git session-worktree path $id); git branch --show-current; pwd; done");
    let distinct: std::collections::BTreeSet<_> = places.lines().map(str::to_lowercase).collect();
    assert_eq!(distinct.len(), 4, "{places}");
}

#[test]
fn a_reset_is_taken_back_on_a_branch_that_was_checked_out_in_another_spelling() {
    for way_back in [&[][..], &["--undo"]] {
        let Some(repo) = repo_with("echo one >file") else { return };
        repo.sh("git checkout -q MAIN; echo two >file; git commit -qam second; echo work >file");
        let tip = repo.rev("main");
        repo.sh("git reset -q --hard HEAD~");
        repo.rewind(way_back).ok().err_lacks("left alone");
        assert_eq!((repo.rev("main"), repo.read("file")), (tip, "work\n".into()));
    }
}
