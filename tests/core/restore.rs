//! `git milestone restore`: whole snapshots, paths, `--head` and `--dry-run`.

use super::common::*;
use crate::support::{Repo, text};

#[test]
fn head_index_and_disk_can_all_differ() {
    let repo = Repo::new();
    repo.sh("echo staged >a.txt; git add a.txt; echo disk >a.txt");
    round_trip(&repo, WIPE);
    assert_eq!(repo.sh("git show HEAD:a.txt :a.txt; cat a.txt"), "a\nstaged\ndisk");
    assert_eq!(repo.sh("git status --porcelain"), "MM a.txt");
}

#[test]
fn files_made_since_are_removed_with_their_directories() {
    let repo = Repo::new();
    round_trip(&repo, "mkdir -p new/deep; echo x >new/deep/x; echo y >y; git add y");
    assert!(!repo.exists("new"));
}

#[test]
fn a_file_removed_from_the_index_but_kept_on_disk_comes_back_so() {
    let repo = Repo::new();
    repo.sh("git rm -q --cached a.txt; git mv b.txt moved.txt");
    round_trip(&repo, WIPE);
}

#[test]
fn later_commits_stay_and_the_output_offers_head_and_merge() {
    let repo = Repo::new();
    repo.sh(MESS);
    let mut expected = repo.state();
    repo.save("work");
    repo.write("a.txt", "one\n").commit("One");
    repo.write("later.txt", "two\n").commit("Two");
    let files = expected.files;
    expected = repo.state();
    expected.files = files;
    restore(&repo, "work").says("--head").says("--merge");
    repo.assert_state(&expected);
}

#[test]
fn head_brings_back_the_branch_and_index_and_can_be_rewound() {
    let repo = Repo::new();
    repo.sh(MESS);
    let saved = repo.state();
    repo.save("work");
    repo.commit("Leaves the branch");
    let later = repo.state();
    repo.milestone(&["restore", "work", "--head"]).ok().says("Leaves the branch");
    repo.assert_state(&saved);
    repo.rewind(&[]).ok();
    repo.assert_state(&later);
}

#[test]
fn head_returns_to_a_detached_head() {
    let repo = Repo::new();
    repo.sh("git switch -q --detach; git commit -q --allow-empty -m Detached; echo edit >a.txt");
    let saved = repo.state();
    repo.save("work");
    repo.sh("git switch -qf main");
    repo.milestone(&["restore", "work", "--head"]).ok();
    repo.assert_state(&saved);
}

#[test]
fn a_dry_run_prints_the_plan_and_changes_nothing() {
    let repo = Repo::new();
    repo.save("start");
    repo.write("a.txt", "edit\n").write("new.txt", "new\n").remove("b.txt");
    let dry_run = || repo.milestone(&["restore", "start", "--dry-run"]);
    repo.unchanged_by(|| dry_run().ok().says("a.txt").says("b.txt").says("new.txt"));
    let plan = repo.unchanged_by(|| dry_run().json());
    assert_eq!(repo.log().len(), 1);
    assert_eq!(plan["dry_run"], true);
    assert_eq!(paths(&plan["files"]), ["a.txt", "b.txt", "new.txt"]);

    let done = repo.milestone(&["restore", "start"]).json();
    assert_eq!(done["dry_run"], false);
    assert_eq!(done["files"], plan["files"]);
    assert!(!done["target"].is_null());
    assert!(column(&done["refs"], "name").is_empty());
    assert!(paths(&done["left_alone"]).is_empty());
}

#[test]
fn a_restore_takes_a_safety_checkpoint_and_prints_the_command_that_takes_it_back() {
    let repo = Repo::new();
    repo.save("start");
    repo.sh(MESS);
    let before = repo.state();
    let done = repo.milestone(&["restore", "start"]).json();
    assert!(repo.log().iter().any(|record| record["kind"] == "safety"));
    repo.sh(&text(&done["undo"]));
    repo.assert_state(&before);
    restore(&repo, "start").says("git rewind");
}

#[test]
fn only_files_that_differ_are_written() {
    let repo = Repo::new();
    repo.write("notes.md", "untracked\n").write("a.txt", "saved\n").save("work");
    repo.write("a.txt", "edit\n");
    let identities = || ["b.txt", "dir/c.txt", "notes.md"].map(|path| identity(&repo, path));
    let before = identities();
    restore(&repo, "work");
    assert_eq!(repo.read("a.txt"), "saved\n");
    assert_eq!(identities(), before);
}

#[test]
fn pathspecs_choose_the_files_as_they_do_in_git() {
    let repo = Repo::new();
    let all = ["a.txt", "dir/a.txt", "dir/deep/n.md", "dirty.md", "st*r", "star"];
    let write_all = |content| all.iter().for_each(|path| _ = repo.write(path, content));
    write_all("saved");
    repo.save("work");
    for (directory, pathspecs) in [
        (".", &["a.txt"][..]),
        (".", &["dir"]),
        (".", &["*.md"]),
        (".", &[":(glob)*.md"]),
        (".", &[":(literal)st*r"]),
        (".", &[":(icase)A.TXT"]),
        (".", &["dir", ":!*.md"]),
        (".", &[":(exclude)dir"]),
        ("dir", &["a.txt"]),
        ("dir", &["."]),
        ("dir", &["../star", ":/a.txt"]),
    ] {
        write_all("edited");
        let by_git = repo.git(&["ls-files", "-co", "--full-name", "--"]).args(pathspecs).cwd(directory).lines();
        repo.milestone(&["restore", "work", "--"]).args(pathspecs).cwd(directory).ok();
        for path in all {
            let expected = if by_git.iter().any(|matched| matched == path) { "saved" } else { "edited" };
            assert_eq!(repo.read(path), expected, "{path} after {pathspecs:?} in {directory}");
        }
    }
}

#[test]
fn a_restore_of_paths_leaves_other_staged_work_and_can_be_rewound() {
    let repo = Repo::new();
    repo.save("start");
    repo.sh("echo staged >a.txt; git add a.txt; echo edit >dir/c.txt; echo new >dir/new.txt");
    let before = repo.state();
    repo.milestone(&["restore", "start", "--", "dir"]).ok();
    assert_eq!(repo.sh("git status --porcelain"), "M  a.txt");
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
}

#[test]
fn a_path_that_matches_nothing_or_lies_outside_is_an_error() {
    let repo = Repo::new();
    repo.save("start");
    repo.write("a.txt", "edit\n");
    refused(&repo, repo.milestone(&["restore", "start", "--", "absent.txt"])).err_has("absent.txt");
    refused(&repo, repo.milestone(&["restore", "start", "--", "../outside"])).err_has("outside");
}

#[test]
fn a_restore_can_empty_the_directory_that_it_runs_in() {
    let repo = Repo::new();
    let saved = repo.state();
    repo.save("start");
    repo.sh("mkdir new; echo x >new/x; git add new");
    repo.milestone(&["restore", "start"]).cwd("new").ok();
    repo.assert_state(&saved);
}
