//! File events on Linux. The kernel queues an event before the call that causes it returns, so
//! reading the queue on the asking thread is all the synchronisation that an answer needs.

use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::{FileEvent, FileEvents};
use crate::base::BytePath;

/// Closing is the only sign of a write through a memory map.
const WRITES: WatchFlags = WatchFlags::MODIFY.union(WatchFlags::ATTRIB).union(WatchFlags::CLOSE_WRITE);
const NAMES: WatchFlags = WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE);
const SMALLEST_EVENT: u64 = 16;

pub struct Inotify {
    queue: OwnedFd,
    root: PathBuf,
    paths: HashMap<i32, BytePath>,
    watches: HashMap<BytePath, i32>,
}

impl AsFd for Inotify {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

impl FileEvents for Inotify {
    fn new(root: &Path, _: &Path) -> io::Result<Self> {
        let queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)?;
        Ok(Inotify { queue, root: root.to_owned(), paths: HashMap::new(), watches: HashMap::new() })
    }

    fn add(&mut self, directory: &BytePath) -> io::Result<Option<BytePath>> {
        let flags = WRITES | NAMES | WatchFlags::MOVE_SELF | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        let watch = inotify::add_watch(&self.queue, self.root.join(directory.as_path()), flags)?;
        let displaced = self.paths.insert(watch, directory.clone()).filter(|other| other != directory);
        displaced.as_ref().inspect(|&other| _ = self.watches.remove(other));
        self.watches.insert(directory.clone(), watch);
        Ok(displaced)
    }

    fn remove(&mut self, directory: &BytePath) {
        if let Some(watch) = self.watches.remove(directory) {
            self.paths.remove(&watch);
            // The watch of a deleted directory is gone already.
            let _ = inotify::remove_watch(&self.queue, watch);
        }
    }

    fn drain(&mut self) -> io::Result<Vec<FileEvent>> {
        // Bounded, since a busy writer can fill the queue as fast as it is read.
        let mut waiting = rustix::io::ioctl_fionread(&self.queue)? / SMALLEST_EVENT;
        let mut buffer = [MaybeUninit::uninit(); 1 << 16];
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        let mut events = Vec::new();
        while waiting > 0 || !reader.is_buffer_empty() {
            match reader.next() {
                Ok(raw) => events.extend(self.translate(&raw)),
                Err(Errno::AGAIN) => break,
                Err(Errno::INTR) => continue,
                Err(error) => return Err(error.into()),
            }
            waiting = waiting.saturating_sub(1);
        }
        Ok(events)
    }
}

impl Inotify {
    fn translate(&self, raw: &inotify::Event<'_>) -> Option<FileEvent> {
        let flags = raw.events();
        if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
            return Some(FileEvent::Directory(BytePath::default()));
        }
        let directory = self.paths.get(&raw.wd())?;
        let Some(name) = raw.file_name() else {
            // What happens to a directory is reported by its parent too, except for an unmount.
            return (directory.is_empty() || flags.contains(ReadFlags::IGNORED))
                .then(|| FileEvent::Directory(directory.clone()));
        };
        let path = directory.join(name.to_bytes());
        Some(match flags {
            _ if flags.contains(ReadFlags::ISDIR) => FileEvent::Directory(path),
            _ if flags.bits() & WRITES.bits() != 0 => FileEvent::Written(path),
            _ => FileEvent::Named(path),
        })
    }
}
