//! An undo button for git's working tree.
//!
//! The stable interface is the command line. The modules below exist for this package's own
//! executables and change without notice.

#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod milestone;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod progress;
#[doc(hidden)]
pub mod repo;
#[doc(hidden)]
pub mod restore;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod snapshot;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod timeline;
#[doc(hidden)]
pub mod workspace;
