//! The ignored files that an agent's checkpoints hold: few and small, since each hook reads them all.

use std::path::Path;

use anyhow::Result;

use super::adapters::INSTALLABLE;
use crate::platform::FileStat;
use crate::stakes::{Treatment, save_files};
use crate::text::Text;
use crate::timeline::Stakes;
use crate::workspace::Workspace;

const MAX_FILE_SIZE: u64 = 64 << 10;
const MAX_TOTAL_SIZE: u64 = 1 << 20;
const MAX_FILES: usize = 100;
/// A directory with more entries than this, at any depth, is build output or dependencies.
const MAX_DIRECTORY_ENTRIES: usize = 20;
/// No more ignored paths than this are looked at.
const MAX_CANDIDATES: usize = 200;
const CACHES: [&str; 6] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".DS_Store"];

/// The stakes that hold them, and the ignored paths that are left out.
pub fn hold(workspace: &Workspace, ignored: &[(Text, bool)]) -> Result<(Stakes, Vec<Text>)> {
    let root = workspace.repo.root()?;
    let mut candidates: Vec<_> = ignored.iter().collect();
    // What people write by hand is near the top, and often hidden.
    candidates.sort_by_key(|(path, is_dir)| (path.parents().count(), *is_dir, !path.split_name().1.starts_with(b".")));
    let (mut chosen, mut unheld, mut total) = (Vec::new(), Vec::new(), 0);
    for (path, _) in candidates.iter().take(MAX_CANDIDATES) {
        let (mut files, mut entries_left) = (Vec::new(), MAX_DIRECTORY_ENTRIES);
        let size = (chosen.len() < MAX_FILES && !is_never_held(path))
            .then(|| gather(root, path.clone(), &mut files, &mut entries_left))
            .flatten();
        match size.filter(|size| total + size <= MAX_TOTAL_SIZE && chosen.len() + files.len() <= MAX_FILES) {
            Some(size) => {
                total += size;
                chosen.append(&mut files);
            }
            None => unheld.push(path.clone()),
        }
    }
    let mut stakes = Stakes::default();
    let skipped = save_files(workspace, &chosen, Treatment::SmallOnly(MAX_FILE_SIZE), &mut stakes)?;
    unheld.extend(skipped.into_iter().map(|skipped| skipped.path));
    Ok((stakes, if candidates.len() > MAX_CANDIDATES { vec![Text::default()] } else { unheld }))
}

/// An agent rewrites its own settings when the user approves a tool, and a rewind must keep that.
fn is_never_held(path: &Text) -> bool {
    CACHES.iter().any(|name| path.split_name().1 == name.as_bytes())
        || INSTALLABLE.iter().any(|adapter| path.is_within(adapter.layout().project.as_bytes()))
}

/// Lists the files at or below `path`, and returns their size. `None` if they are too many or large.
fn gather(root: &Path, path: Text, files: &mut Vec<Text>, entries_left: &mut usize) -> Option<u64> {
    let full = root.join(path.as_path());
    let stat = FileStat::of_path(&full).ok()?;
    if !stat.is_dir() {
        files.push(path);
        return (stat.size <= MAX_FILE_SIZE).then_some(stat.size);
    }
    let names: Vec<_> =
        std::fs::read_dir(full).ok()?.flatten().take(*entries_left + 1).map(|e| e.file_name()).collect();
    *entries_left = entries_left.checked_sub(names.len())?;
    let inside = |name: &std::ffi::OsString| {
        (name != ".git").then(|| gather(root, path.join(name.as_encoded_bytes()), files, entries_left)).flatten()
    };
    names.iter().map(inside).sum()
}
