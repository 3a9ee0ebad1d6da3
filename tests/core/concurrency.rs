//! Several of our commands at once, and ours beside git's.

use std::thread::sleep;
use std::time::Duration;

use super::common::*;
use crate::support::{Repo, Signal};

#[test]
fn eight_saves_at_once_survive_one_being_killed() {
    for delay in [0, 15, 60] {
        let repo = Repo::new();
        repo.sh(MESS);
        let mut saves: Vec<_> = (0..8).map(|n| repo.milestone(&["save", &format!("m{n}")]).spawn()).collect();
        sleep(Duration::from_millis(delay));
        let victim = saves.remove(0);
        victim.signal(Signal::KILL);
        victim.wait();
        for save in saves {
            save.wait().exited(0);
        }
        repo.save("after");
        let names = milestone_names(&repo);
        assert!((1..8).all(|n| names.contains(&format!("m{n}"))), "{names:?}");
        for name in names {
            repo.sh(&format!("git notes --ref milestones show refs/milestones/{name}; git milestone show {name}"));
        }
        assert_no_locks(&repo);
        repo.fsck();
    }
}

#[test]
fn of_several_saves_under_one_name_exactly_one_wins() {
    let repo = Repo::new();
    let saves = [(); 4].map(|()| repo.milestone(&["save", "work"]).spawn());
    let mut codes = saves.map(|save| save.wait().status.code().unwrap());
    codes.sort();
    assert_eq!(codes, [0, 1, 1, 1]);
}

#[test]
fn worktrees_that_checkpoint_at_once_lose_no_record() {
    let repo = Repo::new();
    let worktrees = [repo.worktree("one"), repo.worktree("two"), repo];
    let script = "for n in 1 2 3 4 5 6; do echo $n >a.txt; git milestone checkpoint; done";
    for running in worktrees.each_ref().map(|worktree| worktree.script(script).spawn()) {
        running.wait().exited(0);
    }
    assert_eq!(worktrees.map(|worktree| worktree.log().len()), [6; 3]);
}

#[test]
fn checkpoints_beside_add_and_commit_trouble_neither_side() {
    let repo = Repo::new();
    let script = "for n in $(seq 40); do
        echo $n >a.txt; rm -rf churn; mkdir churn; echo $n >churn/$n
        git add -A; git commit -qm $n
    done";
    let user = repo.script(script).spawn();
    while !user.finished() {
        repo.checkpoint();
    }
    assert_eq!(user.wait().exited(0).stderr, "");
    assert_eq!(repo.sh("git rev-list --count HEAD; git status --porcelain"), "41");
    repo.fsck();
}
