//! Making, removing and resuming a session's worktree.

pub mod add;
pub mod archive;
pub mod busy;
pub mod exclude;
pub mod include;
pub mod linked;
mod mirror;
pub mod moved_aside;
pub mod placement;
pub mod prepare;
pub mod prune;
pub mod remove;
mod repair;
pub mod resume;
mod start;
mod submodules;
pub mod trial;
