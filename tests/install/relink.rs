//! `git milestone self relink`, and copies that a package manager owns.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::uninstall::Watchers;
use crate::support::{Cmd, Repo, files_under, text};

const AGENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "cursor"];

/// Another copy, in this directory of the sandbox.
fn copy_to(repo: &Repo, bin: &str) -> PathBuf {
    let bin = repo.sandbox.dir(bin);
    bin.command("cp").args(&[env!("CARGO_BIN_EXE_git-milestone"), "."]).ok();
    bin.path("git-milestone")
}

/// Run outside any repository, so that only the register can lead to one.
fn relink(repo: &Repo) -> Cmd {
    repo.sandbox.dir("").milestone(&["self", "relink"])
}

#[test]
fn every_hook_and_watcher_outlives_the_old_copy() {
    let repo = Repo::new();
    let _watchers = Watchers(vec![repo.clone()]);
    let old = copy_to(&repo, "it's \"old\"/bin");
    let run_old = |arguments: &[&str]| repo.command(&old).args(arguments).ok();
    for scope in [&["hooks", "install"][..], &["hooks", "install", "--global"]] {
        run_old(scope);
        AGENTS.iter().for_each(|agent| drop(run_old(&[scope, &["--agent", agent]].concat())));
    }
    run_old(&["watch"]);
    let watcher = || repo.milestone(&["watch", "status"]).json()["pid"].as_u64().unwrap();
    let (old_watcher, home) = (watcher(), files_under(&repo.sandbox.home()));
    assert_eq!(repo.command(&old).args(&["self", "relink"]).json()["changed"], json!([]));

    let plan = relink(&repo).arg("--dry-run").json();
    let count = |kind| plan["changed"].as_array().unwrap().iter().filter(|part| text(&part["kind"]) == kind).count();
    assert_eq!(["guard", "agent-hooks", "watcher"].map(count), [2, 10, 1]);
    assert_eq!((watcher(), files_under(&repo.sandbox.home())), (old_watcher, home));

    assert_eq!(relink(&repo).json()["changed"], plan["changed"]);
    repo.remove(&old);
    assert_ne!(watcher(), old_watcher);
    repo.write("a.txt", "edited\n").git(&["reset", "--hard"]).ok().err_has("milestone: saved");
    for agent in AGENTS {
        assert_eq!(repo.milestone(&["hooks", "status", "--agent", agent]).json()["current"], true);
    }
    relink(&repo).ok().err_has("No hook or watcher");
}

#[test]
fn the_doctor_names_each_hook_of_a_deleted_copy_and_its_advice_mends_them() {
    let repo = Repo::new();
    let old = copy_to(&repo, "home/it's \"old\"/bin");
    repo.command(&old).args(&["hooks", "install", "--global"]).ok();
    for agent in AGENTS {
        repo.command(&old).args(&["hooks", "install", "--agent", agent]).ok();
    }
    repo.milestone(&["doctor"]).ok();
    let report = repo.remove(&old).milestone(&["doctor"]).fails().both();
    assert_eq!(report.matches("git milestone self relink").count(), 1 + AGENTS.len(), "{report}");
    relink(&repo).ok();
    repo.milestone(&["doctor"]).ok();
}

#[test]
fn it_adds_no_hook_and_names_what_only_the_user_can_move() {
    let repo = Repo::new();
    let (old, home) = (copy_to(&repo, "old/bin"), repo.sandbox.dir("home"));
    home.write("included", repo.command(&old).args(&["hooks", "install", "--global", "--print"]).ok().stdout);
    home.git(&["config", "--global", "include.path", "included"]).ok();
    let unit = repo.command(&old).args(&["watch", "service", "systemd"]).ok().stdout;
    home.write(".config/systemd/user/git-milestone-watch@.service", unit);
    let before = (files_under(&home.root), repo.read(".git/config"));
    repo.milestone(&["self", "relink"]).ok().err_has("included by hand").err_has("git-milestone-watch@.service");
    assert_eq!((files_under(&home.root), repo.read(".git/config")), before);
}

#[test]
fn a_locked_config_fails_and_the_other_hooks_still_move() {
    let repo = Repo::new();
    let old = copy_to(&repo, "old/bin");
    repo.command(&old).args(&["hooks", "install", "--global"]).ok();
    repo.command(&old).args(&["hooks", "install"]).ok();
    repo.sandbox.dir("home").write(".gitconfig.lock", "");
    relink(&repo).exits(1).err_has("the guard in").err_has(".lock");
    assert!(!repo.read(".git/config").contains("old/bin"));
}

#[test]
fn a_copy_that_comes_first_on_the_path_is_named() {
    let repo = Repo::new();
    let new = copy_to(&repo, "new/bin");
    let first = Path::new(env!("CARGO_BIN_EXE_git-milestone"));
    assert_eq!(repo.command(&new).args(&["self", "relink"]).json()["shadowed_by"], json!(first));
    assert_eq!(relink(&repo).json()["shadowed_by"], json!(null));
}

#[test]
fn hooks_and_services_name_homebrews_link_even_if_it_is_not_on_the_path() {
    let repo = Repo::new();
    let real = copy_to(&repo, "brew/Cellar/git-milestone/1.0/bin");
    let link = repo.sandbox.dir("brew/bin").path("git-milestone");
    symlink(&real, &link).unwrap();
    for arguments in [["hooks", "install", "--print"], ["watch", "service", "launchd"]] {
        repo.command(&real).args(&arguments).ok().out_has(link.to_str().unwrap()).out_lacks("Cellar");
    }
}

#[test]
fn a_packages_man_pages_are_left_to_its_manager() {
    let repo = Repo::new();
    let packaged = copy_to(&repo, "usr/bin");
    let share = repo.sandbox.dir("usr/share");
    share.write("doc/git-milestone/copyright", "").write("man/man1/git-rewind.1", "the package's");
    let before = files_under(&share.root);
    repo.command(&packaged).args(&["self", "install"]).ok().err_has("The package has installed");
    repo.command(&packaged).args(&["self", "uninstall"]).ok().err_has("remove the package");
    assert_eq!(files_under(&share.root), before);
}
