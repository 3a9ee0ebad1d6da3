//! Locations and keys.

use std::os::unix::fs::PermissionsExt;

use super::common::{backed_up, default_vault, vault};
use crate::support::{Entry, Repo, files_under, text};

#[test]
fn the_generated_key_is_private_and_the_vault_shows_nothing() {
    let repo = Repo::new();
    let made = vault(repo.write("telltale.txt", "telltale"), &["init", "--json"])
        .ok()
        .says("useless without a copy of that key");
    assert_eq!(std::fs::metadata(text(&made.json()["key_file"])).unwrap().permissions().mode() & 0o777, 0o600);
    let shows =
        |entry: &Entry| matches!(entry, Entry::File { bytes, .. } if bytes.windows(8).any(|part| part == b"telltale"));
    assert!(!files_under(&default_vault(&repo)).values().any(shows));
}

#[test]
fn a_password_comes_in_each_of_restics_ways() {
    let repo = Repo::new();
    vault(&repo, &["init", "../vault"]).env("RESTIC_PASSWORD", "sécret words").ok();
    vault(repo.write("a.txt", "later"), &["backup"]).ok();
    let other = crate::support::Sandbox::new().dir("home");
    let list = || vault(&other, &["list"]).env("RESTIC_REPOSITORY", repo.sandbox.path("vault"));
    other.write("key", "\u{feff}sécret words\r\n\r\n").write("wrong", "other");
    list().args(&["--password-file", "key"]).ok().says("2 backups");
    list().args(&["--password-command", "cat key"]).ok();
    list().env("RESTIC_PASSWORD_FILE", "key").ok();
    list().env("RESTIC_PASSWORD_COMMAND", "cat key").ok();
    list().args(&["--password-file", "wrong"]).fails().says("does not open with that key");
    list().args(&["--password-file", "/dev/zero"]).fails().says("too large for a password");
    list().args(&["--password-command", "false"]).fails().says("cannot get the vault's key");
}

#[test]
fn a_key_that_has_changed_is_reported() {
    let repo = backed_up();
    repo.write(text(&vault(&repo, &["status"]).json()["vaults"][0]["key"]), "wrong");
    vault(&repo, &["backup"]).fails().says("does not open with the key from");
    vault(&repo, &["status"]).ok().says("the latest try failed");
}

#[test]
fn a_location_that_would_not_do_is_refused() {
    let repo = Repo::new();
    repo.sandbox.dir("papers").write("thesis", "");
    for (location, reason) in [
        ("backups", "would be lost with it"),
        (".git/vault", "would be lost with it"),
        ("../papers", "holds other files"),
        ("s3:bucket", "rclone:<remote>:<path>"),
        ("", "is empty"),
    ] {
        repo.unchanged_by(|| vault(&repo, &["init", location]).fails().says(reason));
    }
    assert!(vault(&repo, &["status"]).json()["here"].is_null());
}

#[test]
fn a_repositorys_settings_cannot_name_a_vault() {
    let repo = Repo::new();
    repo.write(".milestone.toml", "[vault]\nlocation = '../stolen'\n")
        .milestone(&["checkpoint"])
        .fails()
        .says("vault.location");
    assert!(!repo.exists("../stolen"));
}

#[test]
fn a_later_releases_list_is_refused_and_left_alone() {
    let repo = backed_up();
    let list = default_vault(&repo).with_file_name("vaults.toml");
    let newer = repo.read(&list).replace("version = 1", "version = 2");
    vault(repo.write(&list, &newer), &["init", "../other"]).fails().says("version 2");
    repo.write("a.txt", "git goes on").checkpoint();
    assert_eq!(repo.read(&list), newer);
}

#[test]
fn the_key_outlives_the_project() {
    for file in ["../key", "key"] {
        let repo = Repo::new();
        vault(repo.write(file, "words"), &["init", "--password-file", file]).ok();
        vault(&super::common::lose(&repo), &["restore"]).ok();
    }
    vault(&Repo::new(), &["init"]).env("RESTIC_PASSWORD", "words ").fails().says("white space");
}
