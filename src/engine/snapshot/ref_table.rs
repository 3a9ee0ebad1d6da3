//! Where every branch, tag and stash entry stood. Comparing two tables shows a deleted or moved ref, whoever did it.
//!
//! ```text
//! heads/, tags/, remotes/    lines of `<id> <name>`, in one file or spread over 256
//! stash                      lines of `<id> <time> <message>`, oldest first
//! bisect/refs/, bisect/files/
//! ```

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::base::BytePath;
use crate::base::platform::{FileStat, keeps_directory_times};
use crate::git::{Change, Item, Oid, Pathspec, RefMove, Repo, StashEntry, Tree, TreeId};

const NAMESPACES: [&str; 3] = ["heads", "tags", "remotes"];
/// More refs than this are spread over several files, so that one change rewrites little.
const REFS_IN_ONE_FILE: usize = 500;
const STASH: &str = "stash";
const BISECT_REFS: &str = "bisect/refs";
const BISECT_FILES: &str = "bisect/files";
const BISECT_NAMES: [&str; 6] =
    ["BISECT_START", "BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES", "BISECT_FIRST_PARENT", "BISECT_ANCESTORS_OK"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RefTable {
    /// `None` if the refs are not known, as in a record of the first release.
    pub tree: TreeId,
    /// For each namespace, a hash of its directories' times. Empty where that proves nothing.
    pub stamps: Vec<String>,
}

impl RefTable {
    /// A namespace whose stamp is as in `previous` is not read again. `now` is the file system's time.
    pub fn capture(repo: &Repo, previous: &RefTable, now: i64) -> Result<RefTable> {
        // With reftable each listing starts a git, so there is only one.
        let all = (!repo.refs.are_files()).then(|| repo.refs.list("refs/")).transpose()?;
        let list = |prefix: &str| match &all {
            Some(all) => Ok(all.iter().filter(|(name, _)| name.starts_with(prefix.as_bytes())).cloned().collect()),
            None => repo.refs.list(prefix),
        };
        let (mut parts, mut stamps) = (Vec::new(), Vec::new());
        for (at, namespace) in NAMESPACES.into_iter().enumerate() {
            let stamp = stamp(repo, namespace, now);
            let known = stamp.as_ref().filter(|stamp| previous.stamps.get(at) == Some(stamp));
            let known = known.and_then(|_| repo.find(previous.tree, namespace.as_bytes()).ok()?);
            let item = match known.filter(|item| repo.has(item.oid)) {
                None => store(repo, list(&format!("refs/{namespace}/"))?)?,
                known => known,
            };
            parts.push((namespace.into(), item));
            stamps.push(stamp.unwrap_or_default());
        }
        if all.is_none() || !list("refs/stash")?.is_empty() {
            let line = |entry: &StashEntry| {
                [format!("{} {} ", entry.commit, entry.time).as_bytes(), &entry.message, b"\n"].concat()
            };
            let lines: Vec<u8> = repo.refs.stash()?.iter().flat_map(line).collect();
            if !lines.is_empty() {
                parts.push((STASH.into(), Some(Item::file(repo.write_blob(lines)?))));
            }
        }
        if repo.location.git_dir.join(BISECT_NAMES[0]).exists() {
            parts.push((BISECT_REFS.into(), store(repo, list("refs/bisect/")?)?));
            for name in BISECT_NAMES {
                if let Ok(content) = std::fs::read(repo.location.git_dir.join(name)) {
                    parts.push((format!("{BISECT_FILES}/{name}").into(), Some(Item::file(repo.write_blob(content)?))));
                }
            }
        }
        // An empty table is still a known one.
        parts.push(("version".into(), Some(Item::file(repo.write_blob("1\n")?))));
        Ok(RefTable { tree: repo.edit_tree(None, &parts)?, stamps })
    }

    /// The refs that differ in a later table, by name. Nothing is known if either table is missing.
    pub fn changes(&self, repo: &Repo, later: &RefTable) -> Result<Vec<RefMove>> {
        let mut sides: BTreeMap<BytePath, [Option<Oid>; 2]> = BTreeMap::new();
        for Change { path, before, after } in self.changed_files(repo, later)? {
            if !NAMESPACES.iter().chain([&BISECT_REFS]).any(|place| path.is_within(place.as_bytes())) {
                continue;
            }
            for (side, file) in [before, after].into_iter().enumerate() {
                for (oid, name) in lines(repo, file)? {
                    sides.entry(name).or_default()[side] = Some(oid);
                }
            }
        }
        let moves = sides.into_iter().map(|(name, [from, to])| RefMove { name, from, to });
        Ok(moves.filter(|moved| moved.from != moved.to).collect())
    }

    /// The files in the git directory with which a bisection differs in a later table.
    pub fn bisect_changes(&self, repo: &Repo, later: &RefTable) -> Result<Vec<Change>> {
        let changes = self.changed_files(repo, later)?.into_iter();
        let in_git_dir = |change: Change| Change { path: change.path.split_name().1.into(), ..change };
        Ok(changes.filter(|change| change.path.is_within(BISECT_FILES.as_bytes())).map(in_git_dir).collect())
    }

    /// Oldest entry first.
    pub fn stash(&self, repo: &Repo) -> Result<Vec<StashEntry>> {
        let entry = |(commit, rest): (Oid, BytePath)| {
            let (time, message) = split_word(&rest)?;
            Some(StashEntry { commit, time: str::from_utf8(time).ok()?.parse().ok()?, message: message.into() })
        };
        Ok(lines(repo, repo.find_leaf(self.tree, STASH.as_bytes())?)?.into_iter().filter_map(entry).collect())
    }

    pub fn has_remotes(&self, repo: &Repo) -> bool {
        repo.find(self.tree, b"remotes").is_ok_and(|found| found.is_some())
    }

    fn changed_files(&self, repo: &Repo, later: &RefTable) -> Result<Vec<Change>> {
        match self.tree.and(later.tree) {
            Some(_) => repo.diff_trees(self.tree, later.tree, &Pathspec::all()),
            None => Ok(Vec::new()),
        }
    }
}

fn store(repo: &Repo, refs: Vec<(BytePath, Oid)>) -> Result<Option<Item>> {
    let mut files: BTreeMap<u8, Vec<u8>> = BTreeMap::new();
    for (name, oid) in &refs {
        let file = if refs.len() > REFS_IN_ONE_FILE { xxh3_64(name) as u8 } else { 0 };
        files.entry(file).or_default().extend([format!("{oid} ").as_bytes(), name, b"\n"].concat());
    }
    let stored = |(file, lines): (u8, Vec<u8>)| Ok((format!("{file:02x}").into(), Item::file(repo.write_blob(lines)?)));
    Ok(repo.write_tree(&files.into_iter().map(stored).collect::<Result<Tree>>()?)?.map(Item::tree))
}

/// Each line's id, and the rest of it.
fn lines(repo: &Repo, file: Option<Item>) -> Result<Vec<(Oid, BytePath)>> {
    let content = file.map(|file| repo.read(file.oid)).transpose()?.unwrap_or_default();
    let parse = |line| split_word(line).and_then(|(oid, rest)| Some((Oid::parse(oid)?, rest.into())));
    Ok(content.split(|&byte| byte == b'\n').filter_map(parse).collect())
}

fn split_word(line: &[u8]) -> Option<(&[u8], &[u8])> {
    line.iter().position(|&byte| byte == b' ').map(|gap| (&line[..gap], &line[gap + 1..]))
}

/// Git changes a ref by renaming a file, which changes its directory's time. A time in the present
/// clock tick could stay the same through another change, so it gives no stamp.
fn stamp(repo: &Repo, namespace: &str, now: i64) -> Option<String> {
    let common = &repo.location.common_dir;
    let mut waiting = vec![common.join("packed-refs"), common.join("refs").join(namespace)];
    let mut hasher = Xxh3::new();
    while let Some(path) = waiting.pop().filter(|_| repo.refs.are_files()) {
        let Ok(found) = FileStat::of_path(&path) else { continue };
        if found.is_symlink() || found.changed + found.tick() >= now {
            return None;
        }
        hasher.update(&[found.inode, found.size, found.changed as u64].map(u64::to_le_bytes).concat());
        if found.is_dir() && may_have_subdirectories(&path) {
            let entries = path.read_dir().ok()?.flatten();
            let directories = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            waiting.extend(directories.map(|entry| entry.path()));
        }
    }
    repo.refs.are_files().then(|| format!("{:016x}", hasher.digest()))
}

/// On the file systems that we know, a directory with two links has no subdirectories. Some others give two to all.
fn may_have_subdirectories(directory: &Path) -> bool {
    !(directory.metadata().is_ok_and(|found| found.nlink() == 2)
        && File::open(directory).is_ok_and(keeps_directory_times))
}
