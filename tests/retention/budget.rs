//! The size budget, and how the room comes back.

use serde_json::json;

use super::common::*;
use crate::support::{Repo, text};

fn with_dump(repo: &Repo, size: usize, seed: u64) -> String {
    repo.write("dump.bin", noise(size, seed)).checkpoint()
}

#[test]
fn the_oldest_checkpoints_make_room_and_git_frees_what_was_promised() {
    let repo = Repo::new();
    repo.write("committed.bin", noise(MIB / 2, 99)).commit("History is free");
    repo.write("dump.bin", noise(MIB / 2, 98)).save("milestones-too");
    let all: Vec<_> = (0..8).map(|seed| with_dump(&repo, 100 << 10, seed)).collect();
    retain(&repo, "max_size = \"350 KiB\"");
    let pruned = prune(&repo);
    assert_eq!(ids(&repo)[1..], all[5..]);
    assert_eq!(pruned["over_budget"].as_array().unwrap().len(), 5);
    assert!((300 << 10..=350 << 10).contains(&pruned["kept_bytes"].as_u64().unwrap()), "{pruned}");

    let before = stored_bytes(&repo);
    collect_garbage(&repo);
    let (promised, freed) = (pruned["gc_bytes"].as_u64().unwrap() as usize, before - stored_bytes(&repo));
    assert!(promised.abs_diff(freed) < promised / 5, "promised {promised}, freed {freed}");
    restore(&repo, &all[5]);
    assert!(repo.bytes("dump.bin") == noise(100 << 10, 5));
}

#[test]
fn the_guards_checkpoints_get_the_room_first() {
    let repo = guarded();
    for seed in 0..2 {
        repo.write("a.txt", noise(100 << 10, seed)).sh("git reset -q --hard");
    }
    let by_guard = ids(&repo);
    let routine: Vec<_> = (2..5).map(|seed| with_dump(&repo, 100 << 10, seed)).collect();
    retain(&repo, "max_size = \"450 KiB\"");
    assert_eq!(prune(&repo)["over_budget"], json!([routine[0]]));
    // The last state and the last accident stay whatever they cost.
    retain(&repo, "max_size = 0");
    prune(&repo);
    assert_eq!(ids(&repo), [&*by_guard[1], &routine[2]]);
}

#[test]
fn a_huge_checkpoint_pushes_out_no_small_one() {
    let repo = Repo::new();
    let small = checkpoints(&repo, 3);
    let huge = with_dump(&repo, MIB / 2, 0);
    retain(&repo, "max_size = \"100 KiB\"");
    assert_eq!(prune(&repo)["over_budget"], json!([]));
    let last = repo.remove("dump.bin").checkpoint();
    assert_eq!(prune(&repo)["over_budget"], json!([huge]));
    assert_eq!(ids(&repo), [small, vec![last]].concat());
}

#[test]
fn a_large_file_goes_at_once_unless_git_has_a_claim_on_it() {
    let repo = Repo::new();
    let blob = || repo.sh("git hash-object dump.bin");
    let has = |oid: &str| repo.git(&["cat-file", "-e", oid]).run().status.success();
    let dangling = repo.sh("echo lost and old | git hash-object -w --stdin");
    repo.sh("find .git/objects -type f -exec touch -t 200101010000 {} +");

    with_dump(&repo, 2 * MIB, 0);
    let ours = blob();
    with_dump(&repo, 2 * MIB, 1);
    let stashed = blob();
    repo.sh("git stash -qu; git stash drop -q");
    with_dump(&repo, 2 * MIB, 2);
    let on_a_branch = blob();
    repo.sh("git switch -qc side; git add dump.bin; git commit -qm Dump; git switch -q main");
    repo.write("dump.bin", noise(2 * MIB, 3)).sh("git add dump.bin");
    let staged = blob();
    repo.checkpoint();
    repo.sh("git reset -q --hard");
    let last = text(&repo.milestone(&["checkpoint"]).json()["id"]);

    retain(&repo, "max_size = \"1 MiB\"");
    let freed = prune(&repo)["freed_bytes"].as_u64().unwrap() as usize;
    assert_eq!(ids(&repo), [last]);
    assert!((2 * MIB..3 * MIB).contains(&freed), "{freed}");
    assert!(!has(&ours));
    // Git's own two weeks still hold for the rest.
    assert!(has(&dangling));
    repo.sh("git prune --expire=1.day.ago");
    assert!(has(&stashed) && has(&on_a_branch) && has(&staged));
    repo.fsck();
}
