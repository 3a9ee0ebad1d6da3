//! What git's index trusts and the disk no longer matches.
//!
//! With an fsmonitor, git marks each entry that it finds unchanged, and looks at a marked one only if it is told to.
//! Any change to the marks makes it rewrite the index. Naming exactly the stale entries leaves the marks alone.
//! Nothing is remembered between two answers: each compares the disk with the index's own stat data.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;
use gix::index::extension::untracked_cache;
use rustix::fs::{AtFlags, OFlags, Stat, openat, statat};

use super::config::Config;
use super::raw_index::{RawEntry, RawIndex};
use super::setup::Setup;
use super::{Location, Mode, is_safe_name};
use crate::base::BytePath;

/// Git rewrites the index anyway if it is told of more paths.
const MAX_NAMED: usize = 100;
/// As git does, use more threads than cores: on a network file system they mostly wait.
const MAX_THREADS: usize = 16;
const LARGEST_READ: u32 = 1 << 20;
const ENTRIES_PER_THREAD: usize = 1000;
/// Git lists a directory again when it is told of a path in it, which need not exist.
const ANY_NAME: &[u8] = b"?";

/// The paths that git has to look at. `None` if it had better look at all.
///
/// `token` proves that the index on disk is the one that git has read. Only the entries `within` one of
/// these places are compared.
pub fn stale_paths(location: &Location, token: &[u8], within: &[BytePath]) -> Option<Vec<BytePath>> {
    let setup = Setup::read(location).ok()?;
    let index = RawIndex::open(&location.git_dir.join("index"), setup.hash().ok()?)?;
    let (mut names, mut entries) = (Vec::new(), Vec::new());
    let sections = index.read(|path, entry| {
        entries.push(Some((names.len()..names.len() + path.len(), entry)));
        names.extend_from_slice(path);
    })?;
    // An extension in lower case changes what the entries mean, as that of a sparse index does.
    if sections.extensions.iter().any(|(name, _)| !name[0].is_ascii_uppercase()) {
        return None;
    }
    let marks = sections.extension(b"FSMN")?.strip_prefix(&[&2_u32.to_be_bytes(), token, b"\0"].concat()[..])?;
    let (unmarked, _) = gix_bitmap::ewah::decode(marks.get(size_of::<u32>()..)?).ok()?;
    unmarked.for_each_set_bit(|position| entries.get_mut(position).map(|entry| *entry = None))?;
    let is_wanted = |path: &[u8]| within.iter().any(|place| path.starts_with(place));
    entries.retain(|entry| entry.as_ref().is_some_and(|(name, _)| is_wanted(&names[name.clone()])));

    let root = File::open(location.work_dir.as_ref()?).ok()?;
    let rules = Rules::of(&setup.whole_config(location).ok()?);
    let check = &Check { index: &index, rules, root: root.as_fd(), names: &names, stale: AtomicUsize::new(0) };
    let mut parts = entries.chunks(entries.len().div_ceil(MAX_THREADS).max(ENTRIES_PER_THREAD));
    let stale = std::thread::scope(|scope| {
        let own = parts.next().unwrap_or_default();
        let start = |part| std::thread::Builder::new().spawn_scoped(scope, move || check.files(part)).ok();
        let threads: Vec<_> = parts.map(start).collect();
        // With paths, git does not use its cache of untracked files.
        let cache = sections.extension(b"UNTR").filter(|_| is_wanted(b""));
        let own = [check.files(own), cache.map_or(Some(Vec::new()), |cache| check.directories(cache))];
        let others: Vec<_> = threads.into_iter().map(|thread| thread?.join().ok()?).collect();
        own.into_iter().chain(others).collect::<Option<Vec<_>>>()
    })?;
    Some(stale.concat())
}

/// Which stat data git looks at. It never updates the others, so a path would be named for them again and again.
struct Rules {
    executable_bit: bool,
    change_time: bool,
    inode_and_owner: bool,
}

impl Rules {
    fn of(config: &Config) -> Rules {
        let is_minimal = config.value("core.checkStat").is_some_and(|value| value.eq_ignore_ascii_case(b"minimal"));
        Rules {
            executable_bit: config.boolean("core.fileMode") != Some(false),
            change_time: !is_minimal && config.boolean("core.trustCtime") != Some(false),
            inode_and_owner: !is_minimal,
        }
    }
}

struct Check<'a> {
    index: &'a RawIndex,
    rules: Rules,
    root: BorrowedFd<'a>,
    names: &'a [u8],
    /// How many all threads have found.
    stale: AtomicUsize,
}

impl Check<'_> {
    fn files(&self, entries: &[Option<(Range<usize>, RawEntry<'_>)>]) -> Option<Vec<BytePath>> {
        let (mut directories, mut stale) = (OpenDirectories { root: self.root, open: Vec::new() }, Vec::new());
        for (name, entry) in entries.iter().flatten() {
            // Git seldom marks these, and older releases do not find a conflicted entry by its name.
            if entry.is_flagged {
                return None;
            }
            let path = &self.names[name.clone()];
            let stored: [u32; 10] = std::array::from_fn(|at| u32::from_be_bytes(entry.stat.as_chunks().0[at]));
            let [ctime, ctime_part, mtime, mtime_part, _device, inode, mode, user, group, size] = stored;
            if Mode::of_entry(mode) == Mode::Gitlink {
                continue;
            }
            // Git sets the size to 0 to say that it distrusts an entry.
            let is_distrusted = size == 0 && entry.id != self.index.hash.empty_blob().as_bytes();
            let is_same = |found: Stat| {
                let (on_disk, mode) = (Mode::of_file(found.st_mode as _), Mode::of_entry(mode));
                let are_regular = on_disk.is_some_and(Mode::is_regular) && mode.is_regular();
                let stored = [ctime, ctime_part, mtime, mtime_part, inode, user, group, size];
                (on_disk == Some(mode) || (are_regular && !self.rules.executable_bit))
                    && self.is_unchanged(&found, stored, || are_regular && self.has_content(path, size, entry.id))
            };
            if is_distrusted || !directories.look_at(path).is_some_and(is_same) {
                self.note(&mut stale, path.into())?;
            }
        }
        Some(stale)
    }

    /// Once it has an exact answer, git trusts its cache of untracked files without a look at the directories.
    fn directories(&self, cache: &[u8]) -> Option<Vec<BytePath>> {
        let cache = untracked_cache::decode(cache, self.index.hash, None)?;
        let mut stale = Vec::new();
        let mut waiting = Vec::from_iter(cache.directories().first().map(|top| (top, BytePath::default())));
        while let Some((directory, path)) = waiting.pop() {
            for child in directory.sub_directories() {
                // Git ignores what it is told of a path with such a name.
                let child = cache.directories().get(*child).filter(|child| is_safe_name(child.name(), Mode::Tree))?;
                waiting.push((child, path.join(child.name())));
            }
            let Some(gix::index::entry::Stat { ctime, mtime, ino, uid, gid, size, .. }) = directory.stat().copied()
            else {
                continue;
            };
            let stored = [ctime.secs, ctime.nsecs, mtime.secs, mtime.nsecs, ino, uid, gid, size];
            let found = statat(self.root, if path.is_empty() { b"." } else { &path[..] }, AtFlags::SYMLINK_NOFOLLOW);
            if !found.is_ok_and(|found| self.is_unchanged(&found, stored, || false)) {
                self.note(&mut stale, path.join(ANY_NAME))?;
            }
        }
        Some(stale)
    }

    /// What changed in the second in which the index was written may have changed again unseen. Only some builds
    /// of git compare parts of a second, so where those alone differ, `has_same_content` decides.
    fn is_unchanged(&self, found: &Stat, stored: [u32; 8], has_same_content: impl FnOnce() -> bool) -> bool {
        let [ctime, ctime_part, mtime, mtime_part, inode, user, group, size] = stored;
        let Rules { change_time, inode_and_owner, .. } = self.rules;
        let is_exact =
            found.st_mtime_nsec as u32 == mtime_part && (!change_time || found.st_ctime_nsec as u32 == ctime_part);
        [found.st_mtime as u32, found.st_size as u32] == [mtime, size]
            && (!change_time || found.st_ctime as u32 == ctime)
            && (!inode_and_owner || [found.st_ino as u32, found.st_uid, found.st_gid] == [inode, user, group])
            && i64::from(mtime) < self.index.written / 1_000_000_000
            && (is_exact || has_same_content())
    }

    /// Reading a file counts like naming it.
    fn has_content(&self, path: &[u8], size: u32, id: &[u8]) -> bool {
        let read = || {
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let (file, mut content) = (openat(self.root, path, flags, rustix::fs::Mode::empty()).ok()?, Vec::new());
            File::from(file).read_to_end(&mut content).ok()?;
            gix::objs::compute_hash(self.index.hash, gix::objs::Kind::Blob, &content).ok()
        };
        size <= LARGEST_READ
            && self.stale.fetch_add(1, Relaxed) < MAX_NAMED
            && read().is_some_and(|oid| oid.as_bytes() == id)
    }

    fn note(&self, stale: &mut Vec<BytePath>, path: BytePath) -> Option<()> {
        (self.stale.fetch_add(1, Relaxed) < MAX_NAMED).then(|| stale.push(path))
    }
}

/// The directories above the last path, each with its own path and a slash. None is reached through a symlink.
struct OpenDirectories<'a> {
    root: BorrowedFd<'a>,
    open: Vec<(&'a [u8], OwnedFd)>,
}

impl<'a> OpenDirectories<'a> {
    fn look_at(&mut self, path: &'a [u8]) -> Option<Stat> {
        while self.open.pop_if(|(prefix, _)| !path.starts_with(prefix)).is_some() {}
        loop {
            let (start, parent) =
                self.open.last().map_or((0, self.root), |(prefix, handle)| (prefix.len(), handle.as_fd()));
            let Some(slash) = path[start..].find_byte(b'/').map(|slash| start + slash) else {
                return statat(parent, &path[start..], AtFlags::SYMLINK_NOFOLLOW).ok();
            };
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let handle = openat(parent, &path[start..slash], flags, rustix::fs::Mode::empty()).ok()?;
            self.open.push((&path[..=slash], handle));
        }
    }
}
