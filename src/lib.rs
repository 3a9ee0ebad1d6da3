//! An undo button for git's working tree: named snapshots, a timeline of checkpoints, and a worktree for
//! each session of work.
//!
//! [`api`] is the library's whole public interface. The hidden modules serve this package's executables,
//! and may change in any release.

#[warn(missing_docs)]
pub mod api;

#[doc(hidden)]
pub mod agents;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod guard;
#[doc(hidden)]
pub mod health;
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod installation;
mod kept_lfs;
#[doc(hidden)]
pub mod milestone;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod progress;
#[doc(hidden)]
pub mod register;
#[doc(hidden)]
pub mod repo;
#[doc(hidden)]
pub mod restore;
#[doc(hidden)]
pub mod retention;
#[doc(hidden)]
pub mod server;
#[doc(hidden)]
pub mod session;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod sharing;
#[doc(hidden)]
pub mod snapshot;
#[doc(hidden)]
pub mod spare;
#[doc(hidden)]
pub mod stakes;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod timeline;
#[doc(hidden)]
pub mod watch;
#[doc(hidden)]
pub mod workspace;
