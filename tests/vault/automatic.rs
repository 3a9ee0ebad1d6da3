//! Backups follow checkpoints.

use super::common::{assert_newest_is_current, backed_up, backups, default_vault, noise, vault};
use crate::support::{Repo, wait_until};

fn wait_for_backup(repo: &Repo, after: &serde_json::Value) {
    wait_until("the backup has followed", || {
        let here = vault(repo, &["status"]).json()["here"].clone();
        here["pending"] == false && here["failure"].is_null() && here["last_good"] != *after
    });
}

fn at_home(repo: &Repo, name: &str) -> Repo {
    let repo = repo.sandbox.init(&format!("home/{name}"));
    repo.seed();
    repo
}

#[test]
fn the_last_checkpoint_of_a_burst_is_backed_up() {
    let repo = backed_up();
    repo.sandbox.settings("vault.interval = '2s'");
    let started = std::time::Instant::now();
    repo.sh("git milestone hooks install; for i in $(seq 12); do echo $i >a.txt; git checkout -q a.txt; done");
    repo.sh("echo last >a.txt; git milestone checkpoint");
    wait_until("the last edit is in the vault", || {
        repo.sh("rm -rf ../look; git milestone vault restore --to ../look; cat ../look/a.txt") == "last"
    });
    assert!(backups(&repo).len() as u64 <= 3 + started.elapsed().as_secs() / 2);
}

#[test]
fn a_failed_backup_is_tried_again_with_no_further_checkpoint() {
    let repo = backed_up();
    repo.sandbox.settings("vault.interval = '1s'");
    let (place, away) = (default_vault(&repo), repo.sandbox.path("away"));
    let last_good = vault(&repo, &["status"]).json()["here"]["last_good"].clone();
    std::fs::rename(&place, &away).unwrap();
    repo.write("a.txt", "later").checkpoint();
    wait_until("it has failed", || vault(&repo, &["status"]).json()["here"]["failure"].is_string());
    std::fs::rename(&away, &place).unwrap();
    wait_for_backup(&repo, &last_good);
    assert_newest_is_current(&repo);
}

#[test]
fn the_global_vault_leaves_out_large_temporary_and_opted_out_repositories() {
    let temporary = Repo::new();
    temporary.sandbox.settings("vault.interval = '1s'\nvault.max_size = '300 KiB'");
    let [small, large, off] = ["small", "large", "off"].map(|name| at_home(&temporary, name));
    vault(&temporary, &["init", "--global"]).ok().says("temporary directory");
    vault(&off, &["off"]).ok();
    large.write("data", noise(1, 400_000));
    for repo in [&temporary, &off, &large, &small] {
        repo.write("a.txt", "edited").checkpoint();
    }
    wait_for_backup(&small, &serde_json::Value::Null);
    wait_until("the large one is named", || {
        large.milestone(&["status"]).run().both().contains("left out, because it has")
    });
    assert_eq!(vault(&small, &["list"]).json().as_array().unwrap().len(), 1);

    vault(&large, &["init"]).ok();
    assert_newest_is_current(&large);
    vault(&small, &["off", "--global"]).ok();
    vault(&small, &["backup"]).fails().says("the vault is off");
    vault(&large, &["backup"]).ok();
}

#[test]
fn nothing_is_written_for_a_vault_that_nobody_turned_on() {
    let repo = at_home(&Repo::new(), "project");
    repo.sh("git milestone hooks install --global; echo edit >a.txt; git reset -q --hard; git milestone save one");
    assert!(repo.milestone(&["status"]).json()["vault"].is_null());
    repo.sh("test ! -e \"$XDG_DATA_HOME/git-milestone\"; test ! -e \"$XDG_STATE_HOME/git-milestone/backups\"");
}
