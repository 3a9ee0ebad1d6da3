//! Loose objects do not pile up, and nothing of the user's is deleted.

use super::common::*;
use crate::support::{Repo, Sandbox, git_at_least};

const AGE_PACKS: &str = "touch -t 200101010000 .git/objects/pack/*";

fn unreachable(repo: &Repo) -> usize {
    repo.peek(&["fsck", "--unreachable"]).lines().len()
}

#[test]
fn prune_packs_what_we_wrote_and_later_deletes_superseded_trees() {
    let repo = Repo::new();
    let theirs = repo.sh("echo dangling | git hash-object -w --stdin");
    let loose_before = counted(&repo, "count");
    let all = checkpoints(&repo, 40);
    repo.save("named");
    let old_root = repo.rev("refs/milestones-timeline");
    repo.write("a.txt", "last").checkpoint();
    repo.milestone(&["prune"]).ok().err_has("Packed ");
    assert_eq!(counted(&repo, "count"), loose_before);
    // Whoever read the ref a moment ago can still finish.
    repo.git(&["ls-tree", "-r", &old_root]).ok();

    repo.sh(AGE_PACKS);
    prune(&repo);
    assert_eq!((counted(&repo, "packs"), unreachable(&repo)), (1, 1));
    repo.git(&["cat-file", "-e", &theirs]).ok();
    restore(&repo, &all[0]);
    assert_eq!(repo.read("a.txt"), "0");
    repo.fsck();
}

#[test]
fn packs_do_not_pile_up_either() {
    let repo = Repo::new();
    for round in 0..20 {
        repo.write("b.txt", round.to_string());
        checkpoints(&repo, 2);
        prune(&repo);
        assert!(counted(&repo, "packs") <= 9, "round {round}");
    }
    assert_eq!((ids(&repo).len(), counted(&repo, "garbage")), (40, 0));
    repo.fsck();
}

#[test]
fn a_commit_of_what_only_our_pack_holds_outlives_the_checkpoint() {
    let repo = Repo::new();
    repo.write("new.txt", "first checkpointed\n").checkpoint();
    prune(&repo);
    repo.commit("Git finds its objects in our pack");
    retain(&repo, "keep_days = 0");
    for _ in 0..2 {
        checkpoints(&repo, 3);
        repo.sh(AGE_PACKS);
        prune(&repo);
    }
    assert_eq!(repo.sh("git show HEAD:new.txt"), "first checkpointed");
    repo.fsck();
}

#[test]
fn a_superseded_tree_stays_if_something_names_it_again() {
    let repo = Repo::new();
    checkpoints(&repo, 2);
    repo.sh("git update-ref refs/backup/timeline refs/milestones-timeline");
    checkpoints(&repo, 2);
    prune(&repo);
    repo.sh(AGE_PACKS);
    prune(&repo);
    repo.fsck();

    // Without its newest record, the timeline's last trees are the ones before it.
    let repo = Repo::new();
    let all = checkpoints(&repo, 3);
    prune(&repo);
    set_ages(&repo, &[(&all[2], 40 * DAY)]);
    repo.sh(&format!("touch .git/objects/maintenance.lock; git milestone prune; git prune-packed; {AGE_PACKS}"));
    repo.remove(".git/objects/maintenance.lock");
    prune(&repo);
    assert_eq!(ids(&repo), all[..2]);
    repo.fsck();
}

#[test]
fn packs_are_left_alone_while_git_collects_or_has_indexed_them() {
    let repo = Repo::new();
    checkpoints(&repo, 3);
    prune(&repo);
    repo.sh(AGE_PACKS);
    repo.write(".git/gc.pid", format!("{} here", std::process::id()));
    checkpoints(&repo, 2);
    assert_eq!(prune(&repo)["packed_objects"], 0);
    assert_eq!(counted(&repo, "packs"), 2);

    repo.remove(".git/gc.pid").sh("git multi-pack-index write");
    checkpoints(&repo, 9);
    prune(&repo);
    assert_eq!(counted(&repo, "packs"), 4);
    repo.sh("git multi-pack-index verify");
    repo.fsck();
}

#[test]
fn other_kinds_of_repository_are_packed_too() {
    let sandbox = Sandbox::new();
    let mut kinds = vec!["--object-format=sha256"];
    kinds.extend(git_at_least(2, 45).then_some("--ref-format=reftable"));
    for (number, kind) in kinds.into_iter().enumerate() {
        let repo = sandbox.dir(number.to_string());
        repo.sh(&format!("git init -q {kind}; git config core.logAllRefUpdates always"));
        for _ in 0..3 {
            checkpoints(&repo, 3);
            prune(&repo);
            repo.sh(AGE_PACKS);
        }
        assert_eq!((ids(&repo).len(), counted(&repo, "count")), (9, 0), "{kind}");
        repo.fsck();
        repo.write("key", SECRET).checkpoint();
        repo.remove("key").milestone(&["forget", "key"]).ok();
        collect_garbage(&repo);
        assert!(!is_stored(&repo, SECRET), "{kind}");
    }
}

#[test]
fn a_damaged_ledger_is_replaced_and_a_newer_one_refused() {
    let repo = Repo::new();
    checkpoints(&repo, 2);
    repo.write(".git/milestones/upkeep.toml", "\0\0");
    prune(&repo);
    repo.write(".git/milestones/upkeep.toml", "version = 2\n");
    repo.milestone(&["prune"]).fails().err_has("format version 2");
    assert_eq!(repo.read(".git/milestones/upkeep.toml"), "version = 2\n");
}
