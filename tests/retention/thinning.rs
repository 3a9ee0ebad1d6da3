//! What age takes, and what it never does.

use serde_json::json;

use super::common::*;
use crate::support::{Repo, files_under, text};

#[test]
fn checkpoints_thin_out_with_age() {
    let repo = Repo::new();
    let ages_and_survival = [
        (31 * DAY, false),
        (10 * DAY - HOUR, false),
        (10 * DAY - 5 * HOUR, true),
        (9 * DAY - HOUR, true),
        (3 * DAY - 60, false),
        (3 * DAY - 120, true),
        (3 * DAY - HOUR - 60, true),
    ];
    let all = checkpoints(&repo, ages_and_survival.len() + 3);
    set_ages(&repo, &all.iter().zip(ages_and_survival).map(|(id, (age, _))| (id, age)).collect::<Vec<_>>());
    let survives = |number: &usize| ages_and_survival.get(*number).is_none_or(|(_, survives)| *survives);
    let survivors: Vec<usize> = (0..all.len()).filter(survives).collect();

    let before = files_under(&repo.path(".git"));
    let planned = repo.milestone(&["prune", "--dry-run"]).json();
    repo.milestone(&["prune", "-n"]).ok().out_has("Would remove 3 expired checkpoints");
    assert!(files_under(&repo.path(".git")) == before, "a dry run wrote something");
    assert_eq!(planned["expired"], json!([all[4], all[1], all[0]]));

    assert_eq!(repo.unchanged_by(|| prune(&repo))["expired"], planned["expired"]);
    assert_eq!(ids(&repo), survivors.iter().map(|number| all[*number].clone()).collect::<Vec<_>>());
    repo.milestone(&["prune"]).ok().err_has("Nothing has expired").err_has("Keeping 7 checkpoints");
    collect_garbage(&repo);
    for number in survivors {
        restore(&repo, &all[number]);
        assert_eq!(repo.read("a.txt"), number.to_string());
    }
    repo.fsck();
}

#[test]
fn after_thirty_days_only_milestones_are_left() {
    let repo = Repo::new();
    let saved = repo.write("a.txt", "saved\n").state();
    let milestone = text(&repo.save("old")["id"]);
    let named = repo.write("a.txt", "named later\n").checkpoint();
    repo.milestone(&["name", &named, "first-name"]).ok();
    repo.sh("git update-ref refs/milestones/by-hand refs/milestones/first-name; git update-ref -d refs/milestones/first-name");
    repo.write("a.txt", "deleted\n").save("deleted");
    repo.milestone(&["delete", "deleted"]).ok();
    let last = repo.write("notes.md", "only in a checkpoint\n").checkpoint();
    pass_time(&repo, 400 * DAY);
    assert_eq!(prune(&repo)["pinned"], 2);
    assert_eq!(ids(&repo), [milestone, named]);

    // The stat cache named the record that is gone, and git has its objects no longer.
    collect_garbage(&repo);
    let next = repo.checkpoint();
    assert_ne!(next, last, "an id was given out twice");
    restore(&repo, "old");
    repo.assert_state(&saved);
    restore(&repo, &next);
    assert_eq!(repo.read("notes.md"), "only in a checkpoint\n");
    repo.fsck();
}

#[test]
fn the_checkpoint_before_a_destructive_command_outlasts_routine_ones() {
    let repo = guarded();
    repo.write("a.txt", "taken by the guard\n").sh("git reset -q --hard");
    let by_guard = ids(&repo).remove(0);
    // Here the guard finds everything saved already, but only in a routine checkpoint.
    repo.write("a.txt", "taken before\n").checkpoint();
    repo.sh("git reset -q --hard");
    let second = ids(&repo).pop().unwrap();
    let routine = checkpoints(&repo, 2);
    assert_eq!(ids(&repo).len(), 5);
    set_ages(&repo, &ids(&repo).iter().map(|id| (id, 20 * DAY - HOUR)).collect::<Vec<_>>());
    prune(&repo);
    assert_eq!(ids(&repo), [&*by_guard, &second, &routine[1]]);
    pass_time(&repo, 11 * DAY);
    prune(&repo);
    assert!(ids(&repo).is_empty());
}

#[test]
fn work_that_lay_untouched_for_a_month_is_safe_from_the_day_it_is_destroyed() {
    let repo = guarded();
    repo.write("a.txt", "untouched\n").checkpoint();
    pass_time(&repo, 31 * DAY);
    repo.sh("git reset -q --hard; git milestone prune; git gc -q --prune=now; git rewind");
    assert_eq!(repo.read("a.txt"), "untouched\n");
}

#[test]
fn the_periods_are_settings_that_a_stranger_can_only_lengthen() {
    let repo = Repo::new();
    let all = checkpoints(&repo, 3);
    pass_time(&repo, 45 * DAY);
    retain(&repo, "keep_all_days = 60");
    repo.write(".milestone.toml", "[retention]\nkeep_days = 0\nmax_size = 0\n");
    repo.milestone(&["prune"]).ok().err_has("git milestone trust");
    assert_eq!(ids(&repo), all);

    retain(&repo, "keep_days = \"ninety\"");
    repo.milestone(&["prune"]).fails().err_has("keep_days");
    retain(&repo, "");
    repo.write(".milestone.toml", "[retention]\nkeep_days = 90\n");
    assert_eq!(prune(&repo)["kept"], 1);
    repo.write(".milestone.toml", "[retention]\nkeep_days = 0\n").milestone(&["trust"]).ok();
    assert_eq!(prune(&repo)["kept"], 0);
}

#[test]
fn a_removed_worktrees_timeline_expires_whole() {
    let repo = Repo::new();
    let id = repo.worktree("side").write("a.txt", "side\n").checkpoint();
    repo.sh("git worktree remove --force ../side");
    assert_eq!(prune(&repo)["removed_timelines"], 0);
    repo.milestone(&["show", &id]).ok();
    pass_time(&repo, 31 * DAY);
    assert_eq!(prune(&repo)["removed_timelines"], 1);
    assert_eq!(repo.sh("git ls-tree --name-only refs/milestones-timeline"), "version");
    repo.checkpoint();
    repo.fsck();
}

#[test]
fn an_incomplete_session_keeps_its_last_state() {
    let repo = Repo::new();
    let session = repo.add(&["task"]);
    let all = checkpoints(&session, 2);
    assert_eq!(ids(&session), all);
    pass_time(&repo, 100 * DAY);
    assert_eq!(prune(&repo)["expired"], json!([all[0]]));
    repo.sessions(&["complete", "task"]).ok();
    assert_eq!(prune(&repo)["expired"], json!([all[1]]));
}

#[test]
fn a_record_stays_while_an_older_one_needs_its_commits() {
    let repo = guarded();
    let commit = repo.write("feature.txt", "feature\n").commit("Feature");
    let older = repo.write("a.txt", "on the feature\n").checkpoint();
    repo.write("big.bin", noise(MIB / 2, 1)).sh("git add big.bin; git reset -q --hard HEAD~");
    let keeper = ids(&repo).pop().unwrap();
    repo.write("b.txt", "later\n").sh("git reset -q --hard");
    retain(&repo, "max_size = \"100 KiB\"");
    prune(&repo);
    assert!(ids(&repo).contains(&keeper));
    repo.sh("git reflog expire --expire=now --all; rm -f .git/ORIG_HEAD");
    collect_garbage(&repo);
    repo.milestone(&["restore", "--head", &older]).ok();
    assert_eq!(repo.rev("HEAD"), commit);
}

#[test]
fn a_rewind_keeps_its_place() {
    let repo = Repo::new();
    checkpoints(&repo, 4);
    set_ages(&repo, &ids(&repo).iter().map(|id| (id, 3 * DAY - 60)).collect::<Vec<_>>());
    let target = ids(&repo).remove(2);
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("a.txt"), "2");
    assert_eq!(prune(&repo)["expired"].as_array().unwrap().len(), 2);
    assert!(ids(&repo).contains(&target));
    repo.rewind(&["--redo"]).ok();
    assert_eq!(repo.read("a.txt"), "3");
}

#[test]
fn pruning_a_repository_without_snapshots_leaves_no_trace() {
    let repo = Repo::new();
    repo.milestone(&["prune"]).ok().err_has("Nothing has expired");
    assert!(!repo.exists(".git/milestones"));
}
