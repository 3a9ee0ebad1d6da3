//! A program that writes to a file in place while a restore replaces it.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;

use crate::support::{Repo, wait_until};

/// The milestone `good` has another `a.txt`, and no `new.txt`.
fn with_later_work() -> Repo {
    let repo = Repo::new();
    repo.save("good");
    repo.write("a.txt", "later\n").write("new.txt", "later\n");
    repo
}

#[test]
fn a_write_to_the_file_that_was_just_replaced_or_deleted_is_not_lost() {
    for name in ["a.txt", "new.txt"] {
        let repo = with_later_work();
        let mut editor = File::options().append(true).open(repo.path(name)).unwrap();
        let inode = editor.metadata().unwrap().ino();
        let restore = repo.milestone(&["restore", "good"]).spawn();
        let has_left = || repo.path(name).metadata().map_or(true, |found| found.ino() != inode);
        wait_until("the file has left the worktree", has_left);
        editor.write_all(b"last words\n").unwrap();
        drop(editor);
        let said = restore.wait().exited(0).stderr;
        // On a busy machine, this test can be slower than the restore is willing to wait.
        let place = said.lines().find_map(|line| line.strip_prefix("  left alone: ")?.split(' ').next()).expect(&said);
        assert_eq!(repo.read(place), "later\nlast words\n");
    }
}

#[test]
fn a_file_that_stays_open_is_replaced_and_kept() {
    let repo = with_later_work();
    let mut server = File::options().append(true).open(repo.path("a.txt")).unwrap();
    let outcome = repo.milestone(&["restore", "good"]).json();
    server.write_all(b"still here\n").unwrap();
    assert_eq!(repo.read("a.txt"), "a\n");
    assert_eq!(outcome["left_alone"][0]["reason"], "the replaced a.txt, which another program still has open");
    assert_eq!(repo.read(outcome["left_alone"][0]["path"].as_str().unwrap()), "later\nstill here\n");
}
