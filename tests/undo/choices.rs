//! A plain rewind that would do something else than take back the last action.

use super::with_history;
use crate::support::Repo;

fn edited_after_a_reset() -> Repo {
    let repo = with_history();
    repo.sh("echo lost >>edited.txt; git reset -q --hard; echo later >>a.txt");
    repo
}

#[test]
fn without_a_terminal_it_goes_on_and_says_what_else_it_did() {
    let repo = edited_after_a_reset();
    let said = repo
        .rewind(&[])
        .ok()
        .err_has("the last action was \"git reset -q --hard\", and this rewind also changes a.txt");
    assert_eq!(repo.sh("git status --short"), " M edited.txt");
    repo.script(said.stderr.split_once("only that action: ").unwrap().1).ok();
    assert_eq!(repo.sh("git status --short"), " M a.txt\n M edited.txt");
}

#[test]
fn at_a_terminal_it_asks_and_the_undo_is_the_default() {
    for (keys, status, expected) in
        [("\r", 0, " M a.txt\n M edited.txt"), ("r\r", 0, " M edited.txt"), ("q\r", 1, " M a.txt")]
    {
        let repo = edited_after_a_reset();
        let mut terminal = repo.rewind(&[]).terminal(24, 160);
        terminal.wait_for("which also changes a.txt").wait_for("[U/r/q]").send(keys);
        assert_eq!((terminal.finish(), repo.sh("git status --short")), (status, expected.into()));
    }
}

#[test]
fn it_says_nothing_when_it_does_what_is_expected() {
    for script in ["echo lost >>a.txt; git reset --hard HEAD~1", "git milestone save here; echo edit >>a.txt"] {
        let repo = with_history();
        repo.script(script).ok();
        repo.rewind(&[]).ok().err_lacks("last action");
    }
}

#[test]
fn commits_are_not_among_its_steps() {
    let repo = with_history();
    let steps = || {
        repo.rewind(&["--list"]).json().as_array().unwrap().iter().map(|step| step["kind"].clone()).collect::<Vec<_>>()
    };
    let tip = repo.write("a.txt", "committed\n").commit("Stays");
    assert!(!steps().contains(&"commit".into()));
    repo.rewind(&[]).ok().err_has("the last action was \"git commit: Stays\"");
    assert_eq!(repo.rev("HEAD"), tip);
}
