//! The ways to say which snapshot is meant.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::common::*;
use crate::support::{Repo, text};

#[track_caller]
fn find(repo: &Repo, word: &str) -> String {
    text(&repo.milestone(&["show", word]).json()["id"])
}

#[test]
fn an_id_a_prefix_and_an_oid_all_find_a_snapshot() {
    let repo = Repo::new();
    let checkpoint = repo.write("a.txt", "one\n").milestone(&["checkpoint"]).json();
    let milestone = repo.write("a.txt", "two\n").save("work");
    repo.write("a.txt", "three\n").checkpoint();
    for snapshot in [checkpoint, milestone] {
        let id = text(&snapshot["id"]);
        for word in [&id, &id[..7], &text(&snapshot["oid"])] {
            assert_eq!(find(&repo, word), id, "{word}");
        }
    }
}

#[test]
fn an_exact_name_wins_over_an_id_and_a_time() {
    let repo = Repo::new();
    let id = repo.write("a.txt", "one\n").checkpoint();
    for name in [&id[..7], "10m", "yesterday"] {
        let saved = repo.write("a.txt", name).save(name);
        assert_eq!(saved["id"], find(&repo, name));
    }
}

#[test]
fn an_ambiguous_prefix_lists_the_candidates() {
    let repo = Repo::new();
    let mut ids: Vec<String> = Vec::new();
    // Of seventeen ids, two start with the same digit.
    for n in 0..17 {
        let id = repo.write("a.txt", n.to_string()).checkpoint();
        if let Some(other) = ids.iter().find(|other| other[..1] == id[..1]) {
            let error = refused(&repo, repo.milestone(&["restore", &id[..1]]));
            error.err_has(&id[..7]).err_has(&other[..7]);
            return;
        }
        ids.push(id);
    }
    panic!("ids are not hexadecimal: {ids:?}");
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let repo = Repo::new();
    repo.save("before-refactor");
    let error = refused(&repo, repo.milestone(&["restore", "before-refactr"]));
    error.err_has("before-refactr").err_has("before-refactor");
}

#[test]
fn a_time_finds_the_newest_snapshot_at_least_that_old() {
    let repo = Repo::new();
    repo.write("a.txt", "oldest\n").checkpoint();
    let old = repo.write("a.txt", "old\n").checkpoint();
    // On a busy machine the young snapshot can come of age before the lookup: widen the gap.
    for seconds in [2, 8, 30] {
        sleep(Duration::from_secs(seconds + 1));
        let expected = text(&repo.log()[0]["id"]);
        let start = Instant::now();
        repo.write("a.txt", seconds.to_string()).checkpoint();
        let found = find(&repo, &format!("{seconds}s"));
        if found == old || start.elapsed() < Duration::from_secs(seconds - 1) {
            return assert_eq!(found, expected);
        }
    }
    panic!("the lookup never ran while a snapshot was young");
}

#[test]
fn a_time_before_every_snapshot_is_an_error() {
    let repo = Repo::new();
    repo.checkpoint();
    repo.write("a.txt", "edit\n");
    for time in ["10m", "2h", "yesterday", "99999999999999999999h", "9999999999999h"] {
        refused(&repo, repo.rewind(&["--to", time])).err_has(time);
    }
}
