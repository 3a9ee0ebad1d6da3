//! Whatever goes wrong inside the guard, git goes on and the user is told.

use std::fs::File;

use super::helpers::{NO_CHECKPOINT, add_work, assert_rewinds, guard_log, guarded, noise};
use crate::support::{Output, Repo, Sandbox, skip};

/// `git clean -fd` did what it does unguarded, and one line admits the failure.
#[track_caller]
fn assert_went_on(repo: &Repo, output: Output) {
    let output = output.exited(0).err_has(NO_CHECKPOINT);
    assert_eq!(output.stdout, "Removing data.bin\n");
    assert_eq!(output.stderr.lines().count(), 1, "{output}");
    assert!(!repo.exists("data.bin"));
}

fn clean_on_a_full_disk(repo: &Repo) -> Output {
    repo.write("data.bin", noise(200_000));
    repo.git(&["clean", "-fd"]).full_disk(16_384).run()
}

/// Installed by the unprivileged user, who may not reach the build directory.
fn guarded_for_unprivileged() -> (Repo, Repo) {
    let repo = Repo::new();
    repo.write("data.bin", "data\n");
    let owner = repo.give_away();
    owner.milestone(&["hooks", "install"]).ok();
    (repo, owner)
}

#[test]
fn a_full_disk() {
    let repo = guarded();
    assert_went_on(&repo, clean_on_a_full_disk(&repo));
    repo.fsck();
    add_work(&repo);
    assert_rewinds(&repo, repo.git(&["reset", "--hard"]));
}

#[test]
fn status_and_the_next_rewind_mention_the_failure() {
    let repo = guarded();
    repo.checkpoint();
    repo.write("a.txt", "edited\n");
    assert_went_on(&repo, clean_on_a_full_disk(&repo));
    assert!(!repo.milestone(&["status"]).json()["failure"].is_null());
    repo.milestone(&["status"]).ok().says("git clean -fd");
    repo.rewind(&[]).run().err_has("git clean -fd");
}

#[test]
fn a_read_only_repository() {
    let (repo, owner) = guarded_for_unprivileged();
    repo.sh("chmod -R a-w .git");
    assert_eq!(owner.git(&["status"]).ok().stderr, "");
    assert_went_on(&repo, owner.git(&["clean", "-fd"]).run());
}

#[test]
fn root_leaves_nothing_that_the_owner_cannot_write() {
    if !Sandbox::is_root() {
        return skip("needs two users");
    }
    let (repo, owner) = guarded_for_unprivileged();
    repo.sh("git config --global safe.directory '*'");
    assert_eq!(repo.sh("git clean -fd"), "Removing data.bin");
    assert_eq!(repo.sh("find .git -user 0"), "");
    owner.sh("echo edited >a.txt; git reset --hard; git rewind");
    assert_eq!(repo.read("a.txt"), "edited\n");
}

#[test]
fn another_users_repository() {
    if !Sandbox::is_root() {
        return skip("needs two users");
    }
    let (repo, visitor) = guarded_for_unprivileged();
    repo.sh("chown -R 0:0 .; chmod 777 .; git config --global safe.directory '*'");
    assert_went_on(&repo, visitor.git(&["clean", "-fd"]).run());
}

#[test]
fn broken_settings_are_named() {
    for content in ["[guard", "[guard]\nquiet = 7\n"] {
        let repo = guarded();
        repo.sandbox.settings(content);
        repo.write("data.bin", "data\n");
        assert_eq!(repo.git(&["status"]).ok().stderr, "");
        let output = repo.git(&["clean", "-fd"]).ok().err_has("config.toml");
        assert_eq!(output.stdout, "Removing data.bin\n");
    }
}

#[test]
fn a_lock_that_is_never_released_does_not_hang_git() {
    let repo = guarded();
    repo.checkpoint();
    let lock = File::create(repo.path(".git/milestones/lock")).unwrap();
    lock.lock().unwrap();
    repo.write("data.bin", "data\n");
    assert_eq!(repo.git(&["status"]).ok().stderr, "");
    assert_went_on(&repo, repo.git(&["clean", "-fd"]).run());
    lock.unlock().unwrap();
    add_work(&repo);
    assert_rewinds(&repo, repo.git(&["reset", "--hard"]));
}

#[test]
fn a_named_pipe_in_the_worktree_does_not_hang_git() {
    let repo = guarded();
    add_work(&repo);
    repo.sh("mkfifo pipe");
    assert_rewinds(&repo, repo.git(&["reset", "--hard"]));
}

#[test]
fn the_guard_leaves_gits_input_unread() {
    let repo = guarded();
    add_work(&repo);
    repo.sh("echo dir/c.txt | git restore --pathspec-from-file=-");
    assert_eq!(repo.sh("cat a.txt dir/c.txt"), "on disk\nc");
    assert_eq!(guard_log(&repo).len(), 1);
}

#[test]
fn a_setting_stops_a_command_whose_checkpoint_failed() {
    let repo = guarded();
    let settings = "[guard]\nrequire_checkpoint = true\n";
    repo.sandbox.settings(settings);
    let output = clean_on_a_full_disk(&repo).err_has("milestone:");
    assert!(!output.status.success(), "{output}");
    assert!(repo.exists("data.bin") && !repo.exists(".git/index.lock"));
    repo.git(&["status"]).full_disk(16_384).ok();
    assert_rewinds(&repo, repo.git(&["clean", "-fd"]));
}
