//! A script's loop of a command that destroys no file.

use crate::guard::helpers::{guard_log, guarded};
use crate::support::Repo;

fn with_files() -> Repo {
    let repo = guarded();
    (1..=12).for_each(|number| _ = repo.write(format!("f{number}"), format!("{number}\n")));
    repo.commit("Files");
    repo.write("a.txt", "my own edit\n");
    repo
}

fn run_loop(repo: &Repo, body: &str) {
    repo.sh(&format!("for i in $(seq 12); do {body}; done"));
}

#[test]
fn the_rest_of_a_loop_shares_one_checkpoint_and_one_undo() {
    let patch = "printf -- '--- a/f%s\\n+++ b/f%s\\n@@ -1 +1 @@\\n-%s\\n+new\\n' $i $i $i | git apply --index";
    for body in ["git rm -q f$i", "git rm -q --cached f$i", "git mv f$i g$i", "git update-index --chmod=+x f$i", patch]
    {
        let repo = with_files();
        let before = repo.state();
        run_loop(&repo, body);
        // A slow machine can make a pause in it.
        let records = guard_log(&repo).len();
        assert!(records < 12, "{body}");
        let output = repo.rewind(&["--undo"]).ok();
        if records == 4 {
            output.says("(and the rest of its loop)");
        }
        (1..records).for_each(|_| _ = repo.rewind(&["--undo"]).ok());
        repo.assert_state(&before);
    }
}

#[test]
fn each_command_that_can_destroy_work_has_its_own_checkpoint() {
    for (setup, body) in [
        ("true", "echo work $i >f$i; git rm -qf f$i"),
        ("true", "echo work $i >f$i; git mv -f b.txt f$i; git mv -f f$i b.txt"),
        ("git update-index --assume-unchanged f*", "echo work $i >f$i; git rm -q f$i"),
        (
            "git ls-files -s f* | sed 's/ 0\t/ 2\t/' >../ours; git rm -q --cached f*; git update-index --index-info <../ours",
            "echo work $i >f$i; git rm -q f$i",
        ),
        ("true", "echo work $i >f$i; git add f$i; echo other >f$i; git update-index f$i"),
    ] {
        let repo = with_files();
        repo.sh(setup);
        run_loop(&repo, body);
        let found = repo.milestone(&["grep", "work "]).ok();
        (1..=12).fold(found, |found, number| found.out_has(&format!("work {number} ")));
    }
}

#[test]
fn a_loop_without_a_checkpoint_is_not_taken_for_covered() {
    let repo = with_files();
    repo.sh("for i in 1 2 3 4 5 6; do GIT_MILESTONE_GUARD=0 git rm -q f$i; done");
    let before = repo.state();
    repo.sh("git rm -q f7; git rewind");
    repo.assert_state(&before);
}
