//! Taking objects that git chokes on out of the object store, be they loose or packed.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::leftovers::files_below;
use crate::base::files::delete;
use crate::git::{Oid, Repo};

/// A pack's index of this size lists over 100,000 objects. Such a pack comes from a clone or a
/// `git gc`, and both have parsed its trees.
const LARGE_INDEX_BYTES: u64 = 4 << 20;

/// The objects that git may never have looked into: loose ones, and those in small packs.
pub(super) fn recent_objects(repo: &Repo) -> Result<Vec<Oid>> {
    let store = repo.location.common_dir.join("objects");
    let named_by = |path: &PathBuf| Oid::parse(path.strip_prefix(&store).ok()?.to_str()?.replace('/', ""));
    let mut objects: Vec<Oid> = files_below(&store).iter().filter_map(named_by).collect();
    let is_small = |index: &PathBuf| index.metadata().is_ok_and(|file| file.len() < LARGE_INDEX_BYTES);
    // A pack that cannot be listed is for `git fsck`.
    objects.extend(
        pack_indexes(repo).filter(is_small).flat_map(|index| repo.objects_listed_in(&index).unwrap_or_default()),
    );
    Ok(objects)
}

/// Nothing may name these objects any more. Their content is kept in `damaged/`.
pub(super) fn evict(repo: &Repo, objects: &HashSet<Oid>) -> Result<()> {
    let directory = repo.location.shared_state_dir().join("damaged");
    repo.scratch()?.create_directories(&directory)?;
    for oid in objects {
        repo.scratch()?.replace(&directory.join(oid.to_string()), &repo.read(*oid)?, true)?;
    }
    for index in pack_indexes(repo) {
        let (evicted, kept): (Vec<Oid>, Vec<Oid>) =
            repo.objects_listed_in(&index)?.into_iter().partition(|oid| objects.contains(oid));
        if !evicted.is_empty() {
            replace_pack(repo, &index, &kept)?;
        }
    }
    objects.iter().try_for_each(|oid| delete(&repo.loose_path(*oid)).map(drop))
}

/// The new pack is on disk before the old one goes.
fn replace_pack(repo: &Repo, index: &Path, kept: &[Oid]) -> Result<()> {
    let directory = repo.pack_directory();
    if !kept.is_empty() {
        let git = repo.git(["-c", "core.fsync=pack,pack-metadata", "pack-objects", "--quiet", "--delta-base-offset"]);
        let list: String = kept.iter().map(|oid| format!("{oid}\n")).collect();
        for hash in git.arg(directory.join("pack")).input(list).text()?.lines() {
            for marker in ["keep", "promisor"].into_iter().filter(|marker| index.with_extension(marker).exists()) {
                fs::copy(index.with_extension(marker), directory.join(format!("pack-{hash}.{marker}")))?;
            }
        }
    }
    // The multi-pack index lists the old pack, and git works without it.
    let is_multi_pack_index =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"multi-pack-index"));
    files_below(&directory).into_iter().filter(is_multi_pack_index).try_for_each(|path| delete(&path).map(drop))?;
    // The index first: without it git no longer looks at the rest.
    ["idx", "pack", "rev", "bitmap", "mtimes", "keep", "promisor"]
        .into_iter()
        .try_for_each(|extension| delete(&index.with_extension(extension)).map(drop))
}

fn pack_indexes(repo: &Repo) -> impl Iterator<Item = PathBuf> + use<> {
    let files = files_below(&repo.pack_directory()).into_iter();
    files.filter(|path| {
        path.extension().is_some_and(|extension| extension == "idx") && path.with_extension("pack").exists()
    })
}
