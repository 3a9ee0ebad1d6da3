//! The HTTP API, its client and the library, with the commands and git as oracles.

mod access;
mod description;
mod library;
mod milestones;
mod refusals;
mod restoring;
pub mod server;
mod sessions;
mod starting;
mod timeline;
