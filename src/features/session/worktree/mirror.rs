//! Writing one snapshot's files after another into a worktree that holds nothing of the user's. Each step costs only
//! what differs from the one before.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::base::BytePath;
use crate::engine::children;
use crate::engine::snapshot::Snapshot;
use crate::engine::store::TimelineId;
use crate::git::{Change, Item, Mode, Pathspec, Repo, TreeId};

/// By their paths from the top: children, each with the repository that has its objects, and its files.
type Children = BTreeMap<(BytePath, TimelineId), (Repo, TreeId)>;

/// The files that were last written.
pub struct Mirror {
    files: TreeId,
    children: Children,
}

impl Mirror {
    /// Of a worktree that has these files, and each submodule as its HEAD has it.
    pub fn of(files: TreeId) -> Mirror {
        Mirror { files, children: Children::new() }
    }

    /// `source` is the worktree that the snapshot was taken in.
    pub fn show(&mut self, repo: &Repo, source: &Repo, snapshot: &Snapshot) -> Result<()> {
        let (root, wanted) = (repo.root()?, children_of(source, snapshot, &BytePath::default()));
        for ((path, _), (child, files)) in self.children.extract_if(.., |key, _| !wanted.contains_key(key)) {
            write(&child, &root.join(path.as_path()), [files, None])?;
        }
        write(repo, root, [self.files, snapshot.state.files.staged])?;
        self.files = snapshot.state.files.staged;
        wanted.into_iter().try_for_each(|(key, (child, files))| self.show_child(root, key, child, files))
    }

    /// Writes only the children that are checked out there, and returns the paths of the others.
    pub fn show_submodules(repo: &Repo, source: &Repo, snapshot: &Snapshot) -> Result<Vec<BytePath>> {
        let (mut mirror, mut others) = (Mirror::of(None), Vec::new());
        for (key, (child, files)) in children_of(source, snapshot, &BytePath::default()) {
            match children::location_at(repo, &key.0) {
                Some(_) => mirror.show_child(repo.root()?, key, child, files)?,
                None => others.push(key.0),
            }
        }
        Ok(others)
    }

    fn show_child(&mut self, root: &Path, key: (BytePath, TimelineId), child: Repo, files: TreeId) -> Result<()> {
        let root = root.join(key.0.as_path());
        let checked_out =
            || child.tree_of(child.nested_head(&root).and_then(|head| head.commit).filter(|commit| child.has(*commit)));
        let written = self.children.get(&key).map_or_else(checked_out, |(_, written)| Ok(*written))?;
        write(&child, &root, [written, files])?;
        self.children.insert(key, (child, files));
        Ok(())
    }
}

fn children_of(repo: &Repo, snapshot: &Snapshot, start: &BytePath) -> Children {
    let mut all = Children::new();
    for link in &snapshot.children {
        let Some(children::Linked { repo, record, .. }) = children::find(repo, link) else { continue };
        let path = start.join(&link.path);
        all.extend(children_of(&repo, &record.snapshot, &path));
        all.insert((path, link.record.timeline), (repo, record.state().files.staged));
    }
    all
}

/// Git writes the files, with its filters, from an index that has only those that differ.
fn write(repo: &Repo, root: &Path, [from, to]: [TreeId; 2]) -> Result<()> {
    let changes = repo.diff_trees(from, to, &Pathspec::all())?;
    if changes.is_empty() {
        return Ok(());
    }
    let side = |pick: fn(&Change) -> Option<Item>| {
        let file = |change: &Change| {
            Some((change.path.clone(), Some(pick(change).filter(|item| item.mode != Mode::Gitlink)?)))
        };
        let tree = repo.edit_tree(None, &changes.iter().filter_map(file).collect::<Vec<_>>())?;
        anyhow::Ok(repo.tree_oid(tree).to_string())
    };
    let (before, after, scratch) =
        (side(|change| change.before)?, side(|change| change.after)?, repo.scratch()?.directory()?);
    repo.flush()?;
    std::fs::create_dir_all(root)?;
    let read_tree = |arguments: &[&str]| {
        let git = repo
            .git(["-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", "--no-recurse-submodules"])
            .args(arguments);
        git.env("GIT_INDEX_FILE", scratch.path().join("index")).env("GIT_WORK_TREE", root).current_dir(root).run()
    };
    read_tree(&[&before])?;
    read_tree(&["--reset", "-u", &after])
}
