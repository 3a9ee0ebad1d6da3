//! Leaving the last of the disk to the checkpoints that matter most.

use anyhow::Result;

use crate::error::problem;
use crate::repo::Repo;
use crate::settings::RetentionSettings;
use crate::text::size;
use crate::timeline::Kind;
use crate::workspace::Workspace;

const DEFAULT_RESERVE: u64 = 1 << 30;
/// On a small file system the default is this part of it instead.
const SMALL_DISK_DIVISOR: u64 = 20;

#[derive(Clone, Copy, Debug)]
pub struct LowDisk {
    pub free: u64,
    pub reserve: u64,
}

/// Whether the repository's file system has less room than routine checkpoints must leave.
pub fn low_disk(repo: &Repo, settings: &RetentionSettings) -> Option<LowDisk> {
    // Some network and FUSE file systems report no size at all.
    let disk = rustix::fs::statvfs(&repo.location.common_dir).ok().filter(|disk| disk.f_blocks > 0)?;
    let [free, total] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
    let reserve = settings.min_free_space.unwrap_or(DEFAULT_RESERVE.min(total / SMALL_DISK_DIVISOR));
    (free < reserve).then_some(LowDisk { free, reserve })
}

/// Refuses a routine checkpoint while the disk is low.
pub fn require_room(workspace: &Workspace, kind: Kind) -> Result<()> {
    let low = kind.is_routine().then(|| low_disk(&workspace.repo, &workspace.settings.retention)).flatten();
    let Some(LowDisk { free, reserve }) = low else { return Ok(()) };
    // No record may be written for a long time, and what expires meanwhile makes room.
    super::start_if_due(workspace, false);
    Err(problem(
        format!(
            "the disk is low: routine checkpoints have stopped until {} are free (now {})",
            size(reserve),
            size(free)
        ),
        "make room, for example with: git milestone prune; the guard and git milestone save still work",
    ))
}
