//! How much changed between trees, counted by git so that the numbers are the ones it would show.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Change, Item, Mode, Oid, Pathspec, Repo, TreeId};
use crate::base::BytePath;

/// In a list, the lines of a larger file are not counted.
const LARGEST_COUNTED: &str = "core.bigFileThreshold=2m";
/// The cache is a file with this many places. A pair of trees has one place, and replaces what was there.
const CACHE_PLACES: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    pub files_changed: usize,
    pub insertions: usize,
    pub deletions: usize,
}

impl Stats {
    pub fn of(files: &[FileDiff]) -> Stats {
        Stats {
            files_changed: files.len(),
            insertions: files.iter().map(|file| file.insertions).sum(),
            deletions: files.iter().map(|file| file.deletions).sum(),
        }
    }

    /// A place has the three numbers, and a hash of them and the key.
    fn place(self, key: u64) -> [[u8; 8]; 4] {
        let [files, insertions, deletions] =
            [self.files_changed, self.insertions, self.deletions].map(|number| (number as u64).to_le_bytes());
        [
            files,
            insertions,
            deletions,
            xxh3_64_with_seed([files, insertions, deletions].as_flattened(), key).to_le_bytes(),
        ]
    }

    fn read_from(cache: &File, key: u64) -> Option<Stats> {
        let mut place = [[0; 8]; 4];
        cache.read_exact_at(place.as_flattened_mut(), key % CACHE_PLACES * 32).ok()?;
        let [files_changed, insertions, deletions, _] = place.map(|number| u64::from_le_bytes(number) as usize);
        Some(Stats { files_changed, insertions, deletions }).filter(|stats| stats.place(key) == place)
    }

    fn write_to(self, cache: &File, key: u64) -> std::io::Result<()> {
        cache.write_all_at(self.place(key).as_flattened(), key % CACHE_PLACES * 32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

impl FileStatus {
    pub fn between(was_there: bool, is_there: bool) -> FileStatus {
        match (was_there, is_there) {
            (false, _) => FileStatus::Added,
            (_, false) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    pub path: BytePath,
    pub old_path: Option<BytePath>,
    pub status: FileStatus,
    pub insertions: usize,
    pub deletions: usize,
    pub is_binary: bool,
    /// Before and after.
    pub items: [Option<Item>; 2],
}

impl FileDiff {
    pub fn uncounted(path: BytePath, status: FileStatus, items: [Option<Item>; 2]) -> FileDiff {
        FileDiff { path, old_path: None, status, insertions: 0, deletions: 0, is_binary: false, items }
    }
}

impl Repo {
    pub fn file_diffs(&self, from: TreeId, to: TreeId, find_renames: bool) -> Result<Vec<FileDiff>> {
        Ok(self.diff_pairs(&[(from, to)], &[], find_renames)?.pop().unwrap_or_default())
    }

    /// Without line counts or renames, and so without reading any file.
    pub fn changed_files(&self, from: TreeId, to: TreeId) -> Result<Vec<FileDiff>> {
        let as_file = |Change { path, before, after }| {
            FileDiff::uncounted(path, FileStatus::between(before.is_some(), after.is_some()), [before, after])
        };
        self.flush()?;
        Ok(self.diff_trees(from, to, &Pathspec::all())?.into_iter().map(as_file).collect())
    }

    /// The totals for each pair of trees. They are counted once, and then remembered.
    pub fn stats(&self, pairs: &[(TreeId, TreeId)]) -> Result<Vec<Stats>> {
        let path = self.location.shared_state_dir().join("line-counts-2");
        let cache = File::open(&path).ok();
        let key = |(from, to): (TreeId, TreeId)| {
            xxh3_64(&[self.tree_oid(from).as_bytes(), self.tree_oid(to).as_bytes()].concat())
        };
        let cached = |pair: (TreeId, TreeId)| match pair.0 == pair.1 {
            true => Some(Stats::default()),
            false => Stats::read_from(cache.as_ref()?, key(pair)),
        };
        let mut known: Vec<Option<Stats>> = pairs.iter().copied().map(cached).collect();
        let mut wanted: Vec<usize> = (0..pairs.len()).filter(|&at| known[at].is_none()).collect();
        // Git cannot see a tree that could not be written, so only its files are counted.
        for at in wanted.extract_if(.., |at| self.has_queued(pairs[*at]) && self.is_read_only()) {
            let files_changed = self.diff_trees(pairs[at].0, pairs[at].1, &Pathspec::all())?.len();
            known[at] = Some(Stats { files_changed, ..Stats::default() });
        }
        if !wanted.is_empty() {
            let uncounted: Vec<_> = wanted.iter().map(|&at| pairs[at]).collect();
            let counted = self.diff_pairs(&uncounted, &["-c", LARGEST_COUNTED], true)?;
            // A read-only repository goes without the cache.
            let _ = cache.is_none().then(|| self.scratch()?.replace(&path, b"", false));
            let cache = File::options().write(true).open(&path);
            for (at, files) in wanted.into_iter().zip(counted) {
                let stats = known[at].insert(Stats::of(&files));
                let _ = cache.as_ref().map(|cache| stats.write_to(cache, key(pairs[at])));
            }
        }
        Ok(known.into_iter().flatten().collect())
    }

    /// Whether git cannot see one of these trees until they are flushed.
    pub fn has_queued(&self, (from, to): (TreeId, TreeId)) -> bool {
        from.into_iter().chain(to).any(|tree| self.is_queued(tree) && self.gix().header(tree.0).is_none())
    }

    fn diff_pairs(
        &self,
        pairs: &[(TreeId, TreeId)],
        options: &[&str],
        find_renames: bool,
    ) -> Result<Vec<Vec<FileDiff>>> {
        let line = |&(from, to): &(TreeId, TreeId)| format!("{} {}\n", self.tree_oid(from), self.tree_oid(to));
        let input: String = pairs.iter().filter(|(from, to)| from != to).map(line).collect();
        let mut output = Vec::new();
        if !input.is_empty() {
            if pairs.iter().any(|pair| self.has_queued(*pair)) {
                self.flush()?;
            }
            let renames = if find_renames { "-M" } else { "--no-renames" };
            let git = self.git_without_index(options).args([
                "diff-tree",
                "--stdin",
                "-r",
                "-z",
                "--raw",
                "--numstat",
                renames,
            ]);
            output = git.input(input).output()?;
        }
        let mut rest = &output[..];
        let mut parse_pair = |pair: &(TreeId, TreeId)| {
            if pair.0 == pair.1 {
                return Ok(Vec::new());
            }
            let missing = |oid: Oid| format!("cannot compare the tree {oid}; run: git fsck");
            rest = rest.strip_prefix(line(pair).as_bytes()).with_context(|| missing(self.tree_oid(pair.1)))?;
            parse_files(&mut rest).context("cannot read the output of git diff-tree")
        };
        pairs.iter().map(&mut parse_pair).collect()
    }
}

/// Reads one pair's `--raw` records, then as many `--numstat` records.
fn parse_files<'a>(rest: &mut &'a [u8]) -> Option<Vec<FileDiff>> {
    let field = |rest: &mut &'a [u8]| {
        let (field, after) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
        *rest = &after[1..];
        Some(field)
    };
    let mut files = Vec::new();
    while rest.first() == Some(&b':') {
        let words: Vec<_> = field(rest)?[1..].split(|&byte| byte == b' ').collect();
        let [old_mode, new_mode, old, new, letter] = words[..] else { return None };
        let item = |mode, hex| {
            let mode = Mode::of_entry(u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?);
            Some(Item { mode, oid: Oid::parse(hex)?.unless_null()? })
        };
        let status = match letter.first()? {
            b'A' => FileStatus::Added,
            b'D' => FileStatus::Deleted,
            b'R' => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let old_path = if status == FileStatus::Renamed { Some(field(rest)?.into()) } else { None };
        files.push(FileDiff {
            path: field(rest)?.into(),
            old_path,
            status,
            insertions: 0,
            deletions: 0,
            is_binary: false,
            items: [item(old_mode, old), item(new_mode, new)],
        });
    }
    for file in &mut files {
        let mut numbers =
            field(rest)?.split(|&byte| byte == b'\t').map(|number| str::from_utf8(number).ok()?.parse().ok());
        match (numbers.next()?, numbers.next()?) {
            (Some(insertions), Some(deletions)) => (file.insertions, file.deletions) = (insertions, deletions),
            _ => file.is_binary = true,
        }
        if file.old_path.is_some() {
            field(rest).and(field(rest))?;
        }
    }
    Some(files)
}
