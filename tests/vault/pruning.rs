//! Thinning backups, and getting rid of what they hold.

use super::common::{assert_newest_is_current, backed_up, backups, default_vault, lose, noise, vault};
use crate::support::{Output, Repo};

/// Runs the command that a hint ends with.
fn follow_hint(repo: &Repo, output: &Output) {
    let command = output.stderr[output.stderr.find("git milestone vault prune").unwrap()..].lines().next().unwrap();
    repo.script(command).fails().says("--yes");
    repo.sh(&format!("{command} --yes"));
}

fn kibibytes(repo: &Repo) -> u64 {
    let size = repo.sh(&format!("cat '{}'/data/*/* 2>/dev/null | wc -c", default_vault(repo).display()));
    size.parse::<u64>().unwrap() / 1024
}

#[test]
fn the_last_backup_outlasts_every_age() {
    let repo = backed_up();
    for edit in ["one", "two"] {
        vault(repo.write("a.txt", edit), &["backup"]).ok();
    }
    assert_eq!(vault(&repo, &["prune"]).json()[0]["removed"], 0);
    let (state, elsewhere) = (repo.state(), lose(&repo));
    repo.sandbox.settings("[retention]\nkeep_all_days = 0\nkeep_hourly_days = 0\nkeep_days = 0");
    assert_eq!(vault(&elsewhere, &["prune", "--dry-run"]).json()[0]["removed"], 2);
    assert_eq!(backups(&elsewhere).len(), 3);
    vault(&elsewhere, &["prune", "--now"]).ok().says("Removed 2 backups");
    vault(&elsewhere, &["restore"]).ok();
    repo.assert_state(&state);
}

#[test]
fn a_forgotten_secret_leaves_the_vault_by_the_hints() {
    let repo = backed_up();
    vault(repo.write("secret", noise(1, 300 << 10)), &["backup"]).ok();
    assert!(kibibytes(&repo) > 300);
    let output = repo.remove("secret").milestone(&["forget", "secret"]).ok().says("still has it");
    repo.sh("git gc -q --prune=now");
    repo.write(default_vault(&repo).join("data/00/00aa-tmp-"), noise(2, 300 << 10));
    follow_hint(&repo, &output);
    assert!(kibibytes(&repo) < 100);
    assert_newest_is_current(&repo);
}

#[test]
fn purge_names_the_backups_and_how_to_delete_them() {
    let repo = backed_up();
    let output = repo.milestone(&["purge", "--yes"]).ok().says("still has all of this");
    follow_hint(&repo, &output);
    assert_eq!((backups(&repo).len(), kibibytes(&repo)), (0, 0));
    repo.rewind(&[]).run().err_lacks("vault");
}

#[test]
fn forget_names_the_vault_for_a_file_that_only_a_backup_has() {
    let repo = backed_up();
    repo.sh("rm -r .env \"$XDG_STATE_HOME\"");
    repo.milestone(&["forget", ".env"]).fails().says("may have it");
    vault(&repo, &["prune", "--delete", "", "--yes"]).fails().says("an empty string");
}
