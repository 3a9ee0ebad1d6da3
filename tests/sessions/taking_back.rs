//! Taking a landing back, when more has happened around it.

use super::landing_again::undo_of;
use crate::support::Repo;

/// So that a squash is never the very same commit.
fn commit_earlier(session: &Repo, script: &str) {
    session.sh(&format!("{script}; git add -A; GIT_COMMITTER_DATE='1700000000 +0000' git commit -qm Work"));
}

fn land(repo: &Repo, by_rewind: bool, arguments: &[&str]) -> String {
    let printed = undo_of(&repo.sessions(&["merge", "one"]).args(arguments).ok());
    if by_rewind { printed } else { "git session-worktree merge one --undo".to_owned() }
}

#[test]
fn a_rebase_afterwards_keeps_the_work_or_is_refused() {
    for style in ["--squash", "--no-ff"] {
        for between in ["true", "git session-worktree sync one"] {
            let repo = Repo::new();
            let session = repo.add(&["one"]);
            commit_earlier(&session, "echo one >one.txt");
            let undo = land(&repo, false, &[style]);
            repo.write("later", "later").commit("Later");
            repo.sh(&format!("{undo}; {between}"));
            let synced = repo.sessions(&["sync", "one", "--rebase"]).run();
            assert!(
                synced.status.success() || (between != "true" && synced.stderr.contains("a rebase would lose")),
                "{synced}"
            );
            repo.sessions(&["merge", "one"]).ok();
            assert_eq!((session.read("one.txt"), repo.read("one.txt")), ("one\n".into(), "one\n".into()));
        }
    }
}

#[test]
fn a_rebase_leaves_out_what_an_earlier_squash_landed() {
    for command in ["sync", "merge"] {
        let repo = Repo::new();
        let session = repo.add(&["one"]);
        commit_earlier(&session, "echo 1 >one.txt");
        commit_earlier(&session, "echo 2 >one.txt");
        repo.sessions(&["merge", "one", "--squash"]).ok();
        commit_earlier(&session, "echo more >more.txt");
        repo.sh(&format!("git session-worktree sync one; git session-worktree {command} one --rebase"));
        let rebased = if command == "sync" { &session } else { &repo };
        assert_eq!(rebased.sh("git diff --name-only HEAD~ HEAD; cat one.txt"), "more.txt\n2");
    }
}

#[test]
fn the_edits_that_a_landing_replaced_come_back() {
    for (by_rewind, later) in [(false, false), (false, true), (true, false), (true, true)] {
        let repo = Repo::new();
        repo.sh("echo edited >a.txt; echo untracked >notes; rm b.txt");
        repo.add(&["one", "--carry"]).write("new", "new");
        let undo = land(&repo, by_rewind, &["--commit", "--squash"]);
        if later {
            repo.write("later", "later").commit("Later");
        }
        repo.sh(&undo);
        assert_eq!(repo.sh("cat a.txt notes; git status -s"), "edited\nuntracked\n M a.txt\n D b.txt\n?? notes");
    }
}

#[test]
fn edits_that_a_session_dropped_are_named_and_stay() {
    for meanwhile in ["true", "git add -A; git commit -qm Mine"] {
        let repo = Repo::new();
        repo.write("notes", "mine").add(&["one", "--carry"]).sh("rm notes; echo new >new");
        repo.sh(meanwhile);
        repo.sessions(&["merge", "one", "--commit"]).ok().says("still has them: notes");
        assert_eq!(repo.read("notes"), "mine");
    }
}

#[test]
fn it_does_not_return_through_a_session_that_has_it() {
    for by_rewind in [false, true] {
        let repo = Repo::new();
        let [_, _] = ["one", "two"].map(|id| repo.add_with_commit(id));
        let undo = land(&repo, by_rewind, &["--no-ff"]);
        repo.sh(&format!("git session-worktree sync two; {undo}; git session-worktree merge two --squash"));
        assert_eq!(repo.sh("ls *.txt"), "a.txt\nb.txt\ntwo.txt");
    }
}

#[test]
fn a_pushed_one_is_reversed_by_a_commit_and_its_session_stays() {
    let repo = Repo::new();
    repo.sh(
        "git clone -q --bare . ../far.git; git remote add origin ../far.git; git fetch -q; git branch -qu origin/main",
    );
    let session = repo.add_with_commit("one");
    let undo = land(&repo, false, &["--no-ff"]);
    repo.sh(&format!("git push -q; {undo}; git session-worktree prune"));
    assert_eq!(
        (repo.rev("main~"), repo.exists("one.txt"), session.exists("one.txt")),
        (repo.rev("origin/main"), false, true)
    );
}

#[test]
fn the_first_of_two_can_land_again() {
    let repo = Repo::new();
    let session = repo.add(&["one"]);
    commit_earlier(&session, "echo 1 >first");
    let undo = land(&repo, true, &["--squash"]);
    commit_earlier(&session, "echo 2 >second; echo 3 >third");
    repo.sh(&format!("git session-worktree merge one --squash; {undo}"));
    assert_eq!((repo.exists("first"), &repo.session("one")["merged"]), (false, &false.into()));
    commit_earlier(&session, "rm third");
    repo.sessions(&["merge", "one", "--squash"]).ok().err_lacks("no longer has");
    assert_eq!((repo.sh("cat first second"), repo.exists("third")), ("1\n2".into(), false));
}

#[test]
fn a_reworded_one_is_still_found() {
    let repo = Repo::new();
    repo.add_with_commit("one");
    let undo = land(&repo, false, &["--squash"]);
    repo.sh(&format!("git commit -q --amend -m Better; {undo}"));
    assert!(!repo.exists("one.txt"));
}
