//! An SQLite database whose `-wal` file is ignored.

use crate::guarded;
use crate::support::{Repo, has_program, skip};

fn with_database() -> Option<Repo> {
    if !has_program("sqlite3") {
        skip("sqlite3 is not installed");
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
        repo.save("good");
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
