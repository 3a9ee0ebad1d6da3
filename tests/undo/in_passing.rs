//! The records that commands leave which destroy nothing.

use super::age_records;
use crate::guard::helpers::guarded;
use crate::support::{Cmd, Repo, wait_until};

/// A repository whose only record was taken two hours ago, with an edit since.
fn settled() -> Repo {
    let repo = guarded();
    repo.sh("git milestone checkpoint; touch -d '2 hours ago' .git/milestones/timeline");
    age_records(&repo);
    repo.write("notes.txt", "only here\n");
    repo
}

fn starts_checkpoint(command: Cmd) -> bool {
    command.env("GIT_MILESTONE_TRACE", "1").ok().stderr.contains("starting a checkpoint in the background")
}

#[test]
fn git_status_starts_a_checkpoint_at_most_once_a_minute() {
    let repo = settled();
    assert!(starts_checkpoint(repo.git(&["status"])));
    wait_until("the checkpoint is there", || repo.log()[0]["kind"] == "background");
    repo.remove("notes.txt");
    assert!(!starts_checkpoint(repo.git(&["status"])));
    repo.milestone(&["restore", "0s", "--", "notes.txt"]).ok();
    assert_eq!(repo.read("notes.txt"), "only here\n");
}

#[test]
fn nothing_is_started_in_a_young_repository_or_when_it_is_turned_off() {
    let changes = ["touch .git/milestones/timeline", "git milestone checkpoint", "git config milestone.guard false"];
    for change in changes {
        let repo = settled();
        repo.sh(change);
        assert!(!starts_checkpoint(repo.git(&["status"])), "{change}");
    }
    let repo = settled();
    repo.sandbox.settings("checkpoint.background = false");
    assert!(!starts_checkpoint(repo.git(&["status"])));
}

#[test]
fn git_add_leaves_a_record_only_when_it_replaces_staged_content() {
    let repo = guarded();
    repo.sh("echo 1 >a.txt; git add a.txt; git add a.txt; echo 1 >b.txt; git add -A; echo 2 >a.txt; git add dir; git add -n .");
    assert!(repo.log().is_empty());
    let said = repo.git(&["add", "."]).ok();
    assert_eq!((said.stderr, repo.log()[0]["kind"].clone()), (String::new(), "add".into()));
}
