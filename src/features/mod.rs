//! What is built on the engine, one topic a folder.

pub mod agents;
pub mod bisect;
pub mod guard;
pub mod health;
pub mod install;
pub mod retention;
pub mod session;
pub mod sharing;
pub mod vault;
pub mod watch;
