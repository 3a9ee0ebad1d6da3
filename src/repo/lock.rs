//! Our own locks, which die with their process, and git's lock files, which we journal.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Repo;
use crate::error::problem;
use crate::platform::Uninterrupted;
use crate::progress::Unit;
use crate::text::{Text, as_path};

/// Long enough for an editor's `git status` to finish.
const GIT_LOCK_WAIT: Duration = Duration::from_secs(1);

/// An exclusive `flock`.
pub struct Lock {
    _file: File,
}

impl Repo {
    /// Held briefly, while one of our refs changes. Take it after the worktree's lock.
    pub fn lock_refs(&self) -> Result<Lock> {
        self.lock(&self.location.shared_state_dir().join("lock"))
    }

    /// Held while this worktree is read into a snapshot or restored from one.
    pub fn lock_worktree(&self) -> Result<Lock> {
        self.lock(&self.location.worktree_state_dir().join("worktree.lock"))
    }

    pub fn lock(&self, path: &Path) -> Result<Lock> {
        let scratch = self.scratch()?;
        let open = || {
            scratch.create_directories(path.parent().unwrap_or(path))?;
            let file = File::options().create(true).append(true).open(path)?;
            // Only its owner may change a file's mode, and the owner has done so.
            let _ = scratch.share(&file, 0o666);
            io::Result::Ok(file)
        };
        let file = open().with_context(|| format!("cannot write {}", path.display()))?;
        let mut waiting = None;
        let taken = retry(self.lock_wait, || match file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => {
                waiting
                    .get_or_insert_with(|| self.progress.begin("Waiting for another git milestone", Unit::Files, None));
                Ok(false)
            }
            Err(TryLockError::Error(error)) => Err(error),
        });
        if !taken.with_context(|| format!("cannot lock {}", path.display()))? {
            return Err(problem(
                format!("another git milestone process holds {}", path.display()),
                "wait for it to finish, then run the command again",
            ));
        }
        Ok(Lock { _file: file })
    }

    /// Removes git's lock files that a killed run of ours left behind.
    pub fn clear_stale_git_locks(&self) {
        let Ok(journal) = fs::read_dir(self.lock_journal_dir()) else { return };
        for entry in journal.flatten() {
            let Ok(file) = File::open(entry.path()) else { continue };
            if file.try_lock().is_err() {
                continue;
            }
            let name = entry.file_name();
            let escaped = name.as_encoded_bytes().splitn(2, |&byte| byte == b'-').nth(1).unwrap_or_default();
            let relative: Vec<u8> = percent_encoding::percent_decode(escaped).collect();
            let lock = self.location.common_dir.join(as_path(&relative));
            if let (Ok(ours), Ok(found)) = (file.metadata(), fs::symlink_metadata(&lock))
                && (ours.dev(), ours.ino()) == (found.dev(), found.ino())
                && lock != entry.path()
            {
                let _ = fs::remove_file(&lock);
            }
            let _ = fs::remove_file(entry.path());
        }
    }

    fn lock_journal_dir(&self) -> PathBuf {
        self.location.shared_state_dir().join("locks")
    }
}

/// Git's `<file>.lock`, made as a hard link to a file in our journal. A later run can thus tell our
/// stale lock from one that a running git holds.
pub struct GitLock {
    target: PathBuf,
    lock: PathBuf,
    journal_entry: PathBuf,
    is_held: bool,
    _alive: File,
    _uninterrupted: Uninterrupted,
}

impl GitLock {
    /// `content`, if any, is on disk before the lock exists.
    pub fn acquire(repo: &Repo, target: &Path, content: &[u8]) -> Result<GitLock> {
        repo.clear_stale_git_locks();
        let lock = target.with_added_extension("lock");
        let relative = Text::from(lock.strip_prefix(&repo.location.common_dir).unwrap_or(&lock));
        let escaped = relative.iter().flat_map(|byte| match byte {
            b'/' | b'%' => percent_encoding::percent_encode_byte(*byte).as_bytes(),
            _ => std::slice::from_ref(byte),
        });
        let mut name = format!("{:08x}-", fastrand::u32(..)).into_bytes();
        name.extend(escaped);

        let scratch = repo.scratch()?;
        let cannot_write = || format!("cannot write {}", lock.display());
        let mut file = scratch.shared_file(0o666)?;
        file.as_file().lock()?;
        if !content.is_empty() {
            file.write_all(content).and_then(|()| file.as_file().sync_all()).with_context(cannot_write)?;
        }
        let (alive, temporary) = file.into_parts();
        let mut this = GitLock {
            target: target.to_owned(),
            lock: lock.clone(),
            journal_entry: repo.lock_journal_dir().join(as_path(&name)),
            is_held: false,
            _alive: alive,
            _uninterrupted: Uninterrupted::begin(),
        };
        scratch.move_to(temporary, &this.journal_entry).with_context(cannot_write)?;
        this.is_held = retry(GIT_LOCK_WAIT, || {
            // Each time, because `git pack-refs` removes empty directories.
            scratch.create_directories(lock.parent().unwrap_or(&lock))?;
            match this.link(content) {
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => Ok(false),
                linked => linked.map(|()| true),
            }
        })
        .with_context(cannot_write)?;
        if !this.is_held {
            return Err(problem(
                format!("another git process holds {}", lock.display()),
                "wait for it to finish; if no git is running, delete that file and run the command again",
            ));
        }
        Ok(this)
    }

    /// Makes the lock's content the file's content.
    pub fn commit(mut self) -> Result<()> {
        fs::rename(&self.lock, &self.target).with_context(|| format!("cannot write {}", self.target.display()))?;
        self.is_held = false;
        Ok(())
    }

    fn link(&self, content: &[u8]) -> io::Result<()> {
        match fs::hard_link(&self.journal_entry, &self.lock) {
            // A file system without hard links gets an ordinary lock.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Unsupported | ErrorKind::PermissionDenied | ErrorKind::CrossesDevices
                ) =>
            {
                let mut file = File::create_new(&self.lock)?;
                file.write_all(content)
                    .and_then(|()| file.sync_all())
                    .inspect_err(|_| drop(fs::remove_file(&self.lock)))
            }
            linked => linked,
        }
    }
}

impl Drop for GitLock {
    fn drop(&mut self) {
        if self.is_held {
            let _ = fs::remove_file(&self.lock);
        }
        let _ = fs::remove_file(&self.journal_entry);
    }
}

fn retry(limit: Duration, mut attempt: impl FnMut() -> io::Result<bool>) -> io::Result<bool> {
    let started = Instant::now();
    while !attempt()? {
        let waited = started.elapsed();
        if waited >= limit {
            return Ok(false);
        }
        std::thread::sleep((waited / 4).clamp(Duration::from_micros(500), Duration::from_millis(20)));
    }
    Ok(true)
}
