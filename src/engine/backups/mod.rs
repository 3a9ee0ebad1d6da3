//! Which repositories are backed up, how that went, and starting a backup after a checkpoint.
//! The backups themselves are in `features::vault`.

mod enrolment;
mod progress;
mod vaults;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use enrolment::{Coverage, Enrolment, coverage};
pub use progress::{Standing, StateFolder};
pub use vaults::{KnownVault, PasswordSource, Vaults, data_directory};

use crate::base::files::create_with_mode;
use crate::base::{atomic, decode_typed, if_present, trace};
use crate::engine::store::parse_versioned;
use crate::git::Location;

/// Of each file that this module keeps.
const FORMAT_VERSION: u32 = 1;

/// The git directory that a repository is backed up with: its own, or for a submodule its outermost superproject's.
pub fn owner(location: &Location) -> &Path {
    let common = &location.common_dir;
    let is_submodule = |outer: &&Path| {
        common.strip_prefix(outer).is_ok_and(|inner| inner.iter().any(|name| name == "modules"))
            && outer.join("HEAD").is_file()
            && outer.join("objects").is_dir()
    };
    common.ancestors().filter(is_submodule).last().unwrap_or(common)
}

/// Has a backup follow soon. Without a vault, this costs one failed `open`.
pub fn note_change(location: &Location) {
    let start = || {
        let vaults = Vaults::load()?;
        if !vaults.known.is_empty() && coverage(&vaults, owner(location))?.vault().is_some() {
            let folder = StateFolder::of(owner(location))?;
            folder.mark_pending()?;
            folder.start_follower_if_due(owner(location))?;
        }
        anyhow::Ok(())
    };
    start().unwrap_or_else(|error| trace!("no backup was started: {error:#}"));
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let content = if_present(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))?;
    let parse = |content: Vec<u8>| {
        parse_versioned(&path.display().to_string(), decode_typed(&content).as_bytes(), FORMAT_VERSION)
    };
    content.map(parse).transpose()
}

fn to_text(value: &impl Serialize) -> Result<String> {
    Ok(format!("version = {FORMAT_VERSION}\n{}", toml::to_string(value)?))
}

/// Creates or replaces a file that only this user can read.
pub fn write_private(path: &Path, content: &str) -> Result<()> {
    create_with_mode(path.parent().unwrap_or(path), 0o700)
        .and_then(|()| atomic::write(path, content.as_bytes(), Some(Permissions::from_mode(0o600))))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Our folder in one of the user's XDG directories.
pub fn user_directory(variable: &str, in_home: &str) -> Result<PathBuf> {
    let base = crate::base::files::base_directory(variable, in_home).context("there is no home directory")?;
    Ok(base.join("git-milestone"))
}
