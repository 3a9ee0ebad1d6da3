//! Packs: writing one for a checkpoint, and telling which of them we may still delete.
//!
//! Git starts its maintenance when it finds many loose objects or many packs. So a large checkpoint is one pack, and
//! each new pack takes in the small one before it.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use gix::odb::pack;
use gix::zlib::Compression;
use gix::zlib::stream::deflate;
use rayon::prelude::*;
use tempfile::NamedTempFile;

use super::{ObjectKind, Oid, Repo};
use crate::base::files::{age, delete, files_in, occupied};
use crate::base::platform::sync_to_device;

/// Objects from this size on are never packed, so that each can be deleted by itself.
pub const LARGE_OBJECT: u64 = 1 << 20;
/// A pack of up to this many bytes is copied into the next one.
const SMALL_PACK: u64 = 256 << 10;
const HEADER: usize = 12;
/// How many entries are compressed, on all cores, before they are written.
const BATCH: usize = 256;
/// The index first: without it git no longer looks at the rest.
const PACK_FILES: [&str; 3] = ["idx", "pack", "rev"];
/// Git takes an older `gc.pid` for a leftover too.
const LONGEST_GC: Duration = Duration::from_secs(12 * 60 * 60);

/// Git estimates the number of loose objects from those in `objects/17`. Newer releases repack at the second.
pub(super) fn is_in_sample(oid: Oid) -> bool {
    oid.as_bytes()[0] == 0x17
}

/// An object as a pack holds it.
pub(super) fn entry(kind: ObjectKind, content: &[u8]) -> Result<Vec<u8>> {
    use pack::data::entry::Header;
    let header = match kind {
        ObjectKind::Blob => Header::Blob,
        ObjectKind::Tree => Header::Tree,
        ObjectKind::Commit => Header::Commit,
        ObjectKind::Tag => Header::Tag,
    };
    let mut entry = Vec::with_capacity(content.len() / 2 + 64);
    header.write_to(content.len() as u64, &mut entry)?;
    let mut compressed = deflate::Write::new(entry, Compression::BEST_SPEED);
    compressed.write_all(content).and_then(|()| compressed.flush())?;
    Ok(compressed.into_inner())
}

pub(super) fn content_of(entry: &[u8], size: u64) -> Result<Vec<u8>> {
    // The header's last byte is the first without its high bit.
    let header = entry.iter().take_while(|byte| *byte & 0x80 != 0).count() + 1;
    let mut content = vec![0; size as usize];
    gix::zlib::Inflate::default().once(&entry[header..], &mut content)?;
    Ok(content)
}

/// Entries that wait for their pack and do not fit in memory.
pub(super) struct Spill {
    file: NamedTempFile,
    end: u64,
}

pub(super) struct Spilled {
    offset: u64,
    length: usize,
}

impl Spill {
    pub fn new(repo: &Repo) -> Result<Spill> {
        Ok(Spill { file: repo.scratch()?.file(0o600)?, end: 0 })
    }

    pub fn push(&mut self, entry: &[u8]) -> Result<Spilled> {
        let offset = self.end;
        self.file.as_file().write_all_at(entry, offset).context("cannot write objects to disk")?;
        self.end += entry.len() as u64;
        Ok(Spilled { offset, length: entry.len() })
    }

    pub fn read(spill: Option<&Spill>, place: &Spilled) -> Result<Vec<u8>> {
        let mut entry = vec![0; place.length];
        spill.context("a queued object is lost")?.file.as_file().read_exact_at(&mut entry, place.offset)?;
        Ok(entry)
    }
}

/// A pack that we wrote.
pub struct Pack<'r> {
    repo: &'r Repo,
    /// The hash in its files' names.
    pub name: String,
}

impl Pack<'_> {
    pub fn file(&self, ending: &str) -> PathBuf {
        self.repo.pack_directory().join(format!("pack-{}.{ending}", self.name))
    }

    /// A pack that git has marked or put into a multi-pack index is no longer ours to delete.
    pub fn is_still_ours(&self) -> bool {
        let directory = self.repo.pack_directory();
        let indexes = files_in(directory.join("multi-pack-index.d")).chain([directory.join("multi-pack-index")]);
        let indexed = indexes.filter_map(|path| age(&path)).min();
        let own_age = age(&self.file("idx")).filter(|_| Oid::parse(&self.name).is_some());
        own_age.is_some_and(|age| indexed.is_none_or(|indexed| age < indexed))
            && self.repo.config_bool("extensions.preciousObjects") != Some(true)
            && ["keep", "bitmap", "mtimes", "promisor"].iter().all(|mark| !self.file(mark).exists())
    }

    /// Sorted.
    pub fn objects(&self) -> Result<Vec<Oid>> {
        self.repo.objects_listed_in(&self.file("idx"))
    }

    pub fn room(&self) -> u64 {
        PACK_FILES.iter().map(|ending| occupied(&self.file(ending))).sum()
    }

    /// Returns the room that it took. `None` if git may be reading it.
    pub fn delete(&self) -> Result<Option<u64>> {
        if self.repo.is_git_collecting() {
            return Ok(None);
        }
        PACK_FILES.iter().map(|ending| delete(&self.file(ending))).sum::<Result<u64>>().map(Some)
    }

    /// Upkeep looks after it from now on.
    pub fn adopt(&self) -> Result<()> {
        delete(&self.repo.new_packs_directory().join(&self.name)).map(drop)
    }
}

impl Repo {
    pub fn pack(&self, name: &str) -> Pack<'_> {
        Pack { repo: self, name: name.to_owned() }
    }

    pub fn pack_directory(&self) -> PathBuf {
        self.location.common_dir.join("objects/pack")
    }

    /// The packs that checkpoints have written since the last upkeep.
    pub fn new_packs(&self) -> impl Iterator<Item = Pack<'_>> {
        files_in(self.new_packs_directory()).filter_map(|note| Some(self.pack(note.file_name()?.to_str()?)))
    }

    pub fn objects_listed_in(&self, index: &Path) -> Result<Vec<Oid>> {
        let listing = pack::index::File::at(index, self.gix().object_hash());
        let listing = listing.with_context(|| format!("cannot read {}", index.display()))?;
        Ok(listing.iter().map(|entry| Oid(entry.oid)).collect())
    }

    /// Whether git's commands start its maintenance by themselves.
    pub fn maintains_itself(&self) -> bool {
        self.config_text("gc.auto").as_deref() != Some("0") && self.config_bool("maintenance.auto") != Some(false)
    }

    /// Whether `git gc` or `git maintenance` is at work. It may be reading what we would delete.
    pub fn is_git_collecting(&self) -> bool {
        let common = &self.location.common_dir;
        let is_fresh = |path: &Path| age(path).is_some_and(|age| age < LONGEST_GC);
        let has_ended = || {
            let content = fs::read_to_string(common.join("gc.pid")).ok()?;
            let pid = rustix::process::Pid::from_raw(content.split(' ').next()?.parse::<u32>().ok()?.try_into().ok()?)?;
            Some(rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
        };
        is_fresh(&common.join("objects/maintenance.lock"))
            || (is_fresh(&common.join("gc.pid")) && has_ended() != Some(true))
    }

    /// `entry_of` gives each object as [`entry`] does.
    pub(super) fn write_pack<T: Sync>(
        &self,
        mut objects: Vec<(Oid, T)>,
        entry_of: impl Fn(&T) -> Result<Vec<u8>> + Sync,
    ) -> Result<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let (earlier, held, entries) = match self.small_pack() {
            Some((pack, held, entries)) => (Some(pack), held, entries),
            None => Default::default(),
        };
        objects.retain(|(oid, _)| held.binary_search(oid).is_err());
        let (scratch, hash) = (self.scratch()?, self.gix().object_hash());
        let directory = scratch.directory()?;
        let file = scratch.shared_file(0o444)?;
        let mut hashing = gix::hash::io::Write::new(BufWriter::with_capacity(1 << 18, file.as_file()), hash);
        let fill = || {
            hashing.write_all(&pack::data::header::encode(
                pack::data::Version::V2,
                (held.len() + objects.len()).try_into()?,
            ))?;
            hashing.write_all(&entries)?;
            for batch in objects.chunks(BATCH) {
                let entries: Vec<_> = batch.par_iter().map(|(_, object)| entry_of(object)).collect::<Result<_>>()?;
                entries.iter().try_for_each(|entry| hashing.write_all(entry))?;
            }
            let name = hashing.hash.try_finalize()?;
            hashing.inner.write_all(name.as_bytes()).and_then(|()| hashing.inner.flush())?;
            sync_to_device(file.as_file())?;
            anyhow::Ok(self.pack(&name.to_string()))
        };
        let written = fill().context("cannot write objects to disk")?;
        let unnamed = directory.path().join("new.pack");
        file.persist(&unnamed)?;
        // This checks every object too.
        self.git(["-c", "core.fsync=pack-metadata", "index-pack", "--no-rev-index"]).arg(&unnamed).run()?;
        for ending in ["pack", "idx"] {
            let (from, to) = (tempfile::TempPath::try_from_path(unnamed.with_extension(ending))?, written.file(ending));
            scratch.move_to(from, &to).with_context(|| format!("cannot write {}", to.display()))?;
        }
        File::open(self.pack_directory()).and_then(|directory| sync_to_device(&directory))?;
        // The objects are safe. The rest only saves room.
        let _ = scratch.replace(&self.new_packs_directory().join(&written.name), b"", false);
        let earlier = earlier.filter(|earlier| earlier.name != written.name && earlier.is_still_ours());
        let freed = earlier.and_then(|earlier| earlier.delete().ok()?.inspect(|_| _ = earlier.adopt()));
        self.count_stored(written.room().saturating_sub(freed.unwrap_or(0)));
        Ok(())
    }

    /// A small pack of an earlier checkpoint, its objects, and their entries. It has no deltas, so those can be copied.
    fn small_pack(&self) -> Option<(Pack<'_>, Vec<Oid>, Vec<u8>)> {
        let is_small = |pack: &Pack<'_>| pack.file("pack").metadata().is_ok_and(|file| file.len() <= SMALL_PACK);
        let pack = self.new_packs().find(|pack| is_small(pack) && pack.is_still_ours() && !self.is_git_collecting())?;
        let (bytes, hash) = (fs::read(pack.file("pack")).ok()?, self.gix().object_hash());
        let body = &bytes[..bytes.len().checked_sub(hash.len_in_bytes())?];
        // A damaged one must not keep a checkpoint from being written.
        let mut hasher = gix::hash::hasher(hash);
        hasher.update(body);
        let objects = pack
            .objects()
            .ok()
            .filter(|_| hasher.try_finalize().is_ok_and(|sum| Some(Oid(sum)) == Oid::parse(&pack.name)))?;
        Some((pack, objects, body.get(HEADER..)?.to_vec()))
    }

    /// Has an empty file for each.
    fn new_packs_directory(&self) -> PathBuf {
        self.location.shared_state_dir().join("new-packs")
    }
}
