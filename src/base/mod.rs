//! What any program needs. Nothing here knows about git.

pub mod atomic;
pub mod error;
pub mod executables;
pub mod files;
pub mod platform;
pub mod progress;
pub mod settings;
pub mod text;
