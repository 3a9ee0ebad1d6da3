//! What the watcher needs of the system: file events, a private socket, and a process of its own.

#[cfg(target_os = "linux")]
mod inotify;
#[cfg(any(not(target_os = "linux"), test))]
mod portable;
mod socket;

use std::io;
use std::os::fd::AsFd;
use std::path::Path;

pub use super::background::detach;
pub use socket::{connect, is_private, listen};

use crate::base::BytePath;

#[cfg(target_os = "linux")]
pub use inotify::Inotify as Native;
#[cfg(not(target_os = "linux"))]
pub use portable::Portable as Native;

/// On macOS a write causes an event only when its file is closed, which a database or a log may never be.
pub const REPORTS_WRITES_AT_ONCE: bool = cfg!(target_os = "linux");

/// Paths are relative to the root.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileEvent {
    /// A file's content or mode changed.
    Written(BytePath),
    /// A file came or went.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "FSEvents cannot tell this from a write"))]
    Named(BytePath),
    /// A directory came, went or changed its mode, so its watches may be stale. After lost events it is the root.
    Directory(BytePath),
}

/// Reports on the entries of the directories that were added. It is readable while events wait.
pub trait FileEvents: AsFd + Sized {
    /// `own_directory` is free for temporary files.
    fn new(root: &Path, own_directory: &Path) -> io::Result<Self>;

    /// Returns another path that led to the same directory, and is no longer watched. Fails with
    /// [`io::ErrorKind::StorageFull`] at the system's limit.
    fn add(&mut self, directory: &BytePath) -> io::Result<Option<BytePath>>;

    fn remove(&mut self, directory: &BytePath);

    /// The events of all changes that were complete before this call.
    fn drain(&mut self) -> io::Result<Vec<FileEvent>>;
}

/// Whether every change to this file system passes through this kernel, unlike on NFS or FUSE.
pub fn reports_all_changes(directory: impl AsFd) -> bool {
    #[cfg(target_os = "linux")]
    {
        const OVERLAY: u32 = 0x794c_7630;
        const BCACHEFS: u32 = 0xca45_1a4e;
        if rustix::fs::fstatfs(&directory).is_ok_and(|fs| matches!(fs.f_type as u32, OVERLAY | BCACHEFS)) {
            return true;
        }
    }
    super::keeps_directory_times(directory)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn a_finished_change_is_in_the_next_drain<T: FileEvents>() {
        let temporary = tempfile::tempdir().unwrap();
        let [root, own] = ["root", "own"].map(|name| temporary.path().canonicalize().unwrap().join(name));
        for directory in [root.join("watched"), root.join("other"), own.clone()] {
            fs::create_dir_all(directory).unwrap();
        }
        let mut events = T::new(&root, &own).unwrap();
        for directory in ["", "watched"] {
            assert_eq!(events.add(&directory.into()).unwrap(), None);
        }
        for round in 0..50 {
            let path = format!("watched/{round}");
            fs::write(root.join(&path), "content").unwrap();
            fs::write(root.join("other/file"), "content").unwrap();
            let found = events.drain().unwrap();
            assert!(found.contains(&FileEvent::Written(path.into())), "{found:?}");
            assert!(!found.contains(&FileEvent::Written("other/file".into())), "{found:?}");
        }
        fs::rename(root.join("watched"), root.join("moved")).unwrap();
        let found = events.drain().unwrap();
        assert!(
            ["watched", "moved"].iter().all(|&path| found.contains(&FileEvent::Directory(path.into()))),
            "{found:?}"
        );
    }

    #[test]
    fn the_native_source_misses_nothing() {
        a_finished_change_is_in_the_next_drain::<Native>();
    }

    #[test]
    fn the_portable_source_misses_nothing() {
        a_finished_change_is_in_the_next_drain::<portable::Portable>();
    }
}
