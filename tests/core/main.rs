//! Saving, restoring and rewinding: the real executables against real git.

#[path = "../support/mod.rs"]
mod support;

mod harness;
