//! Temporary files, and files of ours that are replaced in one step.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};

use super::config::Config;
use crate::base::atomic;
use crate::base::platform::FileStat;

/// A directory inside the git directory. Every user holds a shared lock on it, so whoever gets an
/// exclusive one knows that what is left belongs to dead processes.
pub struct Scratch {
    path: PathBuf,
    handle: File,
    sharing: Sharing,
    _temporary: Option<TempDir>,
}

/// The permissions that `core.sharedRepository` asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Umask,
    AtLeast(u32),
    Exactly(u32),
}

impl Sharing {
    pub fn of(config: &Config) -> Sharing {
        let Some(entry) = config.last("core.sharedRepository") else { return Sharing::Umask };
        let word = entry.value.as_ref().map(|value| value.lossy()).unwrap_or_default();
        match (word.trim_start(), u32::from_str_radix(word.trim_start(), 8)) {
            ("all" | "world" | "everybody", _) | (_, Ok(2)) => Sharing::AtLeast(0o664),
            (_, Ok(mode @ 0o600..)) => Sharing::Exactly(mode & 0o666),
            (word, _) if word == "group" || entry.boolean() == Some(true) => Sharing::AtLeast(0o660),
            _ => Sharing::Umask,
        }
    }

    pub fn lets_others_write(self) -> bool {
        self.applied_to(0, 0o666) & 0o022 != 0
    }

    /// The mode for something that has `current` and was created asking for `wanted`.
    fn applied_to(self, current: u32, wanted: u32) -> u32 {
        let with_search = |bits: u32| (bits | (bits & 0o444) >> 2) & wanted;
        match self {
            Sharing::Umask => current,
            Sharing::AtLeast(bits) => current | with_search(bits),
            Sharing::Exactly(bits) => current & !0o777 | with_search(bits),
        }
    }
}

impl Scratch {
    pub(super) fn open(state_dir: &Path, sharing: Sharing) -> Result<Scratch> {
        let path = state_dir.join("tmp");
        let open = || {
            create_directories(&path, sharing)?;
            let handle = File::open(&path)?;
            if handle.try_lock().is_ok() {
                for left_over in fs::read_dir(&path)?.flatten().map(|entry| entry.path()) {
                    let _ = fs::remove_file(&left_over).or_else(|_| fs::remove_dir_all(&left_over));
                }
            }
            handle.lock_shared()?;
            io::Result::Ok(handle)
        };
        let handle = open().with_context(|| format!("cannot write to {}", state_dir.display()))?;
        Ok(Scratch { path, handle, sharing, _temporary: None })
    }

    /// One among the system's temporary files, for this process alone.
    pub(super) fn temporary() -> Result<Scratch> {
        let directory = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
        let scratch = Scratch::open(directory.path(), Sharing::Umask)?;
        Ok(Scratch { _temporary: Some(directory), ..scratch })
    }

    /// A new file with `mode` less the umask.
    pub fn file(&self, mode: u32) -> Result<NamedTempFile> {
        atomic::temporary_in(&self.path, mode).with_context(|| format!("cannot write to {}", self.path.display()))
    }

    /// A new file that everyone who shares the repository may use.
    pub fn shared_file(&self, mode: u32) -> Result<NamedTempFile> {
        let file = self.file(mode)?;
        self.share(file.as_file(), mode)?;
        Ok(file)
    }

    pub fn directory(&self) -> Result<TempDir> {
        tempfile::tempdir_in(&self.path).with_context(|| format!("cannot write to {}", self.path.display()))
    }

    /// Replaces `path` in one step. With `durable` the content is on disk first.
    pub fn replace(&self, path: &Path, content: &[u8], durable: bool) -> Result<()> {
        atomic::stage(self.shared_file(0o666)?, content, durable)
            .and_then(|staged| self.move_to(staged, path))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Renames a temporary file, creating the destination's directory if need be.
    pub fn move_to(&self, temporary: tempfile::TempPath, destination: &Path) -> io::Result<()> {
        let Err(failure) = temporary.persist(destination) else { return Ok(()) };
        let directory = destination.parent().unwrap_or(destination);
        match failure.error.kind() {
            io::ErrorKind::NotFound if failure.path.exists() => {
                self.create_directories(directory)?;
                self.move_to(failure.path, destination)
            }
            io::ErrorKind::CrossesDevices => {
                let copy = tempfile::Builder::new().prefix("tmp_").tempfile_in(directory)?;
                fs::copy(&failure.path, copy.path())?;
                atomic::commit(copy, destination)
            }
            _ => Err(failure.error),
        }
    }

    pub fn create_directories(&self, path: &Path) -> io::Result<()> {
        create_directories(path, self.sharing)
    }

    /// The time that the file system would give a file written now.
    pub fn file_system_time(&self) -> Result<i64> {
        rustix::fs::futimens(&self.handle, &crate::base::platform::TIMES_NOW)
            .with_context(|| format!("cannot write to {}", self.path.display()))?;
        Ok(FileStat::of(&self.handle)?.modified)
    }

    pub(super) fn share(&self, file: &File, mode: u32) -> io::Result<()> {
        if self.sharing != Sharing::Umask {
            let current = file.metadata()?.permissions().mode();
            file.set_permissions(Permissions::from_mode(self.sharing.applied_to(current, mode)))?;
        }
        Ok(())
    }
}

fn create_directories(path: &Path, sharing: Sharing) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        create_directories(parent, sharing)?;
    }
    match fs::create_dir(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.is_dir() => Ok(()),
        Ok(()) if sharing != Sharing::Umask => {
            const SET_GROUP_ID: u32 = 0o2000;
            let mode = sharing.applied_to(fs::metadata(path)?.permissions().mode(), 0o777);
            let mode = if mode & 0o060 == 0 { mode } else { mode | SET_GROUP_ID };
            fs::set_permissions(path, Permissions::from_mode(mode))
        }
        other => other,
    }
}
