//! Following a snapshot's links to its submodules and nested repositories, wherever those are now.

pub mod changes;
pub mod copy;
pub mod moving;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use crate::base::BytePath;
use crate::base::files::is_directory;
use crate::engine::snapshot::{Link, Snapshot};
use crate::engine::store::{Entry, Record, TimelineId, Timelines};
use crate::git::{Location, Repo};

/// A child, and the record that a link names.
pub struct Linked {
    pub repo: Repo,
    pub record: Record,
    pub is_in_place: bool,
}

/// The repository with its root at `path`, if no symlink leads there.
pub fn location_at(parent: &Repo, path: &BytePath) -> Option<Location> {
    let root = parent.root().ok()?.join(path.as_path());
    // On macOS the real path has the disk's spelling.
    let is_it = |real: std::path::PathBuf| parent.folding().equates(&BytePath::from(&*real), &BytePath::from(&*root));
    let is_plain = !path.is_empty() && root.canonicalize().is_ok_and(is_it) && !path.contains(&0);
    Some(
        Location::at(&root)
            .filter(|_| is_plain && root.starts_with(parent.root().unwrap_or(&root)))?
            .with_work_dir(root),
    )
}

pub fn link_to(parent: &Repo, path: &BytePath, child: &Location, record: &Record) -> Option<Link> {
    let is_inside = child.work_dir.as_ref().is_some_and(|root| child.git_dir == root.join(".git"));
    let git_dir = child.git_dir.strip_prefix(&parent.location.git_dir).unwrap_or(&child.git_dir);
    let git_dir = (!is_inside).then(|| git_dir.into());
    Some(Link { path: path.clone(), record: record.position?, state: record.state().digest(), git_dir })
}

/// `None` if the child is gone for good, or no longer has that record.
pub fn find(parent: &Repo, link: &Link) -> Option<Linked> {
    let in_place = location_at(parent, &link.path).map(|location| (location, true));
    in_place.into_iter().chain(stored(parent, link).map(|location| (location, false))).find_map(
        |(location, is_in_place)| {
            let repo = Repo::open_for(location, &parent.caller).ok()?;
            let record = Timelines::load(&repo).ok()?.record(link.record).ok()??;
            Some(Linked { repo, record, is_in_place })
        },
    )
}

/// The innermost child that a path lies in, and the path from there.
pub fn holder_of(parent: &Repo, snapshot: &Snapshot, path: &BytePath) -> Option<(Linked, BytePath)> {
    let link = snapshot.link_around(path)?;
    let (child, inner) = (find(parent, link)?, BytePath::from(path.get(link.path.len() + 1..)?));
    holder_of(&child.repo, &child.record.snapshot, &inner).or(Some((child, inner)))
}

/// The git directories that a child may have left behind, the most recent first.
fn stored(parent: &Repo, link: &Link) -> impl Iterator<Item = Location> {
    let own = link.git_dir.as_ref().map(|git_dir| parent.location.git_dir.join(git_dir.as_path()));
    let aside = std::iter::once_with(|| moving::aside(parent, link.record.timeline)).flatten();
    let git_dirs = own.into_iter().chain(aside.map(|root| root.join(".git"))).chain([copy::path(parent, link)]);
    // Git refuses to run where `core.worktree` leads nowhere.
    git_dirs
        .filter_map(|git_dir| Some(Location::of_git_dir(&git_dir, None)?.with_work_dir(git_dir.canonicalize().ok()?)))
}

/// For each child's path and timeline, the records that link to it, with their links.
pub type Links = BTreeMap<(BytePath, TimelineId), Vec<(Entry, Link)>>;

/// The records stay in the order given.
pub fn linked_from(repo: &Repo, entries: impl IntoIterator<Item = Entry>) -> Result<Links> {
    // A damaged record links to nothing that could be restored.
    let links_of = |entry: Entry| (entry, entry.load(repo).map(|record| record.snapshot.children).unwrap_or_default());
    let all: Vec<_> = entries.into_iter().collect::<Vec<_>>().into_par_iter().map(links_of).collect();
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (entry, link) in all.into_iter().flat_map(|(entry, links)| links.into_iter().map(move |link| (entry, link))) {
        found.entry((link.path.clone(), link.record.timeline)).or_default().push((entry, link));
    }
    Ok(found)
}

/// Every child that any record links to, with its path. A repository that is stored twice comes twice.
pub fn all(repo: &Repo) -> Result<Vec<(BytePath, Repo)>> {
    let mut found: Vec<(BytePath, Repo)> = Vec::new();
    for ((path, _), links) in linked_from(repo, Timelines::load(repo)?.all_entries()?.flatten())? {
        let (_, link) = &links[0];
        for location in location_at(repo, &path).into_iter().chain(stored(repo, link)) {
            let is_new = |other: &Repo| other.location.common_dir != location.common_dir;
            if is_new(repo) && found.iter().all(|(_, other)| is_new(other)) {
                found.extend(Repo::open_for(location, &repo.caller).map(|child| (path.clone(), child)));
            }
        }
    }
    Ok(found)
}

/// The repositories at or up to `depth` levels below a directory. One with more than `crowd` entries is not searched.
pub fn repositories_in(root: &Path, directory: &BytePath, depth: usize, crowd: usize) -> Vec<BytePath> {
    let full: PathBuf = root.join(directory.as_path());
    if !is_directory(&full) {
        return Vec::new();
    }
    if full.join(".git").symlink_metadata().is_ok() {
        return vec![directory.clone()];
    }
    let Some(depth) = depth.checked_sub(1) else { return Vec::new() };
    let entries: Vec<_> = full.read_dir().into_iter().flatten().flatten().take(crowd.saturating_add(1)).collect();
    let is_searched =
        |entry: &&std::fs::DirEntry| entries.len() <= crowd && entry.file_type().is_ok_and(|kind| kind.is_dir());
    let below = entries.iter().filter(is_searched).map(|entry| directory.join(entry.file_name().as_encoded_bytes()));
    below.flat_map(|below| repositories_in(root, &below, depth, crowd)).collect()
}

/// The same places without the `children` in them: a directory around one is replaced by its other entries.
/// The flag says whether a place is a directory.
pub fn without(root: &Path, places: Vec<(BytePath, bool)>, children: &[BytePath]) -> Vec<(BytePath, bool)> {
    let mut left = Vec::new();
    for (place, is_dir) in places.into_iter().filter(|(place, _)| !children.contains(place)) {
        let has_child = children.iter().any(|child| child.is_within(&place));
        match has_child.then(|| root.join(place.as_path()).read_dir()) {
            Some(Ok(entries)) => {
                let as_place = |entry: std::fs::DirEntry| {
                    (place.join(entry.file_name().as_encoded_bytes()), is_directory(&entry.path()))
                };
                let mut inside: Vec<_> = entries.flatten().map(as_place).collect();
                inside.sort();
                left.extend(without(root, inside, children));
            }
            _ => left.push((place, is_dir)),
        }
    }
    left
}
