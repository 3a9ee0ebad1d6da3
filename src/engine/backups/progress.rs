//! How the backups of each repository have gone. This is kept outside the repository, and so outlives it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use chrono::{DateTime, FixedOffset};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Enrolment, read, to_text, user_directory, write_private};
use crate::base::files::{create_with_mode, files_in};
use crate::base::platform::start_in_background;
use crate::base::{BytePath, executables, shown};
use crate::git::is_locked;

/// One repository at one path, in one vault.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// The repository's.
    pub id: String,
    /// The vault's name.
    pub vault: String,
    pub root: BytePath,
    pub git_dir: BytePath,
    pub last_good: Option<DateTime<FixedOffset>>,
    /// The id of that backup in the vault.
    pub backup: Option<String>,
    pub last_attempt: Option<DateTime<FixedOffset>>,
    /// Why the last attempt failed.
    pub failure: Option<String>,
    /// Its size, if that keeps it out of the global vault.
    pub too_large: Option<u64>,
}

impl Standing {
    /// Leaves out what cannot be read.
    pub fn all() -> Vec<Standing> {
        let files = directory().into_iter().flat_map(files_in).flat_map(files_in);
        let files = files.filter(|file| file.extension().is_some_and(|ending| ending == "toml"));
        let mut all: Vec<Standing> = files.filter_map(|file| read(&file).ok()?).collect();
        all.sort_by(|a, b| (&a.root, b.last_good).cmp(&(&b.root, a.last_good)));
        all
    }

    /// Whether the repository is still at its path.
    pub fn is_in_place(&self) -> bool {
        Enrolment::of(self.git_dir.as_path()).is_ok_and(|found| found.is_some_and(|found| found.id == self.id))
    }

    pub fn save(&self) -> Result<()> {
        write_private(&self.file()?, &to_text(self)?)
    }

    pub fn delete(&self) -> Result<()> {
        crate::base::files::remove(&self.file()?)
    }

    /// The stored one with the same repository, path and vault, or else this one.
    pub fn or_stored(self) -> Result<Standing> {
        match read(&self.file()?) {
            Err(error) if crate::base::is_damage(&error) => Ok(self),
            stored => Ok(stored?.unwrap_or(self)),
        }
    }

    fn file(&self) -> Result<PathBuf> {
        let name = format!("{:016x}.toml", xxh3_64(format!("{} {}", self.id, self.vault).as_bytes()));
        Ok(StateFolder::of(self.git_dir.as_path())?.0.join(name))
    }
}

fn directory() -> Result<PathBuf> {
    Ok(user_directory("XDG_STATE_HOME", ".local/state")?.join("backups"))
}

/// What the processes that back one path up share.
pub struct StateFolder(PathBuf);

impl StateFolder {
    pub fn of(path: &Path) -> Result<StateFolder> {
        Ok(StateFolder(directory()?.join(format!("{:016x}", xxh3_64(&shown(path))))))
    }

    /// Whether there is a checkpoint that no backup has yet.
    pub fn is_pending(&self) -> bool {
        self.0.join("pending").exists()
    }

    pub fn mark_pending(&self) -> Result<()> {
        self.open("pending").map(drop)
    }

    pub fn clear_pending(&self) {
        let _ = fs::remove_file(self.0.join("pending"));
    }

    /// Locked by the one process that waits to make the next automatic backup.
    pub fn follower_lock(&self) -> Result<File> {
        self.open("follower.lock")
    }

    /// Locked during a backup.
    pub fn work_lock(&self) -> Result<File> {
        self.open("work.lock")
    }

    /// In a vault's folder: it is there while the last check has found damage.
    pub fn damage_note(&self) -> PathBuf {
        self.path("damaged")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn open(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        create_with_mode(&self.0, 0o700)
            .and_then(|()| File::options().append(true).create(true).open(&path))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Whoever holds one of the locks looks for a pending backup after letting go.
    pub fn start_follower_if_due(&self, git_dir: &Path) -> Result<()> {
        if !self.is_pending() || ["follower.lock", "work.lock"].iter().any(|name| is_locked(&self.path(name))) {
            return Ok(());
        }
        let mut command = Command::new(executables::find(executables::VAULT)?);
        command.args(["vault", "follow"]).arg(git_dir).current_dir("/");
        // These belong to the git command that has called the guard.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
            if !["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"].iter().any(|kept| name == *kept) {
                command.env_remove(name);
            }
        }
        Ok(start_in_background(command)?)
    }
}
