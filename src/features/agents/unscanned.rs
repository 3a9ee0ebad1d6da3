//! What an agent's checkpoints keep beyond their snapshots: a few small ignored files, since each hook reads them all,
//! the files that a tool names, and spare copies of large ones.

use anyhow::Result;

use super::adapters::INSTALLABLE;
use super::note::AgentNote;
use super::recording::Recording;
use super::tracker::Tracker;
use crate::base::BytePath;
use crate::base::files::exists;
use crate::base::platform::FileStat;
use crate::engine::children::{repositories_in, without};
use crate::engine::snapshot::{Scanned, SkipReason, Skipped, Snapshot};
use crate::engine::spare::large::{LargeCopies, LargeFile};
use crate::engine::spare::listing::{Budget, Lister, Listing, by_likely_value, save_small_files};
use crate::engine::store::outside::OutsideFile;
use crate::engine::store::{AtRisk, HeldFile, Record};
use crate::engine::workspace::Workspace;
use crate::git::{Folding, Repo};

const MAX_FILE_SIZE: u64 = 64 << 10;
const IN_ALL: Budget = Budget { entries: 100, bytes: 1 << 20 };
/// A directory with more entries than this, at any depth, is build output or dependencies.
const ONE_DIRECTORY: Budget = Budget { entries: 20, ..IN_ALL };
/// No more ignored paths than this are looked at.
const MAX_CANDIDATES: usize = 200;
/// The records after a tool call go on holding this many of the small files that were named.
const MAX_NAMED: usize = 100;
const CACHES: [&str; 6] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".DS_Store"];

/// The repositories that are ignored, or lie up to two levels down in small ignored directories.
pub fn ignored_repositories(workspace: &Workspace, scanned: &Scanned) -> Result<Vec<BytePath>> {
    let directories =
        scanned.ignored.iter().filter(|(path, is_dir)| *is_dir && !is_never_held(path)).take(MAX_CANDIDATES);
    let root = workspace.repo.root()?;
    Ok(directories.flat_map(|(path, _)| repositories_in(root, path, 2, ONE_DIRECTORY.entries)).collect())
}

/// Returns what the record holds beyond its snapshot, and fills in its note.
pub fn hold(
    workspace: &Workspace,
    scanned: &Scanned,
    tracker: &mut Tracker,
    recording: &mut Recording,
) -> Result<AtRisk> {
    let (repo, root, snapshot) = (&workspace.repo, workspace.repo.root()?, &scanned.snapshot);
    let children: Vec<_> = snapshot.children.iter().map(|link| link.path.clone()).collect();
    let mut ignored = without(root, scanned.ignored.clone(), &children);
    ignored.extend(scanned.ignored_in_children.iter().cloned());
    let (mut at_risk, unheld) = hold_small_ignored(workspace, &ignored)?;
    let mut skipped = snapshot.not_held();
    skipped.extend(scanned.skipped_in_children.iter().cloned());

    let places = || ignored.iter().map(|(path, _)| path).chain(skipped.iter().map(|skipped| &skipped.path));
    for path in &mut recording.named {
        *path = as_scanned(repo, snapshot, places(), path)?;
    }
    let is_unseen = |path: &BytePath| {
        // A child's snapshot has its files, even if the child lies in an ignored directory.
        let child = snapshot.link_around(path).map(|link| &link.path[..]).unwrap_or_default();
        places().any(|place| path.is_within(place) && place.is_within(child))
            && repo.find(snapshot.state.files.disk, path).is_ok_and(|found| found.is_none())
    };
    let size_of = |path: &BytePath| {
        FileStat::of_path(&root.join(path.as_path())).ok().map(|found| (!found.is_dir()).then_some(found.size))
    };
    let mut earlier = std::mem::take(&mut tracker.named);
    earlier.retain(|path| !recording.named.contains(path));
    let is_open = |path: &BytePath| {
        recording.named.contains(path) || tracker.work().is_some_and(|work| work.reach.names(repo, path))
    };
    let largest = workspace.settings.checkpoint.max_file_size;
    let (mut to_store, mut large, mut named) = (Vec::new(), Vec::new(), Vec::new());
    for path in recording.named.iter().chain(&earlier).take(MAX_NAMED.max(recording.named.len())) {
        match size_of(path) {
            None => {}
            Some(Some(size))
                if is_unseen(path) && (is_open(path) || (size <= MAX_FILE_SIZE && !is_never_held(path))) =>
            {
                if size > largest {
                    large.push(path);
                    continue;
                }
                to_store.push(path.clone());
            }
            Some(_) => continue,
        }
        named.push(path.clone());
    }
    let failed = save_small_files(repo, &workspace.settings, &to_store, largest, &mut at_risk)?;
    named.retain(|path| failed.iter().all(|skipped| skipped.path != *path));
    at_risk.private.dedup();

    let oversized = skipped.iter().filter(|skipped| is_oversized(skipped)).map(|skipped| &skipped.path);
    large.extend(oversized.chain(unheld.iter().filter(|path| !is_never_held(path) && !named.contains(path))));
    large.sort();
    large.dedup();
    let note = &mut recording.note;
    note.large = large.into_iter().filter_map(|path| LargeFile::at(root, path)).collect();
    recording.outside.sort();
    recording.outside.dedup();
    for path in &recording.outside {
        match OutsideFile::hold(repo, path) {
            Ok(file) => at_risk.outside.push(file),
            Err(error) => {
                note.unsaved.push((path.clone(), format!("outside the repository, and not saved: {error:#}")))
            }
        }
    }
    tracker.named.clone_from(&named);
    (note.unheld, note.named) = (unheld, named);
    Ok(at_risk)
}

/// A tool's path as the scan spells it. `unseen` are the places that the scan did not enter.
fn as_scanned<'p>(
    repo: &Repo,
    snapshot: &Snapshot,
    mut unseen: impl Iterator<Item = &'p BytePath>,
    path: &BytePath,
) -> Result<BytePath> {
    let held = repo.spelling_in(snapshot.state.files.disk, path)?;
    if repo.folding() == Folding::None || repo.find_leaf(snapshot.state.files.disk, &held)?.is_some() {
        return Ok(held);
    }
    let on_disk = repo.spelling_on_disk(path);
    let respelled = |place: &BytePath| {
        let start = on_disk.parents().chain([&on_disk[..]]).find(|start| repo.folding().equates(start, place))?;
        Some(BytePath([place, &on_disk[start.len()..]].concat()))
    };
    Ok(unseen.find_map(respelled).unwrap_or(on_disk))
}

/// Holds the large files that the work since the last record has destroyed, and notes what else of it is in no record.
pub fn account(
    workspace: &Workspace,
    (last, earlier): (&Record, &AgentNote),
    now: &Snapshot,
    copies: &LargeCopies<'_>,
    note: &mut AgentNote,
) -> Result<Vec<HeldFile>> {
    let Some(work) = note.work.clone() else { return Ok(Vec::new()) };
    let repo = &workspace.repo;
    let (root, mut held, mut unsaved) = (repo.root()?, Vec::new(), Vec::new());
    for file in earlier.large.iter().filter(|file| work.reach.covers(repo, &file.path)) {
        let is_gone = match LargeFile::at(root, &file.path) {
            Some(found) if found == *file => continue,
            found => found.is_none(),
        };
        // Every build replaces ignored files.
        let is_worth_holding = is_gone || work.reach.names(repo, &file.path) || !earlier.unheld.contains(&file.path);
        match is_worth_holding.then(|| copies.hold(file)).flatten() {
            Some(file) => held.push(file),
            None => unsaved.push((&file.path, "it has changed, and was too large to save")),
        }
    }
    let unseen = |snapshot: &Snapshot, note: &AgentNote| -> Vec<BytePath> {
        let skipped = snapshot.not_held().into_iter().map(|skipped| skipped.path);
        let all = skipped.chain(note.unheld.iter().cloned()).chain(note.large.iter().map(|file| file.path.clone()));
        all.filter(|path| !path.is_empty() && !is_never_held(path) && work.reach.covers(repo, path)).collect()
    };
    let [before, after] = [unseen(&last.snapshot, earlier), unseen(now, note)];
    let is_gone =
        |path: &&BytePath| !exists(&root.join(path.as_path())) && earlier.large.iter().all(|file| file.path != **path);
    unsaved.extend(before.iter().filter(is_gone).map(|path| (path, "it is gone, and was not saved")));
    let has_listed_all = !earlier.unheld.contains(&BytePath::default());
    let is_new = |path: &&BytePath| has_listed_all && !before.contains(path);
    unsaved.extend(after.iter().filter(is_new).map(|path| (path, "it is new, and no checkpoint holds it")));
    unsaved.sort();
    unsaved.dedup_by_key(|(path, _)| *path);
    note.unsaved
        .extend(unsaved.into_iter().take(MAX_CANDIDATES).map(|(path, reason)| (path.clone(), reason.to_owned())));
    Ok(held)
}

/// Only what git would ask about is worth the time, and only while it is at rest.
pub fn deserves_copy(earlier: &AgentNote, note: &AgentNote, named: &[BytePath], file: &LargeFile) -> bool {
    let is_restless = earlier.large.iter().any(|old| old.inode == file.inode && old != file);
    named.contains(&file.path) || !(is_restless || note.unheld.contains(&file.path))
}

fn is_oversized(skipped: &Skipped) -> bool {
    matches!(skipped.reason, SkipReason::TooLarge | SkipReason::OverBudget)
}

/// The stakes that hold them, and the ignored paths that are left out.
fn hold_small_ignored(workspace: &Workspace, ignored: &[(BytePath, bool)]) -> Result<(AtRisk, Vec<BytePath>)> {
    let (candidates, lister) = (by_likely_value(ignored), Lister::new(&workspace.repo, u64::MAX)?);
    let (mut chosen, mut unheld, mut left) = (Vec::new(), Vec::new(), IN_ALL);
    for &path in candidates.iter().take(MAX_CANDIDATES) {
        let listing = (left.entries > 0 && !is_never_held(path)).then(|| lister.list(path, ONE_DIRECTORY));
        let is_whole_and_small = |listing: &Listing| {
            listing.fits
                && listing.passed_over.is_empty()
                && listing.files.iter().all(|(_, stat)| stat.size <= MAX_FILE_SIZE)
        };
        match listing.filter(|listing| is_whole_and_small(listing) && left.spend(listing)) {
            Some(listing) => chosen.extend(listing.files.into_iter().map(|(path, _)| path)),
            None => unheld.push(path.clone()),
        }
    }
    let mut at_risk = AtRisk::default();
    let skipped = save_small_files(&workspace.repo, &workspace.settings, &chosen, MAX_FILE_SIZE, &mut at_risk)?;
    unheld.extend(skipped.into_iter().map(|skipped| skipped.path));
    Ok((at_risk, if candidates.len() > MAX_CANDIDATES { vec![BytePath::default()] } else { unheld }))
}

/// An agent rewrites its own settings when the user approves a tool, and a rewind must keep that.
fn is_never_held(path: &BytePath) -> bool {
    CACHES.iter().any(|name| path.split_name().1 == name.as_bytes())
        || INSTALLABLE.iter().any(|adapter| path.is_within(adapter.layout().project.as_bytes()))
}
