//! An SQLite database whose `-wal` file is ignored.

use super::guarded;
use crate::support::{Repo, has_tool};

fn with_database() -> Option<Repo> {
    if !has_tool("sqlite3") {
        return None;
    }
    let repo = guarded();
    repo.write(".gitignore", "*-wal\n*-shm\n").commit("Ignore");
    repo.sh("sqlite3 app.db 'pragma journal_mode=wal; create table t(x)'");
    Some(repo)
}

/// Leaves the change in the `-wal` file, as a running or killed server does.
fn write_without_closing(repo: &Repo, statement: &str) {
    repo.command("sqlite3").args(&["app.db", ".dbconfig no_ckpt_on_close on", statement]).ok();
    assert!(repo.exists("app.db-wal"));
}

fn rows(repo: &Repo) -> String {
    repo.sh("sqlite3 app.db 'pragma integrity_check; select group_concat(x) from t'")
}

const WAYS: [&[&str]; 3] = [&[], &["--", "app.db"], &["--merge", "--conflict=overwrite"]];

#[test]
fn rows_that_were_only_in_the_wal_come_back_and_stay_private() {
    for way in WAYS {
        let Some(repo) = with_database() else { return };
        write_without_closing(&repo, "insert into t values(1)");
        repo.milestone(&["save", "good"]).ok().err_has("saved on this machine only, because it is ignored: app.db-wal");
        repo.git(&["ls-tree", "milestones/good"]).ok().out_has("app.db").out_lacks("-wal");
        repo.sh("sqlite3 app.db 'delete from t; create table u(y)'");
        repo.milestone(&["restore", "good"]).args(way).ok();
        assert_eq!(rows(&repo), "ok\n1", "{way:?}");
    }
}

#[test]
fn a_newer_wal_goes_and_comes_back_with_its_database() {
    for (way, grows) in WAYS.map(|way| (way, true)).into_iter().chain([(WAYS[0], false), (WAYS[1], false)]) {
        let Some(repo) = with_database() else { return };
        repo.save("good");
        if grows {
            repo.sh("sqlite3 app.db 'create table u(y); insert into u values(zeroblob(100000))'");
        }
        write_without_closing(&repo, "insert into t values(2)");
        let restored = repo.milestone(&["restore", "good"]).args(way).json();
        assert!(!repo.exists("app.db-wal"), "{way:?}");
        assert_eq!(rows(&repo), "ok");
        repo.sh(restored["undo"].as_str().unwrap());
        assert_eq!(rows(&repo), "ok\n2");
    }
}

#[test]
fn a_database_that_was_too_large_to_save_keeps_its_own_wal() {
    let Some(repo) = with_database() else { return };
    repo.sh("sqlite3 app.db 'create table u(y); insert into u values(zeroblob(200000))'");
    repo.sandbox.settings("[checkpoint]\nmax_file_size = 100000\n");
    write_without_closing(&repo, "insert into t values(1)");
    let id = repo.checkpoint();
    write_without_closing(&repo, "insert into t values(2)");
    repo.milestone(&["restore", &id]).ok();
    assert_eq!(rows(&repo), "ok\n1,2");
}

#[test]
fn an_ignored_database_keeps_its_own_wal_even_if_that_is_not_ignored() {
    for has_wal_when_saved in [true, false] {
        let Some(repo) = with_database() else { return };
        repo.write(".gitignore", "*.db\n*-shm\n");
        repo.sh("sqlite3 app.db 'insert into t values(1)'");
        if has_wal_when_saved {
            write_without_closing(&repo, "update t set x = 0");
        }
        repo.save("good");
        write_without_closing(&repo, "update t set x = 2");
        repo.milestone(&["restore", "good"]).ok().err_has("app.db-wal (it belongs to app.db, which stays as it is)");
        assert_eq!(rows(&repo), "ok\n2");
    }
}

#[test]
fn a_cleaned_wal_comes_back_only_with_its_database() {
    let Some(repo) = with_database() else { return };
    repo.write(".gitignore", "app.db*\n").commit("Ignore all");
    write_without_closing(&repo, "insert into t values(1)");
    repo.sh("git clean -fx -e app.db; git milestone log; sqlite3 app.db 'insert into t values(2); create table u(y)'");
    repo.rewind(&[]).ok();
    assert_eq!(rows(&repo), "ok\n1");
}
