//! What any program needs. Nothing here knows about git.

pub mod atomic;
pub mod caller;
pub mod error;
pub mod executables;
pub mod files;
pub mod message;
pub mod platform;
pub mod progress;
pub mod settings;
pub mod text;
pub mod trace;
