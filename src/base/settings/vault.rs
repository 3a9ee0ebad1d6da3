//! The `[vault]` section. Where a vault is, and whether it is on, is no setting: only `vault init` says that.

use std::time::Duration;

use super::keys::Key;
use super::value::{duration, size};

#[derive(Clone, Debug, PartialEq)]
pub struct VaultSettings {
    /// The shortest time between two automatic backups.
    pub interval: Duration,
    /// A larger repository is backed up only if it is turned on by itself.
    pub max_size: u64,
}

impl Default for VaultSettings {
    fn default() -> Self {
        VaultSettings { interval: Duration::from_secs(60), max_size: 2 << 30 }
    }
}

pub const KEYS: &[Key] = &[key!(vault.interval, duration, if_approved), key!(vault.max_size, size, if_approved)];
