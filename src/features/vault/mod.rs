//! The vault: encrypted backups outside the repository, in restic's format.
//!
//! A backup is a checkpoint of each worktree, and then a copy of the git directory, which holds those checkpoints.
//! `contents` decides what goes in, `upload` stores it, and `download` and `rebuild` bring it back.

mod access;
mod backup;
mod catalogue;
mod connection;
mod contents;
mod download;
mod follow;
mod gate;
mod locks;
mod manifest;
mod overview;
mod rebuild;
mod restore;
mod upkeep;
mod upload;
mod worktrees;

pub use access::{KeyOptions, Opened, VaultChoice, create_or_join, open_all};
pub use backup::{BackedUp, back_up, repository_around};
pub use catalogue::{Backup, Presence, Series, all_series, choose, named};
pub use connection::Vault;
pub use follow::follow;
pub use manifest::NotSaved;
pub use overview::{Holdings, Lost, Protection, holdings, lost_around, protection};
pub use restore::{RestoreRequest, Restored, restore};
pub use upkeep::{PruneRequest, Pruned, check, prune};
