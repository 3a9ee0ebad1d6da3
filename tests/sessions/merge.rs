use crate::support::Repo;

/// A session with two commits, and a base that has moved on.
fn diverged() -> (Repo, Repo) {
    let repo = Repo::new();
    let session = repo.add_with_commit("work");
    session.sh("echo session >a.txt; git commit -qam Second --author 'Other <other@example.invalid>' --date '@1000000000 +0100'");
    repo.write("main.txt", "main\n").commit("Main");
    (repo, session)
}

#[test]
fn every_strategy_keeps_unrelated_edits_and_can_be_rewound() {
    for (flag, subjects) in [
        ("--no-ff", "Merge session 'work'\nMain"),
        ("--squash", "Squash session 'work'\nMain"),
        ("--rebase", "Second\nwork"),
    ] {
        let (repo, session) = diverged();
        repo.sh("echo staged >b.txt; git add b.txt; echo disk >b.txt; echo new >new.txt");
        let (before, tip) = (repo.state(), session.rev("HEAD"));
        repo.unchanged_by(|| repo.sessions(&["merge", "work", flag, "--dry-run"]).ok().out_has("2 files"));
        session.sessions(&["merge", flag]).ok().err_has("git -C ");
        assert_eq!(repo.sh("git log -2 --first-parent --format=%s"), subjects);
        assert_eq!(
            repo.sh("cat a.txt work.txt main.txt; git status --porcelain"),
            "session\nwork\nmain\nMM b.txt\n?? new.txt"
        );
        assert_eq!((repo.session("work")["merged"].as_bool(), session.rev("HEAD")), (Some(true), tip));
        repo.unchanged_by(|| repo.sessions(&["merge", "work", flag]).ok().err_has("Nothing to merge"));
        let after = repo.state();

        repo.rewind(&[]).ok();
        repo.assert_state(&before);
        assert_eq!(repo.session("work")["merged"], false);
        repo.rewind(&["--redo"]).ok();
        repo.assert_state(&after);
    }
}

#[test]
fn a_rebase_gives_the_commits_that_git_gives() {
    let (repo, session) = diverged();
    session.sh(
        "git mv b.txt moved.txt; printf 'Move\\n\\nWhy.\\n' | git commit -qF -; git commit -q --allow-empty -m Empty",
    );
    repo.write("b.txt", "b\nmore\n").commit("More");
    let log = "git log --format='%T %an %ae %ad %B'";
    let expected =
        session.sh(&format!("git switch -q --detach; git rebase -q main; {log}; git switch -q session/work"));
    repo.sessions(&["merge", "work", "--rebase"]).ok();
    assert_eq!(repo.sh(log), expected);
}

#[test]
fn uncommitted_work_needs_commit_and_the_task_stays_out_of_history() {
    let repo = Repo::new();
    let session = repo.add(&["work", "--task", "private words"]);
    session.write("new.txt", "new\n");
    repo.unchanged_by(|| repo.sessions(&["merge", "work"]).fails().err_has("new.txt").err_has("--commit"));
    repo.write_script(".git/hooks/pre-commit", "exit 1");
    repo.unchanged_by(|| repo.sessions(&["merge", "work", "--commit"]).fails());
    repo.remove(".git/hooks/pre-commit").sessions(&["merge", "work", "--commit", "--no-ff", "--remove"]).ok();
    assert!(repo.exists("new.txt") && !session.root.exists());
    repo.git(&["log"]).ok().out_lacks("private");
    assert_eq!(repo.session("work")["completed"], true);
}

#[test]
fn a_conflict_touches_nothing_and_is_resolved_through_sync() {
    let (repo, session) = diverged();
    repo.write("a.txt", "main\n").commit("Clash");
    session.write("extra.txt", "extra\n");
    for flag in ["--no-ff", "--squash", "--rebase"] {
        let attempt =
            || repo.sessions(&["merge", "work", flag, "--commit"]).fails().err_has("a.txt").err_has("sync work");
        session.unchanged_by(|| repo.unchanged_by(attempt));
    }
    let before = session.state();
    repo.sessions(&["sync", "work"]).fails().err_has("a.txt");
    session.rewind(&[]).ok();
    session.assert_state(&before);
    repo.sessions(&["sync", "work"]).fails();
    repo.sessions(&["merge", "work", "--commit"]).fails().err_has("in progress");
    session.write("a.txt", "both\n").commit("Resolve");
    repo.sessions(&["merge", "work"]).ok();
    assert_eq!((repo.rev("HEAD"), repo.read("a.txt")), (session.rev("HEAD"), "both\n".to_owned()));
}

#[test]
fn edited_untracked_and_ignored_files_in_the_way_stop_the_merge() {
    let (repo, _session) = diverged();
    for (obstacle, file) in [
        ("echo mine >a.txt", "a.txt"),
        ("git checkout -q a.txt; echo mine >work.txt", "work.txt"),
        ("mkdir -p .git/info; echo work.txt >.git/info/exclude", "work.txt"),
        ("rm work.txt; mkdir work.txt; echo mine >work.txt/inside", "work.txt"),
    ] {
        repo.sh(obstacle);
        let before = repo.state();
        repo.sessions(&["merge", "work"]).fails().err_has(file);
        repo.assert_state(&before);
    }
}

#[test]
fn a_branch_that_is_not_checked_out_moves_alone_and_back() {
    let (repo, _session) = diverged();
    let old = repo.sh("git branch release; git rev-parse release");
    let before = repo.files();
    let landed = repo.sessions(&["merge", "work", "--into", "release", "--squash", "-m", "All of it"]).json();
    assert_eq!((repo.sh("git log -1 --format=%s release").as_str(), repo.files()), ("All of it", before));
    assert_eq!(repo.session("work")["merged"], true);
    repo.sh(landed["undo"].as_str().unwrap());
    assert_eq!(repo.rev("release"), old);
    repo.sessions(&["merge", "work", "--into", "nowhere"]).fails().err_has("nowhere");
}

#[test]
fn a_rebase_never_drops_what_a_merge_commit_changed() {
    let (repo, session) = diverged();
    session.sh("git merge -q --no-commit main; echo extra >extra.txt; git add .; git commit -qm Merge");
    repo.unchanged_by(|| repo.sessions(&["merge", "work", "--rebase"]).fails().err_has("merge commits"));
}

#[test]
fn sync_keeps_uncommitted_work() {
    for flags in [&[][..], &["--rebase"]] {
        let (repo, session) = diverged();
        session.sh("echo staged >b.txt; git add b.txt; echo new >new.txt");
        assert_eq!(repo.sessions(&["sync", "work"]).args(flags).json()["commits"], 1);
        assert_eq!(session.sh("cat main.txt b.txt new.txt; git stash list"), "main\nstaged\nnew");
        assert_eq!(session.sh("git rev-list --count --merges HEAD") == "0", !flags.is_empty());
        repo.sessions(&["sync", "work"]).ok().err_has("up to date");
    }
}

#[test]
fn sessions_that_finish_together_all_land() {
    let repo = Repo::new();
    let ids = ["one", "two", "three"];
    ids.iter().for_each(|id| drop(repo.add_with_commit(id)));
    for running in ids.map(|id| repo.sessions(&["merge", id]).spawn()) {
        running.wait().exited(0);
    }
    assert_eq!(repo.sh("cat one.txt two.txt three.txt; git status --porcelain"), "one\ntwo\nthree");
}

#[test]
fn sync_never_overwrites_an_ignored_file() {
    let (repo, session) = diverged();
    repo.write(".git/info/exclude", "main.txt\n");
    session.write("main.txt", "mine\n");
    for flags in [&[][..], &["--rebase"]] {
        session.unchanged_by(|| repo.sessions(&["sync", "work"]).args(flags).fails().err_has("main.txt"));
    }
}

#[test]
fn with_the_guard_a_merge_is_still_one_step() {
    let (repo, _session) = diverged();
    repo.milestone(&["hooks", "install"]).ok();
    repo.sessions(&["merge", "work"]).ok();
    let messages: Vec<_> = repo.log().iter().map(|record| record["message"].clone()).collect();
    assert_eq!(messages, ["git session-worktree merge work"]);
}
