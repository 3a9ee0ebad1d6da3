//! Writing objects durably. gix neither syncs them nor refreshes one that already exists,
//! and `git gc` deletes an old unreachable object even if we are about to name it again.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use gix::zlib::Compression;
use gix::zlib::stream::deflate;
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, utimensat};
use tempfile::{NamedTempFile, TempPath};

use super::packs::{self, LARGE_OBJECT, Spill, Spilled};
use super::{ObjectKind, Oid, Repo};
use crate::base::platform;

const MEMORY_BUDGET: usize = 16 << 20;
/// More objects than this are written as one pack.
const MANY_OBJECTS: usize = 64;

/// Objects that have a name but are not in the repository yet.
#[derive(Default)]
pub(super) struct Pending(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    objects: HashMap<Oid, Queued>,
    bytes_in_memory: usize,
    spill: Option<Spill>,
}

struct Queued {
    kind: ObjectKind,
    size: u64,
    body: Body,
    /// Its place in the queue, which is after every object that it names.
    turn: usize,
}

impl Queue {
    fn push(&mut self, oid: Oid, kind: ObjectKind, size: u64, body: Body) {
        let turn = self.objects.len();
        self.objects.entry(oid).or_insert(Queued { kind, size, body, turn });
    }
}

enum Body {
    Memory(Vec<u8>),
    /// A whole loose object.
    Compressed(TempPath),
    Spilled(Spilled),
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
            false if size as u64 >= LARGE_OBJECT => Body::Compressed(self.compress(kind, &content)?.into_temp_path()),
            false => {
                let (entry, mut queue) = (packs::entry(kind, &content)?, self.pending.queue());
                let spill = match &mut queue.spill {
                    Some(spill) => spill,
                    none => none.insert(Spill::new(self)?),
                };
                Body::Spilled(spill.push(&entry)?)
            }
        };
        self.pending.queue().push(oid, kind, size as u64, body);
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
            self.pending.queue().push(oid, ObjectKind::Blob, size, body);
        }
        Ok(Some(oid))
    }

    pub(super) fn read_pending(&self, oid: Oid) -> Result<Option<(ObjectKind, Vec<u8>)>> {
        let queue = self.pending.queue();
        let Some(Queued { kind, size, body, .. }) = queue.objects.get(&oid) else { return Ok(None) };
        let content = match body {
            Body::Memory(content) => content.clone(),
            Body::Compressed(path) => {
                let header_length = gix::objs::encode::loose_header(*kind, *size).len();
                let mut object = vec![0; header_length + *size as usize];
                gix::zlib::Inflate::default().once(&std::fs::read(path)?, &mut object)?;
                object.split_off(header_length)
            }
            Body::Spilled(place) => packs::content_of(&Spill::read(queue.spill.as_ref(), place)?, *size)?,
        };
        Ok(Some((*kind, content)))
    }

    pub fn is_queued(&self, oid: Oid) -> bool {
        self.pending.header(oid).is_some()
    }

    /// Drops the objects that have not been flushed.
    pub fn discard_queued(&self) {
        *self.pending.queue() = Queue::default();
    }

    /// Whether [`Repo::flush`] would take long enough to keep others waiting.
    pub fn has_much_to_flush(&self) -> bool {
        let queue = self.pending.queue();
        queue.objects.len() > MANY_OBJECTS || queue.objects.values().map(|object| object.size).sum::<u64>() > 1 << 20
    }

    /// Puts every queued object on disk. A ref may name them afterwards.
    ///
    /// No other thread may be reading them: on their way they are briefly nowhere.
    pub fn flush(&self) -> Result<()> {
        let Queue { objects, spill, .. } = std::mem::take(&mut *self.pending.queue());
        if objects.is_empty() {
            return Ok(());
        }
        let mut objects: Vec<_> = objects.into_par_iter().filter(|(oid, _)| !self.freshen(*oid)).collect();
        // If this is cut short, a tree that is on disk must not lack its files.
        objects.sort_unstable_by_key(|(_, object)| object.turn);
        // They stay together: upkeep finds a superseded loose tree only through the loose one above it.
        let are_packed = objects.len() > MANY_OBJECTS
            || (objects.iter().any(|(oid, _)| packs::is_in_sample(*oid)) && self.maintains_itself());
        let (packed, loose): (Vec<_>, Vec<_>) = objects.into_iter().partition(|(_, object)| match object.body {
            Body::Memory(_) => object.size < LARGE_OBJECT && are_packed,
            Body::Compressed(_) => false,
            Body::Spilled(_) => true,
        });
        let entry = |object: &Queued| match &object.body {
            Body::Spilled(place) => Spill::read(spill.as_ref(), place),
            Body::Memory(content) => packs::entry(object.kind, content),
            Body::Compressed(_) => bail!("a large object belongs in no pack"),
        };
        // Whichever has the trees comes last.
        match are_packed {
            true => self.write_loose(loose).and_then(|()| self.write_pack(packed, entry)),
            false => self.write_pack(packed, entry).and_then(|()| self.write_loose(loose)),
        }
    }

    /// Writes a copy of a packed object as a file of its own.
    pub fn loosen(&self, objects: &[Oid]) -> Result<()> {
        let read = |oid: &Oid| {
            let (kind, content) = self.try_read(*oid)?.with_context(|| format!("cannot read object {oid}"))?;
            Ok((*oid, Queued { kind, size: content.len() as u64, body: Body::Memory(content), turn: 0 }))
        };
        objects
            .chunks(MANY_OBJECTS)
            .try_for_each(|batch| self.write_loose(batch.iter().map(read).collect::<Result<_>>()?))
    }

    fn write_loose(&self, objects: Vec<(Oid, Queued)>) -> Result<()> {
        let (scratch, mut objects) = (self.scratch()?, objects.into_iter().peekable());
        let write = |(oid, object): (Oid, Queued)| -> Result<(Oid, File, TempPath)> {
            let (file, path) = match object.body {
                Body::Memory(content) => self.compress(object.kind, &content)?.into_parts(),
                Body::Compressed(path) => (File::open(&path)?, path),
                Body::Spilled(_) => bail!("a spilled object belongs in a pack"),
            };
            platform::start_writeback(&file);
            Ok((oid, file, path))
        };
        let mut room = 0;
        // Each batch's files are open at once.
        while objects.peek().is_some() {
            let batch: Vec<_> = objects.by_ref().take(MANY_OBJECTS).collect();
            let written: Vec<_> = batch.into_par_iter().map(write).collect::<Result<_>>()?;
            let synced = written.par_iter().try_for_each(|(_, file, _)| platform::sync_to_device(file));
            synced.context("cannot write objects to disk")?;
            for (oid, file, temporary) in written {
                let path = self.loose_path(oid);
                room += file.metadata()?.blocks() * 512;
                scratch.move_to(temporary, &path).with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        self.count_stored(room);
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
