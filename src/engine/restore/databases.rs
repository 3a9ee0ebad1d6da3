//! Keeping an SQLite database and its [companions] of one age.

use anyhow::Result;

use super::files::Wanted;
use super::plan::{FileChange, LeftAlone};
use super::planner::Planner;
use crate::base::BytePath;
use crate::base::platform::FileStat;
use crate::engine::snapshot::{IgnoredPaths, companions};
use crate::engine::store::Record;
use crate::git::{Change, Pathspec};

/// A database that is restored takes its companions along, whatever the paths and ignore rules say. One
/// that stays keeps today's, which are returned.
pub fn keep_together(planner: &Planner<'_>, target: &Record, wanted: &mut Wanted) -> Result<Vec<LeftAlone>> {
    let (repo, now, then) = (planner.repo(), &planner.current().state, target.state());
    let is_tracked = |path: &BytePath| {
        anyhow::Ok(repo.index_entry(&now.index, path)?.item().or(repo.index_entry(&then.index, path)?.item()).is_some())
    };
    let databases =
        wanted.values().filter(|change| change.after.or(change.before).is_some_and(|item| item.mode.is_regular()));
    let mut candidates: Vec<BytePath> = databases.flat_map(|change| companions::of_database(&change.path)).collect();
    if !planner.paths.is_all() {
        // A named database may be unchanged itself while its journal file differs.
        let is_named =
            |path: &BytePath| companions::database_of(path).is_some_and(|database| planner.paths.matches(database));
        for Change { path, .. } in repo.diff_trees(now.files.disk, then.files.disk, &Pathspec::all())? {
            let is_known = || {
                anyhow::Ok(
                    repo.find_leaf(then.files.disk, &path)?.is_some()
                        || IgnoredPaths::of(repo, &target.snapshot)?.rule_out(&path),
                )
            };
            if is_named(&path) && !planner.paths.matches(&path) && is_known()? {
                candidates.push(path);
            }
        }
    }
    for path in candidates {
        let after = repo.find_leaf(then.files.disk, &path)?.or(repo.find_leaf(target.at_risk.files, &path)?);
        let is_on_disk = || repo.root().is_ok_and(|root| FileStat::of_path(&root.join(path.as_path())).is_ok());
        if wanted.contains_key(&path) || (after.is_none() && !is_on_disk()) || is_tracked(&path)? {
            continue;
        }
        let change = FileChange::new(path.clone(), repo.find_leaf(now.files.disk, &path)?, after);
        wanted.insert(path.clone(), FileChange { is_private: target.is_private(repo, &path)?, ..change });
    }
    let mut strays = Vec::new();
    for path in wanted.keys() {
        let Some(database) = companions::database_of(path).map(BytePath::from) else { continue };
        let is_there = FileStat::of_path(&repo.root()?.join(database.as_path())).is_ok_and(|found| !found.is_dir());
        let stays_todays =
            is_there && !wanted.contains_key(&database) && repo.find_leaf(then.files.disk, &database)?.is_none();
        let is_asked_for = !planner.paths.is_all() && !planner.paths.matches(&database);
        if stays_todays && !is_asked_for && !is_tracked(path)? {
            strays.push(LeftAlone::new(path, format!("it belongs to {database}, which stays as it is")));
        }
    }
    strays.iter().for_each(|stray| _ = wanted.remove(&stray.path));
    Ok(strays)
}
