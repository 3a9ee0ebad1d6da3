//! Moving a child out of the worktree, and putting one back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{copy, find, location_at};
use crate::base::files::{exists, files_in, is_directory, is_vacant, relocate};
use crate::base::{BytePath, as_path, shown};
use crate::engine::snapshot::Link;
use crate::engine::store::TimelineId;
use crate::git::Repo;

/// It is beside our own state, and not in it: nothing of ours ever deletes it.
pub fn aside_directory(parent: &Repo) -> PathBuf {
    parent.location.common_dir.join("milestones-aside")
}

/// Where the child with this timeline was last moved.
pub(super) fn aside(parent: &Repo, timeline: TimelineId) -> Option<PathBuf> {
    let is_its =
        |place: &PathBuf| shown(place).ends_with(timeline.to_string().as_bytes()) && exists(&place.join(".git"));
    files_in(aside_directory(parent)).filter(is_its).max()
}

/// A name in [`aside_directory`]. Names sort by time.
pub fn aside_name(timeline: TimelineId) -> String {
    format!("{}-{timeline}", chrono::Utc::now().format("%Y%m%d-%H%M%S%.3f"))
}

/// `path` is a child's directory, or its `.git` alone. Safe to repeat.
pub fn move_aside(parent: &Repo, path: &BytePath, name: &str) -> Result<()> {
    let (from, mut to) = (parent.root()?.join(path.as_path()), aside_directory(parent).join(name));
    if path.split_name().1 == b".git" {
        to.push(".git");
    }
    if exists(&to) || !exists(&from) { Ok(()) } else { relocate(&from, &to) }
}

/// Whether a directory is at a path or can be made there, without passing a symlink.
pub fn has_room(root: &Path, path: &BytePath) -> bool {
    is_vacant(root, &path.join(b"."))
        || path.parents().chain([&path[..]]).all(|place| is_directory(&root.join(as_path(place))))
}

/// Makes a link's directory that repository again. Its files are still to be restored. Safe to repeat.
pub fn put_back(parent: &Repo, link: &Link) -> Result<()> {
    if location_at(parent, &link.path).is_some() {
        return Ok(());
    }
    ensure!(has_room(parent.root()?, &link.path), "something else is in its place");
    let root = parent.root()?.join(link.path.as_path());
    fs::create_dir_all(&root)?;
    let aside = aside(parent, link.record.timeline);
    if let Some(aside) = &aside {
        let mut names: Vec<_> = aside.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<Result<_>>()?;
        // Until its `.git` is back, the next try finds the rest.
        names.sort_by_key(|name| name == ".git");
        for name in names.iter().filter(|name| !exists(&root.join(name))) {
            relocate(&aside.join(name), &root.join(name))?;
        }
        let _ = fs::remove_dir(aside).and_then(|()| fs::remove_dir(aside_directory(parent)));
    }
    match &link.git_dir {
        Some(git_dir) => connect(parent, &root, &parent.location.git_dir.join(git_dir.as_path())),
        None if aside.is_some() => Ok(()),
        None => {
            ensure!(!exists(&root.join(".git")), "a damaged .git is in its place");
            let staged = parent.scratch()?.directory()?;
            let git_dir = staged.path().join("git");
            copy::link_all(&copy::path(parent, link), &git_dir, &mut { usize::MAX })?;
            relocate(&git_dir, &root.join(".git"))
        }
    }
}

/// After a child has moved, the submodules in it still name their old places.
pub fn reconnect_submodules(parent: &Repo, link: &Link) -> Result<()> {
    let Some(child) = find(parent, link).filter(|child| child.is_in_place) else { return Ok(()) };
    for inner in &child.record.snapshot.children {
        let (worktree, Some(git_dir)) = (child.repo.root()?, &inner.git_dir) else { continue };
        let (root, git_dir) =
            (worktree.join(inner.path.as_path()), child.repo.location.git_dir.join(git_dir.as_path()));
        let is_its = location_at(&child.repo, &inner.path).is_none_or(|found| found.git_dir == git_dir);
        if is_its && has_room(worktree, &inner.path) && root.join(".git").is_file() && git_dir.is_dir() {
            connect(&child.repo, &root, &git_dir)?;
            reconnect_submodules(&child.repo, inner)?;
        }
    }
    Ok(())
}

/// Makes a worktree and a git directory name each other, as git does for a submodule.
pub fn connect(parent: &Repo, root: &Path, git_dir: &Path) -> Result<()> {
    let relative = |to: &Path, from: &Path| pathdiff::diff_paths(to, from).context("the path is not absolute");
    if !exists(&git_dir.join("commondir")) {
        let config = parent.git(["config", "--file"]).arg(git_dir.join("config"));
        config.arg("core.worktree").arg(relative(root, git_dir)?).run()?;
    }
    Ok(fs::write(root.join(".git"), [b"gitdir: ", &shown(&relative(git_dir, root)?)[..], b"\n"].concat())?)
}
