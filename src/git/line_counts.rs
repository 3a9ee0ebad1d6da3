//! How much changed between trees, counted by git so that the numbers are the ones it would show.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Oid, Repo, TreeId};
use crate::base::BytePath;

/// Counts of larger changes are remembered: a branch switch can take seconds to count.
const WORTH_CACHING: usize = 50;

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    pub path: BytePath,
    pub old_path: Option<BytePath>,
    pub status: FileStatus,
    pub insertions: usize,
    pub deletions: usize,
    pub is_binary: bool,
    /// The content before and after. A submodule has none.
    pub blobs: [Option<Oid>; 2],
}

impl Repo {
    pub fn file_diffs(&self, from: TreeId, to: TreeId, find_renames: bool) -> Result<Vec<FileDiff>> {
        Ok(self.diff_pairs(&[(from, to)], find_renames)?.pop().unwrap_or_default())
    }

    /// The totals for each pair of trees.
    pub fn stats(&self, pairs: &[(TreeId, TreeId)]) -> Result<Vec<Stats>> {
        let directory = self.location.shared_state_dir().join("line-counts");
        let cache_file =
            |(from, to): (TreeId, TreeId)| directory.join(format!("{}-{}", self.tree_oid(from), self.tree_oid(to)));
        let cached = |pair| serde_json::from_slice::<Stats>(&std::fs::read(cache_file(pair)).ok()?).ok();
        let mut known: Vec<Option<Stats>> = pairs.iter().copied().map(cached).collect();
        let wanted: Vec<usize> = (0..pairs.len()).filter(|&at| known[at].is_none()).collect();
        let counted = self.diff_pairs(&wanted.iter().map(|&at| pairs[at]).collect::<Vec<_>>(), true)?;
        for (at, files) in wanted.into_iter().zip(counted) {
            let stats = *known[at].insert(Stats::of(&files));
            if stats.files_changed >= WORTH_CACHING {
                // A read-only repository goes without the cache.
                let _ = self
                    .scratch()
                    .and_then(|scratch| scratch.replace(&cache_file(pairs[at]), &serde_json::to_vec(&stats)?, false));
            }
        }
        Ok(known.into_iter().flatten().collect())
    }

    fn diff_pairs(&self, pairs: &[(TreeId, TreeId)], find_renames: bool) -> Result<Vec<Vec<FileDiff>>> {
        let line = |&(from, to): &(TreeId, TreeId)| format!("{} {}\n", self.tree_oid(from), self.tree_oid(to));
        let input: String = pairs.iter().filter(|(from, to)| from != to).map(line).collect();
        let mut output = Vec::new();
        if !input.is_empty() {
            self.flush()?;
            let renames = if find_renames { "-M" } else { "--no-renames" };
            let git = self.git_without_index(["diff-tree", "--stdin", "-r", "-z", "--raw", "--numstat", renames]);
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
        let blob = |mode: &[u8], hex| Oid::parse(hex).and_then(Oid::unless_null).filter(|_| mode != b"160000");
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
            blobs: [blob(old_mode, old), blob(new_mode, new)],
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
