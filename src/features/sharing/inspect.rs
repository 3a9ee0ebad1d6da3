//! Deciding whether a milestone from elsewhere is safe to keep.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use crate::base::{BytePath, size};
use crate::git::{Mode, ObjectKind, Oid, Repo, Tree, is_safe_name};

const MAX_COMMIT_BYTES: u64 = 1 << 20;
const MAX_TREE_BYTES: u64 = 64 << 20;
const MAX_DEPTH: usize = 256;
/// A few small trees that name each other many times over can stand for billions of paths.
const MAX_PATHS: u64 = 5_000_000;

/// How many paths a tree stands for, and how many levels it has.
#[derive(Clone, Copy, Default)]
struct Extent {
    paths: u64,
    depth: usize,
}

pub struct Inspector<'r> {
    repo: &'r Repo,
    ignores_case: bool,
    passed: HashMap<Oid, Extent>,
}

impl<'r> Inspector<'r> {
    pub fn new(repo: &'r Repo, ignores_case: bool) -> Self {
        Inspector { repo, ignores_case, passed: HashMap::new() }
    }

    /// The error says what is wrong. Restoring puts the first parent's tree in the index, so that
    /// is looked at too.
    pub fn check(&mut self, milestone: Oid) -> Result<()> {
        self.expect(milestone, ObjectKind::Commit, MAX_COMMIT_BYTES)?;
        let commit = self.repo.commit(milestone)?;
        for tree in [commit.tree, self.repo.tree_of(commit.parents.first().copied())?].into_iter().flatten() {
            self.check_tree(tree, &BytePath::default(), 0)?;
        }
        Ok(())
    }

    fn expect(&self, oid: Oid, kind: ObjectKind, max_size: u64) -> Result<()> {
        match self.repo.header(oid) {
            None => bail!("the object {} did not arrive", oid.short()),
            Some((found, _)) if found != kind => bail!("{} is a {found}, not a {kind}", oid.short()),
            Some((_, found)) if found > max_size => bail!("the {kind} {} is over {}", oid.short(), size(max_size)),
            Some(_) => Ok(()),
        }
    }

    fn check_tree(&mut self, oid: Oid, directory: &BytePath, level: usize) -> Result<Extent> {
        let known = self.passed.get(&oid).copied();
        ensure!(level + known.map_or(0, |known| known.depth) <= MAX_DEPTH, "it is over {MAX_DEPTH} directories deep");
        if let Some(known) = known {
            return Ok(known);
        }
        if self.repo.tree_id(oid).is_some() {
            self.expect(oid, ObjectKind::Tree, MAX_TREE_BYTES)?;
        }
        // Reading it refuses a name with a slash, and a symlink and a directory of the same name.
        let tree = self.repo.tree(self.repo.tree_id(oid))?;
        if let Some(name) = self.ignores_case.then(|| directory_behind_symlink(&tree)).flatten() {
            bail!("the path {} leads through a symlink", directory.join(name));
        }
        let mut extent = Extent { paths: tree.len() as u64, depth: 0 };
        for (name, item) in tree.iter() {
            ensure!(is_safe(name, item.mode), "it holds the unsafe path {}", directory.join(name));
            if item.mode == Mode::Tree {
                let below = self.check_tree(item.oid, &directory.join(name), level + 1)?;
                extent = Extent { paths: extent.paths + below.paths, depth: extent.depth.max(below.depth + 1) };
            } else if item.mode != Mode::Gitlink && self.repo.has(item.oid) {
                // A partial clone may lack it; git has checked that nothing else is missing.
                self.expect(item.oid, ObjectKind::Blob, u64::MAX)?;
            }
            ensure!(extent.paths <= MAX_PATHS, "it holds over {MAX_PATHS} paths");
        }
        self.passed.insert(oid, extent);
        Ok(extent)
    }
}

/// Like git, this also refuses `.git` beside a backslash, which some file systems split names at.
fn is_safe(name: &[u8], mode: Mode) -> bool {
    let is_harmless = |part: &[u8]| matches!(part, b"" | b"." | b"..") || is_safe_name(part, Mode::Tree);
    is_safe_name(name, mode) && name.split(|&byte| byte == b'\\').all(is_harmless)
}

fn directory_behind_symlink(tree: &Tree) -> Option<&BytePath> {
    let of_mode = |mode| tree.iter().filter(move |(_, item)| item.mode == mode).map(|(name, _)| name);
    let links: HashSet<String> = of_mode(Mode::Symlink).map(|name| name.lossy().to_lowercase()).collect();
    of_mode(Mode::Tree).find(|name| links.contains(&name.lossy().to_lowercase()))
}
