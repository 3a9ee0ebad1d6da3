//! `pre-reset`, `pre-clean` and `pre-checkout`.

use std::fs;

use super::helpers::{add_work, guard_log, guarded, shipped};
use crate::support::{Repo, text};

const HOOKED: [(&str, &[&str]); 3] = [
    ("pre-reset", &["reset", "--hard", "HEAD"]),
    ("pre-clean", &["clean", "-f", "-d"]),
    ("pre-checkout", &["checkout", "--", "a.txt"]),
];

fn with_hooks(body: &str) -> Repo {
    let repo = guarded();
    for (hook, _) in HOOKED {
        repo.write_script(format!(".git/hooks/{hook}"), body);
    }
    add_work(&repo);
    repo
}

#[test]
fn the_hook_runs_once_with_the_arguments() {
    for (hook, command) in HOOKED {
        let repo = with_hooks(r#"printf '%s\n' "${0##*/}" "$@" >>"$HOME/calls""#);
        repo.git(command).ok();
        let calls = repo.sh(r#"cat "$HOME/calls""#);
        assert_eq!(calls, [&[hook], &command[1..]].concat().join("\n"));
    }
}

#[test]
fn the_hook_runs_after_the_checkpoint_and_before_the_loss() {
    let repo = with_hooks(r#"git milestone log --guard >"$HOME/seen"; cat a.txt >>"$HOME/seen""#);
    repo.git(&["reset", "--hard"]).ok();
    let seen = repo.script(r#"cat "$HOME/seen""#).ok();
    seen.out_has("reset --hard").out_has("on disk");
}

#[test]
fn a_failing_hook_stops_the_command_cleanly() {
    for (_, command) in HOOKED {
        let repo = with_hooks("echo 'not today' >&2; exit 1");
        let output = repo.unchanged_by(|| repo.git(command).run());
        assert!(!output.status.success(), "{output}");
        output.err_has("not today");
        assert!(!repo.exists(".git/index.lock"));
    }
}

#[test]
fn a_veto_ends_git_but_not_the_shell_that_ran_it() {
    let repo = with_hooks("exit 1");
    assert_eq!(repo.sh("git reset --hard || echo stopped"), "stopped");
}

#[test]
fn hooks_never_run_for_gits_own_children() {
    let repo = with_hooks(r#"touch "$HOME/called"; exit 1"#);
    repo.sh("git stash -u; git worktree add ../linked");
    assert!(!repo.sandbox.home().join("called").exists());
    assert_eq!(repo.sh("cat a.txt ../linked/a.txt"), "a\na");
}

#[test]
fn what_a_hook_prints_changes_neither_gits_output_nor_its_results() {
    let repo = with_hooks(r"printf 'chatter\0'");
    repo.git(&["status"]).ok();
    repo.git(&["reset", "--hard"]).ok().out_lacks("chatter");
    assert_eq!(repo.sh("cat a.txt dir/c.txt"), "a\nc");
}

#[test]
fn the_hooks_path_is_honoured() {
    let repo = guarded();
    repo.write_script("../hooks/pre-reset", "exit 1");
    let hooks = repo.sandbox.path("hooks");
    repo.git(&["config", "core.hooksPath"]).arg(hooks).ok();
    add_work(&repo);
    repo.unchanged_by(|| repo.git(&["reset", "--hard"]).run());
}

#[test]
fn a_hook_that_is_not_executable_is_passed_over() {
    let repo = with_hooks("exit 1");
    repo.chmod(".git/hooks/pre-reset", 0o644);
    repo.git(&["reset", "--hard"]).ok();
    assert_eq!(guard_log(&repo).len(), 1);
}

#[test]
fn the_shipped_example_saves_a_milestone_before_each_hard_reset() {
    let repo = guarded();
    let example = fs::read_to_string(shipped("hooks/pre-reset")).unwrap();
    repo.write_script(".git/hooks/pre-reset", &example);
    add_work(&repo);
    repo.git(&["reset", "--", "b.txt"]).ok();
    repo.git(&["reset", "--hard"]).ok();
    repo.write("a.txt", "again\n");
    repo.git(&["reset", "--hard"]).ok();
    let milestones = repo.milestone(&["list"]).json();
    let saved: Vec<_> = (milestones.as_array().unwrap().iter())
        .map(|milestone| format!("milestones/{}:a.txt", text(&milestone["name"])))
        .map(|file| repo.git(&["show", &file]).text())
        .collect();
    assert_eq!(saved, ["again", "on disk"]);
}
