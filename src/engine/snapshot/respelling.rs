//! Giving the names in a directory the spelling that git has for them, where the file system takes several
//! spellings for one file.
//!
//! An index from another system can even have two spellings of a name, such as `Docs/a` and `docs/b`. Such
//! twin directories are one on disk. It is visited once for each twin, which takes the files that it tracks.
//! The first twin also takes the untracked ones.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::os::fd::BorrowedFd;

use anyhow::Result;
use rustix::fs::FileType;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::listing::Name;
use crate::git::{Folding, IndexDirectory, IndexState, Repo, is_one_file, precomposed};

/// What the index has in the other spellings of a directory, in the index's order.
#[derive(Debug, Default)]
pub struct Twins {
    earlier: Vec<IndexState>,
    later: Vec<IndexState>,
}

impl Twins {
    /// Mixes them into the hash of the rules that decide what a directory's listing holds.
    pub fn mixed_into(&self, rules: u64) -> u64 {
        let has_none = self.earlier.is_empty() && self.later.is_empty();
        if has_none { rules } else { xxh3_64_with_seed(format!("{self:?}").as_bytes(), rules) }
    }

    /// Those of a subdirectory. `index` is this directory's own.
    pub fn below(&self, repo: &Repo, index: &IndexDirectory, name: &[u8]) -> Result<Twins> {
        let spelled_in = |index: &IndexDirectory, is_wanted: &dyn Fn(&[u8]) -> bool| {
            let names: BTreeSet<_> = index.names().filter(|other| repo.folding().equates(other, name)).collect();
            let states = names.into_iter().filter(|other| is_wanted(other)).map(|other| index.subdirectory(other));
            states.filter(|state| !state.is_empty()).collect::<Vec<_>>()
        };
        let inherited = |twins: &[IndexState]| {
            let below = twins.iter().map(|twin| Ok(spelled_in(&repo.index_directory(twin)?, &|_| true)));
            below.collect::<Result<Vec<_>>>().map(|states| states.concat())
        };
        Ok(Twins {
            earlier: [inherited(&self.earlier)?, spelled_in(index, &|other| other < name)].concat(),
            later: [spelled_in(index, &|other| other > name), inherited(&self.later)?].concat(),
        })
    }
}

/// The names of one directory of the index, by what their spellings have in common.
struct Tracked<'i> {
    index: &'i IndexDirectory,
    by_key: HashMap<Cow<'i, [u8]>, BTreeSet<&'i [u8]>>,
}

impl<'i> Tracked<'i> {
    fn new(index: &'i IndexDirectory, folding: Folding) -> Self {
        let mut by_key: HashMap<_, BTreeSet<_>> = HashMap::new();
        for name in index.names() {
            by_key.entry(folding.key(name)).or_default().insert(&name[..]);
        }
        Tracked { index, by_key }
    }
}

/// Turns a sorted listing of the disk into a sorted listing as git would name it.
pub fn respell(
    repo: &Repo,
    directory: BorrowedFd<'_>,
    listed: Vec<Name>,
    index: &IndexDirectory,
    twins: &Twins,
) -> Result<Vec<Name>> {
    let folding = repo.folding();
    if folding == Folding::None {
        return Ok(listed);
    }
    let load = |twins: &[IndexState]| twins.iter().map(|twin| repo.index_directory(twin)).collect::<Result<Vec<_>>>();
    let (earlier, later) = (load(&twins.earlier)?, load(&twins.later)?);
    let [earlier, later] =
        [&earlier, &later].map(|twins| twins.iter().map(|twin| Tracked::new(twin, folding)).collect::<Vec<_>>());
    let (own, precomposes, mut names) = (Tracked::new(index, folding), repo.precomposes(), Vec::new());

    for found in &listed {
        let (key, is_dir) = (folding.key(&found.name), found.file_type == FileType::Directory);
        let leads_to_it = |spelling: &[u8]| {
            let is_listed = || listed.binary_search_by(|other| other.name[..].cmp(spelling)).is_ok();
            found.name == spelling || (!is_listed() && is_one_file(directory, [&found.name, spelling]))
        };
        let spellings = |tracked: &Tracked<'_>| -> Vec<Vec<u8>> {
            let all = tracked.by_key.get(&*key).into_iter().flatten();
            let fitting = all.filter(|name| tracked.index.tracks(name, is_dir) && leads_to_it(name));
            fitting.map(|name| name.to_vec()).collect()
        };
        let is_in = |twins: &[Tracked<'_>]| twins.iter().any(|twin| !spellings(twin).is_empty());
        let (ours, is_in_later) = (spellings(&own), is_in(&later));
        if ours.is_empty() && earlier.is_empty() && !is_in_later {
            let name = Some(precomposed(&found.name)).filter(|name| precomposes && leads_to_it(name));
            names.push(Name::new(name.as_deref().unwrap_or(&found.name), found.file_type));
        }
        for (position, name) in ours.iter().enumerate() {
            let has_twin = ours.len() > 1 || is_in_later || is_in(&earlier);
            // Git checks twin files out in order, so the disk has the content of the last.
            let is_shadowed = index.subdirectory(name).is_empty() && (position + 1 < ours.len() || is_in_later);
            names.push(Name { has_twin, is_shadowed, ..Name::new(name, found.file_type) });
        }
    }
    names.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(names)
}
