//! Commands that are stopped or killed half way.

use crate::support::{Repo, Signal, wait_until};

/// Stops `add` with a signal while its setup command runs.
fn interrupt_add(signal: Signal) -> Repo {
    let repo = Repo::new();
    repo.sandbox.settings("session.setup = 'echo mine >work.txt; touch ../waiting; exec sleep 100'");
    let running = repo.command("git-session-worktree").args(&["add", "work"]).spawn();
    wait_until("setup runs", || repo.exists("../waiting"));
    assert_eq!(repo.session("work")["worktree"], "busy");
    running.signal(signal);
    assert!(!running.wait().status.success());
    repo
}

/// Runs a command whose git kills it when asked for `subcommand`.
fn kill_at(repo: &Repo, subcommand: &str, arguments: &[&str]) {
    let script =
        format!(r#"case " $* " in *" {subcommand} "*) kill -9 $PPID; exit 1;; esac; PATH=${{PATH#*:}} exec git "$@""#);
    repo.write_script("../killer/git", &script);
    let script = format!(
        r#"PATH="{}:$PATH" git-session-worktree {}"#,
        repo.sandbox.path("killer").display(),
        arguments.join(" ")
    );
    repo.script(&format!("{script} || echo $?")).ok().out_has("137");
}

#[test]
fn an_interrupted_add_leaves_nothing() {
    let repo = interrupt_add(Signal::INT);
    assert_eq!(repo.worktree_count(), 1);
    repo.assert_no_session();
}

#[test]
fn a_killed_add_is_cleared_by_the_next_command_with_its_files_saved() {
    let repo = interrupt_add(Signal::KILL);
    let said = repo.sessions(&["list"]).ok().err_has("half-made").stderr;
    repo.assert_no_session();
    let checkpoint = &said.split_once("checkpoint ").unwrap().1[..7];
    repo.milestone(&["restore", checkpoint, "--", "work.txt"]).ok();
    assert_eq!(repo.read("work.txt"), "mine\n");
}

#[test]
fn an_add_killed_at_any_step_can_be_repeated() {
    let repo = Repo::new();
    for step in ["update-ref", "worktree", "symbolic-ref", "read-tree", "hook"] {
        kill_at(&repo, step, &["add", "work"]);
        repo.assert_no_session();
    }
    assert_eq!(repo.add(&["work"]).files(), repo.files());
}

#[test]
fn a_killed_remove_or_resume_loses_nothing() {
    let repo = Repo::new();
    let session = repo.add_with_commit("work");
    let before = session.write("a.txt", "edit\n").state();
    for step in ["rev-list", "update-ref"] {
        kill_at(&repo, step, &["remove", "work"]);
        repo.add(&["work"]).assert_state(&before);
    }
    repo.sessions(&["remove", "work"]).ok();
    for step in ["update-ref", "worktree", "read-tree", "update-index"] {
        kill_at(&repo, step, &["resume", "work"]);
        assert_eq!(repo.session("work")["worktree"], "removed");
        assert_eq!(repo.branches(), ["main"]);
    }
    repo.add(&["work"]).assert_state(&before);
    assert_eq!(repo.sh("ls -A .. | grep removing || true"), "");
    repo.fsck();
}

#[test]
fn a_file_written_while_archiving_stops_the_removal() {
    let repo = Repo::new();
    let session = repo.add_with_commit("work");
    // Commits are listed after the files have been read.
    repo.write_script(
        "../writer/git",
        r#"case " $* " in *" rev-list "*) echo late >late.txt;; esac; PATH=${PATH#*:} exec git "$@""#,
    );
    repo.script(r#"PATH="$PWD/../writer:$PATH" git-session-worktree remove work"#).fails().err_has("changed while");
    assert_eq!(
        (session.read("late.txt").as_str(), repo.session("work")["worktree"].as_str()),
        ("late\n", Some("present"))
    );
}

#[test]
fn a_full_disk_stops_the_removal() {
    let repo = Repo::new();
    let session = repo.add(&["work"]);
    let mut random = fastrand::Rng::with_seed(1);
    session.write("noise", (0..100_000).map(|_| random.u8(..)).collect::<Vec<_>>());
    session.unchanged_by(|| repo.sessions(&["remove", "work"]).full_disk(8192).fails());
}
