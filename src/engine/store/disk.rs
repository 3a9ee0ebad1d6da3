//! Leaving the last of the disk to the checkpoints that matter most.

use crate::base::settings::RetentionSettings;
use crate::git::Repo;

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
