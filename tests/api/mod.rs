//! The HTTP API, its client and the library, with the commands and git as oracles.

mod access;
mod description;
mod diffs;
mod files;
mod landing;
mod library;
mod milestones;
mod prompts;
mod refusals;
mod restoring;
pub mod server;
mod sessions;
mod starting;
mod stream;
mod timeline;
mod undoing;
