//! The stored format: an old repository still opens, and stock git reads it.

mod mixed_hashes;
mod version_one;
