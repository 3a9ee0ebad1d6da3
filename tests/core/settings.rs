//! The user's `config.toml` and the repository's `.milestone.toml`.

use super::common::*;
use crate::support::{Output, Repo};

#[track_caller]
fn skipped(repo: &Repo) -> Vec<String> {
    paths(&repo.milestone(&["checkpoint"]).json()["skipped"])
}

#[track_caller]
fn assert_points_at(error: &Output, file: &str, line: usize) {
    let spellings = [format!("{file}:{line}"), format!("line {line}")];
    let found = spellings.iter().any(|place| error.stderr.contains(place));
    assert!(found && error.stderr.contains(file), "expected {file}, line {line}\n{error}");
}

#[test]
fn a_file_as_people_really_save_it_reads_like_a_clean_one() {
    for settings in [
        "[checkpoint]\nmax_file_size = 2048\n",
        "[checkpoint]\nmax_file_size = \"2 KiB\"",
        "\u{feff}[checkpoint]\nmax_file_size = \"2 KiB\"\n",
        "\r\n# Mine\r\n[checkpoint]\r\n\r\nmax_file_size = \"2KiB\"\r\n",
        "[Checkpoint]\nMAX_FILE_SIZE = \"2 kib\"\n",
    ] {
        let repo = Repo::new();
        repo.sandbox.settings(settings);
        repo.write("fits.bin", noise(2048)).write("over.bin", noise(2049));
        assert_eq!(skipped(&repo), ["over.bin"], "{settings:?}");
    }
}

#[test]
fn a_wrong_key_or_value_names_the_file_and_line() {
    let repo = Repo::new();
    for (settings, line, word) in [
        ("# Mine\n[checkpoint]\nmax_file_sise = 5\n", 3, "max_file_sise"),
        ("\u{feff}\r\n\r\n[checkpoint]\r\nmax_file_size = \"huge\"\r\n", 4, "huge"),
        ("[checkpoint]\nmax_file_size = -1\n", 2, ""),
        ("[checkpoint]\nmax_file_size = \"99999999999999999 GiB\"\n", 2, ""),
        ("[checkpoint]\n\nmax_untracked_files = true\n", 3, ""),
        ("\n[chekpoint]\nmax_file_size = 5\n", 2, "chekpoint"),
        ("[checkpoint]\nmax_file_size = 32 MiB\n", 2, ""),
    ] {
        repo.sandbox.settings(settings);
        let error = refused(&repo, repo.milestone(&["checkpoint"])).err_has(word);
        assert_points_at(&error, "config.toml", line);
    }
}

#[test]
fn a_file_that_is_not_text_is_named() {
    let repo = Repo::new();
    repo.sandbox.settings(noise(100));
    refused(&repo, repo.milestone(&["checkpoint"])).err_has("config.toml");
}

#[test]
fn a_mistake_in_the_repositorys_file_names_that_file() {
    let repo = Repo::new();
    repo.write(".milestone.toml", "[checkpoint]\nmax_file_sise = 5\n");
    assert_points_at(&repo.milestone(&["checkpoint"]).cwd("dir").run(), ".milestone.toml", 2);
}

#[test]
fn the_users_file_is_found_with_and_without_xdg_config_home() {
    let repo = Repo::new();
    repo.sandbox.settings("[checkpoint]\nmax_file_size = 1000\n");
    repo.write("over.bin", noise(2000));
    let at_home = repo.milestone(&["checkpoint"]).env_remove("XDG_CONFIG_HOME").json();
    assert_eq!(paths(&at_home["skipped"]), ["over.bin"]);
    let elsewhere = repo.milestone(&["checkpoint"]).env("XDG_CONFIG_HOME", repo.sandbox.path("tmp")).json();
    assert!(paths(&elsewhere["skipped"]).is_empty());
}

#[test]
fn a_repository_cannot_weaken_protection_until_its_content_is_trusted() {
    let repo = Repo::new();
    repo.write(".milestone.toml", "[checkpoint]\nmax_file_size = 1000\n").write("one.bin", noise(2000));
    let untrusted = repo.milestone(&["checkpoint", "--json"]).ok().err_has("git milestone trust");
    assert!(paths(&untrusted.json()["skipped"]).is_empty());

    repo.milestone(&["trust"]).ok();
    repo.remove("one.bin").write("two.bin", noise(2001));
    assert_eq!(skipped(&repo), ["two.bin"]);
    repo.write(".milestone.toml", "[checkpoint]\nmax_file_size = 999\n");
    assert!(skipped(&repo).is_empty());
}

#[test]
fn a_crowded_untracked_directory_is_skipped_and_never_deleted() {
    let repo = Repo::new();
    repo.sandbox.settings("[checkpoint]\nmax_untracked_files = 5\n");
    for n in 0..6 {
        repo.write(format!("crowd/{n}"), "x");
    }
    let saved = repo.write("few/one", "x").state();
    let checkpoint = repo.milestone(&["checkpoint"]).json();
    assert_eq!(paths(&checkpoint["skipped"]).concat().trim_end_matches('/'), "crowd");
    repo.remove("few");
    restore(&repo, checkpoint["id"].as_str().unwrap());
    repo.assert_state(&saved);
}

#[test]
fn past_the_overall_limit_every_scan_skips_the_last_directories_by_name() {
    let repo = Repo::new();
    repo.sandbox.settings("[checkpoint]\nmax_untracked_files = 40\n");
    // The root's 20 entries and 18 directories of 10 make five times the limit.
    for (directory, file) in (10..30).flat_map(|directory| (0..10).map(move |file| (directory, file))) {
        repo.write(format!("new{directory}/{file}"), "x");
    }
    for round in 0..6 {
        let checkpoint = repo.milestone(&["checkpoint"]).env("RAYON_NUM_THREADS", "8").json();
        assert_eq!(paths(&checkpoint["skipped"]), ["new28", "new29"]);
        assert_eq!(checkpoint["created"], round == 0);
    }
}
