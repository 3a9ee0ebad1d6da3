//! Which of a snapshot's files hold uncommitted work that a command is about to destroy. The guard's line counts them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::command::GitCommand;
use super::files_at_risk::{Survey, resolved};
use super::threat::Loss;
use crate::base::BytePath;
use crate::engine::actions::files_of;
use crate::git::{Change, Layer, Mode, Pathspec};

impl Survey<'_> {
    pub fn lost_work(&self, command: &GitCommand) -> Result<BTreeSet<BytePath>> {
        let arguments = command.sorted_arguments();
        let is_unforced_loss = match command.subcommand.as_str() {
            "rm" => !arguments.has(&["--cached"]),
            "stash" => {
                matches!(arguments.action(), "" | "push" | "save")
                    && !arguments.has(&["-u", "--include-untracked", "-a", "--all"])
            }
            _ => false,
        };
        if (self.threat.loss == Loss::Nothing && !is_unforced_loss)
            || (self.threat.loss == Loss::Cleaned && arguments.has(&["-X"]))
        {
            return Ok(BTreeSet::new());
        }
        let (repo, state) = (self.repo, &self.scanned.snapshot.state);
        let (committed, staged) = (repo.tree_of(state.head.commit)?, state.index.get(Layer::Staged));
        let paths = if command.subcommand == "mv" { Pathspec::all() } else { self.pathspec() };
        let written = |changes: Vec<Change>| -> BTreeSet<BytePath> {
            let is_file = |change: &Change| change.after.is_some_and(|item| item.mode != Mode::Gitlink);
            changes.into_iter().filter(is_file).map(|change| change.path).collect()
        };
        let on_disk = repo.diff_trees(staged, files_of(repo, state)?, &paths)?;
        let in_index = written(repo.diff_trees(committed, staged, &paths)?);
        if self.threat.loss == Loss::Staged && command.subcommand == "read-tree" && arguments.has(&["-u"]) {
            return Ok(in_index);
        }
        if self.threat.loss == Loss::Staged {
            return Ok(on_disk.into_iter().map(|change| change.path).filter(|path| in_index.contains(path)).collect());
        }
        let entry = |path: &BytePath| repo.index_entry(&state.index, path).unwrap_or_default();
        let (mut edited, untracked): (BTreeSet<_>, BTreeSet<_>) =
            written(on_disk).into_iter().partition(|path| entry(path).item().is_some());
        if self.threat.loss == Loss::Edits && !arguments.has(&["--ignore-skip-worktree-bits"]) {
            edited.retain(|path| entry(path).get(Layer::SkipWorktree).is_none());
        }
        let incoming = self.incoming_trees()?;
        // Git needs the place for a file, or for a directory.
        let is_in_the_way = |path: &BytePath| {
            incoming.iter().chain([&staged]).any(|&tree| {
                let at = |place: &[u8]| repo.find_spellings(tree, place).unwrap_or_default();
                !at(path).is_empty() || path.parents().flat_map(at).any(|(_, item)| item.mode != Mode::Tree)
            })
        };
        Ok(match (self.threat.loss, command.subcommand.as_str()) {
            (Loss::Cleaned, _) => self.among_cleaned(command, untracked)?,
            (Loss::Everything, _) => &(&edited | &untracked) | &in_index,
            (Loss::Nothing, "stash") => untracked.into_iter().filter(is_in_the_way).collect(),
            // Unforced, it removes a conflicted file whatever is in it.
            (Loss::Nothing, _) => {
                let is_a_side = |path: &BytePath| {
                    repo.find_leaf(state.files.staged, path).is_ok_and(|file| entry(path).0.contains(&file))
                };
                edited.into_iter().filter(|path| entry(path).get(Layer::Staged).is_none() && !is_a_side(path)).collect()
            }
            (_, "mv") => &(&(&edited | &untracked) | &in_index) & &self.destinations(),
            // These keep the edits that are not staged, and refuse if such a file has staged ones too.
            (_, subcommand) if arguments.has(&["--merge"]) && subcommand == "reset" || merges_back(subcommand) => {
                let conflicted = edited.iter().filter(|path| entry(path).get(Layer::Staged).is_none()).cloned();
                if edited.is_disjoint(&in_index) { conflicted.chain(in_index).collect() } else { BTreeSet::new() }
            }
            (_, subcommand) => {
                let keeps_index = match subcommand {
                    "restore" => !arguments.has(&["-S", "--staged"]),
                    "checkout" => incoming.is_empty(),
                    other => other == "checkout-index",
                };
                let staged_work = in_index.into_iter().filter(|_| !keeps_index);
                edited.into_iter().chain(untracked.into_iter().filter(is_in_the_way)).chain(staged_work).collect()
            }
        })
    }

    fn among_cleaned(&self, command: &GitCommand, mut untracked: BTreeSet<BytePath>) -> Result<BTreeSet<BytePath>> {
        let (arguments, index) = (command.sorted_arguments(), &self.scanned.snapshot.state.index);
        if arguments.has(&["-e", "--exclude"]) && !untracked.is_empty() {
            let cleaned = self.cleaned(command)?;
            untracked.retain(|path| path.parents().chain([&path[..]]).any(|place| cleaned.contains(place)));
        } else if self.threat.paths.is_empty() {
            let is_entered = |directory: &[u8]| {
                arguments.has(&["-d"])
                    || directory.is_empty()
                    || index.0.iter().any(|layer| self.repo.find(*layer, directory).is_ok_and(|found| found.is_some()))
            };
            untracked.retain(|path| path.is_within(self.prefix) && is_entered(path.split_name().0));
        }
        Ok(untracked)
    }

    /// Where `git mv` puts the files that it knows.
    fn destinations(&self) -> BTreeSet<BytePath> {
        let mut paths: Vec<_> =
            self.threat.paths.iter().map(|path| resolved(self.prefix, path.as_encoded_bytes())).collect();
        let (last, state) = (paths.pop().unwrap_or_default(), &self.scanned.snapshot.state);
        let is_directory = self.repo.root().is_ok_and(|root| root.join(last.as_path()).is_dir());
        paths.retain(|path| self.repo.index_entry(&state.index, path).is_ok_and(|entry| entry.item().is_some()));
        paths.iter().map(|path| if is_directory { last.join(path.split_name().1) } else { last.clone() }).collect()
    }
}

/// Whether the command's `--abort` and `--skip` are a `git reset --merge`.
fn merges_back(subcommand: &str) -> bool {
    matches!(subcommand, "merge" | "cherry-pick" | "revert")
}
