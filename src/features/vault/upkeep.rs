//! Checking a vault, thinning its backups, and getting their room back.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rustic_core::repofile::{IndexFile, PackId, SnapshotId};
use rustic_core::{CheckOptions, LimitOption, PruneOptions, RepairIndexOptions};
use serde::Serialize;

use super::catalogue::{Series, host, series_in};
use super::connection::Vault;
use super::download::Download;
use crate::base::files::{self, age, files_in};
use crate::base::settings::RetentionSettings;
use crate::base::{Fault, Unit, words};
use crate::engine::backups::{Standing, write_private};
use crate::features::retention::Schedule;

const PRUNE_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Default)]
pub struct PruneRequest<'a> {
    /// These go whole, but for the backup with the id in `except`.
    pub doomed: &'a [Series],
    pub except: Option<String>,
    /// Unused data goes at once. Otherwise it is only marked, and goes a day later: a backup that another machine is
    /// making may count on it.
    pub now: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Pruned {
    pub removed: usize,
    pub kept: usize,
    pub freed_bytes: u64,
    /// What a later run frees.
    pub marked_bytes: u64,
}

/// What is wrong. Without `reads_data`, only the vault's structure is checked.
pub fn check(vault: &Vault, reads_data: bool) -> Result<Vec<String>> {
    let _shared = vault.lock(false)?;
    let _phase = vault.connection.caller.progress.begin("Checking", Unit::Files, None);
    forget_erased_packs(vault)?;
    let results = vault.explain(vault.store.check(CheckOptions::default().read_data(reads_data)))?;
    // The rest are warnings of leftovers, which pruning removes.
    let is_damaged = results.is_ok().is_err();
    match vault.state_folder()?.damage_note() {
        note if is_damaged => write_private(&note, "")?,
        note if reads_data => files::remove(&note)?,
        _ => {}
    }
    Ok(results.0.iter().filter(|_| is_damaged).map(|(_, finding)| finding.to_string()).collect())
}

pub fn prune(vault: &Vault, settings: &RetentionSettings, request: &PruneRequest<'_>) -> Result<Pruned> {
    let _to_itself = vault.lock(true)?;
    let _phase = vault.connection.caller.progress.begin("Pruning", Unit::Files, None);
    let (all, mut schedule) = (series_in(vault)?.0, Schedule::new(settings, chrono::Utc::now().timestamp()));
    let is_doomed = |series: &Series| {
        request
            .doomed
            .iter()
            .any(|doomed| (&doomed.id, &doomed.host, &doomed.root) == (&series.id, &series.host, &series.root))
    };
    for backup in all.iter().flat_map(|series| &series.backups).filter(|backup| request.except == Some(backup.id())) {
        Download::begin(vault, backup).and_then(|download| download.read_all()).map_err(|error| {
            let hint = words("nothing was deleted; to look for damage: ").command("milestone vault check");
            Fault::Failed.error(format!("the new backup cannot be read back: {error}"), hint)
        })?;
    }
    let (mut going, mut pruned) = (Vec::<SnapshotId>::new(), Pruned::default());
    for (number, series) in all.iter().enumerate() {
        for (age, backup) in series.backups.iter().enumerate() {
            let stays = match is_doomed(series) {
                true => request.except == Some(backup.id()),
                false => schedule.keeps(number, backup.time.timestamp(), false) || age == 0,
            };
            if stays { pruned.kept += 1 } else { going.push(backup.snapshot.id) }
        }
    }
    pruned.removed = going.len();
    let mut options = PruneOptions::default().instant_delete(request.now);
    if !request.doomed.is_empty() || request.now {
        options = options.max_unused(LimitOption::Percentage(0)).max_repack(LimitOption::Unlimited);
    }
    if request.dry_run {
        options.ignore_snaps = going;
    } else {
        vault.explain(vault.store.delete_snapshots(&going))?;
        forget_standings(vault, request)?;
        forget_erased_packs(vault)?;
        remove_unfinished_files(vault, request.now)?;
    }
    let plan = vault.explain(vault.store.prune_plan(&options))?;
    let (stats, sizes) = (&plan.stats, plan.stats.size_sum());
    let unused = sizes.remove + sizes.repackrm + stats.size_unref + stats.size_to_delete.keep;
    pruned.freed_bytes = stats.size_to_delete.remove + if request.now { unused } else { 0 };
    pruned.marked_bytes = if request.now { 0 } else { unused };
    if !request.dry_run {
        vault.explain(vault.store.prune(&options, plan))?;
    }
    Ok(pruned)
}

/// Stock restic erases the packs that we have only marked, and leaves our marks in the index.
fn forget_erased_packs(vault: &Vault) -> Result<()> {
    let stored: HashSet<PackId> = vault.explain(vault.store.list())?.collect();
    let mut indexes = vault.explain(vault.store.stream_files::<IndexFile>())?.flatten();
    if indexes.any(|(_, index)| index.packs_to_delete.iter().any(|pack| !stored.contains(&pack.id))) {
        vault.explain(vault.store.repair_index(&RepairIndexOptions::default(), false))?;
    }
    Ok(())
}

/// A killed backup leaves them, and rustic never looks at them again.
fn remove_unfinished_files(vault: &Vault, now: bool) -> Result<()> {
    let packs =
        files_in(Path::new(&vault.known.location).join("data")).filter(|_| vault.known.is_local()).flat_map(files_in);
    let is_due = |file: &PathBuf| now || age(file).is_some_and(|age| age > PRUNE_EVERY);
    packs
        .filter(|file| file.to_string_lossy().ends_with("-tmp-") && is_due(file))
        .try_for_each(|file| files::remove(&file))
}

/// So that nothing offers a backup that is gone.
fn forget_standings(vault: &Vault, request: &PruneRequest<'_>) -> Result<()> {
    let is_gone = |standing: &Standing| {
        let is_its = |series: &Series| {
            series.id == standing.id && series.host == host() && series.root == standing.root.as_path()
        };
        standing.vault == vault.known.name() && standing.backup != request.except && request.doomed.iter().any(is_its)
    };
    Standing::all().iter().filter(|standing| is_gone(standing)).try_for_each(Standing::delete)
}

/// A vault that also has other backups than ours is pruned only on request.
pub(super) fn prune_if_due(vault: &Vault, settings: &RetentionSettings) -> Result<()> {
    let stamp = vault.state_folder()?.path("pruned");
    let since = age(&stamp);
    if !settings.automatic || since.is_some_and(|since| since < PRUNE_EVERY) {
        return Ok(());
    }
    write_private(&stamp, "")?;
    if since.is_some() && !series_in(vault)?.1 {
        // One repository's settings must not thin the backups of the others.
        prune(vault, &crate::base::settings::load(None, |_| false).settings.retention, &PruneRequest::default())?;
    }
    Ok(())
}
