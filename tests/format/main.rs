//! The stored format: an old repository still opens, stock git reads it, and no input breaks a parser.

#[path = "../support/mod.rs"]
mod support;

mod fuzzing;
mod mixed_hashes;
mod parsers;
mod trees;
mod version_one;
