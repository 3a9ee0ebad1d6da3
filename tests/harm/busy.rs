//! The guard, while other work of ours holds a lock.

use std::fs::File;

use super::guarded;
use crate::support::{Repo, wait_until};

fn hold(repo: &Repo, name: &str) -> File {
    let lock = File::create(repo.path(".git/milestones").join(name)).unwrap();
    lock.lock().unwrap();
    lock
}

#[test]
fn it_saves_without_the_worktrees_lock_if_that_stays_taken() {
    let repo = guarded();
    repo.checkpoint();
    let lock = hold(&repo, "worktree.lock");
    repo.write("a.txt", "work\n");
    repo.git(&["reset", "--hard"]).ok().err_has("saved 1 changed file");
    drop(lock);
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("a.txt"), "work\n");
}

#[test]
fn it_waits_for_background_work_that_holds_the_timeline() {
    let repo = guarded();
    repo.checkpoint();
    let locks = (hold(&repo, "background.lock"), hold(&repo, "lock"));
    repo.write("a.txt", "work\n");
    let reset = repo.git(&["reset", "--hard"]).spawn();
    // Longer than the guard waits for anyone else.
    std::thread::sleep(std::time::Duration::from_secs(4));
    drop(locks);
    reset.wait().exited(0).err_has("saved 1 changed file");
}

#[test]
fn the_watchers_checkpoint_gives_way() {
    let repo = guarded();
    repo.checkpoint();
    repo.write("a.txt", "work\n");
    // It gets as far as the timeline's lock, and would wait there for minutes.
    let _timeline = hold(&repo, "lock");
    let background = repo.command("git-milestone").args(&["watch", "settled"]).spawn();
    let is_taken = || File::open(repo.path(".git/milestones/worktree.lock")).unwrap().try_lock().is_err();
    wait_until("the watcher's checkpoint has begun", is_taken);
    repo.milestone(&["diff"]).ok().out_has("+work");
    assert!(!background.wait().status.success());
}
