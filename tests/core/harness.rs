//! The other tests are only as good as what the sandbox can see and simulate.

use crate::support::{REQUIRE_TOOLS, Repo, has_tool, is_rerun, keys};

#[test]
fn the_state_notices_every_kind_of_change() {
    let repo = Repo::new();
    for change in [
        "echo edit >a.txt",
        "git add a.txt",
        "chmod +x b.txt",
        "ln -s nowhere link",
        ": >empty",
        "git add -N empty",
        "git add empty",
        "git update-index --assume-unchanged b.txt",
        "git update-index --skip-worktree dir/c.txt",
        "git branch side",
        "git symbolic-ref HEAD refs/heads/side",
        "git commit -qm Next",
        "git rev-parse main >.git/MERGE_HEAD",
    ] {
        let before = repo.state();
        repo.sh(change);
        assert_ne!(before.differences(&repo.state()), "", "{change}");
    }
}

#[test]
fn reading_the_state_calls_no_fsmonitor_and_leaves_the_index_alone() {
    let repo = Repo::new();
    repo.write_script("../monitor", ": >../called; exit 1");
    repo.sh("git config core.fsmonitor ../monitor; touch -t 200101010000 a.txt");
    repo.unchanged_by(|| repo.state());
    assert!(!repo.exists("../called"));
    repo.git(&["status"]).ok();
    assert!(repo.exists("../called"));
}

#[test]
fn permissions_bind_the_unprivileged_user() {
    let repo = Repo::new().give_away();
    repo.sh("git status; git-milestone -h; chmod a-w .");
    assert!(!repo.script("touch new").run().status.success());
}

#[test]
fn a_full_disk_fails_a_write_without_killing_the_writer() {
    let repo = Repo::new();
    repo.script("head -c 4096 /dev/zero >big").full_disk(1024).exits(1);
    assert_eq!(repo.bytes("big").len(), 1024);
}

#[test]
fn the_terminal_carries_keys_and_output() {
    let script = "test -t 1; echo ready; read word; git log -1 --format=\"$word %s\"; exit 3";
    let mut terminal = Repo::new().script(script).terminal(24, 80);
    terminal.wait_for("ready").send("hello").send(keys::ENTER);
    assert_eq!(terminal.finish(), 3);
    assert!(terminal.screen().contains("hello Start"));
}

#[test]
#[cfg(target_os = "linux")]
fn commands_inherit_nothing_from_how_the_tests_were_started() {
    let repo = Repo::new();
    if !is_rerun() {
        let launcher = ["sh", "-c", r#"umask 077; exec env --ignore-signal --block-signal "$@""#, "sh"];
        let rerun = repo.rerun_test().through(&launcher).stdin("typed ahead");
        rerun.env("GIT_DIR", "/nowhere").env("CLAUDECODE", "1").ok().out_has("1 passed");
        return;
    }
    // A shell would change its own mask.
    let status = || repo.command("grep").args(&["-E", "^(Umask|SigBlk|SigIgn)", "/proc/self/status"]);
    let mut terminal = status().terminal(24, 80);
    assert_eq!(terminal.finish(), 0);
    for shown in [status().text(), terminal.transcript()] {
        let [_, umask, _, blocked, _, ignored] = shown.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{shown}")
        };
        // The C library keeps the signals after 31 for itself.
        let standard = |mask| u64::from_str_radix(mask, 16).unwrap() & 0x7fff_ffff;
        assert_eq!((umask, standard(blocked), standard(ignored)), ("0022", 0, 0));
    }
    assert_eq!(repo.sh("cat; echo ${GIT_DIR-unset} ${CLAUDECODE-unset}; stat -c %a a.txt"), "unset unset\n644");
}

#[test]
fn commands_cannot_reach_the_terminal_that_the_tests_run_in() {
    let repo = Repo::unborn();
    if is_rerun() {
        std::fs::File::open("/dev/tty").unwrap();
        assert!(!repo.script("exec </dev/tty").run().status.success());
    } else {
        let mut terminal = repo.rerun_test().terminal(24, 200);
        assert_eq!(terminal.finish(), 0, "{}", terminal.screen());
        terminal.wait_for("1 passed");
    }
}

#[test]
fn a_missing_tool_is_a_skip_unless_tools_are_required() {
    if is_rerun() {
        assert!(has_tool("sh") && !has_tool("no-such-tool"));
        return;
    }
    let repo = Repo::unborn();
    repo.rerun_test().ok().err_has("skipped").err_has("no-such-tool is not installed");
    // The sandbox takes a panic on stderr for a crash.
    let required = repo.rerun_test().through(&["sh", "-c", r#"exec "$@" 2>&1"#, "sh"]).env(REQUIRE_TOOLS, "1");
    required.exits(101).out_has("no-such-tool is not installed, and");
}
