//! Whether git is going to refuse a command, or leave the files alone. Then the guard saves all the same, but says nothing.

use anyhow::Result;

use super::command::GitCommand;
use super::files_at_risk::{Survey, resolved};
use super::threat::Loss;
use crate::base::BytePath;
use crate::base::platform::{COARSEST_TICK, FileStat};
use crate::git::{Layer, PathPatterns, Pathspec};

impl Survey<'_> {
    pub fn comes_to_nothing(&self, command: &GitCommand) -> Result<bool> {
        let (arguments, state) = (command.sorted_arguments(), &self.scanned.snapshot.state);
        if arguments.has(&["--abort", "--skip"]) && state.operation.is_none() {
            return Ok(true);
        }
        Ok(self.is_index_locked_by_another()
            || match command.subcommand.as_str() {
                "checkout" | "restore" => {
                    let settles =
                        ["--ours", "--theirs", "-m", "--merge", "--conflict", "-f", "--force", "--ignore-unmerged"];
                    self.has_unknown_path()? || (!arguments.has(&settles) && self.names_a_conflict()?)
                }
                "rm" => {
                    (!arguments.has(&["--ignore-unmatch"]) && self.has_unknown_path()?)
                        || (!arguments.has(&["-r"]) && self.names_a_directory()?)
                }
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

    /// Whether a path that is to come from the index has no one version there.
    fn names_a_conflict(&self) -> Result<bool> {
        let index = &self.scanned.snapshot.state.index;
        if self.threat.paths.is_empty() || !self.threat.incoming.is_empty() {
            return Ok(false);
        }
        let sides = [Layer::Ours, Layer::Theirs].map(|side| self.repo.leaves(index.get(side), &self.pathspec()));
        sides.into_iter().try_fold(false, |found, files| Ok(found || !files?.is_empty()))
    }

    fn names_a_directory(&self) -> Result<bool> {
        let staged = self.scanned.snapshot.state.index.get(Layer::Staged);
        self.threat.paths.iter().map(|path| resolved(self.prefix, path.as_encoded_bytes())).try_fold(
            false,
            |found, path| {
                Ok(found
                    || path.is_empty()
                    || self.repo.find(staged, &path)?.is_some_and(|item| item.as_tree().is_some()))
            },
        )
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
