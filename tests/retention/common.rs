//! Old checkpoints, and ways to look into the object store.

use std::path::PathBuf;

use chrono::{DateTime, FixedOffset, TimeDelta, Utc};
use serde_json::Value;
use toml::Table;

use crate::support::{Repo, files_under, text};

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
pub const MIB: usize = 1 << 20;
pub const SECRET: &str = "hunter2-do-not-keep";

const TIMELINES: &str = "refs/milestones-timeline";

/// Changes every record's `meta.toml` with stock git, as only time or an agent otherwise could.
pub fn edit_records(repo: &Repo, mut edit: impl FnMut(&mut Table)) {
    let root = edit_records_below(repo, TIMELINES, 3, &mut edit);
    repo.git(&["update-ref", TIMELINES, &root]).ok();
    std::fs::write(repo.path(".git/milestones/tip"), format!("{root}\n")).unwrap();
}

/// `levels` directories lie between this tree and its records.
fn edit_records_below(repo: &Repo, tree: &str, levels: usize, edit: &mut impl FnMut(&mut Table)) -> String {
    edit_tree(repo, tree, |kind, oid, name| match (kind, levels) {
        ("tree", 0) => edit_record(repo, oid, name, edit),
        ("tree", _) => *oid = edit_records_below(repo, oid, levels - 1, edit),
        _ => {}
    })
}

/// A record's name repeats its time and its kind.
fn edit_record(repo: &Repo, tree: &mut String, name: &mut String, edit: &mut impl FnMut(&mut Table)) {
    let mut meta: Table = repo.peek(&["show", &format!("{tree}:meta.toml")]).text().parse().unwrap();
    edit(&mut meta);
    let blob = repo.git(&["hash-object", "-w", "--stdin"]).stdin(meta.to_string()).text();
    *tree = edit_tree(repo, tree, |_, oid, name| {
        if name == "meta.toml" {
            oid.clone_from(&blob);
        }
    });
    let (sequence, marks) = (name.split_once('-').unwrap().0, &name[name.trim_end_matches(['=', '+']).len()..]);
    *name = format!("{sequence}-{}-{}{marks}", time_of(&meta).timestamp(), meta["kind"].as_str().unwrap());
}

/// Writes a tree again. `edit` is given each entry's type, id and name.
fn edit_tree(repo: &Repo, tree: &str, mut edit: impl FnMut(&str, &mut String, &mut String)) -> String {
    let mut listing = String::new();
    for line in repo.peek(&["ls-tree", tree]).lines() {
        let fields: Vec<_> = line.splitn(4, [' ', '\t']).map(String::from).collect();
        let [mode, kind, mut oid, mut name] = fields.try_into().unwrap();
        edit(&kind, &mut oid, &mut name);
        listing += &format!("{mode} {kind} {oid}\t{name}\n");
    }
    repo.git(&["mktree"]).stdin(listing).text()
}

fn time_of(meta: &Table) -> DateTime<FixedOffset> {
    DateTime::parse_from_rfc3339(meta["time"].as_str().unwrap()).unwrap()
}

/// Makes every record older.
pub fn pass_time(repo: &Repo, seconds: i64) {
    edit_records(repo, |meta| meta["time"] = (time_of(meta) - TimeDelta::seconds(seconds)).to_rfc3339().into());
}

/// Gives records these ages, counted from the start of today in UTC.
pub fn set_ages(repo: &Repo, ages: &[(&String, i64)]) {
    let now = Utc::now();
    let midnight = now - TimeDelta::seconds(now.timestamp() % DAY);
    edit_records(repo, |meta| {
        if let Some((_, age)) = ages.iter().find(|(id, _)| meta["id"].as_str() == Some(id)) {
            meta["time"] = (midnight - TimeDelta::seconds(*age)).to_rfc3339().into();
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
