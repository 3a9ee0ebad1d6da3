//! Our own locks, which die with their process, and git's lock files, which we journal.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{Location, Repo};
use crate::base::platform::Uninterrupted;
use crate::base::{BytePath, Fault, Unit, as_path, trace};

/// Long enough for an editor's `git status` to finish.
const GIT_LOCK_WAIT: Duration = Duration::from_secs(1);

const BACKGROUND_WAIT: Duration = Duration::from_secs(60);
const WORKTREE_FILE: &str = "worktree.lock";
/// Whoever waits for a worktree's lock holds a shared lock on this.
const WAITING_FILE: &str = "waiting.lock";
/// Whoever works in the background holds a shared lock on this.
const BACKGROUND_FILE: &str = "background.lock";

/// An `flock`.
pub struct Lock {
    _file: File,
}

impl Location {
    /// Whether anyone is waiting for [`Repo::lock_worktree`].
    pub fn is_worktree_lock_wanted(&self) -> bool {
        is_locked(&self.worktree_state_dir().join(WAITING_FILE))
    }
}

impl Repo {
    /// Held briefly, while one of our refs changes. Take it after the worktree's lock.
    pub fn lock_refs(&self) -> Result<Lock> {
        let directory = self.location.shared_state_dir();
        let (path, started) = (directory.join("lock"), Instant::now());
        loop {
            // Our background work runs at low priority, and nothing may fail because it is slow.
            let is_busy = || started.elapsed() < BACKGROUND_WAIT && is_locked(&directory.join(BACKGROUND_FILE));
            match self.try_lock(&path, self.lock_wait)? {
                None if is_busy() => {}
                taken => return taken.ok_or_else(|| held_by_another(&path)),
            }
        }
    }

    /// Held while this worktree is read into a snapshot or restored from one.
    pub fn lock_worktree(&self) -> Result<Lock> {
        self.try_lock_worktree()?.ok_or_else(|| held_by_another(&self.worktree_lock_path()))
    }

    /// `None` if it did not come free in time. The watcher's checkpoint gives way at once.
    pub fn try_lock_worktree(&self) -> Result<Option<Lock>> {
        let path = self.worktree_lock_path();
        if let Some(lock) = self.try_lock(&path, Duration::ZERO)? {
            return Ok(Some(lock));
        }
        let _waiting = self.lock_shared(&self.location.worktree_state_dir().join(WAITING_FILE));
        self.try_lock(&path, self.lock_wait)
    }

    /// Keeps every worktree from taking a checkpoint. Hold it only briefly.
    pub fn lock_every_worktree(&self) -> Result<Vec<Lock>> {
        let mut directories: Vec<_> = self.git_dirs().map(|git_dir| git_dir.join("milestones")).collect();
        directories.retain(|directory| directory.is_dir());
        directories.sort();
        directories.iter().map(|directory| self.lock(&directory.join(WORKTREE_FILE))).collect()
    }

    /// While this is held, others wait longer for [`Repo::lock_refs`].
    pub fn announce_background_work(&self) -> Result<Lock> {
        self.lock_shared(&self.location.shared_state_dir().join(BACKGROUND_FILE))
    }

    pub fn lock(&self, path: &Path) -> Result<Lock> {
        self.try_lock(path, self.lock_wait)?.ok_or_else(|| held_by_another(path))
    }

    fn worktree_lock_path(&self) -> PathBuf {
        self.location.worktree_state_dir().join(WORKTREE_FILE)
    }

    fn try_lock(&self, path: &Path, patience: Duration) -> Result<Option<Lock>> {
        let (file, mut waiting) = (self.open_lock_file(path)?, None);
        let on_wait = || {
            waiting.get_or_insert_with(|| {
                self.caller.progress.begin("Waiting for another git milestone", Unit::Files, None)
            });
        };
        let is_taken =
            lock_within(&file, patience, on_wait).with_context(|| format!("cannot lock {}", path.display()))?;
        if waiting.is_some() {
            trace!("waited for {}; got it: {is_taken}", path.display());
        }
        Ok(is_taken.then_some(Lock { _file: file }))
    }

    fn lock_shared(&self, path: &Path) -> Result<Lock> {
        let file = self.open_lock_file(path)?;
        file.lock_shared().with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(Lock { _file: file })
    }

    fn open_lock_file(&self, path: &Path) -> Result<File> {
        let scratch = self.scratch()?;
        let open = || {
            scratch.create_directories(path.parent().unwrap_or(path))?;
            let file = File::options().create(true).read(true).append(true).open(path)?;
            // Only its owner may change a file's mode, and the owner has done so.
            let _ = scratch.share(&file, 0o666);
            io::Result::Ok(file)
        };
        open().with_context(|| format!("cannot write {}", path.display()))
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
        let relative = BytePath::from(lock.strip_prefix(&repo.location.common_dir).unwrap_or(&lock));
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
            // Create the directory on every try, because `git pack-refs` removes empty ones.
            scratch.create_directories(lock.parent().unwrap_or(&lock))?;
            match this.link(content) {
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => Ok(false),
                linked => linked.map(|()| true),
            }
        })
        .with_context(cannot_write)?;
        if this.is_held { Ok(this) } else { Err(held_by_git(&lock)) }
    }

    /// Fails as [`GitLock::acquire`] would if git holds the lock for long, but leaves nothing behind if killed.
    pub fn wait_until_free(repo: &Repo, target: &Path) -> Result<()> {
        repo.clear_stale_git_locks();
        let lock = target.with_added_extension("lock");
        let is_free = retry(GIT_LOCK_WAIT, || Ok(fs::symlink_metadata(&lock).is_err()))?;
        if is_free { Ok(()) } else { Err(held_by_git(&lock)) }
    }

    /// Makes the lock's content the file's content.
    pub fn commit(mut self) -> Result<()> {
        fs::rename(&self.lock, &self.target).with_context(|| format!("cannot write {}", self.target.display()))?;
        self.is_held = false;
        Ok(())
    }

    fn link(&self, content: &[u8]) -> io::Result<()> {
        let no_hard_links = [ErrorKind::Unsupported, ErrorKind::PermissionDenied, ErrorKind::CrossesDevices];
        match fs::hard_link(&self.journal_entry, &self.lock) {
            // A file system without hard links gets an ordinary lock.
            Err(error) if no_hard_links.contains(&error.kind()) => {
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

/// Takes an exclusive `flock`. False if it did not come free in time.
pub fn lock_within(file: &File, patience: Duration, mut on_wait: impl FnMut()) -> io::Result<bool> {
    retry(patience, || match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => {
            on_wait();
            Ok(false)
        }
        Err(TryLockError::Error(error)) => Err(error),
    })
}

/// Whether anyone holds a lock on a file.
pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}

fn held_by_another(path: &Path) -> anyhow::Error {
    Fault::Conflict.error(
        format!("another git milestone process holds {}", path.display()),
        "wait for it to finish, then run the command again",
    )
}

fn held_by_git(lock: &Path) -> anyhow::Error {
    Fault::Conflict.error(
        format!("another git process holds {}", lock.display()),
        "wait for it to finish; if no git is running, delete that file and run the command again",
    )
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
