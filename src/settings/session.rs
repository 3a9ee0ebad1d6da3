//! The `[session]` section.

use super::keys::Key;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionSettings {}

pub const KEYS: &[Key] = &[];
