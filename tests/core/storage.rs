//! Checkpoints stay private and alive, and stock git can read them.

use super::common::*;
use crate::support::{Repo, text};

#[test]
fn stock_git_reads_a_file_out_of_a_checkpoint() {
    let repo = Repo::new();
    let checkpoint = repo.write("dir/new.txt", "precious\n").milestone(&["checkpoint"]).json();
    let oid = text(&checkpoint["oid"]);
    assert_eq!(repo.sh(&format!("git show {oid}:files/dir/new.txt {oid}:files/a.txt")), "precious\na");
    assert_eq!(repo.sh("git cat-file -t refs/milestones-timeline"), "tree");
}

#[test]
fn hundreds_of_checkpoints_take_one_ref_and_stay_out_of_the_history() {
    let repo = Repo::new();
    let history = repo.sh("git log --all");
    let mut ids: Vec<_> = (0..300).map(|n| repo.write("a.txt", n.to_string()).checkpoint()).collect();
    assert_eq!(repo.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main\nrefs/milestones-timeline");
    assert_eq!(repo.sh("git log --all"), history);
    repo.fsck();

    ids.reverse();
    assert_eq!(column(&repo.log().into(), "id"), ids);
    assert_eq!(column(&repo.milestone(&["log"]).json(), "id"), ids[..20]);
    restore(&repo, &ids[299]);
    assert_eq!(repo.read("a.txt"), "0");
}

#[test]
fn files_and_index_survive_garbage_collection() {
    let repo = Repo::new();
    repo.sh(MESS);
    let first = (repo.checkpoint(), repo.state());
    repo.sh("echo only staged >a.txt; git add a.txt; echo second >a.txt");
    let second = (text(&repo.save("work")["id"]), repo.state());
    repo.sh(WIPE);
    for (id, state) in [first, second] {
        repo.sh(COLLECT_GARBAGE);
        restore(&repo, &id);
        repo.assert_state(&state);
    }
    repo.fsck();
}

#[test]
fn files_survive_the_commit_that_they_were_taken_on() {
    let repo = Repo::new();
    repo.write("gone.txt", "committed once\n").commit("Doomed");
    let saved = repo.write("a.txt", "edit\n").state();
    let id = repo.checkpoint();
    repo.sh(&format!("git reset -q --hard HEAD~; rm .git/ORIG_HEAD; {COLLECT_GARBAGE}"));
    restore(&repo, &id);
    repo.assert_files(&saved);
}

#[test]
fn a_snapshot_does_not_trust_its_cache_for_objects_that_were_collected() {
    let repo = Repo::new();
    repo.sh("echo draft >notes.md; touch -t 200101010000 notes.md");
    repo.save("start");
    repo.write("looked-at.md", "only diffed\n").sh("touch -t 200101010000 looked-at.md");
    repo.milestone(&["diff", "start"]).ok();
    repo.sh(COLLECT_GARBAGE);
    round_trip(&repo, WIPE);
}

#[test]
fn no_push_sends_a_checkpoint_or_an_ignored_file() {
    let repo = Repo::new();
    repo.write(".gitignore", "*.env\n").write("ignored.env", "ignored secret\n");
    repo.write("draft.txt", "checkpointed secret\n").checkpoint();
    repo.remove("draft.txt").save("shared");
    repo.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git");
    let remote = repo.sandbox.dir("remote.git");
    for how in ["origin main", "--all origin", "origin 'refs/*:refs/*'", "--mirror origin"] {
        repo.sh(&format!("git push -q {how}"));
        let objects = remote.git(&["cat-file", "--batch-all-objects", "--batch"]).ok();
        objects.out_has("Start").out_lacks("secret");
    }
    remote.rev("refs/milestones/shared");
}

#[test]
fn a_deleted_or_replaced_timeline_ref_is_repaired() {
    for damage in ["git update-ref -d refs/milestones-timeline", "git update-ref refs/milestones-timeline HEAD^{tree}"]
    {
        let repo = Repo::new();
        let old = repo.write("a.txt", "old\n").checkpoint();
        repo.sh(damage);
        let new = repo.write("a.txt", "new\n").checkpoint();
        repo.sh(COLLECT_GARBAGE);
        assert_eq!(column(&repo.log().into(), "id"), [&*new, &old], "{damage}");
        restore(&repo, &old);
        assert_eq!(repo.read("a.txt"), "old\n");
    }
}
