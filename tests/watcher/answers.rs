//! The changes that a watcher most easily overlooks.

use super::helpers::*;
use crate::support::{Repo, wait_until};

fn primed(setup: &str) -> Watched {
    let repo = Watched::unstarted(Repo::new(), NO_CHECKPOINTS);
    repo.sh(setup);
    repo.start();
    repo.prime();
    repo
}

#[test]
fn git_is_told_just_what_changed() {
    let repo = primed(":");
    let hook = repo.peek(&["config", "--local", "core.fsmonitor"]).text();
    let ask = |token: &str| -> Vec<String> {
        let reply = repo.script(&format!("{hook} 2 '{token}'")).ok().stdout;
        reply.split_terminator('\0').map(String::from).collect()
    };
    assert_eq!(ask("unknown")[1..], ["/"]);
    // On a busy machine an answer can come too late, and is then "check everything".
    wait_until("git is told of the one file", || {
        let token = ask(&ask("unknown")[0]).remove(0);
        repo.write("dir/c.txt", "edited\n");
        ask(&token)[1..] == ["dir/c.txt"]
    });
}

#[test]
fn renamed_and_swapped_directories() {
    primed("mkdir -p x/deep y/deep; echo 1 >x/deep/f; echo 2 >y/deep/f; echo u >y/deep/u; git add x y/deep/f")
        .check_steps(&[
            "mv x t; mv y x; mv t y",
            "echo more >>x/deep/f; echo new >y/deep/new",
            "mv x ../outside; echo gone >>../outside/deep/f",
            "mv ../outside x",
            "echo again >>x/deep/f",
            "rm -r y; ln -s x y",
            "rm y; mkdir -p y/deep; echo 1 >y/deep/f",
        ]);
}

#[test]
fn a_directory_that_is_filled_before_it_is_watched() {
    let repo = primed(":");
    let frozen = repo.freeze();
    repo.write("dir/new/deep/one", "1\n").write("dir/new/two", "2\n");
    drop(frozen);
    repo.check_steps(&[":", "git add -A", "echo edit >>dir/new/deep/one"]);
}

#[test]
fn an_ignored_directory_is_watched_only_for_its_tracked_files() {
    let repo = primed("echo build/ >.gitignore; mkdir -p build/keep build/junk/more; echo 1 >build/keep/f");
    assert_eq!((repo.number("directories"), repo.number("ignored_directories")), (2, 1));
    repo.check_steps(&["git add -f build/keep/f; echo 22 >build/keep/f", "git add -u", "echo 333 >build/keep/f"]);
    assert_eq!((repo.number("directories"), repo.number("ignored_directories")), (4, 1));
    repo.check_steps(&["rm -r build", "git checkout -- build", "echo 4444 >build/keep/f"]);
}

#[test]
fn tracked_files_in_ignored_directories_with_every_kind_of_index() {
    for kind in ["--index-version 4", "--split-index", "--index-version 3 --skip-worktree b.txt"] {
        let repo =
            primed(&format!("echo out/ >.gitignore; mkdir -p dir/out; echo 1 >dir/out/f; git update-index {kind}"));
        repo.sh("git add -f dir/out/f");
        repo.prime();
        repo.write("dir/out/f", "edited\n");
        repo.git(&["status", "--porcelain"]).ok().out_has("AM dir/out/f");
        repo.assert_checkpoint_is_true(kind);
    }
}

#[test]
fn changed_ignore_rules_wherever_they_are() {
    for (file, setup) in [
        (".gitignore", ":"),
        ("dir/.gitignore", ":"),
        (".git/info/exclude", "mkdir -p .git/info"),
        ("~/rules", "git config --global core.excludesFile ~/rules"),
    ] {
        primed(&format!("{setup}; echo out/ >{file}; mkdir -p dir/out/deep; echo 1 >dir/out/deep/f")).check_steps(&[
            &format!(": >{file}"),
            "echo 2 >dir/out/deep/g; rm dir/out/deep/f",
            "rm dir/out/deep/g",
        ]);
    }
}

#[test]
fn a_git_with_other_ignore_rules_than_the_watcher() {
    let repo = primed("echo out/ >~/rules; git config --global core.excludesFile ~/rules; mkdir out");
    let status = || repo.git(&["-c", "core.excludesFile=/dev/null", "status", "--porcelain"]).text();
    assert_eq!([status(), status(), status()], ["", "", ""]);
    repo.write("out/f", "1\n");
    assert_eq!(status(), "?? out/");
}

#[test]
fn an_untracked_file_from_before_a_restart_survives_a_git_add() {
    let repo = primed(":");
    repo.kill();
    repo.write("dir/unseen", "1\n").write("a.txt", "edited\n");
    repo.start();
    repo.check_steps(&["git add a.txt"]);
}

#[test]
fn a_write_through_another_name_in_the_worktree() {
    primed("ln dir/c.txt link").check_steps(&["echo more >>link"]);
}

#[test]
fn a_directory_that_becomes_a_repository_and_moves_on() {
    let commit = "git -C inner commit -q --allow-empty -m Next";
    primed("mkdir inner; echo 1 >inner/f").check_steps(&[
        &format!("git -C inner init -q; {commit}"),
        commit,
        "git add inner 2>/dev/null",
        commit,
        "git rm -qf --cached inner; rm -rf inner/.git",
    ]);
}

#[test]
fn a_copy_that_shares_the_socket_gets_no_answers_about_the_original() {
    let repo = primed(":");
    repo.sh("cp -a . ../copy; ln -f .git/milestones/watch-*/socket ../copy/.git/milestones/watch-*/");
    let copy = Watched(Repo::at(repo.sandbox.clone(), repo.sandbox.path("copy")));
    copy.prime();
    copy.check_steps(&["echo edited >dir/c.txt"]);
}
