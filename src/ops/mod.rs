//! One file for each use case. An operation takes what [`open`] returns and a typed request. It returns
//! a typed result, and gives its warnings to the repository's caller.

pub mod bisect;
pub mod diff;
pub mod doctor;
pub mod events;
pub mod files;
pub mod grep;
pub mod hooks;
pub mod log;
pub mod names;
pub mod open;
pub mod prune;
pub mod purge;
pub mod relink;
pub mod restore;
pub mod save;
pub mod sessions;
pub mod show;
pub mod status;
pub mod story;
pub mod surprise;
pub mod target;
pub mod undo;
pub mod uninstall;
pub mod vault;
