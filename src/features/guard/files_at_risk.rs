//! Which files a command's arguments say it will destroy. That decides what the user is told, and which
//! files come first in the budget for spare copies. Nothing else depends on its being right.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;

use anyhow::Result;

use super::command::GitCommand;
use super::threat::{Loss, Threat};
use crate::base::BytePath;
use crate::engine::snapshot::{Scanned, SkipReason};
use crate::engine::spare::{Forecast, obstacle_to};
use crate::git::{Change, Folding, Layer, Mode, ObjectKind, PathPatterns, Pathspec, Repo, TreeId, unquote};

pub struct Survey<'a> {
    pub repo: &'a Repo,
    pub scanned: &'a Scanned,
    pub threat: &'a Threat,
    /// The directory that the command's paths are relative to.
    pub prefix: &'a BytePath,
}

impl Survey<'_> {
    /// How many of the snapshot's files are about to lose work, and which other places are about to go.
    pub fn foresee(&self, command: &GitCommand) -> Result<(usize, Forecast)> {
        if self.threat.loss == Loss::Cleaned && command.sorted_arguments().has(&["-i", "--interactive"]) {
            // Its files can be edited while git waits for an answer, and only spare copies follow that.
            let mut forecast = self.unheld(command)?;
            let is_in_snapshot = |path: &BytePath| {
                self.repo.find(self.scanned.snapshot.state.files.disk, path).is_ok_and(|found| found.is_some())
            };
            forecast.untracked.extend(self.cleaned(command)?.into_iter().filter(is_in_snapshot));
            forecast.untracked.sort();
            return Ok((0, forecast));
        }
        Ok((self.lost_work(command)?.len(), self.unheld(command)?))
    }

    /// The ignored and the skipped paths that are about to be deleted or overwritten.
    fn unheld(&self, command: &GitCommand) -> Result<Forecast> {
        let Scanned { ignored, snapshot, .. } = self.scanned;
        let is_worth_saving = |reason| !matches!(reason, SkipReason::Unreadable | SkipReason::UnsafeName);
        let skipped: Vec<&BytePath> = snapshot
            .skipped
            .iter()
            .filter(|skipped| is_worth_saving(skipped.reason))
            .map(|skipped| &skipped.path)
            .collect();
        let ignored: Vec<&BytePath> = ignored.iter().map(|(path, _)| path).collect();
        if ignored.is_empty() && skipped.is_empty() {
            return Ok(Default::default());
        }
        let mut new_files = Vec::new();
        let files_at_risk = match self.threat.loss {
            Loss::Everything => BTreeSet::from([BytePath::default()]),
            Loss::Cleaned
                if skipped.is_empty() && !command.sorted_arguments().has(&["-x", "-X", "-e", "--exclude"]) =>
            {
                BTreeSet::new()
            }
            Loss::Cleaned => self.cleaned(command)?,
            _ => self.overwritten(&mut new_files)?,
        };
        let folding = self.repo.folding();
        let ignored = overlap(&files_at_risk, &ignored, folding);
        let untracked = overlap(&files_at_risk, &skipped, folding)
            .into_iter()
            .filter(|path| ignored.binary_search(path).is_err())
            .collect();
        Ok(Forecast { ignored, untracked, new_files })
    }

    /// Asks git what the same `clean` would remove.
    pub fn cleaned(&self, command: &GitCommand) -> Result<BTreeSet<BytePath>> {
        let is_end = |word: &OsString| word == "--" || word == "--end-of-options";
        let (options, paths) =
            command.arguments.split_at(command.arguments.iter().position(is_end).unwrap_or(command.arguments.len()));
        // None of the user's arguments may turn this dry run into a real one.
        let options = options.iter().filter(|word| !word.as_encoded_bytes().starts_with(b"--no-d"));
        let git = self.repo.git(["-c", "core.quotePath=false", "clean", "--dry-run"]).args(options);
        let git = git.args(["--dry-run", "--no-quiet", "--no-interactive"]).args(paths).env("LC_ALL", "C");
        let listed = git.current_dir(&self.repo.root()?.join(self.prefix.as_path())).outcome()?.stdout;
        let path = |line: &[u8]| Some(resolved(self.prefix, &unquote(line.strip_prefix(b"Would remove ")?)?));
        Ok(listed.split(|&byte| byte == b'\n').filter_map(path).collect())
    }

    /// What is on disk where git is going to write a file that is not there now. It adds the paths that have
    /// no file to `new_files`.
    fn overwritten(&self, new_files: &mut Vec<BytePath>) -> Result<BTreeSet<BytePath>> {
        let (repo, root) = (self.repo, self.repo.root()?);
        let state = &self.scanned.snapshot.state;
        let staged = state.index.get(Layer::Staged);
        let mut arrivals: Vec<_> = self.incoming_trees()?.into_iter().map(|tree| (staged, tree)).collect();
        // A tracked file may have been deleted, or have become a directory.
        arrivals.extend((self.threat.loss == Loss::Edits).then_some((state.files.staged, staged)));
        let mut files_at_risk = BTreeSet::new();
        for (here, tree) in arrivals {
            let is_new_file = |change: &Change| {
                change.before.is_none() && change.after.is_some_and(|item| item.mode != Mode::Gitlink)
            };
            for added in repo.diff_trees(here, tree, &self.pathspec())?.into_iter().filter(is_new_file) {
                let obstacle = obstacle_to(root, &added.path);
                new_files
                    .extend(obstacle.as_ref().is_none_or(|found| !found.is_file_at(&added.path)).then_some(added.path));
                files_at_risk.extend(obstacle.map(|found| found.path));
            }
        }
        Ok(files_at_risk)
    }

    pub fn incoming_trees(&self) -> Result<Vec<TreeId>> {
        let tree = |&oid| match self.repo.header(oid) {
            Some((ObjectKind::Tree, _)) => Ok(self.repo.tree_id(oid)),
            _ => self.repo.tree_of(Some(oid)),
        };
        self.threat.incoming.iter().map(tree).collect()
    }

    /// Errs toward everything.
    pub fn pathspec(&self) -> Pathspec {
        let patterns = self.threat.paths.iter().map(|path| path.as_encoded_bytes().into()).collect();
        Pathspec::new(self.repo, &PathPatterns { directory: self.prefix.clone(), patterns }).unwrap_or_default()
    }
}

/// A relative path as seen from the worktree's root.
pub fn resolved(directory: &BytePath, path: &[u8]) -> BytePath {
    path.split(|&byte| byte == b'/').fold(directory.clone(), |path, name| match name {
        b"" | b"." => path,
        b".." => path.split_name().0.into(),
        name => path.join(name),
    })
}

/// The places that lie in both lists, each of which stands for everything below its paths too.
fn overlap(files_at_risk: &BTreeSet<BytePath>, unheld: &[&BytePath], folding: Folding) -> Vec<BytePath> {
    let at_risk: HashSet<_> = files_at_risk.iter().map(|path| folding.key(path)).collect();
    let places: HashSet<_> = unheld.iter().map(|path| folding.key(path)).collect();
    let is_at = |set: &HashSet<Cow<'_, [u8]>>, place: &[u8]| set.contains(&*folding.key(place));
    let is_below = |set, path: &BytePath| [&b""[..]].into_iter().chain(path.parents()).any(|place| is_at(set, place));
    let whole = unheld.iter().copied().filter(|path| is_at(&at_risk, path) || is_below(&at_risk, path));
    let parts = files_at_risk.iter().filter(|path| !is_at(&places, path) && is_below(&places, path));
    whole.chain(parts).cloned().collect::<BTreeSet<_>>().into_iter().collect()
}
