//! Where things were installed, so that uninstalling finds them all.
//!
//! Each place is a file of its own, named by its content. So writers need no lock, and a repeat costs one `stat`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::files::{base_directory, create_with_mode};
use crate::base::{BytePath, atomic, decode_typed};
use crate::engine::store::parse_versioned;
use crate::git::Location;

const FORMAT_VERSION: u32 = 1;
const MAX_FILE_SIZE: u64 = 64 << 10;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum InstallSite {
    /// It may have the guard, agents' hooks, watchers or sessions, in any of its worktrees.
    Repository { git_dir: BytePath, worktree: Option<BytePath> },
    /// A global config with the guard.
    GitConfig { file: BytePath },
    /// An agent's settings for the user.
    Agent { agent: String, directory: BytePath },
}

impl InstallSite {
    pub fn repository(location: &Location) -> InstallSite {
        // Git lists the linked worktrees, but a separate git directory does not know its main one.
        let main = location.work_dir.as_deref().filter(|_| !location.is_linked_worktree());
        InstallSite::Repository { git_dir: absolute(&location.common_dir), worktree: main.map(absolute) }
    }

    pub fn git_config(file: &Path) -> InstallSite {
        InstallSite::GitConfig { file: absolute(file) }
    }

    pub fn agent(name: &str, directory: &Path) -> InstallSite {
        InstallSite::Agent { agent: name.to_owned(), directory: absolute(directory) }
    }

    pub fn note(&self) -> Result<()> {
        let content = format!("version = {FORMAT_VERSION}\n{}", toml::to_string(self)?);
        let directory = directory().context("there is no home directory for the register of installs")?;
        let path = directory.join(format!("{:016x}.toml", xxhash_rust::xxh3::xxh3_64(content.as_bytes())));
        if path.metadata().is_ok_and(|found| found.len() == content.len() as u64) {
            return Ok(());
        }
        create_with_mode(&directory, 0o700)
            .and_then(|()| atomic::write(&path, content.as_bytes(), Some(fs::Permissions::from_mode(0o600))))
            .with_context(|| format!("cannot write to {}", directory.display()))
    }

    /// Takes it out of the register. An entry that stays only costs uninstalling a look.
    pub fn forget(&self) {
        let is_same = |other: &InstallSite| match (self, other) {
            (InstallSite::Repository { git_dir, .. }, InstallSite::Repository { git_dir: other, .. }) => {
                git_dir == other
            }
            _ => self == other,
        };
        let same = entries().into_iter().flatten().filter(|(_, place)| place.as_ref().is_ok_and(is_same));
        same.for_each(|(file, _)| drop(fs::remove_file(file)));
    }
}

/// For a command that may leave a session's archive, which uninstalling names. It never fails.
pub fn note_current_repository() {
    let _ = Location::from_environment().and_then(|location| InstallSite::repository(&location).note());
}

pub fn directory() -> Option<PathBuf> {
    Some(base_directory("XDG_STATE_HOME", ".local/state")?.join("git-milestone/installs"))
}

/// Each file, with the place that it names or the reason why it cannot be read.
pub fn entries() -> Result<Vec<(PathBuf, Result<InstallSite>)>> {
    let Some(directory) = directory().filter(|directory| directory.is_dir()) else { return Ok(Vec::new()) };
    let listed = directory.read_dir().with_context(|| format!("cannot read {}", directory.display()))?;
    let mut files: Vec<_> = listed.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    Ok(files.into_iter().map(|file| (file.clone(), read(&file))).collect())
}

fn read(file: &Path) -> Result<InstallSite> {
    let name = file.display().to_string();
    ensure!(file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_SIZE), "{name} is damaged");
    let bytes = fs::read(file).with_context(|| format!("cannot read {name}"))?;
    parse_versioned(&name, decode_typed(&bytes).as_bytes(), FORMAT_VERSION)
}

fn absolute(path: &Path) -> BytePath {
    std::path::absolute(path).as_deref().unwrap_or(path).into()
}
