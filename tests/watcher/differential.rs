//! Thousands of random file operations, with the watcher killed and restarted along the way. Git and
//! checkpoints must always find what git finds with no fsmonitor at all.
//!
//! `GIT_MILESTONE_TEST_SEED=<n>` runs another sequence.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::helpers::*;

const ROUNDS: usize = 70;
const DIRECTORIES: [&str; 4] = ["a", "b", "out", "é x"];
const FILES: [&str; 5] = ["f", "g", "h.log", "a", "out"];
const RULES: [&str; 6] = ["", "out/\n", "*.log\n", "!out/\n", "/b\n*.log\n", "a/\n!*.log\n"];

struct Operator {
    random: Rng,
    root: PathBuf,
    /// Counts the writes. Each gets a time of its own, long past, so that git never doubts its index.
    clock: u64,
}

impl Operator {
    fn directory(&mut self, least_depth: usize) -> PathBuf {
        let depth = self.random.usize(least_depth..=3);
        let mut path = self.root.clone();
        for _ in 0..depth {
            // Stopping at a link keeps every operation inside the worktree.
            if path.is_symlink() {
                break;
            }
            path.push(self.random.choice(DIRECTORIES).unwrap());
        }
        path
    }

    fn file(&mut self) -> PathBuf {
        self.directory(0).join(self.random.choice(FILES).unwrap())
    }

    fn write(&mut self, path: PathBuf, content: &str) -> std::io::Result<()> {
        self.clock += 1;
        fs::create_dir_all(path.parent().unwrap())?;
        let mut file = fs::File::create(path)?;
        file.write_all(content.as_bytes())?;
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000 + self.clock))
    }

    /// Fails if the random paths do not suit the operation.
    fn operate(&mut self) -> std::io::Result<()> {
        let (file, content) = (self.file(), format!("{}\n", self.clock));
        match self.random.usize(..100) {
            0..45 => self.write(file, &content),
            45..52 => {
                let temporary = file.with_file_name("saving");
                self.write(temporary.clone(), &content).and_then(|()| fs::rename(temporary, file))
            }
            52..64 => fs::remove_file(file),
            64..72 => fs::rename(file, self.file()),
            72..84 => fs::rename(self.directory(1), self.directory(1)),
            84..87 => fs::remove_dir_all(self.directory(1)),
            87..90 => fs::create_dir_all(self.directory(1)),
            90..92 => symlink("nowhere/at/all", file),
            92..94 if file.is_file() => {
                fs::set_permissions(file, fs::Permissions::from_mode(self.random.choice([0o644, 0o755]).unwrap()))
            }
            94..97 => {
                let (outside, directory) = (self.root.with_file_name("outside"), self.directory(1));
                fs::rename(&outside, &directory).or_else(|_| fs::rename(&directory, &outside))
            }
            97 => {
                let (path, rules) = (self.directory(0).join(".gitignore"), self.random.choice(RULES).unwrap());
                self.write(path, rules)
            }
            _ => fs::remove_file(self.directory(0).join(".gitignore")),
        }
    }
}

fn run(seed: u64) {
    let seed = std::env::var("GIT_MILESTONE_TEST_SEED").map_or(seed, |text| seed + 2 * text.parse::<u64>().unwrap());
    let repo = Watched::new();
    let mut operator = Operator { random: Rng::with_seed(seed), root: repo.root.clone(), clock: 0 };
    let mut random = operator.random.fork();
    let (mut is_up, mut operations, mut exact_answers) = (true, 0, 0);
    for round in 0..ROUNDS {
        // Held still, the watcher finds a whole batch of events about paths that have long moved on.
        let frozen = (is_up && random.usize(..4) == 0).then(|| repo.freeze());
        let target = operations + random.choice([1, 3, 10, 30, 80]).unwrap();
        while operations < target {
            operations += usize::from(operator.operate().is_ok());
        }
        drop(frozen);
        let script = match random.usize(..20) {
            0 => "git add -A",
            1 => "git add -Af && git commit -qm Step --allow-empty",
            2 => "git add -u",
            3 => "git reset -q",
            4 => "git reset -q --hard",
            5 => "git rm -rqf --cached --ignore-unmatch out",
            6 => "echo out/ >.git/info/exclude",
            7 => ": >.git/info/exclude",
            _ => "",
        };
        if !is_up && random.bool() {
            repo.start();
            is_up = true;
        } else if is_up && random.usize(..15) == 0 {
            exact_answers += repo.number("exact_answers");
            repo.kill();
            is_up = false;
        }
        if !script.is_empty() {
            repo.sh(script);
        }
        let situation = format!("round {round} of seed {seed} ({script})");
        // Not both every time, so that their tokens differ in age.
        let checks = random.usize(..4);
        if checks != 0 {
            repo.assert_status_is_true(&situation);
        }
        if checks != 1 {
            repo.assert_checkpoint_is_true(&situation);
        }
    }
    exact_answers += if is_up { repo.number("exact_answers") } else { 0 };
    assert!(operations > 1000, "only {operations} operations");
    assert!(exact_answers > 20, "only {exact_answers} answers were lists of paths");
}

#[test]
fn one_sequence() {
    run(0);
}

#[test]
fn another_sequence() {
    run(1);
}
