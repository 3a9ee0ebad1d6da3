//! gix's object database, opened without gix's reading of the config, which refuses some that git accepts.

use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::{Find, Kind};
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use gix::odb::{Header, Store};

use super::config::Config;
use super::{Location, Oid, Refs};

/// For each thread. Neighbouring records' trees are deltas of each other.
const DELTA_CACHE: usize = 4 << 20;

/// One thread's access to the objects.
pub struct Database {
    pub objects: gix::odb::HandleArc,
}

pub fn open(location: &Location, hash: gix::hash::Kind, refs: &Refs, config: &Config) -> Result<Arc<Store>> {
    const REPLACE_REFS: &str = "refs/replace/";
    let may_replace = refs.are_files()
        && config.boolean("core.useReplaceRefs") != Some(false)
        && std::env::var_os("GIT_NO_REPLACE_OBJECTS").is_none();
    let listed = if may_replace { refs.list(REPLACE_REFS).unwrap_or_default() } else { Vec::new() };
    let mut replacements =
        listed.iter().filter_map(|(name, to)| Some((Oid::parse(name.get(REPLACE_REFS.len()..)?)?.0, to.0)));
    let options = gix::odb::store::init::Options {
        use_multi_pack_index: config.boolean("core.multiPackIndex") != Some(false),
        current_dir: Some(location.common_dir.clone()),
        ..Default::default()
    };
    Ok(Arc::new(Store::at_opts(location.common_dir.join("objects"), hash, &mut replacements, options)?))
}

impl Database {
    pub fn of(store: &Arc<Store>) -> Database {
        let cache = || Box::new(MemoryCappedHashmap::new(DELTA_CACHE)) as _;
        Database { objects: store.to_cache_arc().with_pack_cache(cache) }
    }

    pub fn object_hash(&self) -> gix::hash::Kind {
        self.objects.store_ref().object_hash()
    }

    /// As in git, the empty tree is there even if it was never written.
    pub fn try_find_object(&self, id: ObjectId) -> Result<Option<(Kind, Vec<u8>)>> {
        let mut content = Vec::new();
        let kind = match id.is_empty_tree() {
            true => Some(Kind::Tree),
            false => self.objects.try_find(&id, &mut content)?.map(|object| object.kind),
        };
        Ok(kind.map(|kind| (kind, content)))
    }

    pub fn header(&self, id: ObjectId) -> Option<(Kind, u64)> {
        match id.is_empty_tree() {
            true => Some((Kind::Tree, 0)),
            false => self.objects.try_header(&id).ok()?.map(|header| (header.kind(), header.size())),
        }
    }
}
