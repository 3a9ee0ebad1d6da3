//! Taking snapshots, storing them, finding them again, and going back to one.

pub mod actions;
pub mod backups;
pub mod children;
pub mod guard_state;
pub mod history;
mod id;
pub mod milestone;
pub mod restore;
pub mod snapshot;
pub mod spare;
pub mod store;
pub mod workspace;
