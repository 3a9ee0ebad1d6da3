//! Backups outside the repository.

mod automatic;
mod common;
mod failures;
mod keys;
mod pruning;
mod restoring;
mod stock_restic;
