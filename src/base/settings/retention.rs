//! The `[retention]` section.

use super::keys::Key;
use super::value::{boolean, number, size};

const DEFAULT_KEEP_DAYS: u32 = 30;

#[derive(Clone, Debug, PartialEq)]
pub struct RetentionSettings {
    /// Whether upkeep starts by itself.
    pub automatic: bool,
    pub keep_all_days: u32,
    pub keep_hourly_days: u32,
    /// See [`RetentionSettings::days`].
    pub keep_days: Option<u32>,
    pub max_size: u64,
    /// `None` suits the limit to the size of the file system.
    pub min_free_space: Option<u64>,
}

impl Default for RetentionSettings {
    fn default() -> Self {
        RetentionSettings {
            automatic: true,
            keep_all_days: 1,
            keep_hourly_days: 7,
            keep_days: None,
            max_size: 2 << 30,
            min_free_space: None,
        }
    }
}

impl RetentionSettings {
    /// The age at which every checkpoint expires. The default never cuts short what the user asked for.
    pub fn days(&self) -> u32 {
        self.keep_days.unwrap_or(DEFAULT_KEEP_DAYS.max(self.keep_all_days).max(self.keep_hourly_days))
    }
}

pub const KEYS: &[Key] = &[
    key!(retention.automatic, boolean, if_approved),
    key!(retention.keep_all_days, number, if_raised),
    key!(retention.keep_hourly_days, number, if_raised),
    key!(retention.keep_days, |value| number(value).map(Some), |old, new| new.retention.days() >= old.retention.days()),
    key!(retention.max_size, size, if_raised),
    key!(retention.min_free_space, |value| size(value).map(Some), if_approved),
];
