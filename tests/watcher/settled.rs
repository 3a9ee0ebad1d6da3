//! The checkpoints that the watcher takes by itself.

use super::helpers::*;
use crate::support::{Repo, wait_until};

fn started(settings: &str) -> Watched {
    let repo = Watched::unstarted(Repo::new(), &format!("[watch]\n{settings}"));
    repo.start();
    wait_until("the first checkpoint is taken", || repo.number("checkpoints") == 1);
    repo
}

fn newest_holds(repo: &Repo, path: &str, content: &str) -> bool {
    let file = format!("{}:files/{path}", crate::support::text(&repo.log()[0]["oid"]));
    repo.peek(&["show", &file]).run().stdout == content
}

#[test]
fn a_deleted_directory_can_be_rewound() {
    let repo = started("settle = \"50ms\"\n");
    repo.write("dir/c.txt", "hours of work\n");
    wait_until("the edit is saved", || newest_holds(&repo, "dir/c.txt", "hours of work\n"));
    assert_eq!(repo.log()[0]["kind"], "watch");
    repo.remove("dir");
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("dir/c.txt"), "hours of work\n");
}

#[test]
fn half_of_a_git_command_is_not_saved() {
    let repo = started("settle = \"10ms\"\n");
    // Git has deleted the file by the time that it asks the filter for the new content.
    repo.sh("echo 'a.txt filter=slow' >.git/info/attributes; git config filter.slow.smudge 'sleep 1; cat'");
    repo.write("a.txt", "hours of work\n").git(&["reset", "--hard"]).ok();
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("a.txt"), "hours of work\n");
}

#[test]
fn nothing_is_saved_between_the_steps_of_a_stash() {
    let repo = started("settle = \"10ms\"\n");
    // Git runs this after it has stored the entry, and before it clears the worktree.
    repo.write(".git/hooks/reference-transaction", "#!/bin/sh\ngrep -q refs/stash || exit 0\ntouch b.txt; sleep 1\n");
    repo.sh("chmod +x .git/hooks/reference-transaction; echo work >a.txt; echo new >new.txt; git stash -u");
    repo.remove(".git/hooks/reference-transaction");
    repo.rewind(&["--undo"]).ok();
    assert_eq!([repo.read("a.txt"), repo.read("new.txt")], ["work\n", "new\n"]);
    assert_eq!(repo.sh("git stash list"), "");
}

#[test]
fn a_checkpoint_between_two_picks_does_not_split_the_commands_undo() {
    let repo = Repo::new();
    repo.sh("git switch -qc side; echo side >a.txt; git commit -qam Clash
        for name in one two; do echo $name >$name; git add $name; git commit -qm $name; done
        git switch -q main; echo main >a.txt; git commit -qam Main
        git milestone hooks install; ! git cherry-pick ..side");
    let before = repo.state();
    repo.sh(
        "printf '#!/bin/sh\\nrm $0; git milestone watch settled' >.git/hooks/post-commit; chmod +x .git/hooks/post-commit",
    );
    let said = repo.git(&["cherry-pick", "--skip"]).ok().stderr;
    assert_eq!(repo.log()[0]["kind"], "watch");
    let offered = said.split_once("git rewind --undo ").expect(&said).1.split_whitespace().next().unwrap();
    repo.rewind(&["--undo", offered]).ok();
    repo.assert_state(&before);
}

#[test]
fn a_lock_that_git_left_behind_stops_no_checkpoint() {
    let repo = started("settle = \"10ms\"\n");
    repo.sh("touch -t 202001010000 .git/index.lock; echo work >a.txt");
    wait_until("the edit is saved", || newest_holds(&repo, "a.txt", "work\n"));
}

#[test]
fn constant_writing_does_not_flood_the_timeline() {
    let repo = started("settle = 0\ninterval = \"1h\"\n");
    let mut round = 0;
    let mut write = || {
        round += 1;
        repo.write("output", round.to_string());
        repo.number("checkpoints")
    };
    wait_until("the burst is used up", || write() >= 10);
    for _ in 0..30 {
        assert_eq!(write(), 10);
    }
    assert_eq!(repo.log().len(), 10);
}

#[test]
fn a_failed_checkpoint_is_reported_and_the_watcher_goes_on() {
    let repo = started("settle = \"10ms\"\ninterval = \"100ms\"\n");
    let index = repo.bytes(".git/index");
    repo.write(".git/index", [b'x'; 100]).write("a.txt", "1\n");
    wait_until("the failure shows", || repo.status()["checkpoint_error"].is_string());
    repo.milestone(&["watch", "status"]).ok().out_has("the last checkpoint failed: cannot read");
    repo.write(".git/index", index).write("a.txt", "22\n");
    wait_until("the edit is saved", || newest_holds(&repo, "a.txt", "22\n"));
}
