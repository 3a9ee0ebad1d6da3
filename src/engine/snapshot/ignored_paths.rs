//! The names of the ignored paths that existed when a snapshot was taken. Without them a restore cannot
//! tell an ignored file that was there from one that a later checkout brought.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Snapshot;
use crate::base::BytePath;
use crate::git::{Folding, Item, Repo, nul_separated};

/// In [`Snapshot::ignore_rules`].
const FILE: &str = "present";
/// A longer list would cost every checkpoint more than it is worth.
const MAX_PATHS: usize = 10_000;

/// A directory ends in a slash, and stands for everything below it.
pub struct IgnoredPaths {
    keys: Option<BTreeSet<Vec<u8>>>,
    folding: Folding,
}

impl IgnoredPaths {
    pub fn of(repo: &Repo, snapshot: &Snapshot) -> Result<IgnoredPaths> {
        let content = repo.find_leaf(snapshot.ignore_rules, FILE.as_bytes())?.map(|file| repo.read(file.oid));
        let folding = repo.folding();
        let keys = |content: Vec<u8>| nul_separated(&content).map(|path| folding.key(path).into_owned()).collect();
        Ok(IgnoredPaths { keys: content.transpose()?.map(keys), folding })
    }

    /// True only if the snapshot knows that no ignored file was at this path.
    pub fn rule_out(&self, path: &BytePath) -> bool {
        let path = BytePath(self.folding.key(path).into_owned());
        let mut directories = path.parents().map(|parent| &path[..=parent.len()]);
        self.keys
            .as_ref()
            .is_some_and(|known| !known.contains(&path[..]) && !directories.any(|place| known.contains(place)))
    }
}

impl Snapshot {
    /// Notes every ignored path that exists, and whether it is a directory. Too long a list leaves the snapshot as
    /// it is.
    pub fn note_ignored_paths<'a>(
        &mut self,
        repo: &Repo,
        paths: impl IntoIterator<Item = (&'a BytePath, bool)>,
    ) -> Result<()> {
        let paths: BTreeSet<_> = paths.into_iter().take(MAX_PATHS + 1).collect();
        if paths.len() <= MAX_PATHS {
            let content: Vec<u8> = paths
                .into_iter()
                .flat_map(|(path, is_dir)| path.iter().copied().chain(is_dir.then_some(b'/')).chain([0]))
                .collect();
            let file = Item::file(repo.write_blob(content)?);
            self.ignore_rules = repo.edit_tree(self.ignore_rules, &[(FILE.into(), Some(file))])?;
        }
        Ok(())
    }
}
