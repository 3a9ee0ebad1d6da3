//! A session's work against its base branch: comparing, syncing and merging.

mod base;
pub mod commit;
pub mod conflicts;
mod destination;
pub mod merge;
pub mod merge_status;
pub mod overview;
pub mod steps;
mod submodules;
pub mod sync;
mod take_back;
