//! Each destructive command, taken back exactly by `git rewind`.

use super::helpers::{DIVERGE, add_work, assert_rewinds, guard_log, guarded};
use crate::support::{Repo, text};

/// `name: setup => command`, both shell scripts, with uncommitted work made between them.
macro_rules! with_work {
    ($($name:ident: $setup:expr => $command:expr;)*) => {$(
        #[test]
        fn $name() {
            let repo = guarded();
            repo.sh($setup);
            add_work(&repo);
            assert_rewinds(&repo, repo.script($command));
        }
    )*};
}

const THREE_COMMITS: &str = "for n in 1 2 3; do echo $n >b.txt; git commit -qam $n; done";

with_work! {
    reset_hard: "" => "git reset --hard";
    reset_hard_three_commits_back: THREE_COMMITS => "git reset --hard HEAD~3";
    reset_hard_on_a_detached_head: &format!("git switch -q --detach; {THREE_COMMITS}") => "git reset --hard HEAD~1";
    plain_reset: "" => "git reset";
    read_tree: "" => "git read-tree -u --reset HEAD";
    checkout_of_a_path: "" => "git checkout -- a.txt";
    forced_checkout: "" => "git checkout -f";
    forced_checkout_of_a_branch: DIVERGE => "git checkout -f side";
    restore: "" => "git restore .";
    restore_of_index_and_files: "" => "git restore --staged --worktree a.txt";
    restore_by_hunk: "" => "echo y | git restore -p dir/c.txt";
    switch_discarding_changes: DIVERGE => "git switch --discard-changes side";
    checkout_index: "" => "git checkout-index -f -a";
    clean: "" => "git clean -fd";
    clean_with_ignored_files: "echo .env >.gitignore; echo key >.env" => "git clean -fdx";
    forced_rm: "" => "git rm -f a.txt";
    forced_mv: "" => "git mv -f b.txt a.txt";
    through_an_alias: "git config alias.st 'reset --hard'" => "git st";
    through_a_shell_alias: "git config alias.st '!git reset --hard'" => "git st";
    from_a_subdirectory: "" => "cd dir; git checkout -- c.txt";
    from_elsewhere: "" => "cd ..; git -C repo reset --hard";
    with_git_dir_and_work_tree: "" => "cd ..; git --git-dir repo/.git --work-tree repo reset --hard";
    with_an_option_whose_value_is_harmless: "mkdir status" => "git -C status reset --hard";
    with_config_on_the_command_line: "" => "git -c color.ui=never --no-pager reset --hard";
    by_its_full_path: "" => r#""$(command -v git)" reset --hard"#;
    with_hooks_turned_off: "git config core.hooksPath /dev/null" => "git reset --hard";
    with_a_split_index: "git update-index --split-index" => "git reset --hard";
}

/// `name: conflict => command`, with the conflict half resolved between them.
macro_rules! half_resolved {
    ($($name:ident: $conflict:expr => $command:expr;)*) => {$(
        #[test]
        fn $name() {
            let repo = half_resolved($conflict);
            assert_rewinds(&repo, repo.script($command));
        }
    )*};
}

half_resolved! {
    checkout_of_their_side: "git merge side" => "git checkout --theirs b.txt";
    merge_abort: "git merge side" => "git merge --abort";
    rebase_abort: "git rebase main side" => "git rebase --abort";
    cherry_pick_abort: "git cherry-pick side~1 side" => "git cherry-pick --abort";
}

fn half_resolved(conflict: &str) -> Repo {
    let repo = guarded();
    repo.sh(DIVERGE);
    repo.script(conflict).exits(1).says("CONFLICT");
    repo.sh("echo resolved >a.txt; git add a.txt; echo nearly >b.txt");
    repo
}

#[test]
fn a_rebase_brought_back_can_be_finished() {
    let repo = half_resolved("git rebase main side");
    repo.git(&["rebase", "--abort"]).ok();
    repo.rewind(&[]).ok();
    repo.sh("git add b.txt; git rebase --continue");
    assert_eq!(repo.rev("side~2"), repo.rev("main"));
    assert_eq!(repo.git(&["show", "side:b.txt"]).text(), "nearly");
}

#[test]
fn stash() {
    for command in ["git stash", "git stash -u"] {
        let repo = guarded();
        add_work(&repo);
        let before = repo.state();
        repo.sh(command);
        repo.rewind(&[]).ok();
        repo.assert_files(&before);
        assert_eq!(repo.state().index, before.index);
    }
}

#[test]
fn with_a_sparse_index() {
    let repo = guarded();
    repo.write("far/away.txt", "far\n").commit("Far");
    repo.sh("git sparse-checkout set --sparse-index dir");
    repo.write("dir/c.txt", "edited\n");
    assert_rewinds(&repo, repo.git(&["reset", "--hard"]));
}

#[test]
fn with_no_index() {
    let repo = guarded();
    repo.write("a.txt", "edited\n").remove(".git/index");
    assert_rewinds(&repo, repo.git(&["reset", "--hard"]));
}

#[test]
fn before_the_first_commit() {
    for command in ["git reset --hard", "git clean -fd"] {
        let repo = Repo::unborn();
        repo.milestone(&["hooks", "install"]).ok();
        add_work(&repo);
        assert_rewinds(&repo, repo.script(command));
    }
}

#[test]
fn in_a_linked_worktree() {
    let main = guarded();
    let linked = main.worktree("linked");
    add_work(&linked);
    main.unchanged_by(|| assert_rewinds(&linked, linked.git(&["reset", "--hard"])));
}

#[test]
fn a_finished_merge_or_rebase() {
    for command in ["git merge -X ours side", "git rebase -X ours side"] {
        let repo = guarded();
        repo.sh(DIVERGE);
        assert_rewinds(&repo, repo.script(command));
    }
}

#[test]
fn commits_that_a_reset_dropped_outlive_garbage_collection() {
    let repo = guarded();
    repo.sh(THREE_COMMITS);
    let before = repo.state();
    repo.sh("git reset --hard HEAD~3");
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    let id = text(&guard_log(&repo)[0]["id"]);
    repo.milestone(&["restore", &id, "--head"]).ok();
    repo.assert_state(&before);
    repo.fsck();
}

/// It finishes the rebase, and no plain rewind lands inside that.
#[test]
fn rebase_skip() {
    let repo = half_resolved("git rebase main side");
    let before = repo.state();
    let id = super::helpers::offered_id(&repo.git(&["rebase", "--skip"]).ok());
    repo.rewind(&["--undo", &id]).ok();
    repo.assert_state(&before);
}
