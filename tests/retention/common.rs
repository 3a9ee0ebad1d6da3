//! Old checkpoints, and ways to look into the object store.

use std::path::PathBuf;

use chrono::{Local, TimeDelta};
use git_milestone::repo::{self, Location};
use git_milestone::timeline::{Editor, Record};
use serde_json::Value;

use crate::support::{Repo, files_under, text};

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
pub const MIB: usize = 1 << 20;
pub const SECRET: &str = "hunter2-do-not-keep";

/// Changes every record in place, as only time or an agent otherwise could.
pub fn edit_records(repo: &Repo, mut edit: impl FnMut(&mut Record)) {
    let store = open(repo);
    let mut editor = Editor::begin(&store).unwrap();
    for entry in editor.timelines.all_entries().unwrap() {
        let mut record = entry.unwrap().load(&store).unwrap();
        edit(&mut record);
        editor.replace(&mut record).unwrap();
    }
    editor.commit().unwrap();
}

pub fn open(repo: &Repo) -> repo::Repo {
    repo::Repo::open(Location::at(&repo.root).unwrap()).unwrap()
}

/// Makes every record older.
pub fn pass_time(repo: &Repo, seconds: i64) {
    edit_records(repo, |record| record.about.time -= TimeDelta::seconds(seconds));
}

/// Gives records these ages, counted from the start of today in UTC.
pub fn set_ages(repo: &Repo, ages: &[(&String, i64)]) {
    let now = Local::now().fixed_offset();
    let midnight = now - TimeDelta::seconds(now.timestamp() % DAY);
    edit_records(repo, |record| {
        if let Some((_, age)) = ages.iter().find(|(id, _)| **id == record.id) {
            record.about.time = midnight - TimeDelta::seconds(*age);
        }
    });
}

/// Takes this many checkpoints, in which `a.txt` holds 0, 1 and so on.
pub fn checkpoints(repo: &Repo, count: usize) -> Vec<String> {
    (0..count).map(|number| repo.write("a.txt", number.to_string()).checkpoint()).collect()
}

/// This worktree's timeline, oldest first.
#[track_caller]
pub fn ids(repo: &Repo) -> Vec<String> {
    repo.log().iter().rev().map(|record| text(&record["id"])).collect()
}

#[track_caller]
pub fn prune(repo: &Repo) -> Value {
    repo.milestone(&["prune"]).json()
}

#[track_caller]
pub fn restore(repo: &Repo, snapshot: &str) {
    repo.milestone(&["restore", snapshot]).ok();
}

pub fn retain(repo: &Repo, settings: &str) {
    repo.sandbox.settings(format!("[retention]\n{settings}\n"));
}

pub fn guarded() -> Repo {
    let repo = Repo::new();
    repo.milestone(&["hooks", "install"]).ok();
    repo
}

/// A repository whose guard holds `dump.big`, which `git clean` has deleted.
pub fn with_held_file() -> Repo {
    let repo = guarded();
    repo.sandbox.settings("[checkpoint]\nmax_file_size = \"64 KiB\"\n");
    repo.write("dump.big", [SECRET.as_bytes(), &noise(MIB, 0)].concat()).sh("git clean -qfd; git milestone log");
    assert_eq!(held_files(&repo).len(), 1);
    repo
}

pub fn held_files(repo: &Repo) -> Vec<PathBuf> {
    let files = std::fs::read_dir(repo.path(".git/milestones/held")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

#[track_caller]
pub fn collect_garbage(repo: &Repo) {
    repo.git(&["gc", "-q", "--prune=now"]).ok();
}

/// Whether any object or any file of the git directory has these words.
pub fn is_stored(repo: &Repo, words: &str) -> bool {
    let has = |bytes: &[u8]| bytes.windows(words.len()).any(|window| window == words.as_bytes());
    let git_dir = repo.path(".git");
    has(&repo.peek(&["cat-file", "--batch-all-objects", "--batch"]).ok().bytes)
        || files_under(&git_dir).keys().any(|path| std::fs::read(git_dir.join(path)).is_ok_and(|bytes| has(&bytes)))
}

/// A figure from `git count-objects -v`.
pub fn counted(repo: &Repo, field: &str) -> usize {
    let lines = repo.peek(&["count-objects", "-v"]).lines();
    lines.iter().find_map(|line| line.strip_prefix(&format!("{field}: "))?.parse().ok()).unwrap()
}

pub fn stored_bytes(repo: &Repo) -> usize {
    (counted(repo, "size") + counted(repo, "size-pack")) << 10
}

/// Bytes that do not compress.
pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
