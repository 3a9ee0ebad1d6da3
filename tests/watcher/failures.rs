//! When the watcher cannot know, everything is checked.

use std::os::unix::fs::PermissionsExt;

use super::helpers::*;
use crate::support::{Repo, wait_until};

#[test]
fn a_dead_watcher() {
    let repo = Watched::new();
    repo.prime();
    repo.kill();
    repo.check_steps(&["echo 1 >dir/c.txt; echo new >dir/new", "git milestone watch; echo 22 >b.txt"]);
}

#[test]
fn a_stuck_watcher_is_waited_for_once_and_trusted_again_when_it_wakes() {
    let repo = Watched::new();
    repo.prime();
    let frozen = repo.freeze();
    repo.check_steps(&["echo 1 >dir/c.txt; echo new >dir/new"]);
    assert!(repo.home().join("stuck").exists());
    drop(frozen);
    wait_until("the watcher is no longer taken for stuck", || {
        repo.assert_status_is_true("waking");
        !repo.home().join("stuck").exists()
    });
    repo.check_steps(&["echo 22 >b.txt"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_overflow_of_the_event_queue() {
    use std::io::Write;

    let capacity: usize =
        std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    if capacity > 1 << 20 {
        return crate::support::skip("the event queue is too long to fill");
    }
    let repo = Watched::new();
    repo.prime();
    let frozen = repo.freeze();
    // The kernel merges an event with an equal one just before it.
    let mut files = ["one", "two"].map(|name| std::fs::File::create(repo.path(name)).unwrap());
    for turn in 0..capacity + 100 {
        files[turn % 2].write_all(b"x").unwrap();
    }
    repo.write("dir/c.txt", "unreported\n").write("dir/new/file", "unreported\n");
    drop(frozen);
    repo.check_steps(&[":", "git add -A", "echo reported >dir/new/file"]);
}

#[test]
fn too_many_directories_end_the_watcher_with_a_reason() {
    let repo = Watched::unstarted(Repo::new(), &format!("{NO_CHECKPOINTS}max_directories = 3\n"));
    repo.start();
    repo.prime();
    repo.check_steps(&["mkdir -p x/y/z; echo 1 >x/y/z/f", "echo 22 >x/y/z/f; echo 1 >a.txt"]);
    wait_until("the watcher has given up", || !repo.is_running());
    repo.milestone(&["watch", "status"]).ok().out_has("more than 3 directories").err_has("max_directories");
    repo.milestone(&["watch", "start"]).fails().err_has("more than 3 directories");
}

#[test]
fn a_directory_that_cannot_be_listed_is_checked_every_time() {
    let owner = Watched::unstarted(Repo::new(), NO_CHECKPOINTS);
    let repo = Watched(owner.give_away());
    repo.chmod("dir", 0o311);
    repo.start();
    assert_eq!(repo.status()["unwatched"], serde_json::json!(["dir"]));
    repo.sh("touch -t 202001010000 dir/c.txt; git status; git status; git status");
    repo.write("dir/c.txt", "edited\n");
    repo.git(&["status", "--porcelain"]).ok().out_has(" M dir/c.txt");
}

#[test]
fn only_its_user_can_reach_the_socket() {
    let repo = Watched::new();
    assert_eq!(repo.home().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    // Anyone could have put a socket into a directory that is open to all.
    repo.chmod(repo.home(), 0o777);
    let status = repo.status();
    repo.chmod(repo.home(), 0o700);
    assert_eq!(status["answering"], false);
}

#[test]
fn garbage_on_the_socket_is_dropped() {
    use std::io::Write;
    use std::os::unix::net::UnixStream;

    let repo = Watched::new();
    let pid = repo.pid();
    for garbage in [&b""[..], b"\x01\xff\xff\xff\xff", b"\x01\x02\0\0\0\x7f\x7f", b"\0\0\0\0\0"] {
        repo.sandbox.socket(&repo.home(), UnixStream::connect).write_all(garbage).unwrap();
    }
    assert_eq!(repo.pid(), pid);
}

#[test]
fn places_and_settings_that_are_refused() {
    let repo = Repo::new();
    repo.sandbox.dir("elsewhere").milestone(&["watch"]).fails().err_has("not a git repository");
    repo.sandbox.init("home").milestone(&["watch"]).fails().err_has("home directory");
    repo.sandbox.settings("[watch]\nsettle = \"soon\"\n");
    repo.milestone(&["watch"]).fails().err_has("line 2").err_has("\"2s\"");
}
