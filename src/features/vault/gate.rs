//! A layer between rustic and its back end, for two things that rustic has no option for.
//!
//! It passes over a file that it cannot read, and stores the backup all the same. So the gate holds a new snapshot back
//! until the backup is known to be whole. And it cannot read restic's locks, so the gate offers them as files of a
//! kind that it can.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use rustic_core::{BytesList, FileType, Id, ReadBackend, RusticResult, WriteBackend};

/// Rustic does not cache this kind.
pub const OFFERED_AS: FileType = FileType::Key;

pub struct Gate {
    inner: Arc<dyn WriteBackend>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held_back: Option<(Id, BytesList)>,
    offered: HashMap<Id, Bytes>,
}

impl Gate {
    pub fn around(inner: Arc<dyn WriteBackend>) -> Gate {
        Gate { inner, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes the snapshot that was held back last.
    pub fn release(&self) -> RusticResult<()> {
        let held_back = self.state().held_back.take();
        held_back.map_or(Ok(()), |(id, content)| self.inner.write_bytes(FileType::Snapshot, &id, true, content))
    }

    pub fn offer(&self, content: Vec<u8>) -> Id {
        let id = Id::random();
        self.state().offered.insert(id, content.into());
        id
    }
}

impl ReadBackend for Gate {
    fn location(&self) -> String {
        self.inner.location()
    }

    fn list_with_size(&self, kind: FileType) -> RusticResult<Vec<(Id, u32)>> {
        self.inner.list_with_size(kind)
    }

    fn list(&self, kind: FileType) -> RusticResult<Vec<Id>> {
        self.inner.list(kind)
    }

    fn read_full(&self, kind: FileType, id: &Id) -> RusticResult<Bytes> {
        let offered = self.state().offered.remove(id);
        offered.map_or_else(|| self.inner.read_full(kind, id), Ok)
    }

    fn read_partial(&self, kind: FileType, id: &Id, cacheable: bool, offset: u32, length: u32) -> RusticResult<Bytes> {
        self.inner.read_partial(kind, id, cacheable, offset, length)
    }

    fn warmup_path(&self, kind: FileType, id: &Id) -> String {
        self.inner.warmup_path(kind, id)
    }
}

impl WriteBackend for Gate {
    fn create(&self) -> RusticResult<()> {
        self.inner.create()
    }

    fn write_bytes(&self, kind: FileType, id: &Id, cacheable: bool, content: BytesList) -> RusticResult<()> {
        if kind != FileType::Snapshot {
            return self.inner.write_bytes(kind, id, cacheable, content);
        }
        self.state().held_back = Some((*id, content));
        Ok(())
    }

    fn remove(&self, kind: FileType, id: &Id, cacheable: bool) -> RusticResult<()> {
        self.inner.remove(kind, id, cacheable)
    }
}
