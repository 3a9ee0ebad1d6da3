//! Having git delete what expired. Only git can tell that nothing of the user's needs an object.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::graph::{Graph, NodeId, Tally};
use super::ledger::Ledger;
use super::needs::Candidate;
use super::{edit, objects};
use crate::git::{Mode, Repo};

/// Loose objects from this size on are never packed, so that each can be deleted by itself.
pub const LARGE: u64 = 1 << 20;
/// How long after its record's time a scan may still be storing a file.
const SCAN_SECONDS: i64 = 60;
/// In 1971. No object is this old unless we made it so.
const LONG_AGO: i64 = 40_000_000;
const AFTER_LONG_AGO: &str = "1980-01-01";
/// This much garbage in packs is worth a `git gc`.
const MUCH_GARBAGE: u64 = 64 << 20;

/// A large loose file that only expired records held.
pub struct Leftover {
    path: PathBuf,
    written: i64,
    pub size: u64,
}

/// Git would keep these for two more weeks, in which a busy worktree can fill a disk. What the user
/// is known to have staged, or git has touched since we stored it, gets that time all the same.
///
/// `freed` has each node with the time of the newest record that held it.
pub fn leftovers(repo: &Repo, graph: &Graph<'_>, dropped: &[&Candidate], freed: &[(NodeId, i64)]) -> Vec<Leftover> {
    let is_precious = repo.config_bool("extensions.preciousObjects") == Some(true);
    if is_precious || repo.config_text("gc.pruneExpire").is_some_and(|value| value == "never" || value == "false") {
        return Vec::new();
    }
    let mut staged = Tally::new(graph);
    for layer in dropped.iter().flat_map(|candidate| candidate.index.0).flatten() {
        staged.take(graph.id_of(layer));
    }
    let leftover = |&(id, time): &(NodeId, i64)| {
        let node = Some(&graph.nodes[id]).filter(|node| node.size >= LARGE && node.item.mode != Mode::Tree)?;
        let path = repo.loose_path(node.item.oid);
        let written = path.metadata().ok()?.mtime();
        (!staged.has(id) && written <= time + SCAN_SECONDS).then_some(Leftover { path, written, size: node.size })
    };
    freed.iter().filter_map(leftover).collect()
}

/// Makes the files look ancient, and has git prune what is both that old and unreachable. Whoever
/// uses one of them again renews its time. Returns the size of those that went.
///
/// Git spares what a recent object names, so `packs`, which have the expired records' trees, look
/// ancient too meanwhile. It prunes nothing that is packed.
pub fn release(repo: &Repo, mut files: Vec<Leftover>, packs: Vec<PathBuf>) -> Result<u64> {
    if objects::is_git_collecting(repo) {
        return Ok(0);
    }
    let has_time = |path: &Path, time| path.metadata().is_ok_and(|found| found.mtime() == time);
    files.retain(|file| has_time(&file.path, file.written) && objects::set_time(&file.path, LONG_AGO).is_ok());
    if files.is_empty() {
        return Ok(0);
    }
    let age = |path: PathBuf| {
        let time = path.metadata().ok()?.mtime();
        objects::set_time(&path, LONG_AGO).ok().map(|()| (path, time))
    };
    let mut aged: Vec<(PathBuf, i64)> = packs.into_iter().filter_map(age).collect();
    aged.extend(files.iter().map(|file| (file.path.clone(), chrono::Utc::now().timestamp())));
    // A checkpoint in progress may have renewed one just before, and has yet to name it.
    let mut worktrees = repo.git_dirs().filter(|git_dir| git_dir.join("milestones").is_dir());
    let pruned = worktrees
        .try_for_each(|git_dir| edit::lock_worktree(repo, &git_dir).map(drop))
        .and_then(|()| repo.git(["prune", "--exclude-promisor-objects", "--expire", AFTER_LONG_AGO]).run());
    for (path, time) in aged.iter().filter(|(path, _)| has_time(path, LONG_AGO)) {
        let _ = objects::set_time(path, *time);
    }
    pruned.map(|()| files.iter().filter(|file| !file.path.exists()).map(|file| file.size).sum())
}

/// Our packing keeps `git gc --auto` from ever finding work, so where that is allowed, we ask for it.
pub fn run_gc_if_due(repo: &Repo) -> Result<()> {
    let is_allowed =
        repo.config_text("gc.auto").as_deref() != Some("0") && repo.config_bool("maintenance.auto") != Some(false);
    let mut ledger = Ledger::open(repo)?;
    if ledger.content.garbage < MUCH_GARBAGE || !is_allowed || objects::is_git_collecting(repo) {
        return Ok(());
    }
    ledger.content.garbage = 0;
    ledger.save()?;
    drop(ledger);
    // Before 2.41, git would unpack every unreachable object without the flag.
    repo.git(["gc", "--quiet", "--cruft"]).run()
}
