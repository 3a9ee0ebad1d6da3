//! Searching every version of every file on this worktree's timeline. Git does the matching, so a pattern
//! means what it does to `git grep`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;

use anyhow::Result;
use rayon::prelude::*;

use crate::base::{BytePath, Fault};
use crate::engine::children;
use crate::engine::store::{Entry, TimelineId, Timelines};
use crate::git::{Oid, Pathspec, Repo, TreeId};

/// Keeps a command line within every system's limit.
const BLOBS_PER_GIT: usize = 1500;

/// One version of one file.
pub struct Found {
    /// The newest record that has it.
    pub entry: Entry,
    pub path: BytePath,
    /// Each matching line, with its number.
    pub lines: Vec<(usize, BytePath)>,
}

/// Newest first. `timeline` is by default this worktree's, and `flags` are for `git grep`.
pub fn grep(
    repo: &Repo,
    timeline: Option<TimelineId>,
    pattern: &OsString,
    flags: &[&str],
    paths: &Pathspec,
) -> Result<Vec<Found>> {
    let timelines = Timelines::load(repo)?;
    let entries = timeline
        .or(timelines.own()?)
        .into_iter()
        .flat_map(|timeline| timelines.entries(timeline))
        .map(|entry| entry.map(|entry| [entry; 2]));
    let mut found = search(repo, &entries.collect::<Result<Vec<_>>>()?, pattern, flags, paths)?;
    found.sort_by_key(|found| std::cmp::Reverse(found.entry.position));
    Ok(found)
}

/// Each of `entries` is a record of `repo`, and the one of the outermost repository that leads to it.
fn search(
    repo: &Repo,
    entries: &[[Entry; 2]],
    pattern: &OsString,
    flags: &[&str],
    paths: &Pathspec,
) -> Result<Vec<Found>> {
    let versions = versions(repo, entries, paths)?;
    let mut blobs: Vec<Oid> = versions.iter().map(|(.., blob)| *blob).collect();
    blobs.sort();
    blobs.dedup();
    let batches = blobs.par_chunks(BLOBS_PER_GIT).map(|batch| matches(repo, pattern, flags, batch));
    let lines: HashMap<_, _> = batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let found = |(entry, path, blob)| Some(Found { entry, path, lines: lines.get(&blob)?.clone() });
    let mut found: Vec<_> = versions.into_iter().filter_map(found).collect();
    let outermost: HashMap<_, _> = entries.iter().rev().map(|[own, outermost]| (own.position, *outermost)).collect();
    for ((path, _), mut links) in children::linked_from(repo, entries.iter().map(|[own, _]| *own))? {
        links.dedup_by_key(|(_, link)| link.record);
        let child = || links.iter().find_map(|(_, link)| children::find(repo, link));
        let Some((paths, child)) = paths.inside(&path).and_then(|paths| Some((paths, child()?.repo))) else { continue };
        let timelines = Timelines::load(&child)?;
        let linked = links
            .iter()
            .filter_map(|(entry, link)| Some([timelines.entry(link.record).ok()??, outermost[&entry.position]]));
        let inner = search(&child, &linked.collect::<Vec<_>>(), pattern, flags, &paths)?;
        found.extend(inner.into_iter().map(|inner| Found { path: path.join(&inner.path), ..inner }));
    }
    Ok(found)
}

/// Each version once. Neighbouring records share most of their trees, so only their differences are read.
fn versions(repo: &Repo, entries: &[[Entry; 2]], paths: &Pathspec) -> Result<Vec<(Entry, BytePath, Oid)>> {
    let parts_of = |[entry, _]: &[Entry; 2]| -> Result<[TreeId; 3]> {
        let record = repo.tree(Some(entry.oid))?;
        let part = |name: &str| record.get(name.as_bytes()).and_then(|item| item.as_tree());
        // The files on disk, the staged ones, and the ignored ones that a command destroyed.
        Ok([part("disk").or(part("files")), part("index"), part("extra")])
    };
    let new_in = |at: usize| {
        let later = at.checked_sub(1).map_or(Ok([None; 3]), |later| parts_of(&entries[later]))?;
        let mut found = Vec::new();
        for (later, tree) in later.into_iter().zip(parts_of(&entries[at])?) {
            let files = repo.diff_trees(later, tree, paths)?.into_iter();
            found.extend(files.filter_map(|file| {
                Some((entries[at][1], file.path, file.after.filter(|item| item.mode.is_regular())?.oid))
            }));
        }
        anyhow::Ok(found)
    };
    let (all, mut seen) = ((0..entries.len()).into_par_iter().map(new_in).collect::<Result<Vec<_>>>()?, HashSet::new());
    // A partial clone would fetch each blob that it lacks.
    Ok(all
        .into_iter()
        .flatten()
        .filter(|(_, path, blob)| seen.insert((path.clone(), *blob)) && repo.has(*blob))
        .collect())
}

fn matches(
    repo: &Repo,
    pattern: &OsString,
    flags: &[&str],
    blobs: &[Oid],
) -> Result<HashMap<Oid, Vec<(usize, BytePath)>>> {
    let git =
        repo.git_without_index(["grep", "-z", "-n", "-I", "--no-color", "--no-column", "--no-recurse-submodules"]);
    let outcome = git.args(flags).arg("-e").arg(pattern).args(blobs.iter().map(Oid::to_string)).arg("--").outcome()?;
    if !matches!(outcome.status.code(), Some(0 | 1)) {
        let said = String::from_utf8_lossy(&outcome.stderr);
        let cause = format!("cannot search: {}", said.trim().trim_start_matches("fatal: "));
        return Err(Fault::Invalid.error(cause, "write the pattern as for git grep"));
    }
    let mut found = HashMap::<_, Vec<_>>::new();
    for line in outcome.stdout.split(|&byte| byte == b'\n') {
        if let [blob, number, text] = line.splitn(3, |&byte| byte == 0).collect::<Vec<_>>()[..]
            && let Some((blob, number)) = Oid::parse(blob).zip(String::from_utf8_lossy(number).parse().ok())
        {
            found.entry(blob).or_default().push((number, text.strip_suffix(b"\r").unwrap_or(text).into()));
        }
    }
    Ok(found)
}
