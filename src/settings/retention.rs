//! The `[retention]` section.

use super::keys::Key;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RetentionSettings {}

pub const KEYS: &[Key] = &[];
