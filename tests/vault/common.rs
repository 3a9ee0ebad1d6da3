//! What the vault's tests share.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Cmd, Repo, Running, wait_until};

/// One of each thing that exists only in this repository.
pub const WORK: &str = "
    git remote add origin ../nowhere; git tag -a v1 -m One; git branch other
    echo stashed >>b.txt; git stash -q; echo .env >.git/info/exclude; echo key >.env
    echo staged >>a.txt; git add a.txt; echo edited >>a.txt; echo new >new.txt; ln -s a.txt link
    git milestone save first; echo later >>new.txt";

pub fn vault(repo: &Repo, arguments: &[&str]) -> Cmd {
    repo.milestone(&["vault"]).args(arguments)
}

pub fn default_vault(repo: &Repo) -> PathBuf {
    repo.sandbox.home().join(".local/share/git-milestone/vault")
}

/// A repository with [`WORK`] and its first backup. No automatic one follows while a test runs.
pub fn backed_up() -> Repo {
    let repo = Repo::new();
    repo.sandbox.settings("vault.interval = '1h'");
    repo.sh(WORK);
    vault(&repo, &["init"]).ok();
    repo
}

/// Deletes the project, and returns a directory from which to run commands.
pub fn lose(repo: &Repo) -> Repo {
    std::fs::remove_dir_all(&repo.root).unwrap();
    repo.sandbox.dir("elsewhere")
}

pub fn backups(repo: &Repo) -> Vec<Value> {
    vault(repo, &["list"]).json()[0]["backups"].as_array().cloned().unwrap_or_default()
}

/// A restore beside the repository must give the same as the repository has now.
#[track_caller]
pub fn assert_newest_is_current(repo: &Repo) {
    let copy = repo.sandbox.dir("copy");
    vault(repo, &["restore", repo.root.to_str().unwrap(), "--to", copy.root.to_str().unwrap()]).ok();
    copy.assert_state(&repo.state());
    copy.fsck();
    lose(&copy);
}

/// Bytes that neither compress nor repeat.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// `rclone serve restic` on loopback, for the sandbox's folder `served`.
pub struct Server {
    repo: Repo,
    address: String,
}

impl Server {
    pub fn new(repo: &Repo) -> Server {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        Server { repo: repo.sandbox.dir("served"), address }
    }

    pub fn location(&self) -> String {
        format!("rest:http://me:hunter2@{}/", self.address)
    }

    pub fn start(&self, options: &[&str]) -> Running {
        let serve = ["serve", "restic", "--user=me", "--pass=hunter2", "--addr", &self.address, "."];
        let running = self.repo.command("rclone").args(&serve).args(options).spawn();
        wait_until("the server listens", || TcpStream::connect(&self.address).is_ok());
        assert!(!running.finished());
        running
    }
}
