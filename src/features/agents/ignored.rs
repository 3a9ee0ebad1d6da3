//! The ignored files that an agent's checkpoints hold: few and small, since each hook reads them all.

use anyhow::Result;

use super::adapters::INSTALLABLE;
use crate::base::BytePath;
use crate::engine::spare::listing::{Budget, Lister, Listing, by_likely_value, save_small_files};
use crate::engine::store::AtRisk;
use crate::engine::workspace::Workspace;

const MAX_FILE_SIZE: u64 = 64 << 10;
const IN_ALL: Budget = Budget { entries: 100, bytes: 1 << 20 };
/// A directory with more entries than this, at any depth, is build output or dependencies.
const ONE_DIRECTORY: Budget = Budget { entries: 20, ..IN_ALL };
/// No more ignored paths than this are looked at.
const MAX_CANDIDATES: usize = 200;
const CACHES: [&str; 6] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".DS_Store"];

/// The stakes that hold them, and the ignored paths that are left out.
pub fn hold(workspace: &Workspace, ignored: &[(BytePath, bool)]) -> Result<(AtRisk, Vec<BytePath>)> {
    let (candidates, lister) = (by_likely_value(ignored), Lister::new(&workspace.repo, u64::MAX)?);
    let (mut chosen, mut unheld, mut left) = (Vec::new(), Vec::new(), IN_ALL);
    for &path in candidates.iter().take(MAX_CANDIDATES) {
        let listing = (left.entries > 0 && !is_never_held(path)).then(|| lister.list(path, ONE_DIRECTORY));
        let is_whole_and_small = |listing: &Listing| {
            listing.fits
                && listing.passed_over.is_empty()
                && listing.files.iter().all(|(_, stat)| stat.size <= MAX_FILE_SIZE)
        };
        match listing.filter(|listing| is_whole_and_small(listing) && left.spend(listing)) {
            Some(listing) => chosen.extend(listing.files.into_iter().map(|(path, _)| path)),
            None => unheld.push(path.clone()),
        }
    }
    let mut at_risk = AtRisk::default();
    let skipped = save_small_files(&workspace.repo, &workspace.settings, &chosen, MAX_FILE_SIZE, &mut at_risk)?;
    unheld.extend(skipped.into_iter().map(|skipped| skipped.path));
    Ok((at_risk, if candidates.len() > MAX_CANDIDATES { vec![BytePath::default()] } else { unheld }))
}

/// An agent rewrites its own settings when the user approves a tool, and a rewind must keep that.
fn is_never_held(path: &BytePath) -> bool {
    CACHES.iter().any(|name| path.split_name().1 == name.as_bytes())
        || INSTALLABLE.iter().any(|adapter| path.is_within(adapter.layout().project.as_bytes()))
}
