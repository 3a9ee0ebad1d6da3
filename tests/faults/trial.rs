//! Running one command over and over on a fresh copy of a repository, failing at another write each time.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::intercept::{self, Action, Call, Verdict, intercept};
use crate::support::{Cmd, Files, Output, Repo, skip};

const WRITES: [Action; 4] = [Action::Create, Action::Write, Action::Rename, Action::Remove];
const SAMPLE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Kill,
    /// This write and every later one that needs space fail.
    DiskFull,
    /// Only this write fails, which shows whether its error is overlooked.
    DiskFullOnce,
}

/// A repository with snapshots that no fault may harm.
pub struct Trial {
    pub repo: Repo,
    /// Ids or names, each with the files that restoring it must give.
    pub earlier: Vec<(String, Files)>,
}

impl Trial {
    /// A milestone, a checkpoint, and since then changes of every kind, some of them staged.
    pub fn new() -> Trial {
        let repo = Repo::new();
        repo.write("a.txt", "first\n").write("notes/one", "1\n").save("first");
        let mut earlier = vec![("first".to_owned(), repo.files())];
        repo.sh("echo second >a.txt; git add a.txt; rm -r dir notes; ln -s a.txt link");
        earlier.push((repo.checkpoint(), repo.files()));
        repo.sh("echo third >a.txt; echo now a file >dir; chmod +x b.txt");
        Trial { repo, earlier }
    }

    /// `check` gets what the command printed, after `next`, the command that the user runs next.
    pub fn run(&self, command: impl Fn(&Repo) -> Cmd, next: &[&str], check: impl Fn(&Repo, &Output)) {
        if !intercept::is_available() {
            return skip("this kernel cannot intercept system calls");
        }
        let (repo, mut writes) = (&self.repo, Vec::new());
        repo.sandbox.command("sh").args(&["-ec", "mkdir .pristine; cp -a ./* .pristine"]).ok();
        let output = intercept(command(repo), &WRITES, |call| {
            writes.push(call.action);
            Verdict::Allow
        });
        assert!(writes.len() > 10, "only {} writes were seen", writes.len());
        self.verify(&output.exited(0), next, &check);

        let is_thorough = std::env::var("GIT_MILESTONE_TEST_FAULTS").is_ok_and(|value| value == "all");
        let (mut random, mut failures, mut tried) = (fastrand::Rng::with_seed(6), Vec::new(), 0);
        for fault in [Fault::Kill, Fault::DiskFull, Fault::DiskFullOnce] {
            let count = writes.iter().filter(|action| fault.can_strike(**action)).count();
            for point in if is_thorough { (0..count).collect() } else { random.choose_multiple(0..count, SAMPLE) } {
                repo.sandbox.command("sh").args(&["-ec", "rm -rf ./*; cp -a .pristine/* ."]).ok();
                let (output, struck) = fault.strike(command(repo), point);
                tried += usize::from(struck.is_some());
                if catch_unwind(AssertUnwindSafe(|| self.verify(&output, next, &check))).is_err() {
                    failures.push(format!("{fault:?} at write {point}, {struck:?}: {}", output.stderr.trim()));
                }
            }
        }
        println!("{tried} faults at {} writes", writes.len());
        assert!(tried > 0 && failures.is_empty(), "{} of {tried} did harm:\n{}", failures.len(), failures.join("\n"));
    }

    fn verify(&self, output: &Output, next: &[&str], check: impl Fn(&Repo, &Output)) {
        let repo = &self.repo;
        assert!(output.status.code().is_none_or(|code| code == 0 || output.stderr.contains("error:")), "{output}");
        repo.git(next).ok();
        let locks = "find .git -name '*.lock' ! -path '*/milestones/*' -o -path '.git/refs/milestones/*.lock'";
        // The lock of a child's timeline stays until that child's next snapshot. Git does not need it.
        let of_children = "^.git/modules/.*/milestones-timeline.lock";
        assert_eq!(repo.sh(&format!("{locks} | sed '\\,{of_children},d'; git fsck --strict --no-dangling")), "");
        check(repo, output);
        assert_eq!(repo.sh(locks), "");
        for (snapshot, files) in &self.earlier {
            repo.milestone(&["restore", snapshot]).ok();
            assert_eq!(&repo.files(), files, "{snapshot}");
        }
    }
}

impl Fault {
    fn can_strike(self, action: Action) -> bool {
        self == Fault::Kill || action != Action::Remove
    }

    fn strike(self, command: Cmd, point: usize) -> (Output, Option<Call>) {
        let (mut passed, mut struck) = (0, None);
        let output = intercept(command, &WRITES, |call| {
            let is_due = self.can_strike(call.action) && passed == point;
            passed += usize::from(self.can_strike(call.action));
            if is_due {
                struck = Some(call.clone());
            }
            match self {
                Fault::Kill if is_due => Verdict::Kill,
                Fault::DiskFullOnce if is_due => Verdict::Fail(libc::ENOSPC),
                Fault::DiskFull if struck.is_some() && self.can_strike(call.action) => Verdict::Fail(libc::ENOSPC),
                _ => Verdict::Allow,
            }
        });
        (output, struck)
    }
}
