//! Whichever command destroys an ignored file, a rewind brings it back, and touches no other.

use super::{guarded, is_in_objects};
use crate::support::{Repo, files_under, text, wait_until};

/// `main` ignores `.env` and `local/`. The commit `tracks` has both, and `untracks` has taken them out again.
const HISTORY: &str = "
    printf '.env\\nlocal\\n' >.git/info/exclude
    git switch -qc side
    echo theirs >.env; mkdir local; echo theirs >local/notes; git add -f .env local; git commit -qm Track; git tag tracks
    git rm -qr .env local; git commit -qm Untrack; git tag untracks
    git switch -q main
    git remote add origin .; git fetch -q origin";

fn with_ignored_files(prepare: &str) -> Repo {
    let repo = guarded();
    repo.sh(&format!("{HISTORY}\n{prepare}"));
    repo.write(".env", "MINE\n").write("local/notes", "MY NOTES\n").write("local/other", "BYSTANDER\n");
    repo
}

/// Until the process that waited for git has given its verdict.
fn wait_for_verdict(repo: &Repo) {
    let steps = repo.sh("echo .git/milestones/spare-*/steps");
    let is_judged = |step: std::fs::DirEntry| std::fs::read_to_string(step.path()).unwrap().lines().count() != 1;
    wait_until("git's end was seen", || std::fs::read_dir(repo.path(&steps)).unwrap().flatten().all(is_judged));
}

macro_rules! comes_back {
    ($($name:ident: $prepare:expr, $command:expr;)*) => {$(
        #[test]
        fn $name() {
            let repo = with_ignored_files($prepare);
            let before = repo.state();
            repo.script($command).run();
            assert!(!repo.exists(".env") || repo.read(".env") != "MINE\n", "git spared the file");
            repo.rewind(&[]).ok();
            repo.assert_files(&before);
        }
    )*};
}

comes_back! {
    bisect: "git switch -q side", "git bisect start HEAD main";
    rebase: "git commit -qm Ahead --allow-empty; git switch -q side", "git rebase main";
    pull_with_rebase: "git branch other tracks; git commit -qm Ahead --allow-empty", "git pull --rebase . other";
    revert: "git switch -q side", "git revert --no-edit HEAD";
    a_picked_range: "", "git cherry-pick main..untracks";
    a_bare_merge: "git branch other tracks; git branch -u other", "git merge";
    a_forced_move: "", "git mv -f a.txt .env";
    a_clean_with_an_exception: "", "git clean -f -e '!.env'";
    an_autocorrected_command: "git config help.autocorrect immediate", "git claen -fx";
    a_popped_stash: "echo stashed >.env; git add -f .env; git stash -q", "git stash pop";
    files_from_another_commit: "", "git restore --source tracks .env";
}

#[test]
fn narrowing_a_sparse_checkout() {
    let repo = with_ignored_files("");
    repo.write("dir/.env", "NESTED\n");
    repo.git(&["sparse-checkout", "set", "--cone", "elsewhere"]).ok();
    assert!(!repo.exists("dir"));
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("dir/.env"), "NESTED\n");
}

#[test]
fn a_tracked_file_that_has_become_a_directory() {
    let repo = with_ignored_files("");
    repo.remove("a.txt").write("a.txt/.env", "NESTED\n");
    let before = repo.state();
    repo.git(&["reset", "--hard"]).ok().err_has("saved 1 changed file");
    repo.rewind(&[]).ok();
    repo.assert_state(&before);
}

#[test]
fn a_reset_in_a_submodules_submodule() {
    let repo = guarded();
    repo.sh("git clone -q . ../inner; git clone -q . ../mid
        (cd ../mid; git submodule -q add $PWD/../inner inner; git commit -qm Inner)
        git submodule -q add ../mid mid; git commit -qm Mid; git submodule -q update --init --recursive");
    repo.write("mid/inner/a.txt", "work\n");
    repo.sh("git submodule foreach -q --recursive git reset -q --hard");
    assert_eq!(repo.read("mid/inner/a.txt"), "a\n");
    repo.rewind(&[]).cwd("mid/inner").ok();
    assert_eq!(repo.read("mid/inner/a.txt"), "work\n");
}

#[test]
fn an_oversized_file_that_a_checkout_replaced() {
    for is_ignored in [true, false] {
        let repo = with_ignored_files(if is_ignored { "" } else { ": >.git/info/exclude" });
        repo.sandbox.settings("[checkpoint]\nmax_file_size = 100\n");
        repo.write(".env", "LARGE\n".repeat(100));
        let before = repo.state();
        repo.git(&["checkout", "-f", "tracks"]).ok().err_has("holding .env");
        let after = repo.state();
        repo.rewind(&[]).ok();
        repo.assert_state(&before);
        assert!(!is_in_objects(&repo, "LARGE"));
        repo.rewind(&["--redo"]).ok();
        repo.assert_state(&after);
    }
}

#[test]
fn going_back_past_the_step_brings_its_files_back_too() {
    let repo = with_ignored_files("");
    let (before, id) = (repo.state(), repo.checkpoint());
    repo.write("b.txt", "later\n");
    repo.git(&["checkout", "tracks"]).ok();
    repo.rewind(&["--to", &id]).ok();
    repo.assert_state(&before);
}

#[test]
fn what_the_step_checked_out_goes_again() {
    for bystander in ["true", "mkdir local; echo mine >local/other"] {
        let repo = guarded();
        repo.sh(&format!("{HISTORY}; {bystander}"));
        let before = repo.state();
        repo.git(&["checkout", "tracks"]).ok();
        repo.rewind(&[]).ok().err_lacks("left alone");
        repo.assert_state(&before);
    }
}

#[test]
fn an_ignored_file_that_was_there_and_is_committed_later_is_not_deleted() {
    let repo = with_ignored_files("");
    let id = repo.checkpoint();
    repo.sh("git add -f .env; git commit -qm Env");
    repo.milestone(&["restore", &id, "--head"]).ok().err_has("left alone: .env");
    assert_eq!(repo.read(".env"), "MINE\n");
}

#[test]
fn what_the_user_does_afterwards_is_not_gits_doing() {
    let repo = with_ignored_files("");
    repo.write("a.txt", "work\n");
    repo.git(&["reset", "--hard"]).ok();
    wait_for_verdict(&repo);
    repo.sh("echo EDITED >new; mv new .env; rm local/notes; echo more >>local/other");
    repo.rewind(&[]).ok();
    assert_eq!(repo.sh("cat a.txt .env local/*"), "work\nEDITED\nBYSTANDER\nmore");
    assert!(!is_in_objects(&repo, "MINE") && !is_in_objects(&repo, "MY NOTES"));
}

#[test]
fn only_what_was_destroyed_enters_the_object_store() {
    let repo = with_ignored_files("");
    // Refused, because it is not forced.
    repo.git(&["clean", "-dx"]).exits(128);
    repo.log();
    assert!(!is_in_objects(&repo, "MINE"));
    repo.git(&["checkout", "tracks"]).ok();
    repo.log();
    assert!(is_in_objects(&repo, "MINE") && !is_in_objects(&repo, "BYSTANDER"));
}

#[test]
fn a_step_that_is_only_considered_stores_nothing() {
    let repo = with_ignored_files("");
    repo.sh("echo work >a.txt; git reset --hard; git clean -fX .env; echo NEWER >.env");
    repo.sh("git rewind --list; git rewind --dry-run; git rewind 2");
    assert_eq!(repo.sh("cat a.txt .env"), "work\nNEWER");
    assert!(!is_in_objects(&repo, "NEWER"));
}

#[test]
fn a_file_that_a_directory_replaced() {
    for limit in [2, 1000] {
        let repo = with_ignored_files("");
        repo.sandbox.settings(format!("[checkpoint]\nmax_file_size = {limit}\n"));
        repo.remove("local").write("local", "a file\n");
        let before = repo.state();
        repo.git(&["checkout", "tracks"]).ok();
        repo.rewind(&[]).ok();
        repo.assert_state(&before);
    }
}

#[test]
fn a_command_that_is_still_running_is_judged_only_when_it_ends() {
    let repo = with_ignored_files("git commit -qm Ahead --allow-empty; git branch other tracks");
    let edit = r#"git milestone checkpoint; f() { echo "pick $(git rev-parse tracks)" >"$1"; }; f"#;
    repo.git(&["rebase", "-i", "HEAD~1"]).env("GIT_SEQUENCE_EDITOR", edit).ok();
    assert_eq!(repo.read(".env"), "theirs\n");
    let id = text(&repo.milestone(&["log", "--guard"]).json()[0]["id"]);
    repo.rewind(&["--to", &id]).ok();
    assert_eq!(repo.read(".env"), "MINE\n");
}

#[test]
fn a_redo_leaves_a_file_that_was_edited_after_the_rewind() {
    let repo = with_ignored_files("");
    repo.sh("git clean -fdx; git rewind; sleep 0.05; echo EDIT >>.env");
    repo.rewind(&["--redo"]).ok().err_has("left alone: .env (it was edited after the rewind)");
    assert_eq!((repo.read(".env"), repo.exists("local")), ("MINE\nEDIT\n".into(), false));
}

#[test]
fn files_come_back_one_path_at_a_time() {
    let repo = with_ignored_files("");
    repo.sh("git clean -fdx; git rewind -- .env; git rewind -- local/notes");
    assert_eq!(repo.sh("cat .env local/*"), "MINE\nMY NOTES");
}

#[test]
fn a_large_file_comes_back_over_its_successor_and_with_its_holes() {
    let repo = with_ignored_files("");
    repo.sandbox.settings("[checkpoint]\nmax_file_size = 1000\n");
    repo.sh(
        "truncate -s 50M .env; echo END >>.env; cp .env ../wanted; git clean -fx; git milestone log; seq 1000 >.env",
    );
    repo.sh("git rewind; cmp .env ../wanted; test $(du -k .env | cut -f1) -lt 1000");
    repo.sh("git rewind --redo; seq 1000 | cmp .env");
}

#[test]
fn a_large_untracked_file_that_is_kept_is_not_called_unsaved() {
    let repo = guarded();
    repo.sandbox.settings("[checkpoint]\nmax_file_size = 10\n");
    repo.write("large", "more than ten bytes\n");
    repo.git(&["stash", "-u"]).ok().err_lacks("not saved");
    repo.rewind(&[]).ok();
    assert!(repo.exists("large"));
}

#[test]
fn copies_are_reused_and_old_ones_do_not_linger() {
    let repo = with_ignored_files("");
    repo.write("local/large", vec![b'x'; 2 << 20]);
    let copies = || {
        repo.git(&["reset", "--hard"]).ok();
        repo.log();
        repo.sh("cd .git/milestones/spare-*/copies/*; ls -i")
    };
    // A file that changed in the same instant gets a copy that serves only once.
    copies();
    assert_eq!(copies(), copies());
    assert_eq!(copies().lines().count(), 3);
    assert_eq!(repo.sh("stat -c %h local/large"), "1");

    repo.write(".env", "NEWER\n").remove("local");
    copies();
    assert_eq!(repo.sh("cat .git/milestones/spare-*/copies/*/*"), "NEWER");
    assert_eq!(repo.sh("stat -c %a .git/milestones/spare-*"), "700");
    repo.milestone(&["prune", "--held"]).ok();
    assert!(files_under(&repo.path(repo.sh("echo .git/milestones/spare-*"))).is_empty());
}

#[test]
fn forgetting_a_secret_takes_its_spare_copy_too() {
    let repo = with_ignored_files("");
    repo.git(&["clean", "-fx"]).ok();
    repo.milestone(&["forget", "--", ".env"]).ok();
    repo.script("grep -r MINE .git/milestones").exits(1);
}

#[test]
fn removing_a_clean_worktree_says_nothing_of_the_main_one() {
    let repo = guarded();
    repo.worktree("side");
    repo.write("a.txt", "work\n");
    assert_eq!(repo.git(&["worktree", "remove", "../side"]).ok().stderr, "");
}

#[test]
fn a_file_that_stands_in_the_way_of_a_directory_outside_the_cone_stays() {
    let repo = guarded();
    repo.write(".gitignore", "dir\n")
        .sh("git add .gitignore; git commit -qm Ignore; git sparse-checkout set --cone other");
    repo.write("dir", "MINE\n");
    let id = repo.checkpoint();
    repo.write(".gitignore", "");
    repo.milestone(&["restore", &id]).ok();
    assert_eq!(repo.read("dir"), "MINE\n");
}
