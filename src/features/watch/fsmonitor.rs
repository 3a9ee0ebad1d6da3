//! The watcher's answers in the words of git's fsmonitor protocol, version 2.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::coverage::GIT_DIR;
use crate::base::BytePath;
use crate::engine::snapshot::IGNORE_FILE;
use crate::engine::snapshot::watcher::{self, Change, Extent, Token};
use crate::git::{Folding, Location, Repo, precomposed};

const PREFIX: &str = "milestone-watch";
/// Ends a token that came with "check everything". A command such as `git add` saves the token then
/// without checking its cache of untracked files, and the next one would trust that cache. So the
/// answer to such a token makes git list every directory again.
const UNLISTED: &str = ":unlisted";

/// The complete fsmonitor version 2 reply, or `None` for "check everything".
pub fn answer_git(location: &Location, token: &[u8]) -> Option<Vec<u8>> {
    let (since, is_unlisted) = parse(token).unzip();
    let answer = watcher::changes(location, since, is_unlisted == Some(true))?;
    if uses_another_index(location) {
        return None;
    }
    let Token { instance, sequence } = answer.token;
    let token = format!("{PREFIX}:{instance:x}:{sequence}");
    let Some(changes) = answer.changes.filter(|all| all.iter().all(|change| change.extent != Extent::Unwatched)) else {
        return Some(format!("{token}{UNLISTED}\0/\0").into_bytes());
    };
    let listed_again = answer.directories.into_iter().map(|path| Change { path: inside(&path), extent: Extent::File });
    let mut changes: Vec<_> = changes.into_iter().chain(listed_again).collect();
    changes.extend(in_gits_spelling(location, &changes)?);
    let paths = changes.into_iter().flat_map(paths_for_git);
    let fields = [BytePath::from(token)].into_iter().chain(paths);
    Some(fields.flat_map(|field| field.0.into_iter().chain([0])).collect())
}

fn parse(token: &[u8]) -> Option<(Token, bool)> {
    let token = str::from_utf8(token).ok()?.strip_prefix(PREFIX)?.strip_prefix(':')?;
    let (instance, sequence) = token.strip_suffix(UNLISTED).unwrap_or(token).split_once(':')?;
    let parsed = Token { instance: u64::from_str_radix(instance, 16).ok()?, sequence: sequence.parse().ok()? };
    Some((parsed, token.ends_with(UNLISTED)))
}

/// Another index may track files in directories that the watcher leaves out.
fn uses_another_index(location: &Location) -> bool {
    std::env::var_os("GIT_INDEX_FILE")
        .is_some_and(|named| Path::new(&named).canonicalize().ok() != Some(location.git_dir.join("index")))
}

/// The changes once more, where git spells them otherwise than the disk. It compares bytes: releases before 2.45
/// always, and later ones beyond ASCII.
fn in_gits_spelling(location: &Location, changes: &[Change]) -> Option<Vec<Change>> {
    if changes.is_empty() || (changes.iter().all(|change| change.path.is_ascii()) && !location.ignores_case()) {
        return Some(Vec::new());
    }
    let repo = Repo::open(location.clone()).ok()?;
    let (folding, mut others) = (repo.folding(), BTreeMap::new());
    if folding == Folding::None {
        return Some(Vec::new());
    }
    let mut extents = HashMap::new();
    for Change { path, extent } in changes {
        others.insert(BytePath(precomposed(path).into_owned()), *extent);
        let widest = extents.entry(folding.key(path)).or_insert(*extent);
        *widest = (*extent).max(*widest);
    }
    let mut previous = BytePath::default();
    let visit = |path: &[u8]| {
        let path = BytePath::from(path);
        let new_parents = path.parents().filter(|parent| !previous.is_within(parent));
        for place in new_parents.chain([&path[..]]) {
            others.extend(extents.get(&*folding.key(place)).map(|extent| (place.into(), *extent)));
        }
        previous = path;
    };
    repo.for_each_tracked_path(visit).ok()?;
    changes.iter().for_each(|change| _ = others.remove(&change.path));
    Some(others.into_iter().map(|(path, extent)| Change { path, extent }).collect())
}

/// What git must be told so that it checks both its index entries and its list of untracked files.
fn paths_for_git(Change { path, extent }: Change) -> Vec<BytePath> {
    match (path.split_name(), extent) {
        ((directory, GIT_DIR), _) => vec![inside(&directory.into())],
        (_, Extent::File) => vec![path],
        _ => vec![inside(&path), path.join(b""), path],
    }
}

/// Git lists a directory again only when it is told of a path in it, which need not exist.
fn inside(directory: &BytePath) -> BytePath {
    directory.join(IGNORE_FILE)
}
