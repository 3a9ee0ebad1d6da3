//! `git milestone restore --merge`.

use super::common::*;
use crate::support::Repo;

#[test]
fn lost_edits_come_back_on_top_of_later_commits() {
    let repo = Repo::new();
    repo.write("long.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n").commit("Long");
    repo.write("long.txt", "lost\n2\n3\n4\n5\n6\n7\n8\n9\n").write("notes.md", "untracked\n");
    let id = repo.remove("b.txt").chmod("dir/c.txt", 0o755).checkpoint();
    repo.sh(WIPE);
    for n in 1..=5 {
        repo.write("long.txt", format!("1\n2\n3\n4\n5\n6\n7\n8\ncommit {n}\n"));
        repo.write(format!("later{n}.txt"), "later\n").commit("Later");
    }
    let before = repo.write("a.txt", "uncommitted today\n").state();
    repo.unchanged_by(|| repo.milestone(&["restore", &id, "--merge", "--dry-run"]).ok().says("long.txt"));

    repo.milestone(&["restore", &id, "--merge"]).ok();
    assert_eq!(repo.read("long.txt"), "lost\n2\n3\n4\n5\n6\n7\n8\ncommit 5\n");
    assert_eq!(repo.sh("cat notes.md a.txt"), "untracked\nuncommitted today");
    assert_eq!(repo.sh("git diff --name-status HEAD"), "M\ta.txt\nD\tb.txt\nM\tdir/c.txt\nM\tlong.txt");
    assert_eq!(repo.rev("HEAD"), before.head);
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
}

/// The milestone `lost` overlaps with a later commit in `a.txt`, and not in `b.txt`.
fn with_overlap() -> Repo {
    let repo = Repo::new();
    repo.write("a.txt", "lost\n").write("b.txt", "also lost\n").save("lost");
    repo.sh(WIPE);
    repo.write("a.txt", "today\n").commit("Today");
    repo
}

#[test]
fn an_overlap_stops_everything_and_names_the_choices() {
    let repo = with_overlap();
    refused(&repo, repo.milestone(&["restore", "lost", "--merge"])).err_has("a.txt").err_has("--conflict");
}

#[test]
fn keep_and_overwrite_pick_a_side_of_the_overlap() {
    for (choice, expected) in [("--conflict=keep", "today\n"), ("--conflict=overwrite", "lost\n")] {
        let repo = with_overlap();
        repo.milestone(&["restore", "lost", "--merge", choice]).ok();
        assert_eq!(repo.read("a.txt"), expected);
        assert_eq!(repo.read("b.txt"), "also lost\n");
    }
}

#[test]
fn markers_show_both_sides_and_can_be_rewound() {
    let repo = with_overlap();
    let before = repo.state();
    repo.milestone(&["restore", "lost", "--merge", "--conflict=markers"]).ok().says("a.txt");
    let marked = repo.read("a.txt");
    let order =
        ["<<<<<<<", "\ntoday\n", "=======", "\nlost\n", ">>>>>>>"].map(|part| marked.find(part).expect(&marked));
    assert!(order.is_sorted(), "{marked}");
    assert_eq!(repo.read("b.txt"), "also lost\n");
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
}

#[test]
fn paths_can_steer_around_an_overlap() {
    let repo = with_overlap();
    repo.milestone(&["restore", "lost", "--merge", "--", "b.txt"]).ok();
    assert_eq!(repo.sh("cat a.txt b.txt"), "today\nalso lost");
}

#[test]
fn overlaps_without_lines_stop_it_too() {
    for (lost, today, path) in [
        ("echo edit >a.txt", "rm a.txt", "a.txt"),
        ("rm a.txt", "echo edit >a.txt", "a.txt"),
        (r"printf '\0one' >a.txt", r"printf '\0two' >a.txt", "a.txt"),
        ("echo one >both", "echo two >both", "both"),
        ("echo file >both", "mkdir both; echo inner >both/inner", "both"),
    ] {
        let repo = Repo::new();
        repo.sh(&format!("{lost}; git milestone save lost; {WIPE}; {today}"));
        refused(&repo, repo.milestone(&["restore", "lost", "--merge"])).err_has(path);
    }
}

#[test]
fn an_edit_that_is_already_there_is_no_overlap() {
    let repo = Repo::new();
    repo.write("a.txt", "same\n").save("lost");
    repo.commit("Same");
    let committed = repo.state();
    repo.milestone(&["restore", "lost", "--merge"]).ok();
    repo.assert_state(&committed);
}
