//! Taking a snapshot changes nothing that the user can see, wherever it is called from.

use super::common::*;
use crate::support::{Repo, files_under};

#[test]
fn no_file_index_ref_or_reflog_changes() {
    let repo = Repo::new();
    repo.sh("echo stashed >a.txt; git stash -q");
    repo.sh(MESS);
    // Git would refresh this entry in the index at the first chance.
    repo.sh("git checkout -q b.txt; touch -t 200101010000 b.txt");
    let look = || {
        let files = [".git/index", ".git/HEAD", ".git/config", "a.txt", "b.txt"];
        (files.map(|path| identity(&repo, path)), repo.sh("git reflog HEAD; git reflog main; git stash list"))
    };
    let before = look();
    for line in ["checkpoint", "save work", "log", "show work", "diff work", "list"] {
        repo.unchanged_by(|| repo.sh(&format!("git milestone {line}")));
        assert_eq!(look(), before, "{line}");
    }
}

#[test]
fn snapshots_work_while_someone_else_holds_the_index_lock() {
    let repo = Repo::new();
    repo.sh(MESS);
    repo.write(".git/index.lock", "someone else's");
    repo.unchanged_by(|| (repo.checkpoint(), repo.save("work")));
    assert_eq!(repo.read(".git/index.lock"), "someone else's");
    assert_tree_matches_git(&repo, "work");
}

#[test]
fn saving_needs_no_identity_signs_nothing_and_runs_no_hook() {
    let repo = Repo::new();
    repo.sh(MESS);
    let record = r#"echo "$0" >>"$HOME/ran"; exit 1"#;
    for hook in
        ["pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change", "fsmonitor", "gpg"]
    {
        repo.write_script(format!(".git/hooks/{hook}"), record);
    }
    repo.sh(r#"
        rm ~/.gitconfig; git config user.useConfigOnly true
        git config commit.gpgSign true; git config gpg.program "$PWD/.git/hooks/gpg"
        git config core.fsmonitor "$PWD/.git/hooks/fsmonitor"
    "#);
    let id = repo.checkpoint();
    repo.save("work");
    repo.milestone(&["name", &id, "named"]).ok();
    assert_eq!(repo.sh("cat ~/ran 2>/dev/null || true"), "");
    repo.peek(&["cat-file", "commit", "milestones/work"]).ok().out_lacks("gpgsig");
    repo.fsck();
}

#[test]
fn from_a_commit_hook_the_real_index_is_saved_not_gits_temporary_one() {
    for commit in ["git commit -qam Next", "git commit -qm Next a.txt"] {
        let main = Repo::new();
        let linked = main.worktree("linked");
        main.write_script(".git/hooks/pre-commit", "git milestone save hooked --force");
        for repo in [main, linked] {
            repo.sh("echo staged >b.txt; git add b.txt; echo unstaged >a.txt");
            let saved = repo.state();
            repo.sh(commit);
            repo.milestone(&["restore", "hooked", "--head"]).ok();
            repo.assert_state(&saved);
        }
    }
}

#[test]
fn git_dir_and_work_tree_choose_the_repository() {
    let repo = Repo::new();
    let bystander = repo.sandbox.init("bystander");
    let before = files_under(&bystander.git_dir());
    let saved = repo.write("a.txt", "edit\n").state();
    let from_elsewhere = |arguments| {
        bystander.milestone(arguments).env("GIT_DIR", repo.path(".git")).env("GIT_WORK_TREE", &repo.root).ok()
    };
    from_elsewhere(&["save", "work"]);
    repo.sh(WIPE);
    from_elsewhere(&["restore", "work"]);
    repo.assert_state(&saved);
    assert_eq!(files_under(&bystander.git_dir()), before);
    assert!(bystander.files().is_empty());
}

#[test]
fn gits_own_options_apply() {
    let repo = Repo::new();
    repo.write("../rules", "*.log\n").write("x.log", "noise\n").write("a.txt", "edit\n");
    let excludes = format!("core.excludesFile={}", repo.sandbox.path("rules").display());
    repo.git(&["-C", "repo", "-c", &excludes, "milestone", "save", "work"]).cwd("..").ok();
    assert_eq!(repo.sh("git diff --name-only HEAD milestones/work"), "a.txt");
}
