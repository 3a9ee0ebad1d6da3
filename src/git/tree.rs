//! Trees: reading, editing and comparing them, whether queued or on disk.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use super::{ObjectKind, Oid, Pathspec, Repo};
use crate::base::{BytePath, Fault};

/// `None` is the empty tree.
pub type TreeId = Option<Oid>;
pub type Tree = BTreeMap<BytePath, Item>;

const MAX_DEPTH: usize = 1024;
const CACHED_TREES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Gitlink,
    Tree,
}

impl Mode {
    pub fn octal(self) -> &'static str {
        match self {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Gitlink => "160000",
            Mode::Tree => "40000",
        }
    }

    /// The mode for a `stat` mode. `None` for directories, sockets, pipes and devices.
    pub fn of_file(mode: u32) -> Option<Mode> {
        match mode & 0o170000 {
            0o100000 if mode & 0o100 != 0 => Some(Mode::Executable),
            0o100000 => Some(Mode::File),
            0o120000 => Some(Mode::Symlink),
            _ => None,
        }
    }

    pub(super) fn of_entry(mode: u32) -> Mode {
        Mode::of_file(mode).unwrap_or(if mode == 0o160000 { Mode::Gitlink } else { Mode::Tree })
    }

    pub fn is_regular(self) -> bool {
        matches!(self, Mode::File | Mode::Executable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Item {
    pub mode: Mode,
    pub oid: Oid,
}

impl Item {
    pub fn file(oid: Oid) -> Item {
        Item { mode: Mode::File, oid }
    }

    pub fn tree(oid: Oid) -> Item {
        Item { mode: Mode::Tree, oid }
    }

    pub fn as_tree(self) -> TreeId {
        (self.mode == Mode::Tree).then_some(self.oid)
    }

    pub fn as_leaf(self) -> Option<Item> {
        (self.mode != Mode::Tree).then_some(self)
    }
}

/// A path that differs between two trees. Neither side is a tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: BytePath,
    pub before: Option<Item>,
    pub after: Option<Item>,
}

#[derive(Default)]
pub(super) struct TreeCache(Mutex<HashMap<Oid, Arc<Tree>>>);

/// Whether git would check out an entry of this name: not `..`, and not `.git` in any spelling.
pub fn is_safe_name(name: &[u8], mode: Mode) -> bool {
    use gix::validate::path::component::Mode::Symlink;
    use gix::validate::path::component::Options;
    let options = Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    gix::validate::path::component(name.into(), (mode == Mode::Symlink).then_some(Symlink), options).is_ok()
}

/// Whether `git fsck` also passes an entry of this name. It insists that `.gitmodules` and
/// `.gitattributes` are files, and takes a backslash for the start of another name.
pub fn passes_fsck(name: &[u8], mode: Mode) -> bool {
    let is_sound = |part: &[u8]| {
        // Windows drops spaces and dots at the end, and has a short name for each long one.
        let stem = part.trim_end_with(|end| end == ' ' || end == '.');
        let is_attributes = [&b".gitattributes"[..], b"gitatt~1"].iter().any(|known| stem.eq_ignore_ascii_case(known));
        // The names that a symlink may not have are `.gitmodules` and `.git`, in any spelling.
        let strictest = if mode.is_regular() { mode } else { Mode::Symlink };
        stem.is_empty() || (is_safe_name(part, strictest) && !(is_attributes && mode == Mode::Tree))
    };
    is_safe_name(name, mode) && name.split(|&byte| byte == b'\\').all(is_sound)
}

impl Repo {
    pub fn tree(&self, id: TreeId) -> Result<Arc<Tree>> {
        let Some(oid) = id else { return Ok(Arc::default()) };
        let cache = || self.trees.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tree) = cache().get(&oid) {
            return Ok(Arc::clone(tree));
        }
        let tree = Arc::new(parse(&self.read(oid)?, oid).with_context(|| format!("tree {oid} is malformed"))?);
        let mut cache = cache();
        if cache.len() >= CACHED_TREES {
            cache.clear();
        }
        cache.insert(oid, Arc::clone(&tree));
        Ok(tree)
    }

    pub fn write_tree(&self, tree: &Tree) -> Result<TreeId> {
        self.write_tree_unless(tree.iter().map(|(name, item)| (&name[..], *item)).collect(), &[])
    }

    /// Entries may come in any order. See [`Repo::write_unless`] for `reachable`.
    pub fn write_tree_unless(&self, mut entries: Vec<(&[u8], Item)>, reachable: &[TreeId]) -> Result<TreeId> {
        if entries.is_empty() {
            return Ok(None);
        }
        entries.sort_by(|a, b| sort_key(a).cmp(sort_key(b)));
        self.check_entries(&entries)?;
        let mut content = Vec::with_capacity(entries.len() * 48);
        for (name, item) in entries {
            for part in [item.mode.octal().as_bytes(), b" ", name, b"\0", item.oid.as_bytes()] {
                content.extend_from_slice(part);
            }
        }
        self.write_unless(ObjectKind::Tree, content, reachable).map(Some)
    }

    /// Refuses sorted entries that would make `git fsck` or `git gc` fail for as long as the tree exists.
    fn check_entries(&self, entries: &[(&[u8], Item)]) -> Result<()> {
        let hash = self.gix().object_hash();
        for (at, &(name, item)) in entries.iter().enumerate() {
            // Other names can sort between a file and a directory of the same name.
            let mut same_start = entries[..at].iter().rev().take_while(|(earlier, _)| earlier.starts_with(name));
            let flaw = match name {
                _ if item.oid.0.kind() != hash => "has an id from another hash function",
                _ if item.oid.0.is_null() => "has an id of all zeroes",
                b"" | b"." | b".." | b".git" => "is not a name that git accepts",
                _ if name.contains(&b'/') || name.contains(&0) => "is not a name that git accepts",
                _ if item.mode == Mode::Symlink && !is_safe_name(name, item.mode) => "must not be a symlink",
                _ if same_start.any(|(earlier, _)| *earlier == name) => "is listed twice",
                _ => continue,
            };
            return Err(Fault::Failed.error(
                format!("cannot store a directory, because \"{}\" in it {flaw}", BytePath::from(name)),
                "move that file or directory out of the worktree or ignore it, then run the command again",
            ));
        }
        Ok(())
    }

    /// An id that git accepts. It knows the empty tree without storing it.
    pub fn tree_oid(&self, id: TreeId) -> Oid {
        id.unwrap_or(Oid(self.gix().object_hash().empty_tree()))
    }

    /// All zeroes, which git reads as "no object".
    pub fn null_oid(&self) -> Oid {
        Oid(self.gix().object_hash().null())
    }

    pub fn tree_id(&self, oid: Oid) -> TreeId {
        (oid != self.tree_oid(None)).then_some(oid)
    }

    pub fn find(&self, root: TreeId, path: &[u8]) -> Result<Option<Item>> {
        let mut found = root.map(Item::tree);
        for name in path.split(|&byte| byte == b'/') {
            let Some(directory) = found.and_then(Item::as_tree) else { return Ok(None) };
            found = self.tree(Some(directory))?.get(name).copied();
        }
        Ok(found)
    }

    /// Like [`Repo::find`], but a directory counts as nothing.
    pub fn find_leaf(&self, root: TreeId, path: &[u8]) -> Result<Option<Item>> {
        Ok(self.find(root, path)?.and_then(Item::as_leaf))
    }

    /// Sets or removes paths. Directories appear and vanish as needed.
    pub fn edit_tree(&self, root: TreeId, edits: &[(BytePath, Option<Item>)]) -> Result<TreeId> {
        self.edit_level(root, edits.iter().map(|(path, item)| (&path[..], *item)).collect())
    }

    fn edit_level(&self, root: TreeId, edits: Vec<(&[u8], Option<Item>)>) -> Result<TreeId> {
        if edits.is_empty() {
            return Ok(root);
        }
        let original = self.tree(root)?;
        let mut tree: BTreeMap<&[u8], Item> = original.iter().map(|(name, item)| (&name[..], *item)).collect();
        let mut deeper: BTreeMap<&[u8], Vec<_>> = BTreeMap::new();
        for (path, item) in edits {
            match (path.iter().position(|&byte| byte == b'/'), item) {
                (Some(slash), _) => deeper.entry(&path[..slash]).or_default().push((&path[slash + 1..], item)),
                (None, Some(item)) => drop(tree.insert(path, item)),
                (None, None) => drop(tree.remove(path)),
            }
        }
        for (name, edits) in deeper {
            let before = tree.get(name).and_then(|item| item.as_tree());
            match self.edit_level(before, edits)? {
                Some(after) => drop(tree.insert(name, Item::tree(after))),
                None if before.is_some() => drop(tree.remove(name)),
                None => {}
            }
        }
        self.write_tree_unless(tree.into_iter().collect(), &[root])
    }

    pub fn diff_trees(&self, before: TreeId, after: TreeId, paths: &Pathspec) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.diff_level(&BytePath::default(), [before, after], paths, &mut changes)?;
        Ok(changes)
    }

    /// Every file in a tree.
    pub fn leaves(&self, tree: TreeId, paths: &Pathspec) -> Result<Vec<(BytePath, Item)>> {
        let changes = self.diff_trees(None, tree, paths)?;
        Ok(changes.into_iter().filter_map(|change| Some((change.path, change.after?))).collect())
    }

    fn diff_level(
        &self,
        directory: &BytePath,
        ids: [TreeId; 2],
        paths: &Pathspec,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        if ids[0] == ids[1] {
            return Ok(());
        }
        ensure!(directory.parents().count() < MAX_DEPTH, "a tree is nested more than {MAX_DEPTH} levels deep");
        let (old, new) = (self.tree(ids[0])?, self.tree(ids[1])?);
        let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
        while let Some(name) = [old.peek(), new.peek()].into_iter().flatten().map(|(name, _)| *name).min() {
            let sides =
                [&mut old, &mut new].map(|side| side.next_if(|(other, _)| *other == name).map(|(_, item)| *item));
            if sides[0] == sides[1] {
                continue;
            }
            let path = directory.join(name);
            let [before, after] = sides.map(|side| side.and_then(Item::as_leaf));
            let is_submodule = [before, after].iter().flatten().any(|item| item.mode == Mode::Gitlink);
            if before != after && if is_submodule { paths.matches_directory(&path) } else { paths.matches(&path) } {
                changes.push(Change { path: path.clone(), before, after });
            }
            let subtrees = sides.map(|side| side.and_then(Item::as_tree));
            if subtrees[0] != subtrees[1] && paths.may_match_below(&path) {
                self.diff_level(&path, subtrees, paths, changes)?;
            }
        }
        Ok(())
    }
}

/// Git sorts a directory as if its name ended in a slash.
fn sort_key<'a>((name, item): &(&'a [u8], Item)) -> impl Iterator<Item = &'a u8> + use<'a> {
    name.iter().chain((item.mode == Mode::Tree).then_some(&b'/'))
}

fn parse(content: &[u8], oid: Oid) -> Result<Tree> {
    let mut entries = Vec::new();
    for entry in gix::objs::TreeRefIter::from_bytes(content, oid.0.kind()) {
        let entry = entry?;
        let mode = match entry.mode.kind() {
            EntryKind::Tree => Mode::Tree,
            EntryKind::Blob => Mode::File,
            EntryKind::BlobExecutable => Mode::Executable,
            EntryKind::Link => Mode::Symlink,
            EntryKind::Commit => Mode::Gitlink,
        };
        let name = BytePath(entry.filename.to_vec());
        ensure!(!name.is_empty() && !name.contains(&b'/'), "\"{name}\" is not a file name");
        entries.push((name, Item { mode, oid: Oid(entry.oid.to_owned()) }));
    }
    let count = entries.len();
    let tree = Tree::from_iter(entries);
    ensure!(tree.len() == count, "it lists a name twice");
    Ok(tree)
}
