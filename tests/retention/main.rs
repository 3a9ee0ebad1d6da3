//! Expiring, packing, forgetting and purging: the real executables against real git.

#[path = "../support/mod.rs"]
mod support;

mod automatic;
mod budget;
mod common;
mod disk;
mod forget;
mod packing;
mod purge;
mod races;
mod thinning;
