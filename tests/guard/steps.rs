//! When a checkpoint is taken, how it is labelled, and what the guard says.

use super::helpers::{DIVERGE, add_work, guard_log, guarded, has_timeline, offered_id};
use crate::support::text;

#[test]
fn harmless_commands_take_none_and_say_nothing() {
    let repo = guarded();
    add_work(&repo);
    for command in [
        "git status",
        "git -C dir -c color.ui=never status --short",
        "git diff",
        "git ls-files",
        "git grep disk",
        "git blame a.txt",
        "git describe --dirty --always",
        "git add notes",
        "git gc -q",
    ] {
        assert_eq!(repo.script(command).ok().stderr, "", "{command}");
        assert!(!has_timeline(&repo), "{command} took a checkpoint");
    }
    repo.sh("echo edit >a.txt; git reset --hard");
    assert!(has_timeline(&repo));
}

#[test]
fn a_checkpoint_is_labelled_with_its_command() {
    let repo = guarded();
    repo.checkpoint();
    add_work(&repo);
    repo.git(&["reset", "--hard", "HEAD"]).ok();
    repo.save("later");
    let log = guard_log(&repo);
    assert_eq!(log.len(), 1, "{log:?}");
    assert_eq!(log[0]["kind"], "guard");
    assert!(text(&log[0]["message"]).contains("git reset --hard HEAD"));
}

#[test]
fn gits_own_children_share_their_parents_checkpoint() {
    for command in ["stash -u", "rebase --autostash -X ours side"] {
        let repo = guarded();
        repo.sh(DIVERGE);
        repo.write("dir/c.txt", "edited\n").write("new.txt", "new\n");
        let earlier = guard_log(&repo).len();
        repo.sh(&format!("git {command}"));
        let log = guard_log(&repo);
        assert_eq!(log.len(), earlier + 1, "{log:?}");
        assert!(text(&log[0]["message"]).contains(command), "{log:?}");
    }
}

#[test]
fn commands_that_git_starts_through_a_shell_get_their_own() {
    let script = "echo precious >a.txt && git reset --hard";
    let alias = format!("alias.run=!{script}");
    for command in [vec!["-c", &alias, "run"], vec!["rebase", "--root", "--exec", script]] {
        let repo = guarded();
        let id = offered_id(&repo.git(&command).ok());
        repo.milestone(&["restore", &id, "--", "a.txt"]).ok();
        assert_eq!(repo.read("a.txt"), "precious\n");
    }
}

#[test]
fn two_commands_of_one_script_are_two_steps() {
    let repo = guarded();
    repo.sh("for text in one two; do echo $text >a.txt; git reset --hard; done");
    for expected in ["two\n", "one\n"] {
        repo.rewind(&[]).ok();
        assert_eq!(repo.read("a.txt"), expected);
    }
}

#[test]
fn none_is_taken_for_the_same_command_again_when_nothing_changed() {
    let repo = guarded();
    repo.sh("git reset -q --hard; git reset -q --hard");
    assert_eq!(repo.log().len(), 1);
    repo.sh("git checkout -q .");
    assert_eq!(repo.log().len(), 2);
}

#[test]
fn our_own_commands_do_not_set_the_guard_off() {
    let repo = guarded();
    add_work(&repo);
    repo.save("work");
    repo.write("a.txt", "more\n");
    repo.milestone(&["restore", "work"]).ok();
    repo.rewind(&[]).ok();
    assert_eq!(guard_log(&repo).len(), 0);
}

#[test]
fn the_one_line_offers_a_command_that_still_works_later() {
    let repo = guarded();
    add_work(&repo);
    let before = repo.state();
    let output = repo.git(&["reset", "--hard"]).ok().out_lacks("milestone");
    assert_eq!(output.stderr.lines().count(), 1, "{output}");
    assert!(output.stderr.starts_with("milestone: saved"), "{output}");
    repo.sh("for n in 1 2 3; do echo $n >b.txt; git checkout -- b.txt; done");
    repo.rewind(&["--to", &offered_id(&output)]).ok();
    repo.assert_state(&before);
}

#[test]
fn nothing_is_said_when_no_work_is_at_stake() {
    let repo = guarded();
    let output = repo.script("git reset --hard; git switch -qc other").ok();
    assert_eq!(output.stderr, "");
}

#[test]
fn a_setting_silences_the_line_but_not_the_checkpoint() {
    let repo = guarded();
    repo.sandbox.settings("[guard]\nquiet = true\n");
    add_work(&repo);
    assert_eq!(repo.git(&["reset", "--hard"]).ok().stderr, "");
    assert_eq!(guard_log(&repo).len(), 1);
}

#[test]
fn a_variable_turns_it_off_for_one_command() {
    let repo = guarded();
    add_work(&repo);
    let reset = repo.git(&["reset", "--hard"]);
    assert_eq!(reset.env("GIT_MILESTONE_GUARD", "0").ok().stderr, "");
    assert!(!has_timeline(&repo));
    repo.git(&["clean", "-fd"]).ok();
    assert_eq!(guard_log(&repo).len(), 1);
}

#[test]
fn an_accident_noticed_five_commits_later_is_merged_back() {
    let repo = guarded();
    add_work(&repo);
    let id = offered_id(&repo.git(&["reset", "--hard"]).ok());
    repo.remove("notes");
    repo.sh("for n in 1 2 3 4 5; do echo $n >b.txt; git commit -qam $n; done");
    let head = repo.rev("HEAD");
    repo.milestone(&["restore", &id, "--merge"]).ok();
    assert_eq!(repo.rev("HEAD"), head);
    assert_eq!(repo.sh("cat a.txt b.txt dir/c.txt notes/new.txt"), "on disk\n5\nedited\nuntracked");
}

#[test]
fn an_untracked_file_in_a_resets_way_is_announced() {
    let repo = guarded();
    repo.sh("rm -r dir; echo precious >dir");
    repo.git(&["reset", "--hard"]).ok().err_has("saved 1 changed file");
}

#[test]
fn a_popped_stash_entry_comes_back_without_having_been_announced() {
    let repo = guarded();
    repo.sh("echo edit >a.txt; git stash");
    let stashed = repo.state();
    assert_eq!(repo.git(&["stash", "pop"]).ok().stderr, "");
    repo.rewind(&[]).ok();
    repo.assert_state(&stashed);
}

#[test]
fn a_pull_is_one_step_with_the_ignored_file_that_it_overwrote() {
    for flag in ["--no-rebase", "--rebase"] {
        let repo = guarded();
        repo.sh("git clone -q . ../theirs; cd ../theirs; echo theirs >.env; git add .env; git commit -qm Env");
        repo.sh("echo .env >.git/info/exclude; echo mine >.env; git commit -q --allow-empty -m Mine");
        let before = repo.state();
        repo.git(&["pull", flag, "--no-edit", "../theirs", "main"]).run();
        assert_eq!(guard_log(&repo).len(), 1);
        repo.rewind(&[]).ok();
        repo.assert_state(&before);
    }
}

#[test]
fn rewinding_past_an_undone_reset_keeps_the_commit_before_it() {
    let repo = guarded();
    repo.checkpoint();
    repo.sh("echo new >a.txt; git commit -qam New");
    let commit = repo.rev("HEAD");
    repo.sh("git reset --hard HEAD~; git rewind; git rewind");
    assert_eq!((repo.rev("HEAD"), repo.read("a.txt")), (commit, "a\n".to_owned()));
}
