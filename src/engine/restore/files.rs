//! Which files a restore wants to change, and which it must not delete.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::databases;
use super::plan::{FileChange, LeftAlone, Plan};
use super::planner::Planner;
use crate::base::platform::FileStat;
use crate::base::{BytePath, Fault, as_path};
use crate::engine::snapshot::{IgnoredPaths, PastIgnores, SkipReason, Skipped, Snapshot, companions};
use crate::engine::store::{Kind, Record, held_path};
use crate::git::{Change, Item, Layer, Mode, Repo, is_safe_name};

const IGNORED_THEN: &str = "it was ignored then";

/// By path. A `before` of `None` only means that the current snapshot does not hold the path.
pub type Wanted = BTreeMap<BytePath, FileChange>;

pub fn wanted(planner: &Planner<'_>, target: &Record, passed: &[&Record], plan: &mut Plan) -> Result<Wanted> {
    let (repo, now, then) = (planner.repo(), planner.current().state.files, target.state().files);
    let (root, is_sparse) = (repo.root()?, repo.is_sparse());
    let on_disk = |path: &BytePath| FileStat::of_path(&root.join(path.as_path())).ok();
    let is_on_disk = |path: &BytePath| on_disk(path).is_some();
    let is_file_on_disk = |path: &BytePath| on_disk(path).is_some_and(|found| !found.is_dir());
    let mut blind_spots = BlindSpots::new(repo, &target.snapshot);
    let (mut wanted, mut held) = (Wanted::new(), BTreeMap::new());

    for Change { path, before, after } in repo.diff_trees(now.disk, then.disk, &planner.paths)? {
        let is_commit = |item: Option<Item>| item.is_some_and(|item| item.mode == Mode::Gitlink);
        if is_commit(after)
            && !is_on_disk(&path)
            && target.snapshot.link(&path).is_none()
            && is_commit(repo.index_entry(&target.state().index, &path)?.item())
            && repo.find_leaf(then.in_git_form, &path)?.is_none()
        {
            check_path(&path, Mode::Tree)?;
            plan.effect.directories.push(path.clone());
        }
        // A repository of its own has a plan of its own.
        let [mut before, after] = [before, after].map(|item| item.filter(|item| item.mode != Mode::Gitlink));
        let is_left_out_by_git = match before {
            Some(_) => repo.find(now.in_git_form, &path)?.is_some(),
            // A file can stand where the directory of such an entry would be.
            None => {
                is_sparse && repo.index_entry(&planner.current().state.index, &path)?.get(Layer::SkipWorktree).is_some()
            }
        };
        let is_outside_cone = is_left_out_by_git && !is_on_disk(&path);
        if is_outside_cone {
            before = None;
        }
        let needs_conversion = repo.find(then.in_git_form, &path)?.is_some();
        let is_settled = match after {
            None => before.is_none(),
            Some(_) => is_as_good_as_restored(planner, target, &path, is_outside_cone, needs_conversion)?,
        };
        if is_settled {
            continue;
        }
        if let (Some(item), None) = (before, after)
            && !target.at_risk.absent.contains(&path)
            && repo.find_leaf(target.at_risk.files, &path)?.is_none()
            && let Some(reason) = why_not_delete(planner, &mut blind_spots, &path, item)?
        {
            plan.left_alone.push(LeftAlone::new(&path, reason));
            continue;
        }
        let is_private = target.is_private(repo, &path)?;
        wanted
            .insert(path.clone(), FileChange { needs_conversion, is_private, ..FileChange::new(path, before, after) });
    }

    for path in target.at_risk.absent.iter().filter(|path| planner.paths.matches(path) && is_on_disk(path)) {
        wanted.entry(path.clone()).or_insert_with(|| FileChange::new(path.clone(), None, None));
    }
    for (step, record) in [target].iter().chain(passed).enumerate() {
        // The target's own files replace what is on disk. Files from a later step only fill gaps, or replace what
        // git wrote.
        let is_free = |wanted: &Wanted, path: &BytePath| {
            let is_absent = target.at_risk.absent.contains(path);
            let path = &if wanted.contains_key(path) { path.clone() } else { planner.held_spelling(path)? };
            anyhow::Ok(match wanted.get(path) {
                _ if step == 0 => true,
                _ if is_absent => false,
                Some(change) => change.after.is_none(),
                None => {
                    !is_file_on_disk(path)
                        || (is_checked_out(planner, path)? && repo.find_leaf(then.disk, path)?.is_none())
                }
            })
        };
        for (path, item) in repo.leaves(record.at_risk.files, &planner.paths)? {
            if is_free(&wanted, &path)? && !held.contains_key(&path) {
                let before = repo.find_leaf(now.disk, &path)?;
                let is_private = record.is_private(repo, &path)?;
                wanted.insert(path.clone(), FileChange { is_private, ..FileChange::new(path, before, Some(item)) });
            }
        }
        for file in record.at_risk.held.iter().filter(|file| planner.paths.matches(&file.path)) {
            let path = &file.path;
            if !is_free(&wanted, path)? || held.contains_key(path) {
                continue;
            }
            let Ok(kept) = FileStat::of_path(&held_path(repo, &file.name)) else {
                plan.left_alone.push(LeftAlone::new(path, "a large file that is no longer held"));
                continue;
            };
            match on_disk(path).filter(|found| !found.is_dir()) {
                Some(found) if (found.size, found.modified) == (kept.size, kept.modified) => continue,
                Some(found) if found.size > planner.limits.new_bytes && repo.find_leaf(now.disk, path)?.is_none() => {
                    plan.left_alone.push(LeftAlone::new(path, "another large file is there now; move it away first"));
                    continue;
                }
                _ => {}
            }
            // Whatever is there is saved and deleted first.
            wanted.insert(path.clone(), FileChange::new(path.clone(), repo.find_leaf(now.disk, path)?, None));
            held.insert(path.clone(), file.clone());
        }
    }
    wanted.retain(|_, change| change.before.is_none() || change.before != change.after);
    plan.left_alone.extend(databases::keep_together(planner, target, &mut wanted)?);
    spare_own_directories(repo, &mut wanted)?;
    plan.effect.held = held.into_values().filter(|file| wanted.contains_key(&file.path)).collect();
    wanted.retain(|_, change| change.before.is_none() || change.before != change.after);
    wanted
        .values()
        .try_for_each(|change| check_path(&change.path, change.after.map_or(Mode::File, |item| item.mode)))?;
    for file in &plan.effect.held {
        check_path(&file.path, Mode::File).and(check_path(&file.name.as_str().into(), Mode::File))?;
    }
    Ok(wanted)
}

/// Drops every change inside the repository itself. Snapshots of the first release can hold a git
/// directory that lies in the worktree, and restoring that would delete commits.
fn spare_own_directories(repo: &Repo, wanted: &mut Wanted) -> Result<()> {
    let (root, own, mut verdicts) = (repo.root()?, repo.own_directories(), HashMap::new());
    let mut is_own = |place: &[u8]| {
        *verdicts.entry(BytePath::from(place)).or_insert_with(|| own.are_reached_at(&root.join(as_path(place))))
    };
    wanted.retain(|path, change| {
        // The repository may be reached through a symlink.
        let may_be_link = change.before.is_none_or(|item| item.mode == Mode::Symlink);
        !(path.parents().any(&mut is_own) || (may_be_link && is_own(path)))
    });
    Ok(())
}

/// Whether a file is tracked and as the index has it, so that git could have put it there.
fn is_checked_out(planner: &Planner<'_>, path: &BytePath) -> Result<bool> {
    let (repo, now) = (planner.repo(), &planner.current().state);
    let entry = repo.index_entry(&now.index, path)?;
    Ok(match entry.get(Layer::Staged) {
        None => entry.item().is_some() && entry.get(Layer::IntentToAdd).is_none(),
        staged => staged == repo.find_leaf(now.files.staged, path)?,
    })
}

/// Names what the target could not hold, and is gone.
pub fn name_lost(planner: &Planner<'_>, steps: &[&Record], plan: &mut Plan) -> Result<()> {
    let root = planner.repo().root()?;
    let guarded = steps.iter().filter(|record| record.meta.kind == Kind::Guard);
    for skipped in guarded.flat_map(|record| record.snapshot.not_held()) {
        let path = &skipped.path;
        let comes_back = || plan.effect.paths().any(|restored| restored.is_within(path));
        if !matches!(skipped.reason, SkipReason::Forgotten | SkipReason::Untracked)
            && planner.paths.matches_directory(path)
            && FileStat::of_path(&root.join(path.as_path())).is_err()
            && !plan.left_alone.iter().any(|left| left.path == *path)
            && !comes_back()
        {
            let reason = format!("it is gone, and was not saved: {}", skipped.reason.explanation());
            plan.left_alone.push(LeftAlone::new(path, reason));
        }
    }
    Ok(())
}

/// Names what is here but could not be saved, and so stays although the target does not have it.
pub fn name_unsaved(planner: &Planner<'_>, target: &Record, plan: &mut Plan) {
    for skipped in planner.current().skipped.iter().filter(|skipped| planner.paths.matches_directory(&skipped.path)) {
        let path = &skipped.path;
        let is_accounted_for = target.snapshot.skipped.binary_search(skipped).is_ok()
            || target.snapshot.link(path).is_some()
            || planner.repo().find(target.state().files.disk, path).is_ok_and(|found| found.is_some())
            || plan.effect.files.binary_search_by(|change| change.path.cmp(path)).is_ok();
        if !is_accounted_for && !path.is_empty() {
            plan.left_alone.push(LeftAlone::new(path, skipped.reason.explanation()));
        }
    }
}

/// Whether a file that differs from the target's entry need not be written all the same.
fn is_as_good_as_restored(
    planner: &Planner<'_>,
    target: &Record,
    path: &BytePath,
    is_outside_cone: bool,
    is_git_form: bool,
) -> Result<bool> {
    if !is_outside_cone && !is_git_form {
        return Ok(false);
    }
    let (repo, now, then) = (planner.repo(), &planner.current().state, target.state());
    let (tracked_now, tracked_then) = (repo.index_entry(&now.index, path)?, repo.index_entry(&then.index, path)?);
    let staged_then = repo.find_leaf(then.files.staged, path)?;
    if is_outside_cone {
        let had_hidden_edit = tracked_then.is_overlooked() && !is_git_form;
        return Ok(staged_then == tracked_then.get(Layer::Staged) && !had_hidden_edit);
    }
    let was_outside_cone = tracked_then.get(Layer::SkipWorktree).is_some() && repo.is_sparse();
    let staged_now = repo.find_leaf(now.files.staged, path)?;
    Ok((was_outside_cone && tracked_now.item().is_none())
        || (staged_now == staged_then && !tracked_now.is_overlooked()))
}

fn why_not_delete(
    planner: &Planner<'_>,
    target: &mut BlindSpots<'_>,
    path: &BytePath,
    item: Item,
) -> Result<Option<&'static str>> {
    if let Some(reason) = target.explain(path)? {
        let belongs_to_database = companions::database_of(path)
            .map(|database| planner.repo().find_leaf(target.snapshot.state.files.disk, database))
            .transpose()?
            .is_some_and(|found| found.is_some());
        let is_git_or_sqlites =
            belongs_to_database || planner.repo().index_entry(&planner.current().state.index, path)?.item().is_some();
        if !(reason == IGNORED_THEN && is_git_or_sqlites && target.ignored_paths()?.rule_out(path)) {
            return Ok(Some(reason));
        }
    }
    let is_untracked = planner.repo().index_entry(&planner.current().state.index, path)?.item().is_none();
    Ok((is_untracked && is_oversized(planner, item)).then_some("over the size limit"))
}

pub fn is_oversized(planner: &Planner<'_>, item: Item) -> bool {
    planner.repo().header(item.oid).is_some_and(|(_, size)| size > planner.limits.file_size)
}

/// The paths of which a snapshot cannot say whether they existed.
pub struct BlindSpots<'a> {
    repo: &'a Repo,
    snapshot: &'a Snapshot,
    ignores: PastIgnores<'a>,
    ignored_paths: Option<IgnoredPaths>,
    /// By what the spellings of a path have in common.
    skipped: HashMap<Vec<u8>, Vec<SkipReason>>,
}

impl<'a> BlindSpots<'a> {
    pub fn new(repo: &'a Repo, snapshot: &'a Snapshot) -> Self {
        let mut skipped = HashMap::<_, Vec<_>>::new();
        for Skipped { path, reason } in &snapshot.skipped {
            skipped.entry(repo.folding().key(path).into_owned()).or_default().push(*reason);
        }
        BlindSpots { repo, snapshot, ignores: PastIgnores::new(repo, snapshot), ignored_paths: None, skipped }
    }

    fn ignored_paths(&mut self) -> Result<&IgnoredPaths> {
        let known = self.ignored_paths.take().map_or_else(|| IgnoredPaths::of(self.repo, self.snapshot), Ok)?;
        Ok(self.ignored_paths.insert(known))
    }

    /// Why the snapshot would not hold a file at this path, even if there had been one.
    pub fn explain(&mut self, path: &BytePath) -> Result<Option<&'static str>> {
        use SkipReason::{Repository, TooLarge, Unreadable};
        let is_tracked = self.repo.index_entry(&self.snapshot.state.index, path)?.item().is_some();
        let covers = |place: &[u8]| {
            // Nothing is below a file.
            self.skipped.get(&*self.repo.folding().key(place)).into_iter().flatten().any(|&reason| {
                (reason != TooLarge || *place == **path) && (!is_tracked || matches!(reason, Unreadable | Repository))
            })
        };
        if [&b""[..], path].into_iter().chain(path.parents()).any(covers) {
            return Ok(Some("the snapshot skipped it"));
        }
        Ok((!is_tracked && self.ignores.exclude(path)?).then_some(IGNORED_THEN))
    }
}

/// A tree from elsewhere could otherwise write or delete outside the worktree or in `.git`.
pub fn check_path(path: &BytePath, mode: Mode) -> Result<()> {
    let mut names = path.rsplit(|&byte| byte == b'/');
    let is_safe =
        names.next().is_some_and(|name| is_safe_name(name, mode)) && names.all(|name| is_safe_name(name, Mode::Tree));
    if is_safe { Ok(()) } else { Err(unsafe_path(path)) }
}

/// These go into the git directory, and a mirror fetch can bring someone else's records.
pub fn check_operation_path(path: &BytePath) -> Result<()> {
    let top = path.parents().next().unwrap_or(path);
    let is_state_file = top.contains(&b'_') && top.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_');
    match is_state_file || matches!(top, b"rebase-merge" | b"rebase-apply" | b"sequencer") {
        true => check_path(path, Mode::File),
        false => Err(unsafe_path(path)),
    }
}

fn unsafe_path(path: &BytePath) -> anyhow::Error {
    Fault::Failed
        .error(format!("the snapshot holds the unsafe path {path}"), "do not trust its source; nothing was changed")
}
