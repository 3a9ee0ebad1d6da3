//! Rule files that are named pipes, on which git alone would wait for ever.

use crate::support::{Repo, Sandbox};

#[test]
fn no_command_waits_on_one_in_a_subdirectory() {
    let repo = Repo::new();
    repo.save("before");
    repo.write("dir/c.txt", "edited\n").write(".worktreeinclude", "*.env\n").write("dir/new", "new\n").save("after");
    repo.sh("git session-worktree add side; mkfifo dir/.gitattributes dir/.gitignore");
    repo.write("dir/c.txt", "edited again\n");
    assert_eq!(repo.milestone(&["checkpoint"]).json()["files_changed"], 1);
    repo.milestone(&["diff", "before", "after"]).ok().out_has("+edited");
    for line in ["log", "list", "show after", "status"] {
        repo.sh(&format!("git milestone {line}"));
    }
    repo.sh("git session-worktree list; git session-worktree add other");
    repo.milestone(&["forget", "dir/new"]).ok();
}

#[test]
fn a_checkpoint_does_not_wait_on_one_outside_the_worktree() {
    let repo = Repo::new();
    repo.sh("mkdir ~/.config/git; rm .git/info/exclude; echo edited >a.txt");
    repo.sh("mkfifo .git/info/exclude .git/info/attributes ~/.config/git/ignore ~/.config/git/attributes");
    repo.milestone(&["checkpoint"]).ok();
}

#[test]
fn the_log_of_a_home_directory_does_not_wait_on_one() {
    let repo = Sandbox::new().init("home");
    repo.seed();
    repo.write("dir/c.txt", "edited\n").checkpoint();
    repo.sh("mkfifo dir/.gitattributes; git milestone log");
}
