//! Snapshots that span submodules and nested repositories.

pub mod family;
mod going_back;
mod keeping;
mod later_work;
mod prompts;
