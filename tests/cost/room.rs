//! The budget bounds the disk, and `status` tells how much of it we take.

use crate::retention::common::{MIB, checkpoints, ids, noise, prune, restore, retain};
use crate::support::Repo;

fn on_disk(repo: &Repo) -> u64 {
    let blocks = repo.sh("find .git -type f -printf '%b\\n'");
    blocks.lines().map(|line| line.parse::<u64>().unwrap() * 512).sum()
}

#[track_caller]
fn assert_status_is_true(repo: &Repo, without_us: u64) {
    let told = repo.milestone(&["status"]).json()["disk_bytes"].as_u64().unwrap();
    let real = on_disk(repo) - without_us;
    assert!(told.abs_diff(real) < real / 10 + (64 << 10), "status says {told}, and the disk {real}");
}

#[test]
fn files_that_are_rewritten_stay_within_the_budget() {
    for (files, size) in [(1, 900_000), (90, 10_000)] {
        let repo = Repo::new();
        let without_us = on_disk(&repo);
        retain(&repo, "max_size = \"3 MiB\"\nautomatic = false");
        for round in 0..16 {
            (0..files).for_each(|file| _ = repo.write(format!("data/{file}"), noise(size, round * 100 + file)));
            repo.checkpoint();
            if round % 3 == 0 {
                prune(&repo);
                assert!(on_disk(&repo) < without_us + 5 * MIB as u64, "{files} files, round {round}");
            }
            assert_status_is_true(&repo, without_us);
        }
        restore(&repo, &ids(&repo)[0]);
        assert!(repo.bytes("data/0") == noise(size, 1300));
        repo.fsck();
    }
}

#[test]
fn a_packed_file_that_the_user_has_a_claim_on_stays() {
    let repo = Repo::new();
    let mut blobs = Vec::new();
    for seed in 0..6 {
        repo.write("data", noise(600_000, seed)).checkpoint();
        blobs.push(repo.sh("git hash-object data"));
    }
    prune(&repo);
    // Git finds each of these in our pack, and writes no copy of its own.
    repo.write("data", noise(600_000, 0))
        .sh("git switch -qc side; git add data; git commit -qm Data; git switch -q main");
    repo.write("data", noise(600_000, 1)).sh("git stash -qu; git stash drop -q");
    repo.write("staged", noise(600_000, 2)).sh("git add staged; rm staged");
    retain(&repo, "max_size = 0");
    checkpoints(&repo, 1);
    let has = |oid: &String| repo.git(&["cat-file", "-e", oid]).run().status.success();
    // A pack that git has just used is left for a later run.
    repo.sh("touch -d '1 hour ago' .git/objects/pack/*.idx");
    prune(&repo);
    assert!(blobs.iter().all(has));
    repo.sh("touch -d '1 hour ago' .git/objects/pack/*");
    prune(&repo);
    assert_eq!(blobs.iter().map(has).collect::<Vec<_>>(), [true, true, true, false, false, false]);
    repo.fsck();
}

#[test]
fn status_counts_small_checkpoints_and_what_waits_for_git_gc() {
    let repo = Repo::new();
    let without_us = on_disk(&repo);
    for _ in 0..2 {
        checkpoints(&repo, 15);
        assert_status_is_true(&repo, without_us);
    }
    (0..4).for_each(|seed| _ = repo.write("data", noise(MIB / 2, seed)).checkpoint());
    repo.sh("git gc -q --cruft");
    retain(&repo, "max_size = 0");
    prune(&repo);
    assert_status_is_true(&repo, without_us);
    repo.sh("git gc -q --prune=now");
    assert_status_is_true(&repo, without_us);
}

#[test]
fn unasked_checkpoints_back_off_from_a_restless_file_and_name_it() {
    let repo = Repo::new();
    let version = |round: u64| [round.to_string().into_bytes(), vec![0; 4 * MIB]].concat();
    for round in 0..6 {
        repo.write("app.db", version(round)).write("a.txt", round.to_string()).milestone(&["watch", "settled"]).ok();
    }
    let log = repo.log();
    let holds = |record: &serde_json::Value| {
        repo.milestone(&["show", &format!("{}:app.db", record["id"].as_str().unwrap())]).run().status.success()
    };
    assert_eq!(log.iter().rev().map(holds).collect::<Vec<_>>(), [true, true, true, false, false, false]);
    assert!(log[..3].iter().all(|record| record["files_changed"] == 1), "{log:?}");
    repo.milestone(&["status"]).ok().out_has("changes constantly: app.db");

    repo.milestone(&["restore", log[1]["id"].as_str().unwrap()]).ok().says("app.db");
    assert!(repo.bytes("app.db") == version(5));
    // Once it is at rest, it is saved again.
    repo.write("app.db", version(6)).sh("touch -d '10 minutes ago' app.db; git milestone watch settled");
    assert!(holds(&repo.log()[0]));
    // What comes before a loss never backs off.
    repo.write("app.db", version(7)).sh("git milestone hooks install; git clean -qf; git rewind");
    assert!(repo.bytes("app.db") == version(7));
}
