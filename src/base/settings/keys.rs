//! Every setting, its default, and what a repository may set without approval.

use toml::de::DeValue;

use super::value::{Parsed, boolean, number, size};
use super::{RetentionSettings, SessionSettings, VaultSettings, WatchSettings, retention, session, vault, watch};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub checkpoint: CheckpointSettings,
    pub guard: GuardSettings,
    pub retention: RetentionSettings,
    pub session: SessionSettings,
    pub vault: VaultSettings,
    pub watch: WatchSettings,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointSettings {
    pub max_file_size: u64,
    pub max_untracked_files: usize,
    pub max_new_size: u64,
    pub background: bool,
}

impl Default for CheckpointSettings {
    fn default() -> Self {
        CheckpointSettings {
            max_file_size: 32 << 20,
            max_untracked_files: 20_000,
            max_new_size: 512 << 20,
            background: true,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct GuardSettings {
    pub enabled: bool,
    pub quiet: bool,
    pub require_checkpoint: bool,
    pub ignored_max_files: usize,
    pub ignored_max_size: u64,
    pub hold_days: u32,
}

impl Default for GuardSettings {
    fn default() -> Self {
        GuardSettings {
            enabled: true,
            quiet: false,
            require_checkpoint: false,
            ignored_max_files: 5000,
            ignored_max_size: 16 << 20,
            hold_days: 3,
        }
    }
}

pub struct Key {
    pub name: &'static str,
    pub set: fn(&mut Settings, &DeValue<'_>) -> Parsed<()>,
    /// Whether going from the first settings to the second is safe for a stranger to ask.
    pub is_harmless: fn(&Settings, &Settings) -> bool,
}

/// `if_raised` settings protect more as they grow; `if_approved` ones always need approval.
macro_rules! key {
    ($section:ident.$field:ident, $parse:expr, if_raised) => {
        key!($section.$field, $parse, |old, new| new.$section.$field >= old.$section.$field)
    };
    ($section:ident.$field:ident, $parse:expr, if_approved) => {
        key!($section.$field, $parse, |_, _| false)
    };
    ($section:ident.$field:ident, $parse:expr, $is_harmless:expr) => {
        Key {
            name: concat!(stringify!($section), ".", stringify!($field)),
            set: |settings, value| $parse(value).map(|parsed| settings.$section.$field = parsed),
            is_harmless: $is_harmless,
        }
    };
}

pub fn all() -> impl Iterator<Item = &'static Key> {
    [KEYS, retention::KEYS, session::KEYS, vault::KEYS, watch::KEYS].into_iter().flatten()
}

/// A repository may ask for this many without approval, even where that is fewer than before.
const ENOUGH_IGNORED_FILES: usize = 200;

const KEYS: &[Key] = &[
    key!(checkpoint.max_file_size, size, if_raised),
    key!(checkpoint.max_untracked_files, number, if_raised),
    key!(checkpoint.max_new_size, size, if_raised),
    key!(checkpoint.background, boolean, if_approved),
    key!(guard.enabled, boolean, if_approved),
    key!(guard.quiet, boolean, if_approved),
    key!(guard.require_checkpoint, boolean, if_approved),
    key!(guard.ignored_max_files, number, |old, new| {
        new.guard.ignored_max_files >= old.guard.ignored_max_files.min(ENOUGH_IGNORED_FILES)
    }),
    key!(guard.ignored_max_size, size, if_raised),
    key!(guard.hold_days, number, if_raised),
];
