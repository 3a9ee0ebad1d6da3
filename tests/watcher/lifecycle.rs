//! Starting and ending.

use super::helpers::*;
use crate::support::{Repo, Sandbox, Signal, has_tool, wait_until};

#[test]
fn start_status_and_stop() {
    let repo = Watched::unstarted(Repo::new(), NO_CHECKPOINTS);
    repo.milestone(&["watch", "status"]).ok().out_has("Not running");
    repo.milestone(&["watch"]).cwd("dir").ok().err_has("Watching 2 directories").err_has("core.untrackedCache");
    repo.milestone(&["watch", "start"]).ok().err_has("Already watching").err_lacks("core.untrackedCache");
    repo.milestone(&["watch", "start", "--foreground"]).fails().err_has("already running");
    repo.milestone(&["watch", "status"]).ok().out_has("watching 2 directories");
    assert_eq!(repo.milestone(&["watch", "stop"]).json()["stopped"], true);
    repo.milestone(&["watch", "stop"]).ok().err_has("No watcher");
}

#[test]
fn a_choice_against_the_untracked_cache_stands() {
    let repo = Watched::unstarted(Repo::new(), NO_CHECKPOINTS);
    repo.sh("git config --global core.untrackedCache false; git milestone watch");
    assert_eq!(repo.sh("git config core.untrackedCache"), "false");
}

#[test]
fn many_starts_at_once_leave_one_watcher() {
    let repo = Watched(Repo::new());
    let starts: Vec<_> = (0..5).map(|_| repo.milestone(&["watch", "start", "--json"]).spawn()).collect();
    for start in starts {
        assert_eq!(start.wait().exited(0).json()["pid"], repo.number("pid"));
    }
}

#[test]
fn a_linked_worktree_at_a_deep_path() {
    let main = Sandbox::new().init(&format!("{}repo", "a rather long directory name/".repeat(12)));
    main.seed();
    let main = Watched::unstarted(main, NO_CHECKPOINTS);
    let linked = Watched(main.worktree("linked"));
    linked.start();
    assert!(!main.is_running());
    linked.prime();
    linked.check_steps(&["echo edited >dir/c.txt"]);
    assert!(linked.number("exact_answers") > 0);
}

#[test]
fn it_ends_when_its_worktree_is_deleted_or_moved() {
    for script in ["rm -rf repo", "mv repo moved", "rm -rf repo/.git"] {
        let repo = Watched(Repo::new());
        repo.sandbox.settings(NO_CHECKPOINTS);
        let daemon = repo.milestone(&["watch", "start", "--foreground"]).spawn();
        repo.pid();
        repo.sandbox.command("sh").args(&["-ec", script]).ok();
        daemon.wait().exited(0);
    }
}

#[test]
fn it_ends_when_idle() {
    let repo = Watched::unstarted(Repo::new(), "[watch]\nexit_when_idle = \"500 ms\"\n");
    repo.start();
    wait_until("the watcher has ended", || !repo.is_running());
    assert_eq!(repo.status()["error"], serde_json::Value::Null);
}

#[test]
fn a_signal_ends_it_and_the_next_one_takes_over() {
    let repo = Watched::unstarted(Repo::new(), NO_CHECKPOINTS);
    let daemon = repo.milestone(&["watch", "start", "--foreground"]).spawn();
    let first = repo.pid();
    daemon.signal(Signal::TERM);
    daemon.wait();
    repo.start();
    assert_ne!(repo.pid(), first);
}

#[test]
fn the_guard_starts_it_in_a_large_repository_and_gives_it_no_pipe() {
    let settings = |files| format!("{NO_CHECKPOINTS}auto_start = true\nauto_start_files = {files}\n");
    let repo = Watched::unstarted(Repo::new(), &settings(4));
    repo.sh("echo edited >a.txt; git reset --hard");
    assert!(!repo.home().exists());
    repo.sandbox.settings(settings(3));
    // This returns only when every copy of the output pipes is closed.
    repo.sh("echo edited >a.txt; git reset --hard 7>&1");
    assert_eq!(repo.number("directories"), 2);
}

#[test]
fn a_cloned_settings_file_cannot_start_it() {
    let repo = Watched::unstarted(Repo::new(), "");
    repo.write(".milestone.toml", "[watch]\nauto_start = true\nauto_start_files = 0\n").sh("git reset --hard");
    assert!(!repo.home().exists());
}

#[test]
fn a_temporary_watcher_ends_with_its_last_lease_unless_it_is_told_to_stay() {
    for is_told_to_stay in [false, true] {
        let repo = Watched::unstarted(Repo::new(), NO_CHECKPOINTS);
        repo.sessions(&["add", "work", "--no-worktree"]).ok();
        // Started here, so that its exit status is seen.
        let daemon = repo.milestone(&["watch", "daemon", "--temporary"]).spawn();
        repo.pid();
        let [first, second] = ["first", "second"].map(|name| {
            let script = format!(": >../{name}; while [ -e ../{name} ]; do sleep 0.02; done");
            let holder = repo.sessions(&["run", "work", "--watch", "--", "sh", "-c", &script]).spawn();
            wait_until("the command runs", || repo.sandbox.path(name).exists());
            let repo = &repo;
            move || {
                repo.remove(repo.sandbox.path(name));
                holder.wait().exited(0);
            }
        });
        assert_eq!(repo.number("holders"), 2);
        first();
        assert_eq!(repo.number("holders"), 1);
        if is_told_to_stay {
            repo.start();
        }
        second();
        if is_told_to_stay {
            assert_eq!(repo.number("holders"), 0);
        } else {
            daemon.wait().exited(0);
        }
    }
}

#[test]
fn service_files_name_this_executable_and_worktree() {
    let repo = Sandbox::new().init("R&D <new>");
    let executable = env!("CARGO_BIN_EXE_git-milestone");
    let agent = repo.milestone(&["watch", "service", "launchd"]).ok().out_has("R&amp;D &lt;new&gt;</string>");
    agent.out_has(executable).out_has(&format!("<key>PATH</key>\n    <string>{}</string>", repo.sh("echo $PATH")));
    let unit = repo.milestone(&["watch", "service", "systemd"]).ok().out_has(executable).stdout;
    if has_tool("systemd-analyze") {
        repo.write("git-milestone-watch@.service", unit);
        repo.command("systemd-analyze").args(&["verify", "./git-milestone-watch@tmp.service"]).ok();
    }
}
