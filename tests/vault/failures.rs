//! Whatever goes wrong costs nothing but that backup.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::common::{Server, assert_newest_is_current, backed_up, backups, default_vault, lose, noise, vault};
use crate::support::{Repo, Signal, files_under, has_tool, text, wait_until};

#[track_caller]
fn assert_doctor_objects(repo: &Repo, words: &str) {
    let report = repo.milestone(&["doctor", "--json"]).fails().json();
    let is_it = |check: &Value| check["ok"] == false && text(&check["message"]).contains(words);
    assert!(report["checks"].as_array().unwrap().iter().any(is_it), "{report}");
}

#[test]
fn an_unplugged_or_full_disk_is_reported_until_a_backup_works() {
    let repo = backed_up();
    let (place, away) = (default_vault(&repo), repo.sandbox.path("away"));
    std::fs::rename(&place, &away).unwrap();
    vault(repo.write("new.bin", noise(1, 100_000)), &["backup"]).fails().says("there is no vault at");
    assert!(!place.exists());
    repo.milestone(&["status"]).run().says("last backup").says("the latest try failed");
    assert_doctor_objects(&repo, "the latest try failed");
    std::fs::rename(&away, &place).unwrap();
    vault(&repo, &["backup"]).full_disk(50_000).fails();
    vault(&repo, &["check"]).ok();
    vault(&repo, &["backup"]).ok();
    assert!(repo.milestone(&["status"]).run().both().contains("Vault: last backup"));
    assert_newest_is_current(&repo);
}

#[test]
fn a_server_that_stops_in_mid_backup() {
    if !has_tool("rclone") {
        return;
    }
    let repo = Repo::new();
    repo.sandbox.settings("vault.interval = '1h'");
    let server = Server::new(&repo);
    let running = server.start(&["--bwlimit=500k"]);
    let said = vault(&repo, &["init", &server.location()]).ok().both();
    let (served, before) = (repo.sandbox.path("served"), files_under(&repo.sandbox.path("served")).len());

    let backup = vault(repo.write("new.bin", noise(1, 8 << 20)), &["backup"]).spawn();
    wait_until("the upload has begun", || files_under(&served).len() > before);
    running.signal(Signal::KILL);
    running.wait();
    let failure = backup.wait().exited(1).says("cannot use the vault").both();
    let status = repo.milestone(&["status"]).run().says("the latest try failed").both();
    assert!(![said, failure, status].concat().contains("hunter2"));

    let _running = server.start(&[]);
    assert_eq!(backups(&repo).len(), 1);
    vault(&repo, &["list", "--vault", &server.location().replace("me:hunter2@", "")]).ok();
    vault(&repo, &["list", "--vault", &server.location().replace("hunter2", "typo")]).fails().says("refuses the login");
    vault(&repo, &["backup"]).ok();
    vault(&repo, &["check"]).ok();
    assert_newest_is_current(&repo);
}

#[test]
fn through_rclone() {
    if !has_tool("rclone") {
        return;
    }
    let repo = Repo::new();
    vault(repo.write("a.txt", "mine"), &["init", &format!("rclone::local:{}", repo.sandbox.path("far").display())])
        .ok();
    assert_newest_is_current(&repo);
}

#[test]
fn a_kill_at_any_point_leaves_the_vault_usable() {
    let repo = backed_up();
    let started = Instant::now();
    vault(repo.write("new.bin", noise(0, 500_000)), &["backup"]).ok();
    let whole = started.elapsed();
    for tenth in 1..10 {
        let backup = vault(repo.write("new.bin", noise(tenth.into(), 500_000)), &["backup"]).spawn();
        std::thread::sleep(whole * tenth / 10);
        backup.signal(Signal::KILL);
        backup.wait();
    }
    vault(&repo, &["check"]).ok();
    vault(&repo, &["backup"]).ok();
    vault(&repo, &["prune", "--now"]).ok();
    assert_newest_is_current(&repo);
}

#[test]
fn a_killed_restore_is_finished_by_the_same_command() {
    let repo = backed_up();
    repo.sh("mkdir many; for i in $(seq 1500); do echo $i >many/$i; done; git milestone vault backup");
    repo.sh("git session-worktree add one; git milestone vault backup");
    let state = repo.state();
    for sign in [".git-restoring", ".git", "many", "new.txt"] {
        let elsewhere = lose(&repo);
        let restore = vault(&elsewhere, &["restore"]).spawn();
        while !(repo.exists(sign) || restore.finished()) {
            std::thread::sleep(Duration::from_millis(1));
        }
        restore.signal(Signal::KILL);
        restore.wait();
        let has_begun = repo.exists(".git");
        if has_begun {
            repo.write("a.txt", "mine").write("mine.txt", "mine");
        }
        if !has_begun || repo.exists(".git/milestones/vault-restore") {
            vault(&elsewhere, &["restore"]).ok();
        }
        if has_begun {
            assert_eq!(
                repo.sh("cat a.txt mine.txt; rm mine.txt; git checkout -q a.txt; echo edited >>a.txt"),
                "minemine",
                "{sign}"
            );
        }
        repo.assert_state(&state);
    }
}

#[test]
fn a_backup_that_races_commits_and_gc_is_whole() {
    let repo = backed_up();
    let busy = "for i in $(seq 25); do echo $i >count; git add count; git commit -qm $i; git gc -q; sleep 0.05; done";
    let git = repo.script(busy).spawn();
    while !git.finished() {
        vault(&repo, &["backup"]).run();
    }
    git.wait().exited(0);
    let all = backups(&repo);
    assert!(all.len() > 2);
    for backup in all.iter().step_by(all.len().div_ceil(6)) {
        vault(&repo, &["restore", "--at", backup["timestamp"].as_str().unwrap(), "--to", "../copy"]).ok();
        let copy = repo.sandbox.dir("copy");
        copy.fsck();
        copy.sh("git diff --cached --stat; git milestone doctor | grep 'nothing is missing'");
        lose(&copy);
    }
}

#[test]
fn several_repositories_back_up_at_once() {
    let first = backed_up();
    let others = ["two", "three"].map(|name| first.sandbox.init(name));
    let running = others.each_ref().map(|repo| vault(repo.write("file", noise(1, 200_000)), &["init"]).spawn());
    vault(first.write("file", noise(1, 200_000)), &["backup"]).ok();
    running.into_iter().for_each(|one| _ = one.wait().exited(0));
    vault(&first, &["check"]).ok();
    others.iter().chain([&first]).for_each(assert_newest_is_current);
}

#[test]
fn damage_is_found_and_restores_nothing_halfway() {
    let repo = backed_up();
    repo.sh("for pack in \"$XDG_DATA_HOME\"/git-milestone/vault/data/*/*; do
        chmod u+w \"$pack\"; printf damage | dd of=\"$pack\" bs=1 seek=20 conv=notrunc; done");
    vault(&repo, &["check"]).fails().says("damaged");
    assert_doctor_objects(&repo, "the vault is damaged");
    let before = backups(&repo).len();
    vault(&repo, &["prune", "--replace", "--yes"]).fails();
    assert!(backups(&repo).len() >= before);
    vault(&lose(&repo), &["restore"]).fails();
    assert!(!repo.root.exists());
}
