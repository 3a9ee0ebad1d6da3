//! The stat cache saves reading, and never hides an edit.

use std::fs::File;

use super::common::*;
use crate::support::{Repo, text};

#[track_caller]
fn checkpointed(repo: &Repo, path: &str) -> String {
    let oid = text(&repo.milestone(&["checkpoint"]).json()["oid"]);
    repo.peek(&["show", &format!("{oid}:files/{path}")]).text()
}

#[test]
fn rapid_edits_of_the_same_size_are_all_seen() {
    let repo = Repo::new();
    for n in 10..25 {
        repo.write("a.txt", n.to_string());
        assert_eq!(checkpointed(&repo, "a.txt"), n.to_string());
    }
}

#[test]
fn an_edit_that_keeps_size_and_modification_time_is_seen() {
    let repo = Repo::new();
    repo.write("notes.md", "1\n").sh("touch -t 200101010000 a.txt notes.md; git status");
    repo.checkpoint();
    for path in ["a.txt", "notes.md"] {
        let modified = repo.path(path).metadata().unwrap().modified().unwrap();
        repo.write(path, "2\n");
        File::open(repo.path(path)).unwrap().set_modified(modified).unwrap();
        assert_eq!(checkpointed(&repo, path), "2");
    }
}

#[test]
fn an_edit_in_the_tick_of_git_add_is_seen() {
    let repo = Repo::new();
    // With the change time out of the picture, only the index's own time gives the edit away.
    repo.sh("
        git config core.trustCtime false
        echo 1 >a.txt; touch -t 200101010000 a.txt; git add a.txt
        echo 2 >a.txt; touch -t 200101010000 a.txt .git/index
    ");
    assert_eq!(repo.peek(&["diff-files", "--name-only"]).text(), "a.txt");
    assert_eq!(checkpointed(&repo, "a.txt"), "2");
}

#[test]
fn git_sees_an_edit_of_the_same_size_that_a_restore_brought_back() {
    let repo = Repo::new();
    repo.write("a.txt", "x\n").save("work");
    repo.sh(WIPE);
    restore(&repo, "work");
    repo.write("b.txt", "y\n");
    assert_eq!(repo.sh("git status --porcelain"), " M a.txt\n M b.txt");
}

#[test]
fn a_change_of_ignore_rules_is_seen_though_no_file_changed() {
    let repo = Repo::new();
    repo.write(".git/info/exclude", "*.log\n").write("dir/x.log", "kept\n").checkpoint();
    repo.write(".git/info/exclude", "");
    assert_eq!(checkpointed(&repo, "dir/x.log"), "kept");
}

#[cfg(target_os = "linux")]
#[test]
fn an_unchanged_file_is_opened_by_the_first_checkpoint_only() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let repo = Repo::new();
    repo.write("large.bin", noise(1 << 20)).write("a.txt", "edited\n");
    // A file changed in the tick of a snapshot must be read again; the coarsest tick is two seconds.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    for path in ["large.bin", "a.txt", "dir/c.txt"] {
        inotify::add_watch(&watcher, repo.path(path), WatchFlags::OPEN).unwrap();
    }
    let opened = || rustix::io::read(&watcher, &mut [0_u8; 4096]).is_ok();
    repo.checkpoint();
    assert!(opened());
    for n in 0..3 {
        repo.write("b.txt", n.to_string()).checkpoint();
        assert!(!opened(), "checkpoint {n} opened an unchanged file");
    }
}
