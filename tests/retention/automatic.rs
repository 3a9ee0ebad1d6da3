//! Upkeep that starts by itself.

use std::fs::File;

use super::common::*;
use crate::support::{Repo, wait_until};

const MAKE_DUE: &str = "touch -t 200101010000 .git/milestones/upkeep.stamp";
const LEDGER: &str = ".git/milestones/upkeep.toml";

/// Every process of ours holds a lock on this directory.
fn wait_for_upkeep(repo: &Repo) {
    wait_until("upkeep has begun", || repo.exists(".git/milestones/upkeep.lock"));
    let scratch = File::open(repo.path(".git/milestones/tmp")).unwrap();
    wait_until("upkeep has ended", || scratch.try_lock().is_ok());
}

#[test]
fn a_guarded_command_starts_upkeep_and_does_not_wait_for_it() {
    let repo = guarded();
    checkpoints(&repo, 3);
    pass_time(&repo, 40 * DAY);
    // Git finds its own programs first, so this stands in for the git that upkeep runs.
    let gate = repo.sandbox.dir("gate");
    let stall = r#"case "$*" in *objectsize*) nice >"$GATE/new"; mv "$GATE/new" "$GATE/nice"
        until test -e "$GATE/open" || ! test -d "$GATE"; do sleep 0.05; done;; esac; exec "$GATE/../bin/git" "$@""#;
    gate.write_script("git", stall);
    repo.write("a.txt", "edit\n").sh(MAKE_DUE);
    // The test waits until both its pipes are closed, also as descriptors 3 and 40.
    let command = repo.command("bash").args(&["-c", "git reset -q --hard 3>&1 40>&2"]);
    command.env("GIT_EXEC_PATH", &gate.root).env("GATE", &gate.root).ok();
    wait_until("upkeep measures", || gate.exists("nice"));
    assert!(gate.read("nice").trim().parse::<i32>().unwrap() > repo.sh("nice").parse::<i32>().unwrap().min(18));

    repo.write("a.txt", "meanwhile\n").checkpoint();
    assert_eq!(ids(&repo).len(), 5);
    gate.write("open", "");
    wait_for_upkeep(&repo);
    assert_eq!(ids(&repo).len(), 2);
}

#[test]
fn upkeep_starts_only_when_there_is_reason_to() {
    let repo = Repo::new();
    checkpoints(&repo, 2);
    repo.sh(MAKE_DUE);
    repo.write("a.txt", "small").checkpoint();
    let all = checkpoints(&repo, 40);
    retain(&repo, "automatic = false");
    repo.sh(MAKE_DUE);
    repo.write("a.txt", "switched off").checkpoint();
    assert!(!repo.exists(".git/milestones/upkeep.lock"), "upkeep ran in a small or young repository");

    retain(&repo, "");
    repo.write("a.txt", "due").checkpoint();
    wait_for_upkeep(&repo);
    assert!(counted(&repo, "count") < 10);
    restore(&repo, &all[7]);
    assert_eq!(repo.read("a.txt"), "7");
}

#[test]
fn a_mistake_in_the_settings_expires_nothing_and_is_noted() {
    let repo = Repo::new();
    let all = checkpoints(&repo, 2);
    pass_time(&repo, 40 * DAY);
    retain(&repo, "keep_dais = 90");
    repo.milestone(&["prune", "--unattended"]).fails();
    assert!(repo.read(LEDGER).contains("keep_dais"));
    retain(&repo, "keep_all_days = 90");
    repo.milestone(&["prune", "--unattended"]).ok();
    assert!(!repo.read(LEDGER).contains("failure"));
    assert_eq!(ids(&repo), all);
}

#[test]
fn much_garbage_brings_a_gc_where_git_may_collect_by_itself() {
    let repo = Repo::new();
    repo.checkpoint();
    repo.write(LEDGER, "version = 1\ngarbage = 1000000000\n").milestone(&["prune", "--unattended"]).ok();
    assert_eq!(counted(&repo, "packs"), 0);
    repo.sh("git config gc.auto 6700; git config maintenance.auto true; git milestone prune --unattended");
    assert_eq!(counted(&repo, "count"), 0);
    assert!(repo.read(LEDGER).contains("garbage = 0"));
}
