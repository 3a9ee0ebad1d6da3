//! Removing every trace.

use super::common::*;
use crate::support::{Repo, files_under, wait_until};

#[test]
fn purge_leaves_the_repository_as_if_we_had_never_been_there() {
    let repo = Repo::new();
    let side = repo.worktree("side");
    repo.sh("git notes add -m mine; git tag milestones; git update-ref refs/milestones-of-mine HEAD");
    collect_garbage(&repo);
    let look =
        || (repo.read(".git/config"), repo.sh("git for-each-ref; git cat-file --batch-all-objects --batch-check"));
    let before = look();

    repo.sh(
        "git milestone hooks install; git milestone watch; git milestone watch stop; git config core.untrackedCache",
    );
    repo.write("key", SECRET).save("kept");
    side.write("a.txt", "side\n").checkpoint();
    repo.sh("git clean -qfd; git pack-refs --all");
    repo.write("a.txt", "edit\n").save("loose");
    prune(&repo);
    repo.sandbox.settings("not even TOML");

    let stored = files_under(&repo.path(".git"));
    repo.milestone(&["purge", "--dry-run"]).ok().out_has("2 milestones: kept, loose").out_has("the guard");
    repo.milestone(&["purge"]).fails().err_has("2 milestones").err_has("--yes");
    assert!(files_under(&repo.path(".git")) == stored, "something changed without consent");

    side.milestone(&["purge", "--yes"]).ok();
    collect_garbage(&repo);
    assert_eq!(look(), before);
    assert_eq!(repo.sh("find .git -name 'milestones*' ! -name milestones-of-mine"), "");
    assert_eq!((repo.read("a.txt"), side.read("a.txt")), ("edit\n".into(), "side\n".into()));
    repo.milestone(&["purge"]).ok().err_has("Nothing to remove");
    assert_eq!(repo.sh("grep -rlF \"$PWD\" \"$HOME\" || true"), "", "the register still names it");
    repo.fsck();
}

#[test]
fn on_a_terminal_purge_asks_first() {
    let repo = Repo::new();
    repo.checkpoint();
    for (answer, status, is_left) in [("\r", 1, true), ("y\r", 0, false)] {
        let mut terminal = repo.milestone(&["purge"]).terminal(24, 200);
        terminal.wait_for("1 checkpoint").wait_for("[y/N]").send(answer);
        assert_eq!((terminal.finish(), repo.exists(".git/milestones")), (status, is_left));
    }
}

#[test]
fn purge_removes_broken_refs_and_names_the_global_guard() {
    let repo = Repo::new();
    repo.save("broken");
    repo.milestone(&["hooks", "install", "--global"]).ok();
    repo.write(".git/refs/milestones/broken", "").write(".git/refs/milestones-timeline", "");
    repo.milestone(&["purge", "--yes"]).ok().err_has("installed for all your repositories");
    assert_eq!(repo.sh("find .git -name 'milestones*'"), "");
    repo.fsck();
}

#[test]
fn purge_stops_the_watcher_removes_agent_hooks_and_leaves_a_sessions_worktree() {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install", "--agent", "claude"]).ok();
    let add = |id| repo.git(&["session-worktree", "add", id]).text();
    let present = Repo::at(repo.sandbox.clone(), add("present").into());
    present.write("a.txt", "at work\n");
    add("archived");
    repo.git(&["session-worktree", "remove", "archived"]).ok();
    repo.checkpoint();
    let watcher = repo.milestone(&["watch", "--foreground"]).spawn();
    wait_until("the watcher runs", || repo.milestone(&["watch", "status"]).json()["running"] == true);
    assert_eq!(repo.milestone(&["status"]).json()["watched"], true);

    repo.milestone(&["purge", "--yes"]).ok().err_has("could still be resumed: archived").err_has("the agent hooks in");
    watcher.wait();
    assert_eq!(repo.sh("find .git -name 'milestones*'; grep -rl --exclude=*.sample git-milestone . || true"), "");
    assert_eq!(present.sh("git status --porcelain"), " M a.txt");
}

#[test]
fn purge_stops_hiding_sessions_worktrees_that_are_gone() {
    let repo = Repo::new();
    repo.write(".git/info/exclude", "mine\n").sandbox.settings("[session]\ndirectory = \"work[s]/{id}\"\n");
    repo.sh("git session-worktree add gone; git session-worktree add here; git session-worktree remove gone");
    repo.milestone(&["purge", "--yes"]).ok();
    assert_eq!(repo.read(".git/info/exclude"), "mine\n# git session-worktree\n/work\\[s]/here/\n");
    assert_eq!(repo.sh("git status --porcelain"), "");
}
