//! Expiring old checkpoints on request, or because upkeep is due.

use anyhow::Result;

use crate::base::settings::{REPOSITORY_FILE, Settings};
use crate::base::{size, words};
use crate::engine::store::disk::low_disk;
use crate::engine::workspace::load_settings;
use crate::features::retention::{self, PruneOptions, Pruned};
use crate::git::Repo;

/// Takes no worktree: finishing an interrupted restore would need the room that this is to make.
pub fn prune(repo: &Repo, options: PruneOptions) -> Result<(Pruned, Settings)> {
    let loaded = load_settings(repo);
    loaded.mistake.map_or(Ok(()), Err)?;
    if loaded.unapproved.iter().any(|key| key.starts_with("retention.") || *key == "guard.hold_days") {
        let notice = words(format!("{REPOSITORY_FILE} changes retention, which needs your approval: "));
        repo.caller.warn(notice.command("milestone trust"));
    }
    let pruned = retention::prune(repo, &loaded.settings, options)?;
    if let Some(low) = low_disk(repo, &loaded.settings.retention) {
        repo.caller.warn(format!("the disk is low ({} free), so routine checkpoints have stopped", size(low.free)));
    }
    Ok((pruned, loaded.settings))
}

pub fn unattended(repo: &Repo) -> Result<()> {
    retention::run_unattended(repo, load_settings(repo))
}
