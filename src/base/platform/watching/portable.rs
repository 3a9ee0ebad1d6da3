//! File events from the notify crate, which means FSEvents on macOS. They arrive on another thread,
//! so a drain creates a marker file and waits until its event has come through.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::{FileEvent, FileEvents};
use crate::base::BytePath;

const MARKER_PATIENCE: Duration = Duration::from_secs(1);

pub struct Portable {
    _watcher: RecommendedWatcher,
    arrivals: mpsc::Receiver<notify::Result<notify::Event>>,
    doorbell: UnixStream,
    root: PathBuf,
    own_directory: PathBuf,
    /// One stream covers the whole root; events in other directories than these are dropped.
    added: HashSet<BytePath>,
}

impl AsFd for Portable {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.doorbell.as_fd()
    }
}

impl FileEvents for Portable {
    fn new(root: &Path, own_directory: &Path) -> io::Result<Self> {
        let (sender, arrivals) = mpsc::channel();
        let (doorbell, mut button) = UnixStream::pair()?;
        doorbell.set_nonblocking(true)?;
        button.set_nonblocking(true)?;
        let own = own_directory.to_owned();
        let forward = move |arrival: notify::Result<notify::Event>| {
            let event = arrival.as_ref().ok().filter(|event| !event.need_rescan());
            if event.is_some_and(|event| matches!(event.kind, EventKind::Access(_))) {
                return;
            }
            // Don't wake for our own marker files: that would loop.
            let is_own = event.is_some_and(|event| event.paths.iter().all(|path| path.starts_with(&own)));
            if sender.send(arrival).is_ok() && !is_own {
                let _ = button.write(&[0]);
            }
        };
        let mut watcher = notify::recommended_watcher(forward).map_err(io::Error::other)?;
        for path in [root].into_iter().chain((!own_directory.starts_with(root)).then_some(own_directory)) {
            watcher.watch(path, RecursiveMode::Recursive).map_err(io::Error::other)?;
        }
        let (root, own_directory) = (root.to_owned(), own_directory.to_owned());
        Ok(Portable { _watcher: watcher, arrivals, doorbell, root, own_directory, added: HashSet::new() })
    }

    fn add(&mut self, directory: &BytePath) -> io::Result<Option<BytePath>> {
        self.added.insert(directory.clone());
        Ok(None)
    }

    fn remove(&mut self, directory: &BytePath) {
        self.added.remove(directory);
    }

    fn drain(&mut self) -> io::Result<Vec<FileEvent>> {
        while self.doorbell.read(&mut [0; 4096]).is_ok_and(|count| count > 0) {}
        let lost = || Ok(vec![FileEvent::Directory(BytePath::default())]);
        let Ok(marker) = tempfile::NamedTempFile::new_in(&self.own_directory) else { return lost() };
        let deadline = Instant::now() + MARKER_PATIENCE;
        let mut events = Vec::new();
        loop {
            match self.arrivals.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Ok(event)) if event.need_rescan() => events.push(FileEvent::Directory(BytePath::default())),
                Ok(Ok(event)) if event.paths.iter().any(|path| path == marker.path()) => return Ok(events),
                Ok(Ok(event)) => events.extend(event.paths.iter().filter_map(|path| self.translate(path))),
                Ok(Err(_)) => events.push(FileEvent::Directory(BytePath::default())),
                Err(_) => return lost(),
            }
        }
    }
}

impl Portable {
    /// FSEvents merges the kinds of events that are close in time, so only the path is used.
    fn translate(&self, absolute: &Path) -> Option<FileEvent> {
        let Ok(path) = absolute.strip_prefix(&self.root).map(BytePath::from) else {
            // The system knows the root by another name, as through a firmlink, so anything may have changed.
            return (!absolute.starts_with(&self.own_directory)).then(|| FileEvent::Directory(BytePath::default()));
        };
        if !self.added.contains(path.split_name().0) {
            return None;
        }
        let is_directory = self.added.contains(&path) || absolute.symlink_metadata().is_ok_and(|found| found.is_dir());
        Some(if is_directory { FileEvent::Directory(path) } else { FileEvent::Written(path) })
    }
}
