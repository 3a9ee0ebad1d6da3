//! Finishing what automatic snapshots leave undone: running the user's filters.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Snapshot, refuse_pipes};
use crate::base::{BytePath, Fault, Unit};
use crate::git::{ATTRIBUTES_FILE, Attributes, Item, Repo, TreeId};

/// A file whose raw bytes stand in for what `git add` would store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unconverted {
    pub path: BytePath,
    pub has_filter: bool,
}

impl Snapshot {
    /// Exactly the tree that `git add -A` would have staged. It runs external filters.
    pub fn staged_tree(&self, repo: &Repo) -> Result<TreeId> {
        let files = self.state.files;
        if self.unconverted.is_empty() {
            return Ok(files.staged);
        }
        let directories = self.unconverted.iter().flat_map(|file| file.path.parents()).chain([&b""[..]]);
        let rule_files: BTreeSet<_> = directories.map(|path| BytePath::from(path).join(ATTRIBUTES_FILE)).collect();
        refuse_pipes(repo.root()?, &Vec::from_iter(rule_files))?;
        let attributes = Attributes::new(repo)?;
        let mut edits = Vec::new();
        let _phase = repo.caller.progress.begin("Running filters", Unit::Files, Some(self.unconverted.len() as u64));
        for Unconverted { path, has_filter } in &self.unconverted {
            let Some(raw) = repo.find_leaf(files.staged, path)? else { continue };
            if repo.index_entry(&self.state.index, path)?.is_overlooked() {
                continue;
            }
            // Without its filter an encrypted file would be published as plain text.
            if *has_filter && !attributes.conversion(path)?.needs_filter() {
                return Err(Fault::Conflict.error(
                    format!("{path} had a filter when this snapshot was taken, and has none now"),
                    "bring back its line in .gitattributes and the filter's config, then run the command again",
                ));
            }
            edits.push((path.clone(), Some(Item { oid: repo.clean(path, raw.oid)?, ..raw })));
            repo.caller.progress.advance(1);
        }
        repo.edit_tree(files.staged, &edits)
    }
}
