//! Having git delete what expired. Only git can tell that nothing of the user's needs an object.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::expired::{Expired, ExpiredObject, was_touched_after};
use super::ledger::Ledger;
use super::{edit, objects, pack};
use crate::base::files::age;
use crate::git::{LARGE_OBJECT, Oid, Pack, Repo};

/// Smaller objects are left to `git gc`.
const SMALLEST: u64 = 4 << 10;
/// A delta is left to `git gc` too if its whole content is more than this many times its size.
const LARGEST_EXPANSION: u64 = 16;
/// Expired files are deleted early once they take this part of the budget.
const BUDGET_DIVISOR: u64 = 16;
/// A git that found an object in one of our packs this recently may not have named it yet.
const IN_USE_FOR: Duration = Duration::from_secs(5 * 60);
/// In 1971. No object is this old unless we made it so.
const LONG_AGO: i64 = 40_000_000;
const AFTER_LONG_AGO: &str = "1980-01-01";
/// This much garbage in packs is worth a `git gc`.
const MUCH_GARBAGE: u64 = 64 << 20;

/// A file that only expired records held.
pub struct Leftover {
    pub oid: Oid,
    /// Of the last record that held it.
    time: i64,
    pub size: u64,
    pub is_packed: bool,
}

/// The files that are worth deleting now. Git would keep them for two more weeks, in which a busy worktree
/// can fill a disk. What git itself has packed is not among them.
pub fn leftovers(repo: &Repo, expired: &Expired, budget: u64) -> Result<Vec<Leftover>> {
    let is_precious = repo.config_bool("extensions.preciousObjects") == Some(true);
    if is_precious || repo.config_text("gc.pruneExpire").is_some_and(|value| value == "never" || value == "false") {
        return Ok(Vec::new());
    }
    let early =
        expired.0.iter().filter(|(oid, object)| object.may_go_early && !was_touched_after(repo, **oid, object.time));
    let early: Vec<_> = early.collect();
    if early.is_empty() {
        return Ok(Vec::new());
    }
    let packs = pack::ours(repo);
    let may_unpack = !is_index_locked(repo) && !repo.is_git_collecting() && !packs.iter().any(is_in_use);
    let packs = packs.iter().filter(|pack| may_unpack && pack.is_still_ours());
    let packed: HashSet<Oid> = packs.flat_map(|pack| pack.objects().unwrap_or_default()).collect();
    let sizes = objects::stored_sizes(repo, early.iter().map(|(oid, _)| **oid))?;
    let leftover = |((&oid, object), size): ((&Oid, &ExpiredObject), u64)| {
        let is_packed = !repo.loose_path(oid).exists();
        let can_unpack =
            || packed.contains(&oid) && repo.header(oid).is_some_and(|(_, whole)| whole <= size * LARGEST_EXPANSION);
        (size >= SMALLEST && (!is_packed || can_unpack())).then_some(Leftover {
            oid,
            time: object.time,
            size,
            is_packed,
        })
    };
    let found: Vec<_> = early.into_iter().zip(sizes).filter_map(leftover).collect();
    let is_much = found.iter().map(|file| file.size).sum::<u64>() >= (budget / BUDGET_DIVISOR).max(LARGE_OBJECT);
    Ok(found.into_iter().filter(|file| is_much || file.size >= LARGE_OBJECT).collect())
}

/// Git renews a pack's time when it finds an object there that it was about to write.
fn is_in_use(pack: &Pack<'_>) -> bool {
    let [index, objects] = ["idx", "pack"].map(|ending| age(&pack.file(ending)));
    index.zip(objects).is_some_and(|(index, objects)| objects < index.min(IN_USE_FOR))
}

/// A commit that waits for its message has objects that only the index's lock file names.
fn is_index_locked(repo: &Repo) -> bool {
    repo.git_dirs().any(|git_dir| git_dir.join("index.lock").exists())
}

/// Git prunes only loose objects, so each packed one gets a loose copy, which has its record's time.
pub fn unpack(repo: &Repo, files: &[Leftover]) -> Result<()> {
    let packed = || files.iter().filter(|file| file.is_packed);
    repo.loosen(&packed().map(|file| file.oid).collect::<Vec<_>>())?;
    Ok(packed().try_for_each(|file| objects::set_time(&repo.loose_path(file.oid), file.time))?)
}

/// Makes the files look ancient, and has git prune what is both that old and unreachable. Whoever
/// uses one of them again renews its time. Returns the size of those that went.
///
/// Git spares what a recent object names, so our packs, which have the expired records' trees, look
/// ancient too meanwhile. It prunes nothing that is packed.
pub fn release(repo: &Repo, mut files: Vec<Leftover>, expired: &mut Expired) -> Result<u64> {
    if repo.is_git_collecting() || (files.iter().any(|file| file.is_packed) && is_index_locked(repo)) {
        return Ok(0);
    }
    let has_time = |path: &Path, time| path.metadata().is_ok_and(|found| found.mtime() == time);
    let path_of = |file: &Leftover| repo.loose_path(file.oid);
    files.retain(|file| {
        !was_touched_after(repo, file.oid, file.time) && objects::set_time(&path_of(file), LONG_AGO).is_ok()
    });
    if files.is_empty() {
        return Ok(0);
    }
    let age = |path: PathBuf| {
        let time = path.metadata().ok()?.mtime();
        objects::set_time(&path, LONG_AGO).ok().map(|()| (path, time))
    };
    let mut aged: Vec<(PathBuf, i64)> = pack::ours(repo).iter().map(|pack| pack.file("pack")).filter_map(age).collect();
    aged.extend(files.iter().map(|file| (path_of(file), chrono::Utc::now().timestamp())));
    // A checkpoint in progress may have renewed one just before, and has yet to name it.
    let mut worktrees = repo.git_dirs().filter(|git_dir| git_dir.join("milestones").is_dir());
    let pruned = worktrees
        .try_for_each(|git_dir| edit::lock_worktree(repo, &git_dir).map(drop))
        .and_then(|()| repo.git(["prune", "--exclude-promisor-objects", "--expire", AFTER_LONG_AGO]).run());
    for (path, time) in aged.iter().filter(|(path, _)| has_time(path, LONG_AGO)) {
        let _ = objects::set_time(path, *time);
    }
    pruned?;
    // What git has spared may be the user's, so it is not tried again.
    files.iter().for_each(|file| _ = expired.0.entry(file.oid).and_modify(|object| object.may_go_early = false));
    expired.0.retain(|oid, object| object.may_go_early || repo.has(*oid));
    Ok(files.iter().filter(|file| !path_of(file).exists()).map(|file| file.size).sum())
}

/// Our packing keeps `git gc --auto` from ever finding work, so where that is allowed, we ask for it.
pub fn run_gc_if_due(repo: &Repo) -> Result<()> {
    let mut ledger = Ledger::open(repo)?;
    if ledger.content.garbage < MUCH_GARBAGE || !repo.maintains_itself() || repo.is_git_collecting() {
        return Ok(());
    }
    ledger.content.garbage = 0;
    ledger.save()?;
    drop(ledger);
    // Before 2.41, git would unpack every unreachable object without the flag.
    repo.git(["gc", "--quiet", "--cruft"]).run()
}
