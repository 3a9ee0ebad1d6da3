//! Git's rules are git's: real git answers the same generated questions as the executables.
//!
//! `GIT_MILESTONE_TEST_SEED=<n>` asks other questions.

mod common;
mod config;
mod hooks;
mod pathspecs;
mod pipes;
mod rule_files;
