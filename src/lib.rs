//! An undo button for git's working tree: named snapshots, a timeline of checkpoints, and a worktree for
//! each session of work.
//!
//! [`api`] is the library's whole public interface.

#[warn(missing_docs)]
pub mod api;
mod base;
mod engine;
mod features;
mod front;
mod git;
mod ops;

/// What this package's executables run. It may change in any release.
#[doc(hidden)]
pub mod executables {
    pub use crate::front::cli::milestone::main as git_milestone;
    pub use crate::front::cli::milestone::vault::main as git_milestone_vault;
}

#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
#[path = "../tests/internal/mod.rs"]
pub mod internal_tests;
