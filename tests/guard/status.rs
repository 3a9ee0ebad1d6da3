//! `git milestone status` and `doctor`.

use crate::helpers::{add_work, copy_executables, globally_guarded, guard_log, guarded, has_timeline, noise};
use crate::support::{Repo, files_under, text};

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
