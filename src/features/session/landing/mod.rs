//! A session's work against its base branch: comparing, syncing and merging.

pub mod commit;
pub mod merge;
pub mod merge_status;
pub mod overview;
mod submodules;
pub mod sync;
