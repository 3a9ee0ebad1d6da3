//! A restore deletes or overwrites only what its safety checkpoint holds.

use super::common::*;
use crate::support::{Repo, files_under};

/// Restores `snapshot`. The file `path` must be left alone and named, or come back by a rewind.
#[track_caller]
fn assert_survives(repo: &Repo, snapshot: &str, path: &str, named_as: &str) {
    let precious = repo.bytes(path);
    let output = restore(repo, snapshot);
    if std::fs::read(repo.path(path)).is_ok_and(|bytes| bytes == precious) {
        output.says(named_as);
    } else {
        repo.sh(COLLECT_GARBAGE);
        repo.rewind(&[]).ok();
        assert!(repo.bytes(path) == precious, "{path} was lost");
    }
}

fn with_small_limit() -> Repo {
    let repo = Repo::new();
    repo.sandbox.settings("[checkpoint]\nmax_file_size = 1000\n");
    repo
}

#[test]
fn files_under_a_newer_ignore_rule_survive_a_restore_and_its_rewind() {
    let repo = Repo::new();
    repo.save("start");
    repo.write(".gitignore", "data/\n").write("data/x", "precious\n");
    restore(&repo, "start");
    assert!(!repo.exists(".gitignore"));
    assert_eq!(repo.read("data/x"), "precious\n");
    repo.rewind(&[]).ok();
    assert_eq!(repo.read(".gitignore"), "data/\n");
    assert_eq!(repo.read("data/x"), "precious\n");
}

#[test]
fn files_that_the_snapshots_own_rules_ignored_are_not_deleted() {
    let repo = Repo::new();
    repo.write("dir/.gitignore", "*.env\n").write("dir/secret.env", "token\n").save("start");
    repo.remove("dir/.gitignore");
    restore(&repo, "start");
    assert_eq!(repo.read("dir/secret.env"), "token\n");
}

#[test]
fn an_ignored_file_in_the_way_is_not_lost() {
    let repo = Repo::new();
    repo.write("local.cfg", "old\n").save("start");
    repo.write(".gitignore", "local.cfg\n").write("local.cfg", "precious\n");
    assert_survives(&repo, "start", "local.cfg", "local.cfg");
}

#[test]
fn ignored_files_in_a_directory_in_the_way_are_not_lost() {
    let repo = Repo::new();
    repo.write(".gitignore", "*.db\n").write("store", "a file\n").save("start");
    repo.remove("store").write("store/data.db", "precious\n").write("store/plain", "x\n");
    assert_survives(&repo, "start", "store/data.db", "store");
}

#[test]
fn an_ignored_file_where_a_directory_belongs_is_not_lost() {
    let repo = Repo::new();
    repo.write("out/x", "x\n").save("start");
    repo.remove("out").write(".gitignore", "out\n").write("out", "precious\n");
    assert_survives(&repo, "start", "out", "out");
}

#[test]
fn an_oversized_file_in_the_way_is_not_lost() {
    let repo = with_small_limit();
    repo.write("data.bin", "small\n").save("start");
    repo.write("data.bin", noise(50_000));
    assert_survives(&repo, "start", "data.bin", "data.bin");
}

#[test]
fn an_oversized_file_is_skipped_named_once_and_never_deleted() {
    let repo = with_small_limit();
    let earlier = repo.checkpoint();
    repo.write("huge.bin", noise(1001)).write("fits.bin", noise(1000)).write("a.txt", noise(5000));
    repo.milestone(&["checkpoint"]).ok().err_has("huge.bin");
    let skipping = &repo.log()[0];
    assert_eq!(paths(&skipping["skipped"]), ["huge.bin"]);
    repo.write("a.txt", "edit\n").milestone(&["checkpoint"]).ok().err_lacks("huge.bin");
    for id in [skipping["id"].as_str().unwrap(), &earlier] {
        restore(&repo, id);
        assert!(repo.bytes("huge.bin") == noise(1001));
    }
}

#[test]
fn a_skipped_file_that_has_shrunk_is_still_not_deleted() {
    let repo = with_small_limit();
    let id = repo.write("huge.bin", noise(5000)).checkpoint();
    repo.write("huge.bin", "small now\n").write("a.txt", "edit\n");
    restore(&repo, &id);
    assert_eq!(repo.read("huge.bin"), "small now\n");
}

#[test]
fn the_default_limit_is_32_mib() {
    let repo = Repo::new();
    let file = std::fs::File::create(repo.path("huge.bin")).unwrap();
    file.set_len((32 << 20) + 1).unwrap();
    assert_eq!(paths(&repo.milestone(&["checkpoint"]).json()["skipped"]), ["huge.bin"]);
}

#[test]
fn save_holds_a_file_that_checkpoints_skip() {
    let repo = with_small_limit();
    repo.write("huge.bin", noise(300_000)).checkpoint();
    assert!(paths(&repo.save("work")["skipped"]).is_empty());
    repo.remove("huge.bin");
    restore(&repo, "work");
    assert!(repo.bytes("huge.bin") == noise(300_000));
}

#[test]
fn a_symlink_that_replaced_a_directory_is_not_written_through() {
    let repo = Repo::new();
    let outside = repo.sandbox.dir("outside");
    outside.write("c.txt", "not ours\n").write("other.txt", "nor this\n");
    let before = files_under(&outside.root);
    repo.write("dir/new.txt", "new\n");
    round_trip(&repo, "rm -r dir a.txt; ln -s ../outside dir; ln -s ../outside/other.txt a.txt");
    assert_eq!(files_under(&outside.root), before);
}

#[test]
fn a_hard_link_elsewhere_keeps_its_content() {
    let repo = Repo::new();
    repo.save("start");
    repo.sh("echo edit >a.txt; ln a.txt ../linked");
    restore(&repo, "start");
    assert_eq!((&*repo.read("a.txt"), &*repo.read("../linked")), ("a\n", "edit\n"));
}

#[test]
fn nested_repositories_are_never_deleted() {
    let repo = Repo::new();
    repo.save("before");
    repo.sandbox.init("repo/unborn").write("draft.txt", "draft\n");
    let nested = repo.sandbox.init("repo/nested");
    nested.seed();
    nested.write("a.txt", "edit\n");
    let saved = repo.state();
    repo.milestone(&["save", "with"]).ok().err_lacks("not saved");
    for snapshot in ["before", "with"] {
        repo.write("b.txt", "edit\n");
        nested.unchanged_by(|| restore(&repo, snapshot));
        repo.assert_state(&saved);
    }
}

#[test]
fn a_nested_repository_where_a_file_belongs_is_left_alone() {
    let repo = Repo::new();
    repo.write("thing", "a file\n").save("start");
    repo.remove("thing");
    let nested = repo.sandbox.init("repo/thing");
    nested.seed();
    nested.unchanged_by(|| repo.milestone(&["restore", "start"]).run().says("thing"));
}

#[test]
fn a_submodule_is_in_the_milestones_tree_as_git_has_it() {
    let repo = Repo::new();
    repo.sandbox.init("library").seed();
    repo.save("before");
    repo.sh("git submodule -q add ../library vendored; git commit -qm Vendor; git config submodule.recurse true");
    let submodule = repo.sandbox.dir("repo/vendored");
    submodule.write("a.txt", "edit\n");
    repo.save("with");
    assert_tree_matches_git(&repo, "with");
    submodule.write("a.txt", "another edit\n");
    submodule.unchanged_by(|| repo.milestone(&["restore", "before", "--head"]).ok());
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_not_deleted() {
    let repo = Repo::new().give_away();
    repo.save("start");
    repo.sh("echo precious >sealed.txt; chmod 000 sealed.txt");
    repo.milestone(&["restore", "start"]).run().says("sealed.txt");
    assert_eq!(repo.sh("chmod 600 sealed.txt; cat sealed.txt"), "precious");
}
