//! `git milestone status` and `doctor`.

use super::helpers::{add_work, copy_executables, globally_guarded, guard_log, guarded, has_timeline, noise};
use crate::support::{Repo, Sandbox, files_under, git_at_least, has_tool, skip, text};

#[test]
fn an_unguarded_repository_is_told_how_to_get_protection() {
    let repo = Repo::new();
    let status = repo.milestone(&["status"]).json();
    assert_eq!([&status["protected"], &status["watched"]], [false, false]);
    assert!(status["latest"].is_null(), "{status}");
    repo.milestone(&["status"]).ok().says("hooks install");
    repo.milestone(&["doctor"]).exits(1).says("hooks install");
}

#[test]
fn status_names_the_latest_checkpoint_and_the_disk_used() {
    let repo = guarded();
    repo.write("data.bin", noise(200_000));
    repo.git(&["clean", "-f"]).ok();
    let id = text(&guard_log(&repo)[0]["id"]);
    let status = repo.milestone(&["status"]).json();
    assert_eq!(status["protected"], true);
    assert_eq!(status["latest"]["id"], id);
    assert!(status["failure"].is_null(), "{status}");
    assert!(status["disk_bytes"].as_u64() >= Some(200_000), "{status}");
    let output = repo.milestone(&["status"]).ok().out_has(&id[..7]);
    assert!(output.stdout.lines().count() <= 10, "{output}");
}

#[test]
fn doctor_passes_and_leaves_no_trace() {
    for repo in [guarded(), globally_guarded()] {
        add_work(&repo);
        repo.unchanged_by(|| repo.milestone(&["doctor"]).ok());
        assert!(!has_timeline(&repo));
        assert!(files_under(&repo.sandbox.path("tmp")).is_empty());
    }
}

#[test]
fn doctor_runs_the_installed_program_instead_of_trusting_the_config() {
    let repo = Repo::new();
    let path = copy_executables(&repo.sandbox, "broken");
    repo.milestone(&["hooks", "install"]).env("PATH", path).ok();
    repo.write_script("../broken/git-milestone", r"printf 'token\0/\0'");
    repo.milestone(&["doctor"]).exits(1);
}

#[test]
fn whatever_disables_a_global_guard_is_named() {
    for (key, value) in [("core.fsmonitor", "false"), ("milestone.guard", "false")] {
        let repo = globally_guarded();
        repo.git(&["config", key, value]).ok();
        assert_eq!(repo.milestone(&["status"]).json()["protected"], false);
        repo.milestone(&["doctor"]).exits(1).says(key);
    }
}

#[test]
fn doctor_works_through_git_dir_and_leaves_that_worktree_alone() {
    let tree = globally_guarded().sandbox.dir("tree");
    tree.git(&["init", "-q", "--bare", "../store"]).ok();
    tree.write("file", "mine\n").write("other", "mine too\n");
    let dotfiles = |words: &[&str]| tree.git(&["--git-dir=../store", "--work-tree=."]).args(words);
    dotfiles(&["add", "other"]).ok();
    let before = files_under(&tree.root);
    dotfiles(&["milestone", "doctor"]).ok().out_has("saved and rewound");
    assert_eq!(files_under(&tree.root), before);
}

/// A FUSE mount in a sandbox, for as long as this lives.
struct Mount(Repo);

impl Mount {
    fn new() -> Option<Mount> {
        let sandbox = Sandbox::new();
        let (source, target) = (sandbox.dir("source").root, sandbox.dir("mount").root);
        let bind = || sandbox.command("bindfs").arg("--no-allow-other").arg(&source).arg(&target).run();
        (has_tool("bindfs") && bind().status.success()).then(|| Mount(sandbox.init("mount/project")))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        self.0.sandbox.command("umount").arg("-l").arg(self.0.sandbox.path("mount")).run();
    }
}

#[test]
fn on_fuse_the_guard_works_and_is_never_said_to_when_git_does_not_call_it() {
    let Some(mount) = Mount::new() else { return skip("bindfs cannot mount here") };
    let repo = &mount.0;
    repo.seed();
    let is_saved = || repo.write("a.txt", "work\n").git(&["reset", "--hard"]).ok().stderr.contains("milestone: saved");
    repo.milestone(&["hooks", "install"]).ok().err_lacks("warning");
    assert!(is_saved());
    repo.milestone(&["doctor"]).ok();

    // Only some releases of git refuse, so what it really does decides what is true.
    repo.git(&["config", "fsmonitor.allowRemote", "false"]).ok();
    let installed = repo.milestone(&["hooks", "install"]).ok();
    let is_protected = is_saved();
    assert_eq!(installed.stderr.contains("FUSE"), !is_protected);
    assert_eq!(repo.milestone(&["status"]).json()["protected"], is_protected);
    assert_eq!(repo.milestone(&["hooks", "status"]).json()["active"], is_protected);
    assert_eq!(repo.milestone(&["doctor"]).run().status.success(), is_protected);
}

#[test]
fn remote_file_systems_are_allowed_only_where_nobody_else_has_a_say() {
    for (key, value, allowed) in
        [("core.abbrev", "9", "true"), ("fsmonitor.allowRemote", "false", "false"), ("core.fsmonitor", "true #", "")]
    {
        let repo = Repo::new();
        repo.git(&["config", key, value]).ok();
        let original = repo.read(".git/config");
        repo.milestone(&["hooks", "install"]).ok();
        assert_eq!(repo.git(&["config", "fsmonitor.allowRemote"]).run().stdout.trim(), allowed);
        repo.milestone(&["hooks", "uninstall"]).ok();
        assert_eq!(repo.read(".git/config"), original);
    }
}

#[test]
fn a_split_index_is_warned_of_where_git_mishandles_it() {
    let is_mishandled = !git_at_least(2, 41);
    for split in ["git config core.splitIndex true", "git update-index --split-index"] {
        let repo = Repo::new();
        repo.sh(split);
        for command in [&["hooks", "install"][..], &["hooks", "status"], &["status"], &["doctor"]] {
            assert_eq!(repo.milestone(command).run().both().contains("split index"), is_mishandled, "{command:?}");
        }
        assert_eq!(repo.milestone(&["status"]).json()["warnings"][0].is_object(), is_mishandled);
        repo.git(&["config", "core.splitIndex", "false"]).ok();
        repo.milestone(&["doctor"]).ok();
    }
}
