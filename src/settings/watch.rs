//! The `[watch]` section.

use super::keys::Key;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WatchSettings {}

pub const KEYS: &[Key] = &[];
