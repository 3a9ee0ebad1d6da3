//! The repository's own directories, where they lie inside the worktree.

use super::{guarded, is_in_objects};
use crate::support::{Repo, Sandbox, text, wait_until};

/// Saves, commits and restores. `own` is what must stay out of the milestone.
fn assert_spared(repo: &Repo, own: &str) {
    repo.write("a.txt", "saved\n");
    repo.save("good");
    assert_eq!(repo.sh(&format!("git ls-tree -r --name-only milestones/good -- {own}")), "");
    repo.sh("echo later >a.txt; git commit -qm Later a.txt");
    let tip = repo.rev("HEAD");
    repo.milestone(&["restore", "good"]).ok();
    assert_eq!((repo.read("a.txt"), repo.rev("HEAD")), ("saved\n".into(), tip));
    repo.peek(&["rev-list", "--objects", "--all", "--reflog"]).ok();
}

#[test]
fn however_they_are_reached() {
    for (layout, own) in [
        ("mv .git .repo; echo 'gitdir: .repo' >.git", ".repo"),
        ("mkdir deep; mv .git deep/repo; ln -s deep/repo .git", "deep"),
        ("mv .git/objects store; ln -s ../store .git/objects", "store"),
        ("mv .git/refs names; ln -s ../names .git/refs", "names"),
        (
            "mv .git/objects borrowed; mkdir -p .git/objects/info; echo ../../borrowed >.git/objects/info/alternates",
            "borrowed",
        ),
    ] {
        let repo = Repo::new();
        repo.sh(layout);
        assert_spared(&repo, own);
    }
}

#[test]
fn the_common_directory_of_a_linked_worktree() {
    let linked = Repo::new().worktree("linked");
    linked.sh("mv ../repo/.git common; echo 'gitdir: common/worktrees/linked' >.git");
    assert_spared(&linked, "common");
}

#[test]
fn an_ignored_git_directory_gets_no_spare_copy() {
    let repo = guarded();
    repo.sh("mkdir meta; mv .git meta/repo; echo 'gitdir: meta/repo' >.git; echo meta >.gitignore; git reset --hard");
    repo.script("grep -r repositoryformatversion meta/repo/milestones").exits(1);
}

#[test]
fn the_watcher_is_not_woken_by_its_own_checkpoints() {
    let repo = Repo::new();
    repo.sh("mv .git .repo; echo 'gitdir: .repo' >.git");
    let _watcher = repo.milestone(&["watch", "--foreground"]).spawn();
    let status = || repo.milestone(&["watch", "status", "--json"]).run().json();
    wait_until("the watcher runs", || status()["running"] == true);
    assert_eq!(status()["unwatched"], serde_json::json!([".repo"]));
}

/// `git-directory-inside.tar.gz` is what the first release made of these commands, in `/tmp/example/project`:
///
/// ```sh
/// git init -b main --template= --separate-git-dir=.repo; echo 'gitdir: .repo' >.git
/// echo one >a.txt; git add a.txt; git commit -m One; git milestone save good
/// echo two >a.txt; git commit -am Two
/// ```
#[test]
fn a_snapshot_of_the_first_release_that_holds_the_git_directory() {
    for flags in [&[][..], &["--merge", "--conflict=overwrite"], &["--", "*"]] {
        let sandbox = Sandbox::new();
        let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/harm/git-directory-inside.tar.gz");
        sandbox.command("tar").args(&["-xzf", archive, "--no-same-owner"]).ok();
        sandbox.settings("[retention]\nautomatic = false\n");
        let repo = sandbox.dir("project");
        repo.git(&["cat-file", "-e", "milestones/good:.repo/refs/heads/main"]).ok();
        repo.milestone(&["restore", "good"]).args(flags).ok().err_lacks(".repo");
        assert_eq!(repo.sh("git log --format=%s"), "Two\nOne");
        assert_eq!(repo.read("a.txt"), if flags.contains(&"--merge") { "two\n" } else { "one\n" });
        repo.fsck();
    }
}

const DOT: &str = r#"dot() { git --git-dir="$HOME/.dotfiles" --work-tree="$HOME" "$@"; }"#;

#[test]
fn a_save_in_the_home_directory_takes_untracked_files_only_when_asked() {
    let home = Sandbox::new().dir("home");
    let run = |script: &str| home.script(&format!("{DOT}; {script}")).ok();
    home.write(".ssh/id", "PRIVATE KEY\n").write(".bashrc", "one\n");
    run("git init -q --bare .dotfiles; dot add .bashrc; dot commit -qm One; echo two >.bashrc");
    run("dot milestone save tracked").err_has("--include-untracked");
    assert_eq!(run("dot ls-tree -r --name-only milestones/tracked").stdout, ".bashrc\n");
    assert!(!is_in_objects(&home.sandbox.dir("home/.dotfiles"), "PRIVATE KEY"));

    assert_eq!(text(&run("dot milestone save -u all --json").json()["name"]), "all");
    run("dot ls-tree -r --name-only milestones/all").out_has(".ssh/id").out_lacks(".dotfiles");
}

#[test]
fn an_ignored_file_in_the_home_directory_that_an_old_commit_tracked() {
    let home = guarded().sandbox.dir("home");
    let run = |script: &str| home.sh(&format!("{DOT}; {script}"));
    run("git clone -q --bare ../repo .dotfiles; dot checkout -f; dot rm -q a.txt b.txt; dot commit -qm Untrack");
    home.write(".dotfiles/info/exclude", "*\n").write("a.txt", "MINE\n");
    assert_eq!(run("dot revert --no-edit HEAD >&2; cat a.txt b.txt"), "a\nb");
    assert_eq!(run("dot rewind; cat a.txt; test ! -e b.txt"), "MINE");
}

#[test]
fn the_first_checkout_of_dotfiles() {
    let home = guarded().sandbox.dir("home");
    home.write("a.txt", "MINE\n").write("dir/c.txt", "MINE TOO\n");
    home.sh(&format!(
        "{DOT}; git clone -q --bare ../repo .dotfiles; dot checkout -f; test $(cat a.txt) = a; dot rewind"
    ));
    assert_eq!(home.sh("cat a.txt dir/c.txt"), "MINE\nMINE TOO");
    assert!(!home.exists("b.txt"));
}
