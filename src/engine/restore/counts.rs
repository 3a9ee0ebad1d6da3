//! How many lines a restore changes in each file.

use std::collections::HashMap;

use super::FileChange;
use crate::base::BytePath;
use crate::git::{FileDiff, Repo};

const MAX_FILES: usize = 500;

/// Empty for more than 500 files. Also if counting fails: it writes two small trees, which the restore need not.
pub fn count_lines(repo: &Repo, changes: &[FileChange]) -> HashMap<BytePath, FileDiff> {
    if changes.is_empty() || changes.len() > MAX_FILES {
        return HashMap::new();
    }
    // A dry run does not store the ignored files that are in its way.
    let changes: Vec<_> = changes.iter().filter(|change| change.before.is_none_or(|item| repo.has(item.oid))).collect();
    let side = |pick: fn(&FileChange) -> _| {
        repo.edit_tree(None, &changes.iter().map(|change| (change.path.clone(), pick(change))).collect::<Vec<_>>())
    };
    let files =
        side(|change| change.before).and_then(|from| repo.file_diffs(from, side(|change| change.after)?, false));
    files.unwrap_or_default().into_iter().map(|file| (file.path.clone(), file)).collect()
}
