//! Storing a backup's files in the vault.

use std::collections::{HashSet, btree_map};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rustic_core::jiff::Timestamp;
use rustic_core::repofile::{IndexId, Metadata, Node, NodeType, SnapshotFile, SnapshotId};
use rustic_core::{BackupOptions, ParentOptions, ReadSource, ReadSourceEntry, Repository, RusticResult};
use xxhash_rust::xxh3::xxh3_64;

use super::catalogue::{TAG, host, id_tag};
use super::connection::Vault;
use super::contents::{Content, Contents, Item};
use crate::base::{Caller, Unit};
use crate::engine::backups::Standing;

pub enum Uploaded {
    Stored {
        id: String,
        /// 0 if the backup before it has the same files, and stands for this one too.
        added: u64,
    },
    /// These files went or changed before they were read, or the vault was pruned meanwhile. No backup was stored.
    Overtaken(Vec<(PathBuf, io::Error)>),
}

type Failures = Arc<Mutex<Vec<(PathBuf, io::Error)>>>;

impl Vault {
    pub(super) fn upload(&self, contents: Contents, standing: &Standing) -> Result<Uploaded> {
        let indexes = || self.explain(self.store.list::<IndexId>().map(Iterator::collect::<HashSet<_>>));
        let (indexes_before, mut stored) = (indexes()?, self.explain(self.store.list::<SnapshotId>())?);
        let earlier = standing.backup.clone().filter(|id| stored.any(|stored| *stored.to_hex() == *id));
        let parent = ParentOptions::default().force(earlier.is_none()).skip_if_unchanged(true);
        let options =
            BackupOptions::default().no_scan(true).parent_opts(parent.parents(Vec::from_iter(earlier.clone())));
        let mut snapshot = SnapshotFile { hostname: host(), ..SnapshotFile::default() };
        [TAG.to_owned(), id_tag(&standing.id)].into_iter().for_each(|tag| snapshot.tags.add(tag));

        let files = contents.values().filter(|item| item.content != Content::Directory).count() as u64;
        let caller = Arc::clone(&self.connection.caller);
        let _phase = self.connection.caller.progress.begin("Backing up", Unit::Bytes, None);
        let source = Source { contents: Mutex::new(contents), failures: Failures::default(), caller };
        let store = self.explain(self.open_again().and_then(Repository::to_indexed_ids))?;
        let snapshot =
            self.explain(store.archive(&options, &source, snapshot, &[standing.root.lossy().as_ref().into()]))?;

        let (summary, failures) =
            (snapshot.summary.unwrap_or_default(), std::mem::take(&mut *locked(&source.failures)));
        if !failures.is_empty() || summary.total_files_processed != files || !indexes()?.is_superset(&indexes_before) {
            return Ok(Uploaded::Overtaken(failures));
        }
        Ok(match earlier.filter(|_| snapshot.id.is_null()) {
            Some(id) => Uploaded::Stored { id, added: 0 },
            None => {
                self.explain(self.connection.gate.release())?;
                Uploaded::Stored { id: snapshot.id.to_hex().to_string(), added: summary.data_added_packed.max(1) }
            }
        })
    }
}

fn locked<T>(shared: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Source {
    contents: Mutex<Contents>,
    failures: Failures,
    caller: Arc<Caller>,
}

struct Entries {
    items: btree_map::IntoIter<PathBuf, Item>,
    failures: Failures,
    caller: Arc<Caller>,
}

impl ReadSource for Source {
    type Open = Box<dyn Read + Send>;
    type Iter = Entries;

    fn size(&self) -> RusticResult<Option<u64>> {
        Ok(None)
    }

    fn entries(&self) -> Entries {
        let items = std::mem::take(&mut *locked(&self.contents)).into_iter();
        Entries { items, failures: Arc::clone(&self.failures), caller: Arc::clone(&self.caller) }
    }
}

impl Iterator for Entries {
    type Item = RusticResult<ReadSourceEntry<Box<dyn Read + Send>>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (path, Item { mode, size, modified, content }) = self.items.next()?;
        let (kind, version, open): (_, i64, Option<Box<dyn Read + Send>>) = match content {
            Content::Directory => (NodeType::Dir, 0, None),
            Content::Symlink(target) => (NodeType::from_link(&target), 0, None),
            Content::Read(bytes) => (NodeType::File, (xxh3_64(&bytes) >> 8) as i64, Some(Box::new(Cursor::new(bytes)))),
            Content::At(path, version) => {
                let (failures, caller) = (Arc::clone(&self.failures), Arc::clone(&self.caller));
                (NodeType::File, version, Some(Box::new(ListedFile { path, left: size, file: None, failures, caller })))
            }
        };
        let meta = Metadata {
            mode: Some(mode),
            size,
            mtime: Some(modified.and_then(|time| time.try_into().ok()).unwrap_or(Timestamp::UNIX_EPOCH)),
            // Nothing restores this time. Rustic reads a file again if it differs.
            ctime: Timestamp::from_nanosecond(version.into()).ok().filter(|_| version != 0),
            uid: Some(rustix::process::geteuid().as_raw()),
            gid: Some(rustix::process::getegid().as_raw()),
            ..Metadata::default()
        };
        let node = Node::new_node(path.file_name().unwrap_or_default(), kind, meta);
        Some(Ok(ReadSourceEntry { path: Path::new("/").join(path), node, open }))
    }
}

/// Gives as many bytes as the file had when it was listed, or notes why it cannot.
struct ListedFile {
    path: PathBuf,
    left: u64,
    file: Option<File>,
    failures: Failures,
    caller: Arc<Caller>,
}

impl ListedFile {
    fn read_next(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = self.file.take().map_or_else(|| File::open(&self.path), Ok)?;
        let read = Read::take(&*self.file.insert(file), self.left).read(buffer)?;
        if read == 0 && self.left > 0 && !buffer.is_empty() {
            return Err(io::Error::other("it changed while it was read"));
        }
        self.left -= read as u64;
        self.caller.progress.advance(read as u64);
        Ok(read)
    }
}

impl Read for ListedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_next(buffer).map_err(|error| {
            let kind = error.kind();
            locked(&self.failures).push((self.path.clone(), error));
            kind.into()
        })
    }
}
