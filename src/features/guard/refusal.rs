//! Whether git is going to refuse a command, or leave the files alone. Then the guard saves all the same, but says nothing.

use anyhow::Result;

use super::command::GitCommand;
use super::files_at_risk::Survey;
use super::threat::Loss;
use crate::base::BytePath;
use crate::base::platform::{COARSEST_TICK, FileStat};
use crate::git::{PathPatterns, Pathspec};

impl Survey<'_> {
    pub fn comes_to_nothing(&self, command: &GitCommand) -> Result<bool> {
        let (arguments, state) = (command.sorted_arguments(), &self.scanned.snapshot.state);
        if arguments.has(&["--abort", "--skip"]) && state.operation.is_none() {
            return Ok(true);
        }
        Ok(self.is_index_locked_by_another()
            || match command.subcommand.as_str() {
                "checkout" | "restore" => self.has_unknown_path()?,
                "rm" => !arguments.has(&["--ignore-unmatch"]) && self.has_unknown_path()?,
                "checkout-index" => {
                    arguments.has(&["--prefix", "--temp"])
                        || (self.threat.paths.is_empty() && !arguments.has(&["-a", "--all", "--stdin"]))
                }
                "read-tree" => {
                    arguments.has(&["-n", "--dry-run"]) || self.threat.incoming.len() < arguments.operands.len()
                }
                _ => false,
            })
    }

    /// The command's own lock would be new.
    fn is_index_locked_by_another(&self) -> bool {
        let lock = || FileStat::of_path(&self.repo.index_path().with_added_extension("lock"));
        matches!(self.threat.loss, Loss::Staged | Loss::Edits)
            && lock().is_ok_and(|lock| lock.modified < self.scanned.started - 2 * COARSEST_TICK)
    }

    /// Git refuses all paths if one of them matches nothing that it knows.
    fn has_unknown_path(&self) -> Result<bool> {
        let (repo, state) = (self.repo, &self.scanned.snapshot.state);
        let mut known = [&state.index.0[..], &self.incoming_trees()?].concat();
        known.push(repo.tree_of(state.head.commit)?);
        'paths: for path in &self.threat.paths {
            let path = BytePath::from(path.as_encoded_bytes());
            if known.iter().any(|tree| repo.find(*tree, &self.prefix.join(&path)).is_ok_and(|found| found.is_some())) {
                continue;
            }
            let pattern = Pathspec::new(repo, &PathPatterns { directory: self.prefix.clone(), patterns: vec![path] })?;
            for tree in &known {
                if pattern.is_all() || !repo.leaves(*tree, &pattern)?.is_empty() {
                    continue 'paths;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }
}
