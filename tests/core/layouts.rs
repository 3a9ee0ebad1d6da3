//! Every kind of repository gives the same results.

use super::common::*;
use super::operations::diverge;
use crate::support::{Repo, Sandbox, git_at_least, skip};

/// Saving, naming, comparing, restoring and rewinding, in a clean repository that `Repo::seed` began.
fn exercise(repo: &Repo) {
    repo.sh(MESS);
    round_trip(repo, WIPE);
    let saved = repo.state();
    repo.unchanged_by(|| repo.save("work"));
    assert_tree_matches_git(repo, "work");
    repo.milestone(&["rename", "work", "kept"]).ok();
    repo.sh("git notes --ref milestones show refs/milestones/kept");
    repo.write("a.txt", "later\n");
    assert_eq!(paths(&repo.milestone(&["diff", "kept"]).json()["files"]), ["a.txt"]);

    repo.commit("Later");
    let committed = repo.state();
    repo.checkpoint();
    repo.sh("git reset -q --hard HEAD~");
    repo.rewind(&[]).ok();
    repo.assert_state(&committed);
    repo.sh(COLLECT_GARBAGE);
    repo.milestone(&["restore", "kept", "--head"]).ok();
    repo.assert_state(&saved);
    repo.milestone(&["delete", "kept"]).ok();
    repo.fsck();
}

fn initialised_with(option: &str) -> Repo {
    let repo = Sandbox::new().dir("repo");
    repo.git(&["init", "-q", option]).ok();
    repo.seed();
    repo
}

#[test]
fn ordinary() {
    exercise(&Repo::new());
}

#[test]
fn reftable() {
    if !git_at_least(2, 45) {
        return skip("this git has no reftable");
    }
    let repo = initialised_with("--ref-format=reftable");
    exercise(&repo);
    repo.rev("refs/milestones-timeline");
}

#[test]
fn a_cherry_pick_in_reftable_where_its_head_is_no_file() {
    if !git_at_least(2, 45) {
        return skip("this git has no reftable");
    }
    let repo = initialised_with("--ref-format=reftable");
    diverge(&repo);
    repo.git(&["cherry-pick", "side~"]).exits(1);
    round_trip(&repo, "git cherry-pick --abort");
    assert_eq!(repo.rev("CHERRY_PICK_HEAD"), repo.rev("side~"));
}

#[test]
fn sha256() {
    exercise(&initialised_with("--object-format=sha256"));
}

#[test]
fn a_separate_git_directory() {
    exercise(&initialised_with("--separate-git-dir=../else where.git"));
}

#[test]
fn a_linked_worktree() {
    exercise(&Repo::new().worktree("linked"));
}

#[test]
fn split_index() {
    let repo = Repo::new();
    repo.sh(
        "git config core.splitIndex true; git config splitIndex.sharedIndexExpire now; git update-index --split-index",
    );
    exercise(&repo);
}

#[test]
fn index_version_4_with_an_untracked_cache() {
    let repo = Repo::new();
    repo.sh("git config feature.manyFiles true; git update-index --index-version 4; git status");
    exercise(&repo);
    assert_eq!(repo.index_bytes().unwrap()[..8], *b"DIRC\0\0\0\x04");
}

/// `far/` lies outside the cone and must count as unchanged, never as deleted.
fn exercise_sparse(repo: &Repo, option: &str) {
    repo.git(&["sparse-checkout", "set", option, "dir"]).ok();
    assert_eq!(counts(&repo.save("clean")), [0, 0, 0]);
    exercise(repo);
    assert!(!repo.exists("far"));
    repo.git(&["status", "--porcelain"]).ok().out_lacks("far");
}

fn with_far_files() -> Repo {
    let repo = Repo::new();
    repo.write("far/away/x.txt", "far\n").commit("Far");
    repo
}

#[test]
fn sparse_checkout() {
    exercise_sparse(&with_far_files(), "--no-sparse-index");
}

#[test]
fn sparse_index() {
    exercise_sparse(&with_far_files(), "--sparse-index");
}

#[test]
fn a_file_outside_the_cone_is_not_written_even_if_the_snapshot_differs() {
    let repo = with_far_files();
    repo.sh("git sparse-checkout set dir");
    repo.save("old");
    repo.sh("git sparse-checkout disable; echo new >far/away/x.txt; git commit -qam New; git sparse-checkout set dir");
    repo.milestone(&["restore", "old", "--head"]).ok();
    assert!(!repo.exists("far"));
    assert_eq!(repo.sh("git status --porcelain"), "");
}

fn cloned_with(options: &str) -> Repo {
    let origin = with_far_files();
    origin.sh(&format!(r#"git config uploadpack.allowFilter true; git clone -q {options} "file://$PWD" ../clone"#));
    origin.sandbox.dir("clone")
}

#[test]
fn a_shallow_clone() {
    exercise(&cloned_with("--depth=1"));
}

#[test]
fn a_clone_that_borrows_its_objects() {
    exercise(&cloned_with("--reference=."));
}

#[test]
fn a_partial_clone() {
    exercise_sparse(&cloned_with("--filter=blob:none --sparse"), "--no-sparse-index");
}

#[test]
fn a_partial_clone_needs_no_remote_for_blobs_that_it_never_had() {
    let repo = cloned_with("--filter=blob:none --sparse");
    repo.sh("mv ../repo ../unreachable; git rev-list --objects --missing=print HEAD | grep -q '^?'");
    repo.write("a.txt", "edit\n").write("new.txt", "new\n");
    round_trip(&repo, "echo lost >a.txt; rm new.txt");
}
