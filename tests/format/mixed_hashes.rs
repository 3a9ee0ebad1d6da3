//! `mixed-hashes.tar.gz` has the malformed trees that the first release wrote for a nested repository
//! with another hash function: packed, loose and unreachable ones, in checkpoints and in milestones.

use crate::support::{Repo, Sandbox, text};

fn fixtures() -> [Repo; 2] {
    let sandbox = Sandbox::new();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format/mixed-hashes.tar.gz");
    sandbox.command("tar").args(&["-xzf", archive, "--no-same-owner"]).ok();
    // Its checkpoints are long past their time.
    sandbox.settings("[retention]\nautomatic = false\n");
    sandbox.dir("sha1").milestone(&["hooks", "install", "--global"]).ok();
    ["sha1", "sha256"].map(|name| sandbox.dir(name))
}

#[test]
fn doctor_names_the_cause_and_changes_nothing() {
    for repo in fixtures() {
        let stored = || repo.sh("find .git/refs .git/packed-refs .git/objects -type f | sort | xargs cksum");
        let before = stored();
        let output = repo.milestone(&["doctor"]).exits(1);
        output.out_has("another hash function: lib, top, zz-last").out_has("--fix").out_lacks(" lost ");
        assert_eq!(stored(), before);
    }
}

#[test]
fn after_the_repair_git_works_and_every_snapshot_has_its_files() {
    for repo in fixtures() {
        repo.script("! git fsck && ! git gc -q").ok();
        repo.unchanged_by(|| repo.milestone(&["doctor", "--fix"]).ok().out_has("fixed").out_lacks(" lost "));
        repo.fsck();
        repo.checkpoint();
        for gc in ["gc", "gc --cruft", "gc --prune=now"] {
            repo.sh(&format!("git {gc} -q; git fsck"));
        }
        repo.milestone(&["doctor"]).ok().out_lacks("rewrite");
        repo.git(&["notes", "--ref=milestones", "show", "milestones/nested"]).ok().out_has("version = 1");

        let log = repo.log();
        let newest = log.iter().find(|record| record["message"] == "Three nested repositories").unwrap();
        for (snapshot, content) in [
            ("nested", "in the milestone"),
            (&text(&newest["id"]), "in the checkpoint"),
            ("without-record", "in the milestone"),
        ] {
            repo.remove("vendor").remove("a.txt");
            repo.milestone(&["restore", snapshot]).ok();
            let seen = repo.sh("cat a.txt vendor/a.txt vendor/untracked.txt vendor/z.txt");
            assert_eq!(seen, format!("{content}\ncommitted\nin the milestone\n{content}"));
        }
    }
}

#[test]
fn packs_that_git_made_are_repaired_too() {
    for repo in fixtures() {
        repo.sh("git maintenance run --task=loose-objects; git prune-packed; git multi-pack-index write");
        repo.milestone(&["doctor", "--fix"]).ok();
        repo.sh("git fsck; git gc -q");
    }
}
