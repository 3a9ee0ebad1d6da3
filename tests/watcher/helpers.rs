//! Watched repositories, and the oracles that a watcher's answers are held against.

use std::ops::Deref;

use rustix::process::{Pid, kill_process};
use serde_json::Value;

use crate::support::{Repo, Signal, text, wait_until};

pub const NO_CHECKPOINTS: &str = "[watch]\ncheckpoints = false\n";

/// Ends the repository's watcher with the test, however that ends.
pub struct Watched(pub Repo);

impl Deref for Watched {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.0
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if self.root.exists() {
            let _ = self.milestone(&["watch", "stop"]).run();
        }
    }
}

/// Holds a watcher still until it is dropped.
pub struct Frozen(Pid);

impl Drop for Frozen {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}

impl Watched {
    /// Seeded and guarded, with a watcher that takes no checkpoints.
    pub fn new() -> Watched {
        let repo = Watched::unstarted(Repo::new(), NO_CHECKPOINTS);
        repo.start();
        repo
    }

    pub fn unstarted(repo: Repo, settings: &str) -> Watched {
        repo.sandbox.settings(settings);
        repo.milestone(&["hooks", "install"]).ok();
        Watched(repo)
    }

    pub fn start(&self) {
        self.milestone(&["watch", "start"]).ok();
    }

    pub fn status(&self) -> Value {
        self.milestone(&["watch", "status"]).json()
    }

    /// A number from the status, once the watcher answers.
    pub fn number(&self, field: &str) -> u64 {
        let mut number = None;
        wait_until("the watcher answers", || {
            number = self.status()[field].as_u64();
            number.is_some()
        });
        number.unwrap()
    }

    pub fn is_running(&self) -> bool {
        self.status()["running"] == true
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.number("pid") as i32).unwrap()
    }

    pub fn kill(&self) {
        kill_process(self.pid(), Signal::KILL).unwrap();
        wait_until("the watcher is dead", || !self.is_running());
    }

    pub fn freeze(&self) -> Frozen {
        let pid = self.pid();
        kill_process(pid, Signal::STOP).unwrap();
        Frozen(pid)
    }

    pub fn home(&self) -> std::path::PathBuf {
        self.git_dir().join(format!("milestones/watch-{}", rustix::process::geteuid().as_raw()))
    }

    /// Brings git and the stat cache to where they rely on the watcher's word alone.
    pub fn prime(&self) {
        // Git does not rely on anything that is as new as its index.
        self.sh("find . -name .git -prune -o -exec touch -h -t 202001010000 {} +");
        for _ in 0..3 {
            self.git(&["status"]).ok();
        }
        self.checkpoint();
    }

    #[track_caller]
    pub fn assert_status_is_true(&self, situation: &str) {
        let found = self.git(&["status", "--porcelain"]).ok().stdout;
        let oracle = self.peek(&["-c", "core.untrackedCache=false", "status", "--porcelain"]).ok().stdout;
        assert_eq!(found, oracle, "git status, after {situation}");
    }

    /// A checkpoint must hold what git, with no cache of any kind, finds on the disk.
    #[track_caller]
    pub fn assert_checkpoint_is_true(&self, situation: &str) {
        let record = text(&self.milestone(&["checkpoint"]).json()["oid"]);
        let listings = self.sh(&format!(
            r#"
            git() {{ command git -c core.fsmonitor=false -c core.untrackedCache=false -c core.splitIndex=false "$@"; }}
            git ls-tree -r {record}:files
            echo ===
            entries=$(git ls-files --stage)
            export GIT_INDEX_FILE="$TMPDIR/oracle"; rm -f "$GIT_INDEX_FILE"
            [ -z "$entries" ] || printf '%s\n' "$entries" | git update-index --index-info
            git add -A
            git ls-tree -r "$(git write-tree)"
            "#
        ));
        let (found, oracle) = listings.split_once("===").unwrap();
        assert_eq!(found.trim(), oracle.trim(), "the checkpoint, after {situation}");
    }

    /// Runs each script, and checks git and a checkpoint after it.
    #[track_caller]
    pub fn check_steps(&self, scripts: &[&str]) {
        for script in scripts {
            self.sh(script);
            self.assert_status_is_true(script);
            self.assert_checkpoint_is_true(script);
        }
    }
}
