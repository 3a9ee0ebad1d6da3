//! The large files that are kept outside the object store.

use std::path::PathBuf;

use crate::base::files::files_in;
use crate::git::Repo;

/// Starts the name of a held file that a restore replaced while another program was writing to it.
pub const REPLACED_PREFIX: &str = "replaced-";

/// Where a [`super::HeldFile`] is kept.
pub fn held_path(repo: &Repo, name: &str) -> PathBuf {
    repo.location.shared_state_dir().join("held").join(name)
}

pub fn held_files(repo: &Repo) -> Vec<PathBuf> {
    files_in(&held_path(repo, "")).collect()
}
