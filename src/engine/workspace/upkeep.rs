//! Starting upkeep, in a process that nobody waits for, and pausing routine checkpoints while the disk is low.

use std::fs;
use std::time::Duration;

use anyhow::Result;

use super::{Kind, Workspace};
use crate::base::platform::start_in_background;
use crate::base::{Fault, if_present, size, words};
use crate::engine::store::disk::{LowDisk, low_disk};
use crate::engine::store::held_files;
use crate::git::{Repo, own_command};

const SHORTEST_PAUSE: Duration = Duration::from_secs(5 * 60);
const USUAL_PAUSE: Duration = Duration::from_secs(60 * 60);
/// Up to this many records are not worth thinning.
const FEW_RECORDS: usize = 32;
/// In one of the 256 directories, which stands for about 2,000 in all.
const MANY_LOOSE_OBJECTS: usize = 8;

/// Starts upkeep if it is time. Usually this costs one `stat`. `is_heavy` says that much was just stored.
pub fn start_if_due(workspace: &Workspace, is_heavy: bool) {
    if workspace.settings.retention.automatic {
        // A failure must not fail the checkpoint, and a later one tries again.
        let _ = try_start(workspace, is_heavy);
    }
}

fn try_start(workspace: &Workspace, is_heavy: bool) -> Result<()> {
    let repo = &workspace.repo;
    let stamp = repo.location.shared_state_dir().join("upkeep.stamp");
    let renew = || repo.scratch()?.replace(&stamp, b"", false);
    let Some(found) = if_present(stamp.metadata())? else { return renew() };
    // A stamp from a clock that ran ahead must not put upkeep off.
    let pause = found.modified()?.elapsed().unwrap_or_else(|ahead| ahead.duration());
    if pause < SHORTEST_PAUSE {
        return Ok(());
    }
    let is_urgent = is_heavy || has_many_loose_objects(repo);
    if !is_urgent && pause < USUAL_PAUSE {
        return Ok(());
    }
    renew()?;
    if is_heavy || !is_small(workspace)? {
        start_in_background(own_command(&repo.location, ["prune", "--unattended"])?)?;
    }
    Ok(())
}

fn has_many_loose_objects(repo: &Repo) -> bool {
    let sample = fs::read_dir(repo.location.common_dir.join("objects/18"));
    sample.is_ok_and(|mut files| files.nth(MANY_LOOSE_OBJECTS - 1).is_some())
}

fn is_small(workspace: &Workspace) -> Result<bool> {
    let entries = workspace.timelines()?.all_entries()?.take(FEW_RECORDS + 1).collect::<Result<Vec<_>>>()?;
    let limit = chrono::Utc::now().timestamp()
        - chrono::TimeDelta::days(workspace.settings.retention.days().into()).num_seconds();
    Ok(entries.len() <= FEW_RECORDS
        && entries.iter().all(|entry| entry.time > limit)
        && held_files(&workspace.repo).is_empty())
}

/// Refuses a routine checkpoint while the disk is low.
pub fn require_room(workspace: &Workspace, kind: Kind) -> Result<()> {
    let low = kind.is_routine().then(|| low_disk(&workspace.repo, &workspace.settings.retention)).flatten();
    let Some(LowDisk { free, reserve }) = low else { return Ok(()) };
    // No record may be written for a long time, and what expires meanwhile makes room.
    start_if_due(workspace, false);
    Err(Fault::Failed.error(
        format!(
            "the disk is low: routine checkpoints have stopped until {} are free (now {})",
            size(reserve),
            size(free)
        ),
        words("make room, for example with: ")
            .command("milestone prune")
            .words("; the guard and ")
            .command("milestone save")
            .words(" still work"),
    ))
}
