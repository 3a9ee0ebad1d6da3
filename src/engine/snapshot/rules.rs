//! Ignore rules: those in effect during a scan, and those that a snapshot was taken under.

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::node::{RuleFile, Stamp};
use super::{Scan, Snapshot};
use crate::base::platform::FileStat;
use crate::base::{BytePath, Fault};
use crate::git::{ATTRIBUTES_FILE, IgnoreList, IndexEntry, IndexState, Item, Layer, Oid, Repo, TreeId, read_rule_file};

pub const IGNORE_FILE: &[u8] = b".gitignore";
const GLOBAL_RULES: &str = "global";
const HIDDEN_RULES: &str = "hidden";

/// The ignore files from one directory up to the top. Each is parsed when first needed.
pub struct Ignores<'a> {
    pub outer: Option<&'a Ignores<'a>>,
    pub source: Source<'a>,
    pub list: OnceLock<IgnoreList>,
}

pub enum Source<'a> {
    Global(&'a [u8]),
    /// With that directory's part of the index.
    Directory(BorrowedFd<'a>, &'a BytePath, &'a IndexState),
}

impl Ignores<'_> {
    pub fn exclude(&self, repo: &Repo, path: &[u8], is_dir: bool) -> bool {
        let verdict = |rules: &Ignores<'_>| {
            let list = rules.list.get_or_init(|| match rules.source {
                Source::Global(content) => repo.ignore_list(b"", content),
                Source::Directory(handle, path, index) => {
                    let indexed = || repo.read(stand_in(repo.index_entry(index, IGNORE_FILE).ok()?, IGNORE_FILE)?).ok();
                    repo.ignore_list(path, &read_rule_file(handle, IGNORE_FILE).or_else(indexed).unwrap_or_default())
                }
            });
            list.verdict(path, is_dir)
        };
        std::iter::successors(Some(self), |rules| rules.outer).find_map(verdict).unwrap_or(false)
    }
}

/// The blob that git reads in place of a rule file that is not on disk. A tracked attribute file
/// always has one, and an ignore file only if it is left out on purpose, as by a sparse checkout.
fn stand_in(entry: IndexEntry, name: &[u8]) -> Option<Oid> {
    let item = match name {
        IGNORE_FILE => entry.get(Layer::SkipWorktree),
        _ => entry.get(Layer::Staged).or(entry.get(Layer::Ours)),
    };
    item.map(|item| item.oid)
}

/// The rules in the ignore file of `directory`, a path below `root`.
pub fn read_ignore_file(repo: &Repo, root: &std::path::Path, directory: &BytePath) -> Option<IgnoreList> {
    let file = BytePath::from(root).join(&directory.join(IGNORE_FILE));
    Some(repo.ignore_list(directory, &read_rule_file(rustix::fs::CWD, &file)?))
}

/// Fails if any of these rule files is a named pipe, before git is started and waits on it for ever.
pub fn refuse_pipes(root: &std::path::Path, files: &[BytePath]) -> Result<()> {
    let is_pipe = |file: &&BytePath| FileStat::of_path(&root.join(file.as_path())).is_ok_and(|stat| stat.is_pipe());
    files.iter().find(is_pipe).map_or(Ok(()), |file| {
        Err(Fault::Conflict
            .error(format!("{file} is a named pipe, on which git would wait for ever"), "remove or rename it"))
    })
}

impl RuleFile {
    /// Looks at a rule file, reading it only if it is not as `cached` says.
    pub fn refresh(
        scan: &Scan<'_>,
        directory: BorrowedFd<'_>,
        name: Option<&[u8]>,
        cached: RuleFile,
        inherited: u64,
        (path, depth, index): (&BytePath, usize, &IndexState),
    ) -> RuleFile {
        let on_disk = name.and_then(|name| {
            let stat = FileStat::at(directory, name).ok()?;
            if stat.is_pipe() && name == ATTRIBUTES_FILE {
                scan.note(|notes| notes.pipes.push(path.join(name)));
                return Some((Stamp::UNSETTLED, 0));
            }
            let stamp = Stamp::of(&stat, scan.started);
            cached
                .own
                .filter(|(known, _)| known.matches(stamp))
                .or_else(|| Some((stamp, xxh3_64(&read_rule_file(directory, name)?))))
        });
        let own = on_disk.or_else(|| {
            let blob = stand_in(scan.repo.index_entry(index, name?).ok()?, name?)?;
            Some((Stamp::UNSETTLED, xxh3_64(blob.as_bytes())))
        });
        // The same patterns mean something else in another directory.
        let with_own = |(_, hash): (Stamp, u64)| {
            xxh3_64_with_seed([hash, depth as u64].map(u64::to_le_bytes).as_flattened(), inherited)
        };
        RuleFile { own, in_effect: own.map_or(inherited, with_own) }
    }
}

/// The tree for [`Snapshot::ignore_rules`], and a hash of the rules that it was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredRules {
    source: u64,
    pub tree: TreeId,
}

/// `hidden` has the path of each ignore file that is ignored itself, and the hash of its content.
pub fn store(
    repo: &Repo,
    global: Vec<u8>,
    mut hidden: Vec<(BytePath, u64)>,
    cached: Option<StoredRules>,
) -> Result<StoredRules> {
    hidden.sort();
    let source = |hidden: &[(BytePath, u64)]| {
        let mix = |seed, (path, hash): &(BytePath, u64)| {
            xxh3_64_with_seed(&hash.to_le_bytes(), xxh3_64_with_seed(path, seed))
        };
        hidden.iter().fold(xxh3_64(&global), mix)
    };
    // Perhaps no record holds the cached tree. Writing its root again keeps `git gc` from deleting any of it.
    if let Some(cached @ StoredRules { tree: Some(tree), .. }) =
        cached.filter(|cached| cached.source == source(&hidden))
        && let Some((kind, content)) = repo.try_read(tree)?
    {
        return repo.write(kind, content).map(|_| cached);
    }
    let (root, mut edits) = (BytePath::from(repo.root()?), Vec::new());
    for (path, hash) in &mut hidden {
        let content = read_rule_file(rustix::fs::CWD, &root.join(path)).unwrap_or_default();
        *hash = xxh3_64(&content);
        edits.push((BytePath::from(HIDDEN_RULES).join(path), Some(Item::file(repo.write_blob(content)?))));
    }
    let source = source(&hidden);
    let is_rule = |line: &[u8]| !line.trim_ascii().is_empty() && !line.starts_with(b"#");
    if global.split(|&byte| byte == b'\n').any(is_rule) {
        edits.push((GLOBAL_RULES.into(), Some(Item::file(repo.write_blob(global)?))));
    }
    Ok(StoredRules { source, tree: repo.edit_tree(None, &edits)? })
}

/// Tells whether a path would have been ignored when a snapshot was taken.
pub struct PastIgnores<'a> {
    repo: &'a Repo,
    snapshot: &'a Snapshot,
    /// By directory; `None` is the key of the global rules.
    lists: HashMap<Option<BytePath>, Option<IgnoreList>>,
}

impl<'a> PastIgnores<'a> {
    pub fn new(repo: &'a Repo, snapshot: &'a Snapshot) -> Self {
        PastIgnores { repo, snapshot, lists: HashMap::new() }
    }

    pub fn exclude(&mut self, file: &BytePath) -> Result<bool> {
        for parent in file.parents() {
            if self.verdict(&parent.into(), true)? {
                return Ok(true);
            }
        }
        self.verdict(file, false)
    }

    fn verdict(&mut self, path: &BytePath, is_dir: bool) -> Result<bool> {
        for directory in
            path.parents().rev().chain([&b""[..]]).map(|directory| Some(BytePath::from(directory))).chain([None])
        {
            if !self.lists.contains_key(&directory) {
                self.lists.insert(directory.clone(), self.load(directory.as_ref())?);
            }
            if let Some(verdict) = self.lists[&directory].as_ref().and_then(|list| list.verdict(path, is_dir)) {
                return Ok(verdict);
            }
        }
        Ok(false)
    }

    fn load(&self, directory: Option<&BytePath>) -> Result<Option<IgnoreList>> {
        let (repo, rules) = (self.repo, self.snapshot.ignore_rules);
        let found = match directory.map(|directory| directory.join(IGNORE_FILE)) {
            None => repo.find(rules, GLOBAL_RULES.as_bytes())?,
            Some(path) => repo
                .find(self.snapshot.state.files.disk, &path)?
                .or(repo.find(rules, &BytePath::from(HIDDEN_RULES).join(&path))?)
                .or(repo.find(self.snapshot.state.index.get(Layer::SkipWorktree), &path)?),
        };
        let Some(file) = found.filter(|item| item.mode.is_regular()) else { return Ok(None) };
        Ok(Some(repo.ignore_list(directory.map_or(&[], |path| path), &repo.read(file.oid)?)))
    }
}
