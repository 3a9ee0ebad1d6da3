//! Reading objects, and naming new ones.

use std::fs::File;
use std::io::{self, Read, Write};

use anyhow::{Context, Result};
use gix::objs::compute_stream_hash;
use gix::progress::Discard;

pub use gix::objs::Kind as ObjectKind;

use super::{Oid, Repo};
use crate::base::Fault;

/// Larger content is streamed.
pub const IN_MEMORY_LIMIT: u64 = 8 << 20;

impl Repo {
    pub fn hash(&self, kind: ObjectKind, content: &[u8]) -> Result<Oid> {
        Ok(Oid(gix::objs::compute_hash(self.gix().object_hash(), kind, content)?))
    }

    /// The id of a blob of the next `size` bytes.
    pub fn hash_stream(&self, mut source: impl Read, size: u64) -> io::Result<Oid> {
        let (hash, never_interrupted) = (self.gix().object_hash(), Default::default());
        let id = compute_stream_hash(hash, ObjectKind::Blob, &mut source, size, &mut Discard, &never_interrupted);
        id.map(Oid).map_err(io::Error::other)
    }

    /// Names an object and queues it. It is readable at once and on disk after [`Repo::flush`].
    pub fn write(&self, kind: ObjectKind, content: Vec<u8>) -> Result<Oid> {
        self.write_unless(kind, content, &[])
    }

    pub fn write_blob(&self, content: impl Into<Vec<u8>>) -> Result<Oid> {
        self.write(ObjectKind::Blob, content.into())
    }

    /// Like [`Repo::write`], but does nothing for an object that is known to be `reachable`.
    pub fn write_unless(&self, kind: ObjectKind, content: Vec<u8>, reachable: &[Option<Oid>]) -> Result<Oid> {
        let oid = self.hash(kind, &content)?;
        if !reachable.contains(&Some(oid)) {
            self.queue(oid, kind, content)?;
        }
        Ok(oid)
    }

    /// An object's content. In a partial clone git fetches it if need be.
    pub fn read(&self, oid: Oid) -> Result<Vec<u8>> {
        if let Some((_, content)) = self.try_read(oid)? {
            return Ok(content);
        }
        self.fetch_missing(oid)?;
        Ok(self.try_read(oid)?.with_context(|| format!("cannot read object {oid}"))?.1)
    }

    pub fn try_read(&self, oid: Oid) -> Result<Option<(ObjectKind, Vec<u8>)>> {
        if let Some(found) = self.read_pending(oid)? {
            return Ok(Some(found));
        }
        self.gix().try_find_object(oid.0).with_context(|| format!("cannot read object {oid}"))
    }

    /// An object's kind and size, if it is here.
    pub fn header(&self, oid: Oid) -> Option<(ObjectKind, u64)> {
        self.pending.header(oid).or_else(|| self.gix().header(oid.0))
    }

    /// A commit that only a replace ref answers for, as `git filter-repo` leaves them, is not here:
    /// a branch that named it would be broken.
    pub fn has(&self, oid: Oid) -> bool {
        let is_stored = || self.pending.header(oid).is_some() || gix::objs::Exists::exists(&self.gix().objects, &oid.0);
        self.header(oid).is_some_and(|(kind, _)| kind != ObjectKind::Commit || is_stored())
    }

    /// Writes a blob into a file without holding a large one in memory.
    pub fn copy_blob(&self, oid: Oid, mut destination: &File) -> Result<()> {
        if self.header(oid).is_some_and(|(_, size)| size > IN_MEMORY_LIMIT) {
            self.flush()?;
            return self.git(["cat-file", "blob", &oid.to_string()]).write_to(destination.try_clone()?);
        }
        Ok(destination.write_all(&self.read(oid)?)?)
    }

    /// The one object whose id starts with these hex digits.
    pub fn object_with_prefix(&self, hex: &str) -> Option<Oid> {
        let prefix = gix::hash::Prefix::from_hex(hex).ok()?;
        self.gix().objects.lookup_prefix(prefix, None).ok()??.ok().map(Oid)
    }

    fn fetch_missing(&self, oid: Oid) -> Result<()> {
        self.git(["cat-file", "-e", &oid.to_string()]).run().map_err(|_| {
            Fault::Failed.error(
                format!("object {oid} is missing from the repository"),
                "in a partial clone, reconnect to the remote; otherwise run: git fsck",
            )
        })
    }
}
