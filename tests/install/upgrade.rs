//! Replacing the executables under a running watcher and installed hooks.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::uninstall::Watchers;
use crate::support::{Repo, wait_until};

const INSTALLED: &str = "../prefix/bin/git-milestone";

/// By rename, as install.sh and cargo do.
fn install_a_copy(repo: &Repo) {
    let script = format!(r#"mkdir -p ../prefix/bin; cp "$0" ../prefix/new; mv ../prefix/new {INSTALLED}"#);
    repo.script(&script).arg(env!("CARGO_BIN_EXE_git-milestone")).ok();
}

fn watched() -> (Repo, Watchers) {
    let repo = Repo::new();
    repo.sandbox.settings("[watch]\ncheckpoints = false\n");
    install_a_copy(&repo);
    repo.sh(&format!("{INSTALLED} hooks install; {INSTALLED} hooks install --agent claude"));
    (repo.clone(), Watchers(vec![repo]))
}

fn status(repo: &Repo) -> Value {
    repo.milestone(&["watch", "status"]).json()
}

fn answering(repo: &Repo) -> Value {
    let mut found = Value::Null;
    wait_until("a watcher answers", || {
        found = status(repo);
        found["answering"] == true
    });
    found
}

fn home(repo: &Repo) -> PathBuf {
    repo.git_dir().join(format!("milestones/watch-{}", rustix::process::geteuid().as_raw()))
}

/// Git sees an edit and says nothing else, and the guard saves it.
fn assert_git_is_right(repo: &Repo, edit: &str) {
    repo.write("a.txt", edit);
    assert_eq!(repo.git(&["status", "--porcelain"]).ok().both(), " M a.txt\n");
    repo.git(&["reset", "--hard"]).ok().err_has("milestone: saved 1 changed file");
    repo.rewind(&[]).ok();
    assert_eq!(repo.read("a.txt"), edit);
}

fn assert_runs_the_installed_file(repo: &Repo, pid: &Value) {
    if cfg!(target_os = "linux") {
        let inode = |path: &Path| path.metadata().unwrap().ino();
        assert_eq!(inode(Path::new(&format!("/proc/{pid}/exe"))), inode(&repo.path(INSTALLED)));
    }
}

#[test]
fn the_watcher_becomes_the_new_executable_and_the_hooks_go_on() {
    let (repo, _watchers) = watched();
    repo.sh(&format!("{INSTALLED} watch; git status; git status"));
    let pid = status(&repo)["pid"].clone();
    for edit in ["after one upgrade\n", "after the next\n"] {
        install_a_copy(&repo);
        assert_git_is_right(&repo, edit);
        assert_eq!(answering(&repo)["pid"], pid);
        assert_runs_the_installed_file(&repo, &pid);
    }
    let hooks = repo.command(repo.path(INSTALLED)).args(&["hooks", "status", "--agent", "claude"]).json();
    assert_eq!(hooks["current"], true);

    install_a_copy(&repo);
    assert_eq!(repo.milestone(&["watch", "stop"]).json()["stopped"], true);
    assert_eq!(status(&repo)["running"], false);
}

#[test]
fn a_service_manager_keeps_its_process() {
    let (repo, _watchers) = watched();
    let service = repo.command(repo.path(INSTALLED)).args(&["watch", "start", "--foreground"]).spawn();
    answering(&repo);
    install_a_copy(&repo);
    assert_eq!(answering(&repo)["pid"], service.pid());
    assert_runs_the_installed_file(&repo, &service.pid().into());
    repo.milestone(&["watch", "stop"]).ok();
    service.wait().exited(0);
}

#[test]
fn a_watcher_waits_for_an_executable_that_is_still_being_copied_and_relinking_leaves_it_alone() {
    let (repo, _watchers) = watched();
    let service = repo.command(repo.path(INSTALLED)).args(&["watch", "start", "--foreground"]).spawn();
    answering(&repo);
    repo.script(r#"cp "$0" ../prefix/new"#).arg(env!("CARGO_BIN_EXE_git-milestone")).ok();
    let held_open = std::fs::File::options().append(true).open(repo.path("../prefix/new")).unwrap();
    repo.sh(&format!("mv ../prefix/new {INSTALLED}; echo edit >a.txt"));
    wait_until("the watcher makes way", || status(&repo)["answering"] != true);
    let relinking = repo.milestone(&["self", "relink", "--json"]).spawn();
    drop(held_open);
    relinking.wait().exited(0);
    assert_eq!(answering(&repo)["pid"], service.pid());
}

#[test]
fn without_its_executable_the_watcher_ends_and_git_is_quiet() {
    let (repo, _watchers) = watched();
    repo.sh(&format!("{INSTALLED} watch; git status; git status; rm {INSTALLED}"));
    repo.write("a.txt", "edited\n");
    assert_eq!(repo.git(&["status", "--porcelain"]).ok().both(), " M a.txt\n");
    wait_until("the watcher has ended and said why", || status(&repo)["error"].is_string());
    repo.milestone(&["watch", "status"]).ok().out_has("cannot run");
}

/// Stands in for another release: it holds the lock, answers in its own protocol version with words that we
/// would misread, and makes way for a higher version as every release does.
fn watcher_of_protocol(repo: &Repo, version: u8) -> std::thread::JoinHandle<()> {
    let home = home(repo);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&home).unwrap();
    let lock = File::create(home.join("lock")).unwrap();
    lock.lock().unwrap();
    let listener = repo.sandbox.socket(&home, UnixListener::bind);
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut request = [0; 512];
            let _ = client.read(&mut request);
            // In our version, this body would say that nothing has changed.
            let _ = client.write_all(&[version, 6, 0, 0, 0, 1, 1, 1, 1, 0, 0]);
            if request[0] > version {
                return lock.unlock().unwrap();
            }
        }
    })
}

#[test]
fn a_watcher_of_another_protocol_is_not_believed_and_is_replaced() {
    for version in [0, 200] {
        let (repo, _watchers) = watched();
        let foreign = watcher_of_protocol(&repo, version);
        repo.git(&["status"]).ok();
        assert_git_is_right(&repo, "edited\n");
        assert_eq!(repo.milestone(&["watch", "start"]).json()["answering"], true);
        foreign.join().unwrap();
        assert_git_is_right(&repo, "edited again\n");
    }
}

#[test]
fn our_watcher_makes_way_for_a_later_protocol() {
    let (repo, _watchers) = watched();
    repo.milestone(&["watch"]).ok();
    let mut client = repo.sandbox.socket(&home(&repo), UnixStream::connect);
    client.write_all(&[u8::MAX, 0, 0, 0, 0]).unwrap();
    wait_until("the watcher has ended", || status(&repo)["running"] == false);
}
