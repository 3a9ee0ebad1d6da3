//! A milestone after a history rewrite has moved its ref.

use crate::support::{Repo, has_tool, text};

/// Each takes `a.txt` and `notes.txt` out of history. With `--prune-empty`, and in filter-repo, that
/// leaves nothing of the milestone's commit.
const FILTER_BRANCH: &str = "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch \
    --index-filter 'git rm -q --cached --ignore-unmatch a.txt notes.txt'";
const FILTER_REPO: &str =
    "git filter-repo --force --quiet --replace-refs update-and-add --invert-paths --path a.txt --path notes.txt";
const DROP_ORIGINALS: &str = "git for-each-ref --format='delete %(refname)' refs/original | git update-ref --stdin
    git reflog expire --expire=now --all; git gc -q --prune=now";

fn saved() -> (Repo, String) {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    repo.write("notes.txt", "an earlier milestone of that name\n").save("safe");
    repo.write("notes.txt", "notes\n").write("a.txt", "edited\n");
    let id = text(&repo.milestone(&["save", "safe", "--force"]).json()["id"]);
    repo.sh("git reset -q --hard; git clean -qf");
    (repo, id)
}

fn after_each_rewrite(check: impl Fn(&Repo, &str)) {
    let filter_branch =
        |flags| format!("{FILTER_BRANCH} {flags} -- --branches --glob=refs/milestones/; {DROP_ORIGINALS}");
    let filter_repo = has_tool("git-filter-repo").then(|| FILTER_REPO.to_owned());
    for rewrite in [filter_branch(""), filter_branch("--prune-empty")].into_iter().chain(filter_repo) {
        let (repo, id) = saved();
        repo.sh(&rewrite);
        repo.git(&["cat-file", "-e", "milestones/safe:notes.txt"]).exits(128);
        check(&repo, &id);
    }
}

#[track_caller]
fn assert_restores(repo: &Repo, arguments: &[&str]) {
    repo.sh("rm -f a.txt notes.txt");
    repo.milestone(&["restore"]).args(arguments).ok();
    assert_eq!(repo.sh("cat a.txt notes.txt"), "edited\nnotes");
}

#[test]
fn it_shows_and_restores_its_own_files() {
    after_each_rewrite(|repo, id| {
        let listed = &repo.milestone(&["list"]).json()[0];
        assert_eq!([&listed["id"], &listed["name"], &listed["oid"]], [id, "safe", &repo.rev("milestones/safe")]);
        repo.milestone(&["show", "safe"]).ok().out_has("notes.txt");
        repo.milestone(&["diff", "safe"]).ok().out_has("notes.txt");
        repo.milestone(&["doctor"]).ok().out_has("history rewrite has moved the ref of safe");
        assert_restores(repo, &["safe"]);

        let rewritten_head = repo.rev("HEAD");
        repo.write("later.txt", "later\n").commit("Later");
        assert_restores(repo, &[id, "--head"]);
        assert_eq!(repo.rev("HEAD"), rewritten_head);
        repo.save("next");
        repo.fsck();
    });
}

#[test]
fn it_survives_pruning_a_rename_and_a_delete_that_is_taken_back() {
    after_each_rewrite(|repo, _| {
        assert_eq!(repo.milestone(&["prune"]).json()["pinned"], 1);
        repo.milestone(&["rename", "safe", "kept"]).ok();
        assert_restores(repo, &["kept"]);
        let deleted = repo.milestone(&["delete", "kept"]).ok();
        assert_eq!(repo.milestone(&["prune", "--dry-run"]).json()["pinned"], 0);
        repo.sh(deleted.stderr.split_once("to take this back: ").unwrap().1);
        assert_restores(repo, &["kept"]);
    });
}

#[test]
fn what_the_rewrite_took_out_is_not_shared_and_can_be_forgotten() {
    after_each_rewrite(|repo, _| {
        repo.sh("git milestone doctor --fix; git init -q --bare ../server; git milestone push ../server");
        repo.sandbox.dir("server").git(&["ls-tree", "-r", "milestones/safe"]).ok().out_lacks("notes.txt");
        repo.sh("git milestone forget -- notes.txt; git milestone restore safe");
        assert!(repo.exists("a.txt") && !repo.exists("notes.txt"));
    });
}

#[test]
fn head_returns_to_the_original_commit_while_git_has_it() {
    let (repo, _) = saved();
    let original = repo.rev("HEAD");
    repo.sh(&format!("{FILTER_BRANCH} -- --branches --glob=refs/milestones/"));
    assert_restores(&repo, &["safe", "--head"]);
    assert_eq!(repo.rev("HEAD"), original);
}

#[test]
fn a_later_commit_under_a_deleted_name_is_not_taken_for_it() {
    let (repo, _) = saved();
    repo.sh("git milestone delete safe; GIT_COMMITTER_DATE=2099-01-01T00:00:00Z git commit -q --allow-empty -m Later");
    repo.sh("git update-ref refs/milestones/safe HEAD; git milestone restore safe");
    assert!(!repo.exists("notes.txt"));
}

#[test]
fn no_branch_is_moved_to_a_commit_that_only_a_replace_ref_answers_for() {
    let repo = Repo::new();
    let (original, checkpoint) = (repo.rev("HEAD"), repo.write("a.txt", "edited\n").checkpoint());
    repo.sh(&format!("git commit -q --amend -m Rewritten; git replace {original} HEAD; {DROP_ORIGINALS}"));
    repo.milestone(&["restore", &checkpoint, "--head"]).fails().says("no longer in the repository");
    repo.fsck();
}
