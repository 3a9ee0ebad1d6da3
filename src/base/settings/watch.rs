//! The `[watch]` section.

use std::time::Duration;

use super::keys::Key;
use super::value::{boolean, duration, number};

#[derive(Clone, Debug, PartialEq)]
pub struct WatchSettings {
    /// Whether the guard starts the watcher, in a worktree with at least `auto_start_files` tracked files.
    pub auto_start: bool,
    pub auto_start_files: u32,
    pub checkpoints: bool,
    /// How long nothing must change before a checkpoint is taken.
    pub settle: Duration,
    /// The pace of checkpoints while changes keep coming.
    pub interval: Duration,
    /// Zero means never.
    pub exit_when_idle: Duration,
    pub max_directories: usize,
    /// The user's word that only this machine writes to the worktree's file system.
    pub trust_file_system: bool,
}

impl Default for WatchSettings {
    fn default() -> Self {
        WatchSettings {
            auto_start: false,
            auto_start_files: 10_000,
            checkpoints: true,
            settle: Duration::from_secs(2),
            interval: Duration::from_secs(60),
            exit_when_idle: Duration::from_secs(8 * 3600),
            max_directories: 100_000,
            trust_file_system: false,
        }
    }
}

pub const KEYS: &[Key] = &[
    key!(watch.auto_start, boolean, if_approved),
    key!(watch.auto_start_files, number, if_approved),
    key!(watch.checkpoints, boolean, if_approved),
    key!(watch.settle, duration, if_approved),
    key!(watch.interval, duration, if_approved),
    key!(watch.exit_when_idle, duration, if_approved),
    key!(watch.max_directories, number, if_approved),
    key!(watch.trust_file_system, boolean, if_approved),
];
