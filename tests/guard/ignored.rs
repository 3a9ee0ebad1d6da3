//! Ignored and oversized files that a command is about to destroy.

use super::helpers::{add_work, assert_rewinds, guard_log, guarded, noise, offered_id};
use crate::support::Repo;

fn ignoring() -> Repo {
    let repo = guarded();
    repo.write(".gitignore", ".env\ntarget/\nlocal/\n");
    repo.commit("Ignore");
    repo.write(".env", "KEY=secret\n");
    repo
}

fn is_stored(repo: &Repo, content: &[u8]) -> bool {
    let id = repo.peek(&["hash-object", "--stdin"]).stdin(content).text();
    repo.peek(&["cat-file", "-e", &id]).run().status.success()
}

#[test]
fn deleting_only_an_ignored_file_is_a_step_of_its_own() {
    let repo = ignoring();
    repo.checkpoint();
    add_work(&repo);
    repo.checkpoint();
    assert_rewinds(&repo, repo.git(&["clean", "-fdX"]));
    assert_eq!(guard_log(&repo).len(), 1);
}

#[test]
fn a_switch_over_an_ignored_file() {
    let repo = ignoring();
    repo.sh("git switch -qc side; git add -f .env; git commit -qm Env; git switch -q main");
    repo.write(".env", "KEY=mine\n");
    assert_rewinds(&repo, repo.git(&["switch", "side"]));
}

#[test]
fn a_reset_onto_a_commit_that_tracks_an_ignored_file() {
    let repo = ignoring();
    repo.sh("git add -f .env; git commit -qm Env; git rm -q .env; git commit -qm 'No env'");
    repo.write(".env", "KEY=mine\n");
    assert_rewinds(&repo, repo.git(&["reset", "--hard", "HEAD~1"]));
}

#[test]
fn ignored_files_in_no_danger_are_not_stored() {
    let repo = ignoring();
    add_work(&repo);
    repo.sh("git reset --hard; git clean -fd");
    assert!(is_stored(&repo, b"on disk\n"));
    assert!(!is_stored(&repo, b"KEY=secret\n"));
}

#[test]
fn an_ignored_directory_over_the_budget_is_skipped_and_named() {
    for budget in ["ignored_max_files = 5", "ignored_max_size = 4096"] {
        let repo = ignoring();
        repo.sandbox.settings(format!("[guard]\n{budget}\n"));
        repo.write("local/settings.json", "{}\n");
        for n in 0..10 {
            repo.write(format!("target/debug/{n}.o"), noise(1000 + n));
        }
        repo.git(&["clean", "-fdx"]).ok().err_has("target");
        let skipped = guard_log(&repo)[0]["skipped"].to_string();
        assert!(skipped.contains("target"), "{skipped}");
        repo.rewind(&[]).ok();
        assert_eq!(repo.sh("cat .env local/settings.json"), "KEY=secret\n{}");
        assert!(!repo.exists("target"), "{budget}");
    }
}

#[test]
fn a_milestone_made_from_the_checkpoint_holds_no_ignored_file() {
    let repo = ignoring();
    add_work(&repo);
    let id = offered_id(&repo.git(&["clean", "-fdx"]).ok());
    repo.milestone(&["name", &id, "kept"]).ok();
    let listing = repo.git(&["ls-tree", "-r", "milestones/kept"]).ok();
    listing.out_has("notes/new.txt").out_lacks(".env");
}

fn with_large_file() -> (Repo, Vec<u8>) {
    let (repo, content) = (guarded(), noise(100_000));
    repo.sandbox.settings("[checkpoint]\nmax_file_size = 4096\n");
    repo.write("data.bin", &content);
    (repo, content)
}

#[test]
fn a_large_file_is_held_without_a_copy() {
    let (repo, content) = with_large_file();
    let output = repo.git(&["clean", "-fd"]).ok();
    output.err_has("data.bin").err_has("free");
    assert!(!repo.exists("data.bin"));
    assert!(!is_stored(&repo, &content));
    repo.rewind(&[]).ok();
    assert!(repo.bytes("data.bin") == content);
}

#[test]
fn writing_to_a_restored_large_file_leaves_the_held_one_alone() {
    let (repo, content) = with_large_file();
    let id = offered_id(&repo.git(&["clean", "-fd"]).ok());
    repo.rewind(&[]).ok();
    repo.sh("echo more >>data.bin; rm data.bin");
    repo.milestone(&["restore", &id]).ok();
    assert!(repo.bytes("data.bin") == content);
}

#[test]
fn a_large_tracked_file_gets_its_edit_back() {
    let (repo, _) = with_large_file();
    repo.commit("Data");
    repo.write("data.bin", noise(100_001));
    assert_rewinds(&repo, repo.git(&["reset", "--hard"]));
}

#[test]
fn a_file_that_only_its_owner_could_read_comes_back_so() {
    let repo = ignoring();
    repo.write("key.pem", "key\n").sh("chmod 600 .env key.pem");
    repo.git(&["clean", "-fdx"]).ok();
    repo.rewind(&[]).ok();
    assert_eq!(repo.sh("ls -l .env key.pem | cut -c1-10"), "-rw-------\n-rw-------");
}
