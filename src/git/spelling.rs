//! File systems that take several spellings of a name for one file, as that of macOS does with
//! `App.cfg` and `app.cfg`, or with an `é` written as one character or as two.
//!
//! The file system is asked, because `core.ignoreCase` is often wrong in a repository that was copied.

use std::borrow::Cow;
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Result;
use rustix::fs::CWD;
use unicode_normalization::UnicodeNormalization;

use super::{Item, Location, Oid, Repo, TreeId};
use crate::base::BytePath;
use crate::base::files::files_in;
use crate::base::platform::FileStat;

/// Which differences between two names may not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Folding {
    #[default]
    None,
    /// The Unicode normal form.
    Form,
    CaseAndForm,
}

impl Folding {
    /// The same for all spellings of a path. Slashes stay, so it can be split like the path.
    pub fn key(self, path: &[u8]) -> Cow<'_, [u8]> {
        let has_capitals = || path.iter().any(u8::is_ascii_uppercase);
        match self {
            Folding::CaseAndForm if path.is_ascii() && has_capitals() => path.to_ascii_lowercase().into(),
            _ if self == Folding::None || path.is_ascii() => path.into(),
            _ => {
                let fold = |chunk: std::str::Utf8Chunk<'_>| {
                    let mut text: String = chunk.valid().nfd().collect();
                    if self == Folding::CaseAndForm {
                        // By way of capitals, so that `ß` meets `ss`.
                        text = text.to_lowercase().to_uppercase().chars().flat_map(char::to_lowercase).nfd().collect();
                    }
                    [text.as_bytes(), chunk.invalid()].concat()
                };
                path.utf8_chunks().flat_map(fold).collect::<Vec<_>>().into()
            }
        }
    }

    pub fn equates(self, a: &[u8], b: &[u8]) -> bool {
        match self {
            Folding::None => a == b,
            Folding::CaseAndForm if a.is_ascii() && b.is_ascii() => a.eq_ignore_ascii_case(b),
            _ => self.key(a) == self.key(b),
        }
    }

    /// A path below `root` as the directories on the way list it, as far as it exists.
    pub fn as_listed(self, root: &Path, path: &BytePath) -> BytePath {
        if self == Folding::None || path.is_empty() {
            return path.clone();
        }
        path.split(|&byte| byte == b'/').fold(BytePath::default(), |directory, name| {
            let listed =
                files_in(root.join(directory.as_path())).filter_map(|file| Some(Path::new(file.file_name()?).into()));
            let twins = listed.filter(|other: &BytePath| self.equates(other, name));
            directory.join(twins.max_by_key(|other| **other == *name).as_deref().unwrap_or(name))
        })
    }
}

/// A path as git on macOS reads it under `core.precomposeUnicode`: accents are joined to their letters.
pub fn precomposed(path: &[u8]) -> Cow<'_, [u8]> {
    match gix::utils::str::precompose_path(crate::base::as_path(path).into()) {
        Cow::Borrowed(_) => path.into(),
        Cow::Owned(joined) => BytePath::from(&*joined).0.into(),
    }
}

/// Whether two spellings lead to one file. Some file systems give each spelling its own inode number, so
/// everything else is compared.
pub fn is_one_file(directory: impl AsFd, spellings: [&[u8]; 2]) -> bool {
    let look = |path| FileStat::at(&directory, path).ok().map(|found| FileStat { inode: 0, ..found });
    look(spellings[0]).is_some_and(|first| look(spellings[1]) == Some(first))
}

/// Whether two absolute paths are the same but for a spelling that their file system ignores.
pub fn is_same_place(a: &Path, b: &Path) -> bool {
    let [a, b] = [a, b].map(BytePath::from);
    a == b || (Folding::CaseAndForm.equates(&a, &b) && is_one_file(CWD, [&a, &b]))
}

impl Location {
    /// Whether the worktree's file system ignores letter case.
    pub fn ignores_case(&self) -> bool {
        let root = BytePath::from(self.directory_to_run_in());
        let is_found = |directory: &BytePath, names: [&str; 2]| {
            is_one_file(CWD, names.map(|name| directory.join(name.as_bytes())).each_ref().map(|path| &path[..]))
        };
        match FileStat::at(CWD, &root.join(b".git")[..]) {
            Ok(_) => is_found(&root, [".GiT", ".git"]),
            Err(_) => is_found(&BytePath::from(&*self.git_dir), ["HeAd", "HEAD"]),
        }
    }
}

impl Repo {
    pub fn folding(&self) -> Folding {
        *self.folding.get_or_init(|| match self.location.ignores_case() {
            true => Folding::CaseAndForm,
            false if self.precomposes() => Folding::Form,
            false => Folding::None,
        })
    }

    pub fn precomposes(&self) -> bool {
        self.config_bool("core.precomposeUnicode") == Some(true)
    }

    /// What a tree has at a path, in every spelling.
    pub fn find_spellings(&self, tree: TreeId, path: &[u8]) -> Result<Vec<(BytePath, Item)>> {
        let folding = self.folding();
        if folding == Folding::None {
            return Ok(Vec::from_iter(self.find(tree, path)?.map(|item| (path.into(), item))));
        }
        let mut found = Vec::from_iter(tree.map(|tree| (BytePath::default(), Item::tree(tree))));
        for name in path.split(|&byte| byte == b'/') {
            for (directory, item) in std::mem::take(&mut found) {
                let entries = self.tree(item.as_tree())?;
                let matches = entries.iter().filter(|(other, _)| folding.equates(other, name));
                found.extend(matches.map(|(other, item)| (directory.join(other), *item)));
            }
        }
        Ok(found)
    }

    /// A path as the directories on disk spell it, as far as it exists. Accents are joined if git joins them.
    pub fn spelling_on_disk(&self, path: &BytePath) -> BytePath {
        let Some(root) = self.root().ok().filter(|_| self.folding() != Folding::None) else { return path.clone() };
        let spelled = self.folding().as_listed(root, path);
        let spelled = if self.precomposes() { precomposed(&spelled)[..].into() } else { spelled };
        let [given, found] = [path, &spelled].map(|path| BytePath::from(root).join(path));
        if is_one_file(CWD, [&given, &found]) { spelled } else { path.clone() }
    }

    /// If no ref has exactly this name: one whose name the file system takes for it.
    pub fn twin_ref(&self, name: &[u8]) -> Result<Option<(BytePath, Oid)>> {
        let kind = BytePath::from(name).parents().nth(1).map(|kind| format!("{}/", String::from_utf8_lossy(kind)));
        let Some(kind) = kind.filter(|_| self.folding() != Folding::None) else { return Ok(None) };
        let mut twins = self.refs.list(&kind)?;
        twins.retain(|(other, _)| self.folding().equates(other, name));
        Ok(if twins.iter().any(|(other, _)| **other == *name) { None } else { twins.pop() })
    }

    /// The name under which a tree holds the file that is on disk at `path`, or else `path` itself.
    pub fn spelling_in(&self, tree: TreeId, path: &BytePath) -> Result<BytePath> {
        if self.folding() == Folding::None || self.find_leaf(tree, path)?.is_some() {
            return Ok(path.clone());
        }
        let root = BytePath::from(self.root()?);
        let is_it = |(other, item): &(BytePath, Item)| {
            item.as_leaf().is_some() && is_one_file(CWD, [&root.join(other), &root.join(path)])
        };
        Ok(self.find_spellings(tree, path)?.into_iter().find(is_it).map_or_else(|| path.clone(), |(other, _)| other))
    }
}
