//! Which directories are ignored and hold no tracked file, so that they need no watch.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use crate::base::BytePath;
use crate::engine::snapshot::read_ignore_file;
use crate::git::{Folding, IgnoreList, Location, OwnDirectories, Repo, precomposed};

pub struct Ignores {
    repo: Repo,
    /// What `global` was made of.
    global_source: (Vec<u8>, Option<bool>),
    global: IgnoreList,
    /// The ignore files that were read for the current batch of events.
    by_directory: HashMap<BytePath, Option<IgnoreList>>,
    /// Ignored directories that were seen to hold tracked files, by what their spellings have in common.
    with_tracked_files: HashSet<Vec<u8>>,
    /// The index in which the directories left out so far had no entries.
    checked_index: Option<u64>,
}

fn global_source(repo: &Repo) -> (Vec<u8>, Option<bool>) {
    (repo.global_ignores(), repo.config_bool("core.ignoreCase"))
}

impl Ignores {
    pub fn load(location: &Location) -> Result<Ignores> {
        let repo = Repo::open(location.clone())?;
        let global_source = global_source(&repo);
        let global = repo.ignore_list(b"", &global_source.0);
        let (by_directory, with_tracked_files) = Default::default();
        Ok(Ignores { repo, global_source, global, by_directory, with_tracked_files, checked_index: None })
    }

    /// Reads the rules outside the worktree again, since they cause no event. True if they changed.
    pub fn reload_global(&mut self) -> Result<bool> {
        let is_changed = global_source(&Repo::open(self.repo.location.clone())?) != self.global_source;
        if is_changed {
            *self = Ignores::load(&self.repo.location)?;
        }
        Ok(is_changed)
    }

    pub fn own_directories(&self) -> OwnDirectories {
        self.repo.own_directories()
    }

    pub fn end_batch(&mut self) {
        self.by_directory = HashMap::new();
    }

    pub fn leaves_out(&mut self, root: &Path, directory: &BytePath) -> bool {
        let is_left_out = !self.has_tracked_files(directory) && self.exclude(root, directory);
        if is_left_out {
            self.checked_index = None;
        }
        is_left_out
    }

    fn has_tracked_files(&self, directory: &BytePath) -> bool {
        self.with_tracked_files.contains(&*self.repo.folding().key(directory))
    }

    fn exclude(&mut self, root: &Path, directory: &BytePath) -> bool {
        let is_precomposed = self.repo.precomposes() && self.repo.folding() == Folding::CaseAndForm;
        let directory = &if is_precomposed { BytePath(precomposed(directory).into_owned()) } else { directory.clone() };
        let parent = BytePath::from(directory.split_name().0);
        // Nothing inside an ignored directory can be taken back in.
        if self.has_tracked_files(&parent) && self.exclude(root, &parent) {
            return true;
        }
        for above in directory.parents().rev().chain([&b""[..]]) {
            if !self.by_directory.contains_key(above) {
                self.by_directory.insert(above.into(), read_ignore_file(&self.repo, root, &above.into()));
            }
            if let Some(verdict) = self.by_directory[above].as_ref().and_then(|list| list.verdict(directory, true)) {
                return verdict;
            }
        }
        self.global.verdict(directory, true).unwrap_or(false)
    }

    /// Those of `left_out` that the index now has entries in. They are not left out again.
    pub fn newly_tracked(&mut self, left_out: &BTreeSet<BytePath>) -> Result<BTreeSet<BytePath>> {
        // Don't trust the stamp of a file that was just written: another write in the same instant would not change it.
        let a_moment_ago = (chrono::Utc::now() - chrono::TimeDelta::seconds(2)).timestamp_nanos_opt().unwrap_or(0);
        let index = self.repo.index_fingerprint(a_moment_ago);
        if index.is_some() && index == self.checked_index {
            return Ok(BTreeSet::new());
        }
        let folding = self.repo.folding();
        let left_out: Vec<_> = left_out.iter().map(|directory| (folding.key(directory), directory)).collect();
        let keys: HashSet<&[u8]> = left_out.iter().map(|(key, _)| &key[..]).collect();
        let (mut found, mut previous) = (BTreeSet::new(), BytePath::default());
        self.repo.for_each_tracked_path(|path| {
            let directory = &path[..path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)];
            if *previous == *directory {
                return;
            }
            previous = directory.into();
            let key = BytePath(folding.key(directory).into_owned());
            let mut inwards = key.parents().skip_while(|parent| !keys.contains(parent)).peekable();
            found.extend(inwards.peek().map(|outermost| outermost.to_vec()));
            self.with_tracked_files.extend(inwards.map(<[u8]>::to_vec));
        })?;
        self.checked_index = index;
        Ok(left_out.iter().filter(|(key, _)| found.contains(&key[..])).map(|&(_, path)| path.clone()).collect())
    }
}
