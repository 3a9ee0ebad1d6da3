//! Hooks that are set in the config.

use super::common::{pick, seeded};
use crate::support::{Repo, Sandbox, git_at_least, skip};

#[test]
fn our_own_work_runs_none() {
    if !git_at_least(2, 54) {
        return skip("this git has no hooks in the config");
    }
    let repo = Sandbox::new().dir("repo");
    repo.git(&["init", "-q", "--ref-format=reftable"]).ok();
    repo.seed();
    repo.git(&["config", "--global", "hook.a=b.command", "echo >>~/ran"]).ok();
    for event in ["reference-transaction", "post-index-change"] {
        repo.git(&["config", "--global", "--add", "hook.a=b.event", event]).ok();
    }
    repo.sh("git milestone save clean; git milestone hooks install; git milestone doctor");
    assert!(!repo.exists("../home/ran"));
    repo.sh("echo work >a.txt; git add a.txt; rm ~/ran; git milestone checkpoint; git milestone restore clean");
    assert!(!repo.exists("../home/ran"));
}

#[test]
fn a_pre_hook_gets_the_arguments_and_can_stop_the_command() {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    repo.sh("git config hook.no.event pre-reset");
    repo.write_script(".git/hooks/pre-reset", "echo from the file").write("a.txt", "work\n");
    repo.git(&["config", "hook.no.command", r#"f() { echo "refusing $1"; false; }; f"#]).ok();
    let output = repo.git(&["reset", "--hard"]).run();
    output.err_has("refusing --hard\nfrom the file").err_has("the pre-reset hook said no");
    assert_eq!(repo.read("a.txt"), "work\n");
}

#[test]
fn generated_pre_hooks_run_as_git_would_run_them() {
    if !git_at_least(2, 55) {
        return skip("this git lacks some of the settings for hooks");
    }
    let (repo, mut rng) = (Repo::new(), seeded(6));
    repo.milestone(&["hooks", "install"]).ok();
    let start = repo.read(".git/config");
    for _ in 0..15 {
        let mut config = start.clone();
        for name in ["a", "A", "b.c"] {
            config += &format!("[hook \"{name}\"]\ncommand = echo {name}\n");
        }
        for _ in 0..8 {
            let lines = [
                "event = pre-reset",
                "event = pre-reset",
                "event = pre-clean",
                "event =",
                "enabled = Off",
                "enabled = 1",
            ];
            config += &format!("[hook \"{}\"]\n{}\n", pick(&mut rng, &["a", "A", "b.c"]), pick(&mut rng, &lines));
        }
        config += pick(&mut rng, &["", "", "", "[hook \"pre-reset\"]\nenabled = no\n"]);
        repo.write(".git/config", &config);
        let run = ["hook", "run", "--allow-unknown-hook-name", "--ignore-missing", "pre-reset", "--", "--hard", "-q"];
        // Git's order changes when a hook is named twice.
        let calls = |command: &[&str]| {
            let mut lines: Vec<_> = repo.git(command).ok().stderr.lines().map(String::from).collect();
            lines.sort();
            lines
        };
        assert_eq!(calls(&["reset", "--hard", "-q"]), calls(&run), "{config}");
    }
}
