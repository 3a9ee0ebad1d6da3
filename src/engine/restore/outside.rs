//! The part of a plan that is about files outside the worktree.

use super::plan::{LeftAlone, Plan};
use crate::engine::store::Record;
use crate::engine::store::outside::OutsideFile;
use crate::git::Repo;

impl Plan {
    /// Makes a file outside the worktree this version again. The safety checkpoint will hold today's.
    pub fn restore_outside(&mut self, repo: &Repo, wanted: &OutsideFile) {
        let reason = match OutsideFile::look(repo, &wanted.path) {
            Ok(now) if now == *wanted => return,
            Ok(_) if wanted.version.as_ref().is_some_and(|version| !version.is_held(repo)) => {
                "its copy is no longer held".to_owned()
            }
            Ok(now) => return self.effect.outside.push([now, wanted.clone()]),
            Err(error) => format!("what is there now cannot be saved: {error:#}"),
        };
        self.left_alone.push(LeftAlone::new(&wanted.path, reason));
    }

    /// Takes back what the restore after a safety checkpoint did outside the worktree.
    pub(super) fn return_outside(&mut self, repo: &Repo, safety: &Record) {
        safety.at_risk.outside.iter().for_each(|file| self.restore_outside(repo, file));
    }
}

/// Returns the files that have changed since they were saved, and those that failed. Safe to repeat.
pub fn apply(repo: &Repo, changes: &[[OutsideFile; 2]]) -> [Vec<LeftAlone>; 2] {
    let [mut overtaken, mut failed] = [Vec::new(), Vec::new()];
    for [saved, wanted] in changes {
        let outcome = OutsideFile::look(repo, &saved.path).and_then(|now| {
            if now == *saved {
                return wanted.put_back(repo);
            }
            overtaken.extend((now != *wanted).then(|| LeftAlone::new(&saved.path, "it changed while the restore ran")));
            Ok(())
        });
        failed.extend(outcome.err().map(|error| LeftAlone::new(&saved.path, format!("{error:#}"))));
    }
    [overtaken, failed]
}
