//! Our objects do not set off git's maintenance.

use crate::guard::helpers::{guarded, noise};
use crate::retention::common::{counted, prune};
use crate::support::{Repo, Sandbox};

#[test]
fn a_large_checkpoint_is_one_pack() {
    for hash in ["sha1", "sha256"] {
        let repo = Sandbox::new().dir("repo");
        repo.git(&["init", "-q", &format!("--object-format={hash}")]).ok();
        repo.seed();
        // More than fits in memory, and one file that stays loose.
        (0..300).for_each(|number| _ = repo.write(format!("out/{number}"), noise(60_000 + number)));
        let (state, loose) = (repo.write("large", noise(2 << 20)).state(), counted(&repo, "count"));
        let id = repo.checkpoint();
        assert_eq!((counted(&repo, "packs"), counted(&repo, "garbage")), (1, 0));
        assert!(counted(&repo, "count") < loose + 20);
        repo.remove("out").remove("large").milestone(&["restore", &id]).ok();
        repo.assert_state(&state);
        repo.fsck();
    }
}

#[test]
fn small_packs_are_merged_as_they_are_written_and_upkeep_takes_them_over() {
    let repo = Repo::new();
    let round = |round: usize| {
        (0..100).for_each(|number| _ = repo.write(format!("out/{number}"), format!("{} {number}", round % 4)));
        repo.checkpoint()
    };
    let ids: Vec<String> = (0..6).map(round).collect();
    assert_eq!(counted(&repo, "packs"), 1);
    repo.sh("git verify-pack .git/objects/pack/*.idx");
    prune(&repo);
    assert_eq!(repo.path(".git/milestones/new-packs").read_dir().unwrap().count(), 0);
    repo.milestone(&["restore", &ids[0]]).ok();
    assert_eq!(repo.read("out/7"), "0 7");
    repo.fsck();
}

#[test]
fn a_damaged_pack_does_not_stop_the_next_checkpoint() {
    let repo = Repo::new();
    let fill = |folder: &str| {
        (0..100).for_each(|number| _ = repo.write(format!("{folder}/{number}"), format!("{folder} {number}")))
    };
    fill("first");
    repo.checkpoint();
    repo.sh("offset=$(cat .git/objects/pack/*.idx | git show-index | grep $(git hash-object first/7) | cut -d' ' -f1)
        for pack in .git/objects/pack/*.pack; do
            chmod u+w $pack; printf broken | dd of=$pack bs=1 seek=$((offset + 3)) conv=notrunc
        done");
    fill("second");
    let id = repo.checkpoint();
    repo.milestone(&["show", &format!("{id}:second/7")]).ok().out_has("second 7");
}

#[test]
fn nothing_of_ours_lands_where_git_counts_loose_objects() {
    let repo = guarded();
    repo.sh("git config --global --unset gc.auto; git config --global --unset maintenance.auto");
    let candidates: Vec<String> = (0..2500).map(|number| format!("../candidates/{number}")).collect();
    candidates.iter().for_each(|path| _ = repo.write(path, path));
    let ids = repo.git(&["hash-object", "--stdin-paths"]).stdin(candidates.join("\n")).lines();
    let sampled: Vec<_> = candidates.iter().zip(&ids).filter(|(_, id)| id.starts_with("17")).collect();
    assert!(sampled.len() > 2);
    let in_sample = || repo.path(".git/objects/17").read_dir().map_or(0, Iterator::count);
    let before = in_sample();
    for (content, _) in &sampled {
        repo.write("a.txt", content).sh("git checkout a.txt");
    }
    assert_eq!((in_sample(), counted(&repo, "packs")), (before, 1));
    sampled.iter().for_each(|(_, id)| _ = repo.git(&["cat-file", "-e", id]).ok());
    repo.fsck();
}
