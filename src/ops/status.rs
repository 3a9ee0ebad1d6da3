//! Whether a worktree is protected, and what is stored for it.

use anyhow::Result;

use crate::base::{BytePath, Message};
use crate::engine::history::{Summary, summarize_one};
use crate::engine::milestone;
use crate::engine::snapshot::SkipReason;
use crate::engine::store::disk::low_disk;
use crate::engine::workspace::Workspace;
use crate::features::{guard, retention, vault, watch};

pub struct WorktreeStatus {
    /// Empty if the guard works here.
    pub gaps: Vec<anyhow::Error>,
    /// How the guard could do harm here.
    pub hazard: Option<anyhow::Error>,
    pub not_covered: Vec<(&'static str, Message)>,
    pub is_watched: bool,
    /// The files that change so constantly that the latest checkpoint left them out.
    pub restless: Vec<BytePath>,
    pub latest: Option<Summary>,
    pub milestones: usize,
    pub disk_bytes: u64,
    /// The free bytes, if they are too few for routine checkpoints.
    pub low_disk: Option<u64>,
    pub failure: Option<guard::Failure>,
    pub upkeep_failure: Option<String>,
    pub vault: Option<vault::Protection>,
}

pub fn status(workspace: &Workspace) -> Result<WorktreeStatus> {
    let repo = &workspace.repo;
    let newest = workspace.timelines()?.newest()?;
    let skipped = newest.iter().flat_map(|record| &record.snapshot.skipped);
    let restless = skipped.filter(|skipped| skipped.reason == SkipReason::Restless).map(|skipped| skipped.path.clone());
    Ok(WorktreeStatus {
        restless: restless.collect(),
        gaps: guard::gaps(workspace)?,
        hazard: guard::split_index_hazard(guard::Scope::Repository(&repo.location))?,
        not_covered: guard::not_covered(workspace),
        is_watched: watch::is_running(&repo.location),
        latest: newest.map(|record| summarize_one(repo, record)).transpose()?,
        milestones: milestone::all(repo)?.len(),
        disk_bytes: retention::disk_usage(repo)?,
        low_disk: low_disk(repo, &workspace.settings.retention).map(|disk| disk.free),
        failure: guard::last_failure(repo),
        upkeep_failure: retention::last_failure(repo),
        vault: vault::protection(&repo.location)?,
    })
}
