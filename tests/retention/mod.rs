//! Expiring, packing, forgetting and purging: the real executables against real git.

mod automatic;
mod budget;
pub mod common;
mod disk;
mod forget;
mod packing;
mod purge;
mod races;
mod thinning;
