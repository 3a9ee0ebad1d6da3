//! Restores, rewinds and undos follow the links.

use serde_json::json;

use super::family::{assert_picture, clean, picture, with_work};
use crate::guard::helpers::offered_id;

fn undoes(command: &str) {
    for way_back in ["--undo", "1"] {
        let repo = with_work();
        let (setup, command) = command.rsplit_once("; ").unwrap_or(("true", command));
        repo.sh(setup);
        let before = picture(&repo);
        repo.script(command).ok();
        let after = picture(&repo);
        assert_ne!(before, after);
        let output = repo.rewind(&[way_back]).ok();
        assert_picture(&repo, &before, &format!("{command}\n{output}"));
        let output = repo.rewind(&["--redo"]).ok();
        assert_picture(&repo, &after, &format!("redo of {command}\n{output}"));
        let output = repo.rewind(&[way_back]).ok();
        assert_picture(&repo, &before, &format!("{command}, again\n{output}"));
    }
}

#[test]
fn a_recursive_reset() {
    undoes("git -C lib commit -qam Mine; git reset --hard --recurse-submodules");
}

#[test]
fn a_submodule_update() {
    undoes("git -C lib commit -qam Mine; git submodule update");
}

#[test]
fn a_forced_submodule_update() {
    undoes("git submodule update --force --recursive");
}

#[test]
fn a_removed_submodule() {
    undoes("git rm -qf lib");
}

#[test]
fn a_submodule_that_is_no_longer_checked_out() {
    undoes("git submodule deinit -f lib");
}

#[test]
fn a_moved_submodule() {
    undoes("mkdir -p far/away; git mv lib far/away/lib");
    undoes("git mv lib renamed");
}

#[test]
fn a_recursive_switch() {
    let repo = clean();
    repo.sh("git config submodule.recurse true; git branch without HEAD~; git branch old");
    repo.sh("git -C lib commit -q --allow-empty -m Newer; git commit -qam Newer");
    let before = picture(&repo);
    repo.sh("git switch -q old");
    let output = repo.rewind(&["--undo"]).ok();
    assert_picture(&repo, &before, &output.both());
    repo.sh("git switch -q without; git switch -q main");
    repo.rewind(&["--undo"]).ok().says("lib (a submodule that was checked out");
}

#[test]
fn a_clean_that_deletes_repositories() {
    undoes("echo .env >nested/.git/info/exclude; echo key >nested/.env; git clean -qffdx");
}

#[test]
fn the_guard_offers_one_way_back_for_the_whole() {
    let repo = with_work();
    let before = picture(&repo);
    let output = repo.git(&["clean", "-qffd"]).ok().err_has("saved the repository nested and 2 changed files");
    assert_eq!(output.stderr.lines().count(), 1);
    repo.sh("git gc -q --prune=now; git milestone prune; echo later >>lib/a.txt");
    repo.rewind(&["--undo", &offered_id(&output)]).ok().says("nested/  a repository");
    repo.sh("sed -i '$d' lib/a.txt; git -C nested fsck --strict --no-dangling");
    assert_picture(&repo, &before, "the later edit was the last line");
}

#[test]
fn an_undo_keeps_what_was_done_in_a_child_since() {
    let repo = with_work();
    repo.sh(
        "git reset -q --hard --recurse-submodules; echo later >lib/b.txt; echo mine >a.txt; git commit -qm Mine a.txt",
    );
    repo.sh("echo later >nested/b.txt; git rewind --undo; git rewind --undo");
    assert_eq!(
        repo.sh("cat lib/b.txt nested/b.txt; tail -n1 lib/a.txt; git log -1 --format=%s"),
        "later\nlater\nedited lib\nLib"
    );
}

#[test]
fn a_milestone_brings_every_child_back() {
    let repo = with_work();
    repo.sh("rm -rf vendor");
    repo.milestone(&["save", "whole"]).ok().err_lacks("not saved");
    let saved = picture(&repo);
    repo.sh("git -C lib/deep commit -qam Later; echo other >lib/a.txt; git -C lib add a.txt; rm lib/new.txt; mv nested renamed");
    let changed = picture(&repo);
    let plan = repo.milestone(&["restore", "whole", "--dry-run"]).json();
    assert_picture(&repo, &changed, "a dry run");
    assert!(plan["files"].as_array().unwrap().contains(&json!({"path": "lib/new.txt", "status": "added"})), "{plan}");
    assert!(
        plan["repositories"].as_array().unwrap().iter().any(|child| child["commits_leaving"][0].is_string()),
        "{plan}"
    );

    repo.milestone(&["restore", "whole"]).ok().says("in lib:").says("leaves the branch");
    assert_picture(&repo, &saved, "the restore");
    repo.sh("git -C lib/deep reflog expire --expire=all HEAD; git -C lib/deep gc -q --prune=now; git rewind --undo");
    assert_picture(&repo, &changed, "its undo");
}

#[test]
fn a_restore_moves_no_branch_of_a_child() {
    let repo = clean();
    repo.sh("git -C lib switch -q main; git milestone save start");
    repo.sh("for child in lib nested; do echo later >$child/a.txt; git -C $child commit -qam Later; done");
    repo.milestone(&["restore", "start"]).ok().says("nested/HEAD");
    assert_eq!(repo.sh("git status -s lib; git -C nested status -s"), " M a.txt");
    assert_eq!(repo.sh("git -C lib log -1 --format=%s main; git -C nested log -1 --format=%s"), "Later\nLater");
}

#[test]
fn paths_reach_into_children() {
    let repo = with_work();
    repo.save("start");
    let spoil = "for file in a.txt lib/a.txt lib/b.txt lib/deep/a.txt nested/a.txt; do echo spoilt >$file; done";
    for (command, left) in [
        ("git milestone restore start -- lib/a.txt", "a.txt lib/b.txt lib/deep/a.txt nested/a.txt"),
        ("git milestone restore start -- lib", "a.txt nested/a.txt"),
        ("git milestone restore start -- '*a.txt'", "lib/b.txt"),
        ("git milestone restore start -- lib :!lib/deep", "a.txt lib/deep/a.txt nested/a.txt"),
        ("git -C dir milestone restore start -- ../lib/deep/", "a.txt lib/a.txt lib/b.txt nested/a.txt"),
    ] {
        repo.sh(&format!("{spoil}; {command}"));
        assert_eq!(repo.sh("grep -rl spoilt --exclude-dir=.git * | sort | xargs"), left, "{command}");
    }
    repo.milestone(&["restore", "start", "--", "lib/unknown"]).fails().says("matches no file");
}

#[test]
fn a_merging_restore_keeps_a_childs_later_commit() {
    let repo = with_work();
    repo.sh("git milestone save start; cd lib; git reset -q --hard; echo later >b.txt; git commit -qm Later b.txt");
    repo.milestone(&["restore", "start", "--merge"]).ok();
    assert_eq!(repo.sh("tail -n1 lib/a.txt; cat lib/b.txt"), "edited lib\nlater");
}

#[test]
fn a_child_that_cannot_be_restored_stops_the_whole() {
    let repo = with_work();
    repo.sh("git milestone save start; echo x >a.txt; echo x >lib/a.txt; echo x >nested/a.txt; touch nested/.git/index.lock");
    let before = picture(&repo);
    repo.milestone(&["restore", "start"]).fails().says("in nested: another git process");
    assert_picture(&repo, &before, "nothing has changed");
}

#[test]
fn another_worktree_and_a_repository_that_opted_out_are_no_children() {
    let repo = clean();
    repo.sh("git worktree add -q inside; git -C nested config milestone.guard false; rm -rf nested/.git/milestones");
    repo.milestone(&["save", "start"]).ok().says("not saved (a repository of its own): inside, nested");
    repo.sh("echo theirs >inside/a.txt; echo theirs >nested/a.txt; echo mine >a.txt; git milestone restore start");
    assert_eq!(repo.sh("cat a.txt inside/a.txt nested/a.txt"), "a\ntheirs\ntheirs");
    assert!(!repo.exists("nested/.git/milestones"));
}

#[test]
fn an_update_is_one_line_and_keeps_the_ignored_files_that_it_overwrites() {
    let repo = with_work();
    repo.sandbox.settings("guard.ignored_max_size = 1");
    repo.sh(
        "cd lib; git rm -q b.txt; echo b.txt >.gitignore; git add .gitignore; git commit -qam Mine; echo mine >b.txt",
    );
    let before = picture(&repo);
    let output = repo.git(&["submodule", "-q", "update", "--force", "--recursive"]).ok();
    assert_eq!(output.stderr.matches("git rewind --undo").count(), output.stderr.matches("rewind").count());
    repo.sh("git -C lib reflog expire --expire=all HEAD; git -C lib gc -q --prune=now");
    repo.rewind(&["--undo", &offered_id(&output)]).ok();
    assert_picture(&repo, &before, &output.both());
}

#[test]
fn a_submodule_that_was_never_checked_out_gets_its_empty_directory_back() {
    let repo = clean();
    repo.sh("git submodule -q deinit -f lib; git milestone save start; rmdir lib; git milestone restore start");
    assert_eq!(repo.sh("git status -s lib; ls -A lib"), "");
}
