//! Random work, with real git as the oracle. A failure repeats under the same test name.
//!
//! `GIT_MILESTONE_TEST_SEED=<n>` runs other sequences.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use fastrand::Rng;

use super::common::*;
use crate::support::{Repo, text};

// Few names, so that files, directories and symlinks keep taking each other's places. `d.x` and
// `d0` sort on either side of `d/` in a tree.
const NAMES: [&str; 6] = ["a.txt", "d", "d.x", "d0", "dir", "é f"];

struct Worker {
    repo: Repo,
    rng: Rng,
}

impl Worker {
    fn new_path(&mut self) -> String {
        let depth = [1, 1, 2, 2, 3][self.rng.usize(..5)];
        let names: Vec<_> = (0..depth).map(|_| NAMES[self.rng.usize(..NAMES.len())]).collect();
        names.join("/")
    }

    fn existing_path(&mut self) -> Option<String> {
        let files: Vec<_> = self.repo.files().into_keys().collect();
        self.rng.choice(files).map(|path| path.to_str().unwrap().into())
    }

    fn content(&mut self) -> Vec<u8> {
        match self.rng.u8(..5) {
            0 => Vec::new(),
            1 => noise(self.rng.usize(1..3000)),
            2 => format!("{}\r\nmixed\n", self.rng.u8(..)).into(),
            _ => format!("{}\n", self.rng.u8(..10)).into(),
        }
    }

    /// Removes whatever stands at `path` or in the way of its directories, and creates those.
    fn clear(&self, path: &str) {
        let path = Path::new(path);
        let mut ancestors: Vec<_> = path.ancestors().collect();
        ancestors.pop();
        for place in ancestors.into_iter().rev() {
            if self.repo.path(place).symlink_metadata().is_ok_and(|found| place == path || !found.is_dir()) {
                self.repo.remove(place);
            }
        }
        std::fs::create_dir_all(self.repo.path(path).parent().unwrap()).unwrap();
    }

    fn step(&mut self) {
        let fresh = self.new_path();
        let old = self.existing_path().unwrap_or_else(|| fresh.clone());
        let content = self.content();
        let file = self.repo.path(&old).symlink_metadata().ok().filter(|found| found.is_file());
        let action = self.rng.u8(..14);
        println!("action {action} on {old:?} or {fresh:?}");
        let git = |arguments: &[&str]| drop(self.repo.git(arguments).ok());
        match (action, file) {
            (0 | 1, Some(_)) => _ = self.repo.write(old, content),
            (2, Some(file)) => _ = self.repo.chmod(old, file.permissions().mode() ^ 0o111),
            (3, _) => self.clear(&old),
            (4, _) => {
                self.clear(&fresh);
                symlink(old, self.repo.path(fresh)).unwrap();
            }
            (5 | 6, Some(_)) => git(&["add", "--", &old]),
            (7, Some(_)) => git(&["add", "-N", "--", &old]),
            (8, _) => git(&["rm", "-qrf", "--cached", "--ignore-unmatch", "--", &old]),
            (9, _) => git(&["add", "-A"]),
            (10, _) => git(&["commit", "-q", "--allow-empty", "-m", "Work"]),
            _ => {
                self.clear(&fresh);
                self.repo.write(fresh, content);
            }
        }
    }

    fn work(&mut self) {
        for _ in 0..self.rng.usize(2..8) {
            self.step();
        }
    }
}

fn check(seed: u64, setup: &str) {
    let seed = std::env::var("GIT_MILESTONE_TEST_SEED").map_or(seed, |text| seed + 4 * text.parse::<u64>().unwrap());
    let repo = Repo::new();
    repo.sh(setup);
    let mut worker = Worker { repo: repo.clone(), rng: Rng::with_seed(seed) };
    let mut snapshots = Vec::new();
    for round in 0..10 {
        println!("round {round}");
        worker.work();
        let state = repo.state();
        let id = if worker.rng.bool() {
            let name = format!("round-{round}");
            let id = text(&repo.save(&name)["id"]);
            assert_tree_matches_git(&repo, &name);
            id
        } else {
            repo.checkpoint()
        };
        repo.assert_state(&state);
        snapshots.push((id, state));

        worker.work();
        // Random steps can cancel out, and then there would be nothing to rewind.
        let state = repo.write(format!("round-{round}"), "new").state();
        repo.rewind(&[]).ok();
        repo.assert_files(&snapshots[round].1);
        repo.rewind(&["--redo"]).ok();
        repo.assert_state(&state);
    }
    repo.sh(COLLECT_GARBAGE);
    worker.rng.shuffle(&mut snapshots);
    for (id, state) in snapshots {
        repo.milestone(&["restore", &id, "--head"]).ok();
        repo.assert_state(&state);
    }
    repo.fsck();
}

#[test]
fn random_work() {
    check(1, "");
}

#[test]
fn other_random_work() {
    check(2, "");
}

#[test]
fn random_work_with_line_ending_conversion() {
    check(3, "git config core.autocrlf true");
}

#[test]
fn random_work_with_a_split_index() {
    check(4, "git config core.splitIndex true");
}
