//! Stepping back and forth along the timeline.

use super::common::*;
use crate::support::{Repo, State};

/// Three checkpoints and then an edit that none holds: the four states, and the three ids.
fn four_states() -> (Repo, Vec<State>, Vec<String>) {
    let repo = Repo::new();
    let (mut states, mut ids) = (Vec::new(), Vec::new());
    for n in 0..4 {
        repo.write("a.txt", format!("a{n}")).write("dir/c.txt", format!("c{n}"));
        states.push(repo.state());
        if n < 3 {
            ids.push(repo.checkpoint());
        }
    }
    (repo, states, ids)
}

#[test]
fn rewinds_go_further_back_and_redos_retrace_them() {
    let (repo, states, _) = four_states();
    for _ in 0..2 {
        for n in [2, 1, 0] {
            repo.rewind(&[]).ok().says("git rewind --undo");
            repo.assert_state(&states[n]);
        }
        refused(&repo, repo.rewind(&[]));
        for n in [1, 2, 3] {
            repo.rewind(&["--redo"]).ok();
            repo.assert_state(&states[n]);
        }
        refused(&repo, repo.rewind(&["--redo"]));
    }
}

#[test]
fn a_count_goes_back_that_many_steps_and_one_redo_returns() {
    let (repo, states, _) = four_states();
    refused(&repo, repo.rewind(&["4"]));
    repo.rewind(&["3"]).ok();
    repo.assert_state(&states[0]);
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&states[3]);
}

#[test]
fn rewinding_goes_on_from_a_chosen_target() {
    let (repo, states, ids) = four_states();
    repo.rewind(&["--to", &ids[1]]).ok().says(&ids[1][..7]);
    repo.assert_state(&states[1]);
    repo.rewind(&[]).ok();
    repo.assert_state(&states[0]);
}

#[test]
fn snapshots_that_would_change_nothing_are_no_step() {
    let (repo, states, _) = four_states();
    repo.save("one");
    repo.save("two");
    repo.rewind(&[]).ok();
    repo.assert_state(&states[2]);
}

#[test]
fn a_checkpoint_between_two_rewinds_adds_no_step() {
    let (repo, states, _) = four_states();
    for (arguments, n) in [(&[][..], 2), (&[], 1), (&["--redo"], 2), (&["--redo"], 3)] {
        repo.rewind(arguments).ok();
        repo.assert_state(&states[n]);
        repo.checkpoint();
    }
}

#[test]
fn after_a_change_rewinding_starts_again_from_the_newest_record() {
    let (repo, states, _) = four_states();
    repo.rewind(&["2"]).ok();
    repo.write("a.txt", "new direction\n");
    repo.rewind(&[]).ok();
    repo.assert_state(&states[1]);
    repo.rewind(&["--redo"]).ok();
    assert_eq!(repo.read("a.txt"), "new direction\n");
}

#[test]
fn a_redo_after_a_restore_names_the_way_to_take_the_restore_back() {
    let repo = Repo::new();
    repo.write("a.txt", "saved\n").save("one");
    for has_rewound in [false, true] {
        if has_rewound {
            repo.write("a.txt", "rewound\n").rewind(&[]).ok();
        }
        repo.write("a.txt", "newer\n").milestone(&["restore", "one", "--", "a.txt"]).ok();
        repo.write("b.txt", format!("{has_rewound}\n"));
        let said = repo.rewind(&["--redo", "--dry-run"]).exits((!has_rewound).into()).stderr;
        repo.sh(said.split_once("for the last restore, run: ").unwrap().1.lines().next().unwrap());
        assert_eq!(repo.read("a.txt"), "newer\n");
    }
}

#[test]
fn redo_saves_a_change_made_since_the_rewind() {
    let (repo, states, _) = four_states();
    repo.rewind(&[]).ok();
    let edited = repo.write("typed.txt", "since\n").state();
    let done = repo.rewind(&["--redo"]).json();
    repo.assert_state(&states[3]);
    repo.sh(done["undo"].as_str().unwrap());
    repo.assert_state(&edited);
}

#[test]
fn staging_alone_is_a_step() {
    let repo = Repo::new();
    repo.write("a.txt", "edit\n").checkpoint();
    repo.sh("git add a.txt");
    repo.rewind(&[]).ok();
    assert_eq!(repo.sh("git status --porcelain"), " M a.txt");
}

#[test]
fn a_dry_run_changes_neither_files_nor_position() {
    let (repo, states, _) = four_states();
    let plan = repo.unchanged_by(|| repo.rewind(&["--dry-run"]).json());
    assert_eq!(plan["dry_run"], true);
    assert_eq!(paths(&plan["files"]), ["a.txt", "dir/c.txt"]);
    assert_eq!(repo.log().len(), 3);
    repo.rewind(&[]).ok();
    repo.unchanged_by(|| repo.rewind(&["--redo", "--dry-run"]).ok().says("a.txt"));
    repo.rewind(&[]).ok();
    repo.assert_state(&states[1]);
}

#[test]
fn list_shows_the_steps_nearest_first() {
    let (repo, _, mut ids) = four_states();
    ids.reverse();
    let list = repo.unchanged_by(|| repo.rewind(&["--list"]).text());
    assert!(ids.iter().map(|id| list.find(&id[..7]).unwrap()).is_sorted(), "{list}");
    assert_eq!(column(&repo.rewind(&["--list"]).json(), "id"), ids);
}

#[test]
fn paths_rewind_alone() {
    let (repo, states, ids) = four_states();
    let contents = || repo.read("a.txt") + &repo.read("dir/c.txt");
    repo.rewind(&["--", "c.txt"]).cwd("dir").ok();
    assert_eq!(contents(), "a3c2");
    repo.rewind(&["--", "dir"]).ok();
    assert_eq!(contents(), "a3c1");
    repo.rewind(&["--redo"]).ok();
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&states[3]);
    repo.rewind(&["--to", &ids[0], "--", "a.txt"]).ok();
    assert_eq!(contents(), "a0c3");
}

#[test]
fn a_step_for_a_path_is_one_that_changes_that_path() {
    let repo = Repo::new();
    repo.write("a.txt", "old\n").checkpoint();
    repo.write("a.txt", "new\n").checkpoint();
    repo.write("b.txt", "other\n").checkpoint();
    repo.rewind(&["--", "a.txt"]).ok();
    assert_eq!(repo.sh("cat a.txt b.txt"), "old\nother");
}

#[test]
fn an_empty_timeline_has_nothing_to_rewind_or_redo() {
    let repo = Repo::new();
    repo.write("a.txt", "edit\n");
    refused(&repo, repo.rewind(&[]));
    refused(&repo, repo.rewind(&["--redo"]));
}

#[test]
fn a_switch_to_an_orphan_branch_is_taken_back_like_any_other() {
    let repo = Repo::new();
    let before = repo.write("new.txt", "untracked\n").state();
    repo.checkpoint();
    repo.sh("git switch -q --orphan empty");
    let after = repo.state();
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
    repo.rewind(&["--redo"]).ok();
    repo.assert_state(&after);
}

#[test]
fn the_state_that_a_rewind_left_is_described_as_that() {
    let repo = Repo::new();
    repo.checkpoint();
    repo.write("a.txt", "first\n").rewind(&[]).ok();
    repo.write("a.txt", "second\n").rewind(&[]).ok().err_has(", as an earlier rewind left it (");
}
