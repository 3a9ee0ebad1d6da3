//! The verify command.

use crate::support::{Repo, has_tool};

#[test]
fn it_runs_on_the_result_before_the_branch_moves() {
    let repo = super::common::with_ignores();
    repo.write(".worktreeinclude", ".env").commit("Include");
    repo.write(".env", "key");
    let [_, _] = ["one", "two"].map(|id| repo.add_with_commit(id));
    repo.sandbox.settings(
        "[session]\nsetup = 'touch ready.log'\nverify = 'ls .env ready.log; test ! -e one.txt -o ! -e two.txt'",
    );
    repo.sessions(&["merge", "one"]).ok().says("Verifying the merge");
    repo.unchanged_by(|| {
        repo.sessions(&["merge", "two"]).fails().says("the verify command failed").says("--no-verify")
    });
    assert_eq!((repo.names(), repo.worktree_count()), (vec!["one".into(), "two".into()], 3));
    repo.sessions(&["merge", "two", "--no-verify"]).ok();
    assert!(repo.exists("two.txt"));
}

#[test]
fn a_repositorys_own_waits_for_trust() {
    let repo = Repo::new();
    repo.write(".milestone.toml", "session.verify = 'false'").commit("Settings");
    let [_, _] = ["one", "two"].map(|id| repo.add_with_commit(id));
    repo.sessions(&["merge", "one"]).ok().says("git milestone trust");
    repo.milestone(&["trust"]).ok();
    repo.sessions(&["merge", "two"]).fails().says("the verify command failed");
}

#[test]
fn with_git_crypt_every_worktree_has_the_plain_text_and_no_commit_does() {
    if !has_tool("git-crypt") {
        return;
    }
    let repo = Repo::new();
    repo.sandbox.settings("session.verify = 'grep -q second secret'");
    repo.sh("git-crypt init; echo 'secret filter=git-crypt diff=git-crypt' >.gitattributes; echo first >secret");
    repo.commit("Secret");
    let session = repo.add(&["one"]);
    session.sh("echo second >>secret");
    repo.sh("git session-worktree remove one; git session-worktree resume one");
    let output = repo.sessions(&["merge", "one", "--commit", "--squash"]).ok();
    assert_eq!(repo.sh("cat secret; git cat-file blob main:secret | grep -ac second || true"), "first\nsecond\n0");
    repo.sh(output.stderr.split("To take this back: ").nth(1).unwrap());
    assert_eq!(repo.sh("cat secret; git status -s"), "first");
}

#[test]
fn a_session_that_is_older_than_the_setting_is_checked_too() {
    let repo = Repo::new();
    let session = repo.add_with_commit("one");
    repo.write(".milestone.toml", "session.verify = 'false'").commit("Settings");
    repo.milestone(&["trust"]).ok();
    session.sessions(&["merge"]).fails().says("the verify command failed");
}
