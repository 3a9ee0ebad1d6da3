//! The command line: one folder for each executable, and one file for each subcommand.

pub mod milestone;
pub mod rewind;
pub mod session;

pub mod common;
mod help;
