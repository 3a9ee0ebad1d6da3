//! Reading every object below some trees, and remembering which are missing or corrupt.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::fs::File;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::base::{BytePath, Fault, if_present};
use crate::git::{IN_MEMORY_LIMIT, Item, Mode, ObjectKind, Oid, Repo, TreeId};

pub struct Survey<'r> {
    repo: &'r Repo,
    seen: HashSet<Oid>,
    damaged: HashSet<Oid>,
    lost_below: HashMap<Oid, Vec<BytePath>>,
    promised: OnceCell<HashSet<Oid>>,
}

impl<'r> Survey<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        let (seen, damaged, lost_below, promised) = Default::default();
        Survey { repo, seen, damaged, lost_below, promised }
    }

    /// Reads what these trees reach and was not read before, on all cores.
    pub fn read(&mut self, trees: impl IntoIterator<Item = Oid>) {
        let (repo, mut level): (_, Vec<Item>) = (self.repo, trees.into_iter().map(Item::tree).collect());
        while !level.is_empty() {
            level.retain(|item| item.mode != Mode::Gitlink && self.seen.insert(item.oid));
            let seen = &self.seen;
            let children = |item: &Item| {
                repo.caller.progress.advance(1);
                let kind = if item.mode == Mode::Tree { ObjectKind::Tree } else { ObjectKind::Blob };
                let tree = is_sound(repo, item.oid, kind).then(|| repo.tree(item.as_tree()).ok()).flatten();
                let unseen = |child: &Item| !seen.contains(&child.oid);
                tree.map(|tree| tree.values().copied().filter(unseen).collect::<Vec<_>>()).ok_or(item.oid)
            };
            let outcomes: Vec<Result<Vec<Item>, Oid>> = level.par_iter().map(children).collect();
            level.clear();
            for outcome in outcomes {
                match outcome {
                    Ok(children) => level.extend(children),
                    Err(oid) if self.is_promised(oid) => drop(self.lost_below.insert(oid, Vec::new())),
                    Err(oid) => drop(self.damaged.insert(oid)),
                }
            }
        }
    }

    pub fn damaged(&self) -> Vec<Oid> {
        self.damaged.iter().copied().collect()
    }

    /// Stops counting an object as damaged, because it has been reported for what it is.
    pub fn excuse(&mut self, oid: Oid) {
        self.damaged.remove(&oid);
        self.lost_below.insert(oid, Vec::new());
    }

    /// The paths in a tree that cannot be read. The empty path stands for the tree itself.
    pub fn lost_in(&mut self, tree: TreeId) -> Result<Vec<BytePath>> {
        let Some(oid) = tree else { return Ok(Vec::new()) };
        self.read(tree);
        if self.damaged.is_empty() { Ok(Vec::new()) } else { self.lost_at(Item::tree(oid)) }
    }

    fn lost_at(&mut self, item: Item) -> Result<Vec<BytePath>> {
        if self.damaged.contains(&item.oid) {
            return Ok(vec![BytePath::default()]);
        }
        let Some(oid) = item.as_tree() else { return Ok(Vec::new()) };
        if let Some(known) = self.lost_below.get(&oid) {
            return Ok(known.clone());
        }
        let mut lost = Vec::new();
        for (name, child) in self.repo.tree(Some(oid))?.iter() {
            let from_here = |below: &BytePath| if below.is_empty() { name.clone() } else { name.join(below) };
            lost.extend(self.lost_at(*child)?.iter().map(from_here));
        }
        self.lost_below.insert(oid, lost.clone());
        Ok(lost)
    }

    /// The tree without what cannot be read, and the paths of that.
    pub fn salvage(&mut self, tree: TreeId) -> Result<(TreeId, Vec<BytePath>)> {
        let lost = self.lost_in(tree)?;
        if lost.iter().any(|path| path.is_empty()) {
            return Ok((None, lost));
        }
        let removals: Vec<_> = lost.iter().map(|path| (path.clone(), None)).collect();
        Ok((self.repo.edit_tree(tree, &removals)?, lost))
    }

    /// In a partial clone, what the project's history lacks is the remote's to keep.
    fn is_promised(&self, oid: Oid) -> bool {
        let list = || {
            let is_partial = self.repo.git(["config", "--get-regexp", r"^remote\..*\.promisor$"]).run().is_ok();
            let tips = ["--branches", "--remotes", "--tags", "--reflog"];
            let git = self.repo.git(["rev-list", "--objects", "--missing=print", "--quiet"]).args(tips);
            let listed = is_partial.then(|| git.env("GIT_REF_PARANOIA", "0").text().ok()).flatten().unwrap_or_default();
            listed.lines().filter_map(|line| Oid::parse(line.strip_prefix('?')?)).collect()
        };
        !self.repo.has(oid) && self.promised.get_or_init(list).contains(&oid)
    }
}

/// Whether an object is here and its bytes are the ones that its id stands for.
pub fn is_sound(repo: &Repo, oid: Oid, kind: ObjectKind) -> bool {
    match repo.header(oid) {
        // Git streams it, and zlib's checksum covers it.
        Some((ObjectKind::Blob, size)) if size > IN_MEMORY_LIMIT => {
            let sink = File::options().write(true).open("/dev/null");
            kind == ObjectKind::Blob && sink.is_ok_and(|sink| repo.copy_blob(oid, &sink).is_ok())
        }
        _ => {
            matches!(repo.try_read(oid), Ok(Some((_, content))) if repo.hash(kind, &content).is_ok_and(|found| found == oid))
        }
    }
}

/// Fails if an object only looks damaged, because this user may not read it, or because it is
/// borrowed from a repository that is not there now.
pub fn check_readable(repo: &Repo, oid: Oid) -> Result<()> {
    let objects = repo.location.common_dir.join("objects");
    let alternates = std::fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    if let Some(gone) = alternates.lines().find(|line| !line.starts_with('#') && !objects.join(line).exists()) {
        let gone = BytePath::from(gone);
        return Err(Fault::Failed.error(
            format!("objects are missing, and this repository borrows from {gone}, which is not there"),
            "bring it back, or take its line out of objects/info/alternates if it is gone for good",
        ));
    }
    let packs = std::fs::read_dir(objects.join("pack")).into_iter().flatten().flatten();
    for path in packs.map(|entry| entry.path()).chain([repo.loose_path(oid)]) {
        if_present(File::open(&path)).with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(())
}

/// Moves a corrupt loose object out of git's way, so that a sound one can take its place.
pub fn set_aside(repo: &Repo, oid: Oid) -> Result<()> {
    let (path, directory) = (repo.loose_path(oid), repo.location.shared_state_dir().join("damaged"));
    let kinds = [ObjectKind::Blob, ObjectKind::Tree, ObjectKind::Commit, ObjectKind::Tag];
    if path.exists() && !kinds.into_iter().any(|kind| is_sound(repo, oid, kind)) {
        repo.scratch()?.create_directories(&directory)?;
        std::fs::rename(&path, directory.join(oid.to_string()))
            .with_context(|| format!("cannot move {}", path.display()))?;
    }
    Ok(())
}
