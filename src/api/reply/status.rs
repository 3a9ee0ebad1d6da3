//! Whether a worktree is protected.

use serde::{Deserialize, Serialize};

use super::snapshots::Snapshot;

/// As `git milestone status --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Status {
    /// The guard takes a checkpoint before git destroys work here.
    pub protected: bool,
    /// Why it does not.
    pub gaps: Vec<Advice>,
    /// How the guard could do harm here.
    pub warnings: Vec<Advice>,
    /// What it does not see.
    pub not_covered: Vec<Advice>,
    /// The watcher is running.
    pub watched: bool,
    /// The large files that change constantly, and are saved less often.
    pub restless: Vec<String>,
    /// The newest snapshot.
    pub latest: Option<Snapshot>,
    /// In the whole repository.
    pub milestones: usize,
    /// The room that snapshots take.
    pub disk_bytes: u64,
    /// Routine checkpoints have stopped for lack of room.
    pub low_disk: bool,
    /// The guard's last checkpoint, if that failed.
    pub failure: Option<GuardFailure>,
    /// Why the last thinning of checkpoints failed.
    pub upkeep_failure: Option<String>,
    /// `None` if the vault is off here.
    pub vault: Option<VaultState>,
}

/// A problem, with the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// For people to read.
    pub cause: String,
    /// What to do.
    pub hint: Option<String>,
}

/// A git command that ran without a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GuardFailure {
    /// As it was typed.
    pub command: String,
    /// For people to read.
    pub cause: String,
    /// RFC 3339.
    pub timestamp: String,
}

/// How the repository is backed up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct VaultState {
    /// `None` if it is left out as temporary.
    pub location: Option<String>,
    /// The time of the last backup, in RFC 3339.
    pub last_good: Option<String>,
    /// There is a newer checkpoint.
    pub pending: bool,
    /// Why the last try failed.
    pub failure: Option<String>,
    /// Its size, if that keeps it out of the global vault.
    pub too_large: Option<u64>,
    /// The last check of the vault found damage.
    pub damaged: bool,
}
