//! Situations and checks that several topics share.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Cmd, Output, Repo, files_under, text};

/// One change of every kind, on top of `Repo::seed`.
pub const MESS: &str = "
    echo staged >a.txt; git add a.txt; echo unstaged >a.txt
    rm b.txt
    chmod +x dir/c.txt
    echo added >dir/added.txt; git add dir/added.txt
    echo promised >dir/promised.txt; git add -N dir/promised.txt
    mkdir -p dir/new/deep; echo untracked >dir/new/deep/notes.md
    : >empty
    ln -s a.txt link
";

pub const WIPE: &str = "git reset -q --hard; git clean -qfd";

pub const COLLECT_GARBAGE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

/// Takes a checkpoint, and then a milestone, of the present state. Each must bring it back after
/// the script `wreck`, by a restore that can itself be rewound and redone.
#[track_caller]
pub fn round_trip(repo: &Repo, wreck: &str) {
    let saved = repo.state();
    for command in ["checkpoint", "save"] {
        let snapshot = repo.unchanged_by(|| repo.milestone(&[command]).json());
        repo.sh(wreck);
        let wrecked = repo.state();
        assert_ne!(wrecked, saved, "{wreck:?} changed nothing");
        restore(repo, &text(&snapshot["id"]));
        repo.assert_state(&saved);
        repo.rewind(&[]).ok();
        repo.assert_state(&wrecked);
        repo.rewind(&["--redo"]).ok();
        repo.assert_state(&saved);
    }
    repo.fsck();
}

#[track_caller]
pub fn restore(repo: &Repo, snapshot: &str) -> Output {
    repo.milestone(&["restore", snapshot]).ok()
}

/// Expects a clear error that changes nothing and leaves no lock.
#[track_caller]
pub fn refused(repo: &Repo, command: Cmd) -> Output {
    let locks = git_locks(repo);
    let output = repo.unchanged_by(|| command.fails());
    assert_eq!(git_locks(repo), locks);
    output
}

/// One string field of every object in an array.
#[track_caller]
pub fn column(array: &Value, field: &str) -> Vec<String> {
    let rows = array.as_array().expect("an array");
    rows.iter().map(|row| text(&row[field])).collect()
}

/// The sorted `path` fields of an array.
#[track_caller]
pub fn paths(array: &Value) -> Vec<String> {
    let mut paths = column(array, "path");
    paths.sort();
    paths
}

/// Files changed, insertions and deletions.
#[track_caller]
pub fn counts(snapshot: &Value) -> [u64; 3] {
    ["files_changed", "insertions", "deletions"].map(|field| snapshot[field].as_u64().expect(field))
}

#[track_caller]
pub fn milestone_names(repo: &Repo) -> Vec<String> {
    column(&repo.milestone(&["list"]).json(), "name")
}

/// What `git add -A; git write-tree` gives, worked out beside the repository so that the objects
/// that git writes cannot cover for ones that a snapshot forgot.
#[track_caller]
pub fn tree_by_git(repo: &Repo) -> String {
    repo.sh(r#"
        scratch=$(mktemp -d)
        index=$(git rev-parse --git-path index)
        if [ -f "$index" ]; then cp -p "$index" "$scratch/index"; fi
        objects=$(git rev-parse --path-format=absolute --git-path objects)
        export GIT_INDEX_FILE="$scratch/index" GIT_OBJECT_DIRECTORY="$scratch"
        export GIT_ALTERNATE_OBJECT_DIRECTORIES="$objects"
        git -c core.splitIndex=false add -A
        git -c core.splitIndex=false write-tree
    "#)
}

#[track_caller]
pub fn assert_tree_matches_git(repo: &Repo, milestone: &str) {
    let tree = repo.rev(&format!("refs/milestones/{milestone}^{{tree}}"));
    assert_eq!(tree, tree_by_git(repo));
}

/// Lock files that would stop git. Ours, under `milestones/`, die with their process.
fn git_locks(repo: &Repo) -> Vec<PathBuf> {
    let is_lock = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "lock") && !path.starts_with("milestones")
    };
    files_under(&repo.git_dir()).into_keys().filter(is_lock).collect()
}

/// Bytes that do not compress.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// Changes whenever the file is rewritten or replaced.
pub fn identity(repo: &Repo, path: &str) -> (u64, i64, i64) {
    use std::os::unix::fs::MetadataExt;
    let metadata = fs::symlink_metadata(repo.path(path)).unwrap();
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[track_caller]
pub fn assert_no_locks(repo: &Repo) {
    let locks = git_locks(repo);
    assert!(locks.is_empty(), "left behind: {locks:?}");
}
