//! Writers beside `prune` and `git gc`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use super::common::*;
use crate::support::{Repo, text};

const WRITERS: usize = 8;
const ROUNDS: usize = 12;
/// A gc with the usual two weeks' grace deletes whatever is unreachable among these.
const AGE_OBJECTS: &str = "find .git/objects -type f -exec touch -t 200101010000 {} +";

fn content(writer: usize, round: usize) -> String {
    format!("writer {writer}, round {round}\n")
}

#[test]
fn eight_writers_lose_nothing_beside_prune_and_gc() {
    let repo = Repo::new();
    let worktrees: Vec<Repo> = (0..WRITERS).map(|writer| repo.worktree(&format!("w{writer}"))).collect();
    for (writer, worktree) in worktrees.iter().enumerate() {
        // The stat cache will name an object that only an expiring record holds.
        worktree.write("steady.txt", format!("steady {writer}\n")).sh("touch -t 200101010000 steady.txt");
        checkpoints(worktree, 2);
        // Every other round writes what is in the repository already, unreachable and old.
        let known = (0..ROUNDS)
            .step_by(2)
            .map(|round| format!("printf '{}' | git hash-object -w --stdin\n", content(writer, round)));
        worktree.sh(&known.collect::<String>());
    }
    pass_time(&repo, 40 * DAY);
    repo.sh(AGE_OBJECTS);

    let is_over = AtomicBool::new(false);
    let repeat = |command: &[&str], pause| {
        while !is_over.load(SeqCst) {
            repo.git(command).ok();
            thread::sleep(Duration::from_millis(pause));
        }
    };
    let write = |writer: usize| {
        let snapshot = |round| {
            let worktree = worktrees[writer].write("dir/work.txt", content(writer, round));
            if round % 4 == 3 {
                text(&worktree.save(&format!("m{writer}-{round}"))["id"])
            } else {
                worktree.checkpoint()
            }
        };
        (0..ROUNDS).map(snapshot).collect::<Vec<_>>()
    };
    let saved = thread::scope(|scope| {
        scope.spawn(|| repeat(&["milestone", "prune"], 0));
        // Prune packs only between two runs of gc.
        scope.spawn(|| repeat(&["gc", "-q"], 150));
        let writers: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || write(writer))).collect();
        let saved: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        is_over.store(true, SeqCst);
        saved
    });

    prune(&repo);
    collect_garbage(&repo);
    repo.fsck();
    for (writer, (worktree, saved)) in worktrees.iter().zip(saved).enumerate() {
        let saved = saved.unwrap();
        assert_eq!(ids(worktree), saved);
        for (round, id) in saved.iter().enumerate().step_by(2) {
            worktree.remove("steady.txt");
            restore(worktree, id);
            assert_eq!(worktree.read("dir/work.txt"), content(writer, round));
            assert_eq!(worktree.read("steady.txt"), format!("steady {writer}\n"));
        }
    }
}

#[test]
fn an_old_unreachable_object_is_renewed_when_a_checkpoint_uses_it() {
    let repo = Repo::new();
    let oid = repo.write("new.txt", "seen before\n").sh("git hash-object -w new.txt");
    repo.sh(AGE_OBJECTS);
    repo.checkpoint();
    // This is what a gc sees that read the refs just before that checkpoint.
    repo.sh("mv .git/refs/milestones-timeline ..; git prune --expire=2.weeks.ago; mv ../milestones-timeline .git/refs");
    repo.git(&["cat-file", "-e", &oid]).ok();
    repo.fsck();
}
