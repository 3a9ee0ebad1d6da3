//! Git LFS and git-crypt.

use super::{guarded, is_in_objects};
use crate::support::{Repo, has_tool};

/// With `large.bin` pushed.
fn with_lfs() -> Option<Repo> {
    if !has_tool("git-lfs") {
        return None;
    }
    let repo = guarded();
    repo.sh(r#"git init -q --bare ../remote; git remote add origin "file://$PWD/../remote"
        git lfs install --local; git lfs track '*.bin'
        echo PUSHED >large.bin; git add -A; git commit -qm Large; git push -qu origin main"#);
    Some(repo)
}

/// Git vouches for a file only once the index is newer than it.
const STAGE: &str = "echo STAGED >large.bin; touch -d '1 minute ago' large.bin; git add large.bin";

#[test]
fn lfs_content_that_was_only_staged_or_lost_its_branch_outlives_a_prune() {
    for (work, loss) in [
        ("true", "git reset --hard"),
        ("rm large.bin", "git reset --hard"),
        ("git commit -qm New", "git reset --hard HEAD~1"),
    ] {
        let Some(repo) = with_lfs() else { return };
        repo.sh(&format!("{STAGE}; {work}; {loss}; git lfs prune; ! grep -rq STAGED .git/lfs"));
        repo.rewind(&[]).ok();
        assert_eq!(repo.sh("git cat-file --filters :large.bin"), "STAGED");
        assert!(!is_in_objects(&repo, "STAGED"));
    }
}

#[test]
fn lfs_content_goes_with_the_last_snapshot_that_points_to_it() {
    let Some(repo) = with_lfs() else { return };
    repo.sh(&format!("{STAGE}; git reset --hard; git lfs prune; git milestone prune; grep -rq STAGED .git/milestones"));
    repo.milestone(&["forget", "--", "large.bin"]).ok();
    repo.script("grep -r STAGED .git/milestones").exits(1);
}

#[test]
fn a_session_resumes_after_a_prune() {
    let Some(repo) = with_lfs() else { return };
    let enter = "cd $(git session-worktree path work)";
    repo.sh(&format!(
        "git session-worktree add work; ({enter}; {STAGE}; git commit -qm New); git session-worktree remove work"
    ));
    repo.sh("git lfs prune; ! grep -rq STAGED .git/lfs; git session-worktree resume work");
    assert_eq!(repo.sh(&format!("{enter}; cat large.bin")), "STAGED");
}

#[test]
fn lost_lfs_content_does_not_block_the_other_files() {
    let lose = "rm $(grep -rl STAGED $(git rev-parse --git-common-dir))";
    let Some(repo) = with_lfs() else { return };
    repo.sh(&format!("{STAGE}; echo work >a.txt; git reset --hard; {lose}"));
    repo.rewind(&[]).fails().err_has("cannot restore large.bin").err_has("the rest was restored");
    assert_eq!(repo.sh("cat a.txt large.bin"), "work\nPUSHED");

    for keep in ["true", "git commit -qm New"] {
        let Some(repo) = with_lfs() else { return };
        let enter = "cd $(git session-worktree path work)";
        repo.sh(&format!("git session-worktree add work; ({enter}; {STAGE}; {keep}; echo work >a.txt)"));
        let resume =
            repo.script(&format!("git session-worktree remove work; {lose}; git session-worktree resume work"));
        resume.ok().err_has(if keep == "true" { "cannot restore large.bin" } else { "LFS content is gone" });
        assert_eq!(repo.sh(&format!("{enter}; cat a.txt")), "work");
    }
}

#[test]
fn an_lfs_file_that_was_only_touched_is_not_copied() {
    let Some(repo) = with_lfs() else { return };
    repo.sh("touch large.bin; git milestone checkpoint");
    assert!(!is_in_objects(&repo, "PUSHED"));
    repo.sh("echo EDITED >large.bin; git reset --hard; git rewind");
    assert_eq!(repo.read("large.bin"), "EDITED\n");
}

#[test]
fn git_crypt_leaves_no_plain_text_in_the_repository() {
    if !has_tool("git-crypt") {
        return;
    }
    let repo = guarded();
    repo.sh("git-crypt init; git-crypt export-key ../key; echo 'secret filter=git-crypt' >.gitattributes
        echo FIRSTWORD >secret; git add -A; git commit -qm Secret
        touch secret; git milestone checkpoint
        echo SECONDWORD >secret; git reset --hard; git rewind");
    assert_eq!(repo.read("secret"), "SECONDWORD\n");
    repo.sh("git milestone save edited; git commit -qam Edit; git-crypt lock");
    assert!(!is_in_objects(&repo, "WORD"));

    repo.sh("echo locked >a.txt; git milestone save locked; git checkout a.txt; git-crypt unlock ../key");
    repo.sh("echo later >secret; git milestone restore locked");
    assert_eq!(repo.sh("cat secret a.txt; git checkout a.txt"), "SECONDWORD\nlocked");

    // Forced, it destroys an edit, which can no longer be encrypted.
    repo.sh("echo THIRDWORD >secret; git-crypt lock --force; git rewind");
    assert_eq!(repo.read("secret"), "THIRDWORD\n");
}
