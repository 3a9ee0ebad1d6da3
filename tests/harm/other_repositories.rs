//! Other repositories inside the worktree, and other worktrees of this git directory.

use super::guarded;

#[test]
fn a_restore_takes_no_commit_from_a_nested_git_directory() {
    for (make, advance) in [
        ("git clone -q --bare . inner.git", "git push -q inner.git main:later"),
        ("git clone -q --separate-git-dir=inner.git . inner", "git -C inner branch later"),
    ] {
        let repo = guarded();
        repo.sh(make);
        repo.milestone(&["save", "good"]).ok().err_has("not saved (a repository of its own)").err_has("inner.git");
        repo.sh(&format!("{advance}; echo later >a.txt; git milestone restore good"));
        repo.sh("git --git-dir=inner.git rev-parse --verify later");
    }
}

#[test]
fn a_bare_repository_that_was_cleaned_comes_back() {
    let repo = guarded();
    repo.sh("git init -q --bare inner.git; git push -q inner.git main; git clean -fd; test ! -e inner.git; git rewind");
    assert_eq!(repo.sh("git --git-dir=inner.git log --format=%s"), "Start");
}

#[test]
fn each_directory_that_is_checked_out_into_has_its_own_timeline() {
    for (first, git) in [
        ("true", "git"),
        ("git milestone checkpoint", "git"),
        ("git clone -q --bare . ../site.git", "git --git-dir=../site.git"),
    ] {
        let repo = guarded();
        repo.sh(first);
        let before = repo.state();
        for place in ["staging", "production"] {
            repo.sh(&format!(
                "mkdir ../{place}; echo {place} >../{place}/a.txt; {git} --work-tree=../{place} checkout -f"
            ));
        }
        repo.rewind(&[]).fails();
        repo.assert_files(&before);
        for place in ["staging", "production"] {
            assert_eq!(repo.sh(&format!("{git} --work-tree=../{place} rewind; cat ../{place}/a.txt")), place);
        }
    }
}
