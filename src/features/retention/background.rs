//! A round of upkeep in the background, where there is nobody to tell.

use anyhow::Result;

use super::ledger::Ledger;
use super::prune::{PruneOptions, prune};
use super::{collect, pack};
use crate::base::settings::Loaded;
use crate::features::session;
use crate::git::Repo;

/// What the background process does. With nobody to tell, it notes a failure in the ledger.
pub fn run_unattended(repo: &Repo, loaded: Loaded) -> Result<()> {
    if Ledger::is_in_use(repo) {
        return Ok(());
    }
    let _background = repo.announce_background_work();
    let outcome = match loaded.mistake {
        // The defaults could expire what the mistyped setting was meant to keep.
        Some(mistake) => pack::without_pruning(repo).and(Err(mistake)),
        None => {
            let sessions = session::expire_records(repo, &loaded.settings.session);
            prune(repo, &loaded.settings, PruneOptions { is_unattended: true, ..PruneOptions::default() })
                .and_then(|_| collect::run_gc_if_due(repo))
                // So that `status` does not have to measure.
                .and_then(|()| super::disk_usage(repo))
                .and(sessions.map(drop))
        }
    };
    if let Err(error) = &outcome {
        let mut ledger = Ledger::open(repo)?;
        ledger.content.failure = Some(format!("{error:#}"));
        ledger.save()?;
    }
    outcome
}
