//! The watcher: the real daemon, asked by real git and by snapshots.

mod answers;
mod differential;
mod failures;
pub mod helpers;
mod lifecycle;
mod settled;
mod snapshots;
