//! Files that change at the worst moment, and files that are no files. None may fail or hang a snapshot.

use std::os::unix::net::UnixListener;

use super::intercept::{self, Action, Verdict, intercept};
use crate::support::{Entry, Repo, skip, text};

/// Larger than what is read in one piece.
const LARGE: usize = 9 << 20;

/// Runs `change` just before the first such action on `name`, in a checkpoint and in a save.
fn assert_survives(size: usize, action: Action, name: &str, change: &str) {
    if !intercept::is_available() {
        return skip("this kernel cannot intercept system calls");
    }
    for command in if size == LARGE { &["checkpoint"][..] } else { &["checkpoint", "save"] } {
        let repo = Repo::new();
        repo.write("a.txt", "bystander\n")
            .write("place/restless", "x".repeat(size))
            .write("../outside/restless", "secret\n");
        let mut has_changed = false;
        let output = intercept(repo.milestone(&[command, "--json"]), &[action], |call| {
            if call.path.ends_with(name) && !std::mem::replace(&mut has_changed, true) {
                repo.sh(change);
            }
            Verdict::Allow
        });
        assert!(has_changed, "{name} was never reached");
        let id = text(&output.exited(0).json()["id"]);
        repo.fsck();

        // Whatever that snapshot caught, the next one must not believe it.
        let mut settled = repo.files();
        settled.retain(|_, entry| *entry != Entry::Special);
        let next = repo.checkpoint();
        repo.sh("rm -rf place a.txt");
        repo.milestone(&["restore", &next]).ok();
        assert!(repo.files() == settled, "after: {change}");
        repo.remove("a.txt").milestone(&["restore", &id]).ok();
        assert_eq!(repo.read("a.txt"), "bystander\n");
    }
}

#[test]
fn a_file_that_becomes_something_else_before_it_is_opened() {
    for change in ["", "mkfifo place/restless", "mkdir place/restless", "ln -s ../../outside/restless place/restless"] {
        assert_survives(10, Action::Open, "restless", &format!("rm place/restless; {change}"));
    }
}

#[test]
fn a_directory_that_becomes_something_else() {
    for change in ["", "mkfifo place", "echo file >place"] {
        assert_survives(10, Action::Open, "place", &format!("rm -r place; {change}"));
    }
    assert_survives(10, Action::Read, "place", "rm -r place");
}

#[test]
fn a_file_that_changes_while_it_is_read() {
    for change in [": >place/restless", "echo more >>place/restless", "printf y 1<>place/restless", "rm place/restless"]
    {
        assert_survives(10, Action::Read, "restless", change);
    }
    assert_survives(LARGE, Action::Read, "restless", "echo short >place/restless");
}

#[test]
fn a_file_that_never_stops_growing_or_that_the_disk_cannot_read() {
    if !intercept::is_available() {
        return skip("this kernel cannot intercept system calls");
    }
    let repo = Repo::new();
    repo.write("growing", "line\n").write("b.txt", "on a bad sector\n").write("a.txt", "bystander\n");
    let output = intercept(repo.milestone(&["save", "busy", "--json"]), &[Action::Read], |call| {
        if call.path.ends_with("growing") {
            repo.write("growing", repo.read("growing") + "line\n");
        }
        if call.path.ends_with("b.txt") { Verdict::Fail(libc::EIO) } else { Verdict::Allow }
    });
    assert_eq!(output.exited(0).json()["skipped"][0]["path"], "b.txt");
    repo.remove("a.txt").milestone(&["restore", "busy"]).ok();
    assert_eq!([repo.read("a.txt"), repo.read("b.txt")], ["bystander\n", "on a bad sector\n"]);
    assert!(repo.read("growing").starts_with("line\n"));
}

#[test]
fn pipes_and_sockets_are_passed_over_and_left_in_place() {
    let repo = Repo::new();
    let _socket = UnixListener::bind(repo.path("socket")).unwrap();
    repo.sh("rm b.txt; mkdir ruled; echo x >ruled/x; mkfifo pipe b.txt ruled/.gitignore");
    let before = repo.files();
    let id = repo.checkpoint();
    repo.save("special");
    for snapshot in [&id, "special"] {
        repo.remove("ruled/x").milestone(&["restore", snapshot]).ok();
        assert_eq!(repo.files(), before);
    }
}

#[test]
fn unreadable_files_and_directories_are_named_and_never_deleted() {
    let owner = Repo::new();
    owner.write("closed/inner", "1\n").write("unsearchable/inner", "2\n").write("b.txt", "3\n");
    let repo = owner.give_away();
    repo.sh("chmod 0 closed b.txt; chmod 444 unsearchable");
    repo.milestone(&["save", "partial"]).ok().says("closed").says("b.txt").says("unsearchable");
    repo.sh("chmod 755 closed unsearchable; chmod 644 b.txt; git milestone restore partial");
    assert_eq!(repo.sh("cat closed/inner unsearchable/inner b.txt"), "1\n2\n3");
}

#[test]
fn an_edit_that_cannot_be_read_is_never_overwritten() {
    let owner = Repo::new();
    owner.write("b.txt", "saved\n").write("dir/c.txt", "saved\n").save("before");
    owner.write("b.txt", "only here\n").write("dir/c.txt", "only here\n");
    let repo = owner.give_away();
    for closed in ["0 b.txt dir/c.txt", "300 dir; chmod 200 b.txt dir/c.txt"] {
        repo.sh(&format!("chmod {closed}"));
        repo.milestone(&["restore", "before"]).run().says("b.txt");
        assert_eq!(repo.sh("chmod 755 dir; chmod 644 b.txt dir/c.txt; cat b.txt dir/c.txt"), "only here\nonly here");
    }
}
