//! One file for each use case.

pub mod purge;
pub mod uninstall;
