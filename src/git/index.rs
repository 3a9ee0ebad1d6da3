//! The index, read with gix and described as trees.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use gix::index::entry::Flags;
use gix::index::extension::Tree as CacheTree;
use serde::{Deserialize, Serialize};

use super::{Item, Mode, Oid, Repo, Tree, TreeId};
use crate::base::platform::FileStat;
use crate::base::{BytePath, Fault, if_present};

/// One aspect of the index. The last two repeat the staged entries that carry that flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Staged,
    Base,
    Ours,
    Theirs,
    IntentToAdd,
    SkipWorktree,
    AssumeUnchanged,
}

impl Layer {
    pub const ALL: [Layer; 7] = [
        Layer::Staged,
        Layer::Base,
        Layer::Ours,
        Layer::Theirs,
        Layer::IntentToAdd,
        Layer::SkipWorktree,
        Layer::AssumeUnchanged,
    ];
}

/// The whole index, or one directory of it, as a tree for each layer. A sparse or split index
/// gives the same trees as the plain one that it stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexState(pub [TreeId; 7]);

impl IndexState {
    pub fn get(&self, layer: Layer) -> TreeId {
        self.0[layer as usize]
    }

    pub fn is_empty(&self) -> bool {
        *self == IndexState::default()
    }
}

/// What each layer says about one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexEntry(pub [Option<Item>; 7]);

impl IndexEntry {
    pub fn get(&self, layer: Layer) -> Option<Item> {
        self.0[layer as usize]
    }

    /// The entry that decides the path's mode, if the path is tracked.
    pub fn item(&self) -> Option<Item> {
        self.get(Layer::Staged).or(self.get(Layer::Ours)).or(self.0.into_iter().flatten().next())
    }

    /// Whether `git add -A` leaves this entry as it is, whatever is on disk.
    pub fn is_overlooked(&self) -> bool {
        self.get(Layer::SkipWorktree).or(self.get(Layer::AssumeUnchanged)).is_some()
    }
}

/// One level of an [`IndexState`].
pub struct IndexDirectory([Arc<Tree>; 7]);

impl IndexDirectory {
    pub fn entry(&self, name: &[u8]) -> IndexEntry {
        IndexEntry(self.0.each_ref().map(|tree| tree.get(name)?.as_leaf()))
    }

    pub fn subdirectory(&self, name: &[u8]) -> IndexState {
        IndexState(self.0.each_ref().map(|tree| tree.get(name)?.as_tree()))
    }

    /// Whether the file or directory that is on disk under this name is tracked, or has tracked files in it.
    pub fn tracks(&self, name: &[u8], is_dir: bool) -> bool {
        match self.entry(name).item() {
            Some(item) if !is_dir || item.mode == Mode::Gitlink => true,
            _ => is_dir && !self.subdirectory(name).is_empty(),
        }
    }

    pub fn layer(&self, layer: Layer) -> &Tree {
        &self.0[layer as usize]
    }

    /// Every name, once for each layer that has it.
    pub fn names(&self) -> impl Iterator<Item = &BytePath> {
        self.0.iter().flat_map(|tree| tree.keys())
    }
}

/// The parsed index file.
pub struct IndexFile {
    state: gix::index::State,
    written: i64,
}

impl Repo {
    /// The worktree's real index, whatever `GIT_INDEX_FILE` says.
    pub fn index_path(&self) -> PathBuf {
        self.location.git_dir.join("index")
    }

    /// Differs whenever the index file was rewritten. `None` if that cannot be promised.
    pub fn index_fingerprint(&self, now: i64) -> Option<u64> {
        let file = File::open(self.index_path()).ok()?;
        let stat = FileStat::of(&file).ok()?;
        let mut checksum = [0; 20];
        file.read_exact_at(&mut checksum, stat.size.checked_sub(20)?).ok()?;
        // `index.skipHash` leaves only the times, and those can repeat within a clock tick.
        (checksum != [0; 20] || stat.changed < now).then(|| {
            xxhash_rust::xxh3::xxh3_64_with_seed(
                &checksum,
                stat.inode ^ stat.size.rotate_left(32) ^ stat.changed as u64,
            )
        })
    }

    pub fn read_index(&self) -> Result<IndexFile> {
        let (path, hash) = (self.index_path(), self.gix().object_hash());
        // Read the time first. If the file is replaced in between, an earlier time only makes us read more files.
        let Some(stat) = if_present(FileStat::of_path(&path))? else {
            return Ok(IndexFile { state: gix::index::State::new(hash), written: 0 });
        };
        let file = gix::index::File::at(&path, hash, true, Default::default()).map_err(|error| {
            Fault::Failed.error(
                format!("cannot read {}: {error}", path.display()),
                "if `git status` fails too, delete that file and run `git reset`; your files stay as they are",
            )
        })?;
        Ok(IndexFile { state: file.into(), written: stat.modified })
    }

    pub fn index_directory(&self, state: &IndexState) -> Result<IndexDirectory> {
        let empty = Arc::<Tree>::default();
        let mut trees = [(); 7].map(|()| Arc::clone(&empty));
        for (tree, id) in trees.iter_mut().zip(state.0).filter(|(_, id)| id.is_some()) {
            *tree = self.tree(id)?;
        }
        Ok(IndexDirectory(trees))
    }

    pub fn index_entry(&self, state: &IndexState, path: &[u8]) -> Result<IndexEntry> {
        let mut entry = IndexEntry::default();
        for (item, tree) in entry.0.iter_mut().zip(state.0) {
            *item = self.find_leaf(tree, path)?;
        }
        Ok(entry)
    }
}

impl IndexFile {
    /// The blob that git stored for this file, if the file has not been touched since.
    ///
    /// A file modified just before the index was written may have changed again unseen; `tick` is
    /// how many nanoseconds count as the same moment.
    pub fn vouches_for(&self, path: &[u8], stat: &FileStat, tick: i64) -> Option<Oid> {
        let entry = self.state.entry_by_path(path.into())?;
        let nanos = |time: gix::index::entry::stat::Time| i64::from(time.secs) * 1_000_000_000 + i64::from(time.nsecs);
        let same = (nanos(entry.stat.mtime), nanos(entry.stat.ctime), entry.stat.size, entry.stat.ino)
            == (stat.modified, stat.changed, stat.size as u32, stat.inode as u32);
        let plain = entry.stage_raw() == 0 && !entry.flags.contains(Flags::INTENT_TO_ADD);
        (same && plain && stat.modified.max(stat.changed) / tick < self.written / tick).then_some(Oid(entry.id))
    }

    /// Describes the index as trees, writing those that `committed` does not already hold.
    pub fn to_trees(&self, repo: &Repo, committed: TreeId) -> Result<IndexState> {
        let special = Flags::STAGE_MASK | Flags::INTENT_TO_ADD | Flags::SKIP_WORKTREE | Flags::ASSUME_VALID;
        let entries = self.state.entries();
        let flagged: Vec<usize> = (0..entries.len()).filter(|&at| entries[at].flags.intersects(special)).collect();
        let builder = Builder { repo, index: &self.state, flagged };
        builder.directory(0..entries.len(), 0, self.state.tree(), committed)
    }
}

struct Builder<'a> {
    repo: &'a Repo,
    index: &'a gix::index::State,
    /// Positions of the entries that git's cached trees do not fully describe.
    flagged: Vec<usize>,
}

impl Builder<'_> {
    fn directory(
        &self,
        range: std::ops::Range<usize>,
        prefix_length: usize,
        cached: Option<&CacheTree>,
        committed: TreeId,
    ) -> Result<IndexState> {
        let mut state = IndexState::default();
        let next_flagged = self.flagged.get(self.flagged.partition_point(|&at| at < range.start));
        if let Some(cached) = cached.filter(|cached| cached.num_entries == Some(range.len() as u32))
            && next_flagged.is_none_or(|&at| at >= range.end)
            && (Some(Oid(cached.id)) == committed || self.repo.has(Oid(cached.id)))
        {
            state.0[Layer::Staged as usize] = self.repo.tree_id(Oid(cached.id));
            return Ok(state);
        }
        let committed_entries = self.repo.tree(committed)?;
        let entries = self.index.entries();
        let mut layers: [Vec<(&[u8], Item)>; 7] = Default::default();
        let mut at = range.start;
        while at < range.end {
            let path: &[u8] = entries[at].path(self.index);
            let rest = &path[prefix_length..];
            match rest.iter().position(|&byte| byte == b'/') {
                // A sparse directory's entry ends in its only slash.
                Some(slash) if slash + 1 < rest.len() => {
                    let (name, prefix) = (&rest[..slash], &path[..=prefix_length + slash]);
                    let end =
                        at + entries[at..range.end].partition_point(|entry| entry.path(self.index).starts_with(prefix));
                    let cached =
                        cached.and_then(|tree| tree.children.iter().find(|child| child.name.as_slice() == name));
                    let committed = committed_entries.get(name).and_then(|item| item.as_tree());
                    let below = self.directory(at..end.max(at + 1), prefix.len(), cached, committed)?;
                    for (layer, tree) in layers.iter_mut().zip(below.0) {
                        layer.extend(tree.map(|oid| (name, Item::tree(oid))));
                    }
                    at = end.max(at + 1);
                }
                slash => {
                    let entry = &entries[at];
                    let item = Item { mode: Mode::of_entry(entry.mode.bits()), oid: Oid(entry.id) };
                    for layer in layers_of(entry) {
                        layers[layer as usize].push((&rest[..slash.unwrap_or(rest.len())], item));
                    }
                    at += 1;
                }
            }
        }
        for (tree, entries) in state.0.iter_mut().zip(layers) {
            *tree = self.repo.write_tree_unless(entries, &[committed])?;
        }
        Ok(state)
    }
}

fn layers_of(entry: &gix::index::Entry) -> impl Iterator<Item = Layer> {
    let content = match entry.stage_raw() {
        0 if entry.flags.contains(Flags::INTENT_TO_ADD) => Layer::IntentToAdd,
        stage => Layer::ALL[stage as usize],
    };
    let flag = |flag, layer| entry.flags.contains(flag).then_some(layer);
    [Some(content), flag(Flags::SKIP_WORKTREE, Layer::SkipWorktree), flag(Flags::ASSUME_VALID, Layer::AssumeUnchanged)]
        .into_iter()
        .flatten()
}
