//! Writing loose objects durably. gix neither syncs them nor refreshes one that already exists,
//! and `git gc` deletes an old unreachable object even if we are about to name it again.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use gix::zlib::Compression;
use gix::zlib::stream::deflate;
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, utimensat};
use tempfile::{NamedTempFile, TempPath};

use super::{ObjectKind, Oid, Repo};
use crate::base::platform;

const MEMORY_BUDGET: usize = 16 << 20;
/// From this many objects on, one sync of the file system is cheaper than one for each.
const SYNC_EACH_UP_TO: usize = 128;

/// Objects that have a name but are not in the repository yet.
#[derive(Default)]
pub(super) struct Pending(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    objects: HashMap<Oid, Queued>,
    bytes_in_memory: usize,
}

struct Queued {
    kind: ObjectKind,
    size: u64,
    body: Body,
}

enum Body {
    Memory(Vec<u8>),
    Compressed(TempPath),
}

impl Pending {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn header(&self, oid: Oid) -> Option<(ObjectKind, u64)> {
        self.queue().objects.get(&oid).map(|object| (object.kind, object.size))
    }
}

impl Repo {
    pub(super) fn queue(&self, oid: Oid, kind: ObjectKind, content: Vec<u8>) -> Result<()> {
        let size = content.len();
        let fits = {
            let mut queue = self.pending.queue();
            if queue.objects.contains_key(&oid) {
                return Ok(());
            }
            let fits = kind != ObjectKind::Blob || queue.bytes_in_memory + size <= MEMORY_BUDGET;
            queue.bytes_in_memory += if fits { size } else { 0 };
            fits
        };
        let body = match fits {
            true => Body::Memory(content),
            false if self.freshen(oid) => return Ok(()),
            false => Body::Compressed(self.compress(kind, &content)?.into_temp_path()),
        };
        self.pending.queue().objects.insert(oid, Queued { kind, size: size as u64, body });
        Ok(())
    }

    /// Stores exactly `size` bytes as a blob, or returns `None` if the source fails or ends early.
    pub fn write_stream(&self, mut source: impl Read, size: u64, reachable: &[Option<Oid>]) -> Result<Option<Oid>> {
        let header = gix::objs::encode::loose_header(ObjectKind::Blob, size);
        let mut hasher = gix::hash::hasher(self.gix().object_hash());
        let file = self.scratch()?.shared_file(0o444)?;
        let mut compressed =
            deflate::Write::new(BufWriter::with_capacity(1 << 18, file.as_file()), Compression::BEST_SPEED);
        let mut put = |bytes: &[u8]| {
            hasher.update(bytes);
            compressed.write_all(bytes).context("cannot store a large file")
        };
        put(&header)?;
        let (mut left, mut buffer) = (size, vec![0; 1 << 18]);
        while left > 0 {
            let chunk = &mut buffer[..left.min(1 << 18) as usize];
            if source.read_exact(chunk).is_err() {
                return Ok(None);
            }
            put(chunk)?;
            left -= chunk.len() as u64;
            self.caller.progress.advance(chunk.len() as u64);
        }
        compressed.flush().and_then(|()| compressed.into_inner().flush()).context("cannot store a large file")?;
        let oid = Oid(hasher.try_finalize()?);
        if !reachable.contains(&Some(oid)) {
            let body = Body::Compressed(file.into_temp_path());
            self.pending.queue().objects.insert(oid, Queued { kind: ObjectKind::Blob, size, body });
        }
        Ok(Some(oid))
    }

    pub(super) fn read_pending(&self, oid: Oid) -> Result<Option<(ObjectKind, Vec<u8>)>> {
        let queue = self.pending.queue();
        let Some(Queued { kind, size, body }) = queue.objects.get(&oid) else { return Ok(None) };
        let content = match body {
            Body::Memory(content) => content.clone(),
            Body::Compressed(path) => {
                let header_length = gix::objs::encode::loose_header(*kind, *size).len();
                let mut object = vec![0; header_length + *size as usize];
                gix::zlib::Inflate::default().once(&std::fs::read(path)?, &mut object)?;
                object.split_off(header_length)
            }
        };
        Ok(Some((*kind, content)))
    }

    /// Drops the objects that have not been flushed.
    pub fn discard_queued(&self) {
        *self.pending.queue() = Queue::default();
    }

    /// Whether [`Repo::flush`] would take long enough to keep others waiting.
    pub fn has_much_to_flush(&self) -> bool {
        let queue = self.pending.queue();
        queue.objects.len() > SYNC_EACH_UP_TO || queue.objects.values().map(|object| object.size).sum::<u64>() > 1 << 20
    }

    /// Puts every queued object on disk. A ref may name them afterwards.
    ///
    /// No other thread may be reading them: on their way they are briefly nowhere.
    pub fn flush(&self) -> Result<()> {
        let objects = std::mem::take(&mut *self.pending.queue()).objects;
        if objects.is_empty() {
            return Ok(());
        }
        let scratch = self.scratch()?;
        let sync_each = objects.len() <= SYNC_EACH_UP_TO;
        let write = |(oid, object): (Oid, Queued)| -> Result<(Oid, Option<File>, TempPath)> {
            let (file, path) = match object.body {
                Body::Memory(content) => self.compress(object.kind, &content)?.into_parts(),
                Body::Compressed(path) => (File::open(&path)?, path),
            };
            Ok((oid, sync_each.then_some(file).inspect(platform::start_writeback), path))
        };
        let written: Vec<_> =
            objects.into_par_iter().filter(|(oid, _)| !self.freshen(*oid)).map(write).collect::<Result<_>>()?;
        if sync_each {
            written.par_iter().filter_map(|(_, file, _)| file.as_ref()).try_for_each(platform::sync_to_device)
        } else {
            platform::sync_file_system(scratch.handle())
        }
        .context("cannot write objects to disk")?;
        for (oid, _, temporary) in written {
            let path = self.loose_path(oid);
            scratch.move_to(temporary, &path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn compress(&self, kind: ObjectKind, content: &[u8]) -> Result<NamedTempFile> {
        let mut compressed = deflate::Write::new(Vec::with_capacity(content.len() / 2 + 64), Compression::BEST_SPEED);
        let mut file = self.scratch()?.shared_file(0o444)?;
        let write = || -> io::Result<()> {
            compressed.write_all(&gix::objs::encode::loose_header(kind, content.len() as u64))?;
            compressed.write_all(content)?;
            compressed.flush()?;
            file.as_file_mut().write_all(&compressed.into_inner())
        };
        write().with_context(|| format!("cannot write to {}", self.location.common_dir.display()))?;
        Ok(file)
    }

    /// Renews an existing loose object's age. An empty file is what a power cut leaves.
    fn freshen(&self, oid: Oid) -> bool {
        let path = self.loose_path(oid);
        path.metadata().is_ok_and(|file| file.len() > 0)
            && utimensat(CWD, &path, &platform::TIMES_NOW, AtFlags::empty()).is_ok()
    }

    pub fn loose_path(&self, oid: Oid) -> PathBuf {
        let hex = oid.to_string();
        self.location.common_dir.join(format!("objects/{}/{}", &hex[..2], &hex[2..]))
    }
}
