//! Reading one file into a blob, whatever happens to it meanwhile.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Result;
use rustix::fs::{CWD, OFlags};

use crate::base::BytePath;
use crate::base::platform::FileStat;
use crate::git::{IN_MEMORY_LIMIT, Item, Mode, ObjectKind, Oid, Repo};

/// How often a file that shrinks while it is read gets another try.
const ATTEMPTS: usize = 3;

pub struct Stored {
    pub item: Item,
    /// From before the read, so that any later change shows.
    pub stat: FileStat,
}

impl Stored {
    pub fn is_private(&self) -> bool {
        self.stat.is_private()
    }
}

/// Opens a regular file. It never follows a symlink, and never waits on a pipe.
pub fn open_regular(directory: impl AsFd, name: impl rustix::path::Arg) -> io::Result<(File, FileStat)> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::openat(directory, name, flags, rustix::fs::Mode::empty())?);
    let stat = FileStat::of(&file)?;
    match Mode::of_file(stat.mode) {
        Some(_) => Ok((file, stat)),
        None => Err(io::Error::other("not a regular file")),
    }
}

/// Stores a file or symlink as it is. The inner error is the file's; the outer one is ours.
pub fn store_file(repo: &Repo, path: &Path) -> Result<io::Result<Stored>> {
    store_and_inspect(repo, path, &[], |_| Ok(()))
}

/// What [`store_file`] would give, without storing anything.
pub fn identify_file(repo: &Repo, path: &Path) -> io::Result<Item> {
    let (mode, oid) = match std::fs::read_link(path) {
        Ok(target) => {
            let target = BytePath::from(target.as_path());
            (Mode::Symlink, repo.hash_stream(&target[..], target.len() as u64))
        }
        Err(_) => {
            let (file, stat) = open_regular(CWD, path)?;
            (Mode::of_file(stat.mode).unwrap_or(Mode::File), repo.hash_stream(file, stat.size))
        }
    };
    Ok(Item { mode, oid: oid? })
}

/// `inspect` sees the content if it fits in memory. See [`Repo::write_unless`] for `reachable`.
pub(super) fn store_and_inspect(
    repo: &Repo,
    path: &Path,
    reachable: &[Option<Oid>],
    inspect: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<io::Result<Stored>> {
    for _ in 0..ATTEMPTS {
        let (mut file, stat) = match open_regular(CWD, path) {
            Ok(opened) => opened,
            Err(not_regular) => return Ok(store_symlink(repo, path, reachable)?.ok_or(not_regular)),
        };
        let mode = Mode::of_file(stat.mode).unwrap_or(Mode::File);
        if stat.size > IN_MEMORY_LIMIT {
            match repo.write_stream(file, stat.size, reachable)? {
                Some(oid) => return Ok(Ok(Stored { item: Item { mode, oid }, stat })),
                None => continue,
            }
        }
        let mut content = vec![0; stat.size as usize];
        match file.read_exact(&mut content) {
            Ok(()) => repo.caller.progress.advance(stat.size),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => continue,
            Err(error) => return Ok(Err(error)),
        }
        inspect(&content)?;
        let oid = repo.write_unless(ObjectKind::Blob, content, reachable)?;
        return Ok(Ok(Stored { item: Item { mode, oid }, stat }));
    }
    Ok(Err(io::Error::other("it keeps changing while it is read")))
}

/// `None` if it is no symlink.
fn store_symlink(repo: &Repo, path: &Path, reachable: &[Option<Oid>]) -> Result<Option<Stored>> {
    let (Ok(stat), Ok(target)) = (FileStat::of_path(path), std::fs::read_link(path)) else { return Ok(None) };
    let oid = repo.write_unless(ObjectKind::Blob, BytePath::from(target.as_path()).0, reachable)?;
    Ok(Some(Stored { item: Item { mode: Mode::Symlink, oid }, stat }))
}
