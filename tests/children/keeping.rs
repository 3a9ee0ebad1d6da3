//! Reading, expiring, forgetting and sharing follow the links. So do sessions.

use super::family::{assert_picture, clean, picture, with_work};
use crate::support::{Repo, text};

const NOTHING_LASTS: &str = "retention.keep_all_days = 0\nretention.keep_hourly_days = 0\nretention.keep_days = 0";

#[test]
fn diff_show_log_and_grep_see_a_childs_files() {
    let repo = clean();
    repo.sh("git milestone save start; echo needle >lib/deep/a.txt; echo new >nested/new.txt");
    assert_eq!(repo.milestone(&["diff", "--name-only"]).lines(), ["lib/deep/a.txt", "nested/new.txt"]);
    let id = repo.checkpoint();
    repo.sh("echo other >lib/deep/a.txt; git milestone checkpoint; rm -rf lib nested; git milestone checkpoint");
    repo.milestone(&["diff", "start", &id, "--", "nested"]).ok().out_has("+++ b/nested/new.txt").out_lacks("needle");
    assert_eq!(repo.milestone(&["show", &format!("{id}:nested/new.txt")]).text(), "new");
    repo.milestone(&["show", &id]).ok().out_has("A nested/new.txt");
    repo.milestone(&["restore", "start"]).ok();
    let found = repo.milestone(&["grep", "needle"]).json();
    assert_eq!((text(&found[0]["id"]), text(&found[0]["path"])), (id.clone(), "lib/deep/a.txt".to_owned()));
    repo.milestone(&["grep", "needle", "--", "nested"]).fails();
    assert!(
        repo.milestone(&["log", "--", "nested/new.txt"]).json().as_array().unwrap().iter().any(|row| row["id"] == id)
    );
}

#[test]
fn an_unchanged_child_gets_no_further_record() {
    let repo = clean();
    let count =
        || repo.sh("for child in lib lib/deep nested; do git -C $child milestone log --json | grep -c '\"id\"'; done");
    repo.checkpoint();
    let first = count();
    repo.sh("for round in 1 2 3; do echo $round >a.txt; git milestone checkpoint; git reset -q --hard; done");
    assert_eq!(count(), first);
}

#[test]
fn a_childs_record_lasts_as_long_as_the_milestone_that_links_to_it() {
    let repo = with_work();
    repo.sh("rm -rf vendor; git milestone save whole");
    let saved = picture(&repo);
    repo.sandbox.settings(NOTHING_LASTS);
    let collect =
        "for place in . lib lib/deep nested; do git -C $place milestone prune; git -C $place gc -q --prune=now; done";
    repo.sh(&format!("git submodule -q foreach --recursive git reset -q --hard; rm nested/new.txt; git milestone checkpoint; {collect}"));
    repo.sh("rm -rf nested; git milestone prune --held; git milestone restore whole");
    assert_picture(&repo, &saved, "after all else has expired");

    repo.sh("git milestone delete whole; rm -rf nested; git milestone prune");
    assert_eq!(
        repo.sh("git -C lib/deep milestone log --json; ls .git/milestones/repositories").lines().next(),
        Some("[]")
    );
}

#[test]
fn a_deleted_repository_is_held_like_a_large_file() {
    let repo = with_work();
    repo.sh("git clean -qffd");
    assert_eq!(repo.milestone(&["prune"]).json()["held_files_kept"], 1);
    assert_eq!(repo.milestone(&["prune", "--held"]).json()["held_files_removed"], 1);
    repo.rewind(&["--undo"]).ok().says("nested (the repository is gone, and no copy of it is kept)");
}

#[test]
fn forgetting_reaches_children_that_are_gone_too() {
    let repo = clean();
    repo.sh("for child in lib/deep nested; do echo hunter2 >$child/key; done; git milestone checkpoint; rm -rf nested lib/deep/key");
    repo.milestone(&["grep", "hunter2"]).ok();
    repo.milestone(&["forget", "--", "*key"]).ok().says("lib/deep/key, nested/key");
    repo.milestone(&["grep", "hunter2"]).fails();
    repo.sh("git rewind; test -f nested/a.txt; ! grep -rq hunter2 .");
}

#[test]
fn sharing_says_what_stays_behind() {
    let repo = with_work();
    repo.save("whole");
    let output = repo.milestone(&["export", "../out.bundle"]).ok();
    output.says("lib/deep: 2 changed files\n").says("nested: 2 changed files, and commits that are on no remote");
}

#[test]
fn a_session_has_the_submodules_and_hooks_without_the_network() {
    let repo = clean();
    repo.sh("git -C lib commit -q --allow-empty -m Unpushed; git commit -qm Newer lib; git milestone hooks install --agent claude");
    let origins = "git submodule -q foreach --recursive 'git rev-parse HEAD origin/main; git remote get-url origin'";
    let expected = repo.sh(origins);
    repo.sh("mv ../lib ../lib.away; mv ../deep ../deep.away; git config --global protocol.file.allow never");
    let output = repo.git(&["session-worktree", "add", "work"]).ok().err_lacks("warning");
    let session = Repo::at(repo.sandbox.clone(), output.stdout.trim().into());
    assert_eq!((session.sh(origins), session.sh("git status -s")), (expected, String::new()));
    assert_eq!(session.milestone(&["hooks", "status", "--agent", "claude"]).json()["current"], true);

    session.sh("echo mine >lib/deep/a.txt; git milestone save mine; echo later >lib/deep/a.txt");
    repo.sh("git session-worktree remove work");
    repo.git(&["session-worktree", "resume", "work"]).ok().err_lacks("warning");
    assert_eq!(session.sh("cat lib/deep/a.txt; git milestone restore mine; cat lib/deep/a.txt"), "later\nmine");
    // A snapshot of another worktree leaves this one's submodules alone.
    repo.milestone(&["restore", "mine"]).ok().says("left alone: lib");
}

#[test]
fn a_landing_brings_a_submodules_commits_along() {
    let repo = super::family::clean();
    repo.sh("git session-worktree add one; cd \"$(git session-worktree path one)\"
        git -C lib commit -q --allow-empty -m Inner; git commit -qam Outer");
    repo.script("git session-worktree merge one").ok().says("the submodule lib is now at");
    assert_eq!(repo.sh("git submodule -q update --no-fetch; git -C lib log -1 --format=%s"), "Inner");
}

#[test]
fn a_checkpoint_counts_a_childs_files_and_forget_names_its_objects() {
    let repo = super::family::clean();
    repo.sh("git milestone checkpoint; echo key >lib/deep/secret");
    repo.milestone(&["checkpoint"]).ok().says("1 file changed");
    repo.milestone(&["forget", "lib/deep/secret"]).ok().says("run git gc in lib/deep too");
}
