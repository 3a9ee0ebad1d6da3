//! Saving files that a snapshot leaves out, when they are about to be destroyed: ignored files within
//! a budget, and large ones by link.

use std::path::Path;

use anyhow::Result;

use crate::platform::FileStat;
use crate::repo::Mode;
use crate::restore::held_path;
use crate::snapshot::{SkipReason, Skipped, store_file};
use crate::text::Text;
use crate::timeline::{HeldFile, Stakes};
use crate::workspace::Workspace;

/// All ignored files together get this many times the budget of one directory.
const OVERALL_FACTOR: usize = 10;
/// Untracked files that a checkpoint had no room for are held by link up to this number.
const MAX_LINKED_FILES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// Ignored files that nothing threatens in particular: only those up to this size are saved.
    SmallOnly(u64),
    /// Ignored files about to be deleted: those over the size limit are held by link.
    Doomed,
    /// Files about to be deleted that are not ignored: all are held by link.
    DoomedUntracked,
}

type Found = (Text, FileStat);

/// Adds these files and directories to `stakes`, and returns what it could not.
pub fn save_files(
    workspace: &Workspace,
    paths: &[Text],
    treatment: Treatment,
    stakes: &mut Stakes,
) -> Result<Vec<Skipped>> {
    let (repo, settings) = (&workspace.repo, &workspace.settings);
    let root = repo.root()?;
    let (max_files, max_size) = (settings.guard.ignored_max_files, settings.guard.ignored_max_size);
    let (max_files, largest_stored) = match treatment {
        Treatment::SmallOnly(size) => (max_files, Some(size)),
        Treatment::Doomed => (max_files, Some(settings.checkpoint.max_file_size)),
        Treatment::DoomedUntracked => (MAX_LINKED_FILES, None),
    };
    let is_stored = |stat: &FileStat| {
        Mode::of_file(stat.mode) == Some(Mode::Symlink) || largest_stored.is_some_and(|limit| stat.size <= limit)
    };
    let cost = |(_, stat): &Found| if is_stored(stat) { stat.size } else { 0 };

    let (mut groups, mut skipped) = (Vec::new(), Vec::new());
    for path in paths {
        let (mut files, mut repositories) = (Vec::new(), Vec::new());
        let is_complete = gather(root, path.clone(), max_files.max(1), &mut files, &mut repositories);
        let size: u64 = files.iter().map(cost).sum();
        if is_complete && (size <= max_size || files.iter().all(|(file, _)| file == path)) {
            skipped.extend(repositories.into_iter().map(|path| Skipped { path, reason: SkipReason::Repository }));
            groups.push((path, size, files));
        } else {
            skipped.push(Skipped { path: path.clone(), reason: SkipReason::OverBudget });
        }
    }
    // What people write by hand, such as `.env`, is small and often hidden.
    groups.sort_by_key(|(path, size, files)| (files.len() > 1, !path.split_name().1.starts_with(b"."), *size));
    let mut files_left = max_files.max(1).saturating_mul(OVERALL_FACTOR);
    let mut bytes_left = max_size.saturating_mul(OVERALL_FACTOR as u64).max(largest_stored.unwrap_or(0));
    let mut edits = Vec::new();
    for (path, size, files) in groups {
        let Some(left) = files_left.checked_sub(files.len()).zip(bytes_left.checked_sub(size)) else {
            skipped.push(Skipped { path: path.clone(), reason: SkipReason::OverBudget });
            continue;
        };
        (files_left, bytes_left) = left;
        for (path, stat) in files {
            if !is_stored(&stat) {
                match (!matches!(treatment, Treatment::SmallOnly(_))).then(|| hold(workspace, &path, &stat)).flatten() {
                    Some(held) => stakes.held.push(held),
                    None => skipped.push(Skipped { path, reason: SkipReason::TooLarge }),
                }
            } else if let Ok(stored) = store_file(repo, &root.join(path.as_path()))? {
                stakes.private.extend(stored.is_private().then(|| path.clone()));
                edits.push((path, Some(stored.item)));
            } else {
                skipped.push(Skipped { path, reason: SkipReason::Unreadable });
            }
        }
    }
    stakes.files = repo.edit_tree(stakes.files, &edits)?;
    stakes.private.sort();
    stakes.held.sort_by(|a, b| a.path.cmp(&b.path));
    skipped.sort();
    Ok(skipped)
}

/// Lists the files at or below `path`. False as soon as there are more than `limit`.
fn gather(root: &Path, path: Text, limit: usize, files: &mut Vec<Found>, repositories: &mut Vec<Text>) -> bool {
    let full = root.join(path.as_path());
    let Ok(stat) = FileStat::of_path(&full) else { return true };
    let mode = Mode::of_file(stat.mode);
    if !crate::repo::is_safe_name(path.split_name().1, mode.unwrap_or(Mode::Tree)) {
        repositories.push(path);
        return true;
    }
    if !stat.is_dir() {
        files.extend(mode.map(|_| (path, stat)));
        return files.len() <= limit;
    }
    let mut entries = std::fs::read_dir(full).into_iter().flatten().flatten();
    entries.all(|entry| gather(root, path.join(entry.file_name().as_encoded_bytes()), limit, files, repositories))
}

/// Keeps a file's bytes on disk without copying them.
fn hold(workspace: &Workspace, path: &Text, stat: &FileStat) -> Option<HeldFile> {
    let repo = &workspace.repo;
    let name = format!("{:x}-{:x}-{:x}", stat.inode, stat.modified, stat.size);
    let (source, kept) = (repo.root().ok()?.join(path.as_path()), held_path(repo, &name));
    if !kept.exists() {
        repo.scratch().ok()?.create_directories(kept.parent()?).ok()?;
        // A reflink first: it stays as it is even if the file is then changed in place.
        reflink_copy::reflink(&source, &kept).or_else(|_| std::fs::hard_link(&source, &kept)).ok()?;
    }
    Some(HeldFile { path: path.clone(), name, size: stat.size })
}
