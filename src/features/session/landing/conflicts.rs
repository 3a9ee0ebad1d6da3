//! Which sessions would conflict with their base, or with each other, if they landed as they are on disk.

use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::merge_status::merge_base;
use crate::base::{BytePath, trace};
use crate::engine::history::current_tree;
use crate::features::session::{Overview, Presence, Sessions};
use crate::git::{Oid, Pathspec, Repo};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Conflicts {
    /// The files.
    pub base: Vec<String>,
    pub sessions: Vec<Rival>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rival {
    pub id: String,
    pub name: String,
    pub files: Vec<String>,
}

/// A session with work that has not landed.
struct Contender {
    row: usize,
    tip: Oid,
    branch: BytePath,
    target: Oid,
    landed: Option<Oid>,
    changed: Paths,
    meets_base: bool,
}

/// Some files, and the directories above them.
struct Paths {
    files: HashSet<BytePath>,
    directories: HashSet<BytePath>,
}

impl Paths {
    fn of(files: impl IntoIterator<Item = BytePath>) -> Paths {
        let files: HashSet<BytePath> = files.into_iter().collect();
        Paths { directories: files.iter().flat_map(BytePath::parents).map(BytePath::from).collect(), files }
    }

    fn meet(&self, other: &Paths) -> bool {
        !(self.files.is_disjoint(&other.files)
            && self.files.is_disjoint(&other.directories)
            && self.directories.is_disjoint(&other.files))
    }

    fn include(&self, path: &BytePath) -> bool {
        self.files.contains(path) || self.directories.contains(path)
    }
}

impl Sessions {
    /// Fills in [`Overview::conflicts`]. Only sessions that change the same paths are merged to find out.
    pub fn find_conflicts(&self, overviews: &mut [Overview]) -> Result<()> {
        let repo = &self.home;
        let contender =
            |(row, overview)| self.contender(row, overview).inspect_err(|error| trace!("{error:#}")).ok()?;
        let all: Vec<_> = overviews.par_iter().enumerate().filter_map(contender).collect();
        let pairs = (0..all.len()).flat_map(|one| (one + 1..all.len()).map(move |other| [one, other]));
        let may_conflict = |[one, other]: &[usize; 2]| {
            all[*one].branch == all[*other].branch && all[*one].changed.meet(&all[*other].changed)
        };
        let pairs: Vec<_> = pairs.filter(may_conflict).collect();
        let as_on_disk = |(at, one): (usize, &Contender)| {
            let overview = &overviews[one.row];
            if overview.changed_files == 0 || !(one.meets_base || pairs.iter().any(|pair| pair.contains(&at))) {
                return Ok(one.tip);
            }
            let workspace =
                self.workspace_at(self.location(&overview.session)?.unwrap_or_else(|| repo.location.clone()))?;
            let commit = workspace.repo.throwaway_commit(current_tree(&workspace)?, &[one.tip], "uncommitted")?;
            workspace.repo.flush().map(|()| commit)
        };
        let work = all.par_iter().enumerate().map(as_on_disk).collect::<Result<Vec<_>>>()?;
        let with_base: Vec<_> = (0..all.len()).filter(|at| all[*at].meets_base).collect();
        let against_base = |&at: &usize| match all[at].landed {
            None => Ok([all[at].target, work[at]]),
            base => repo.on_common_base(
                repo.tree_of(base)?,
                [repo.tree_of(Some(all[at].target))?, repo.tree_of(Some(work[at]))?],
            ),
        };
        let mut merges = with_base.iter().map(against_base).collect::<Result<Vec<_>>>()?;
        merges.extend(pairs.iter().map(|pair| pair.map(|at| work[at])));

        repo.flush()?;
        let per_core = merges.len().div_ceil(rayon::current_num_threads()).max(1);
        let results = merges.par_chunks(per_core).map(|some| repo.conflicts_between(some));
        let mut results = results.collect::<Result<Vec<_>>>()?.into_iter().flatten();
        let mut found = vec![Conflicts::default(); overviews.len()];
        let text = |path: &BytePath| path.lossy().into_owned();
        for (at, files) in with_base.into_iter().zip(&mut results) {
            found[all[at].row].base = files.iter().map(text).collect();
        }
        for (pair, files) in pairs.into_iter().zip(results) {
            // The rest came from the base, into only one of them.
            let is_of_both = |path: &&BytePath| pair.iter().all(|at| all[*at].changed.include(path));
            let (files, [one, other]): (Vec<_>, _) =
                (files.iter().filter(is_of_both).map(text).collect(), pair.map(|at| all[at].row));
            for (row, rival) in
                [(one, &overviews[other]), (other, &overviews[one])].into_iter().filter(|_| !files.is_empty())
            {
                found[row].sessions.push(Rival {
                    id: rival.id.clone(),
                    name: rival.name.clone(),
                    files: files.clone(),
                });
            }
        }
        overviews.iter_mut().zip(found).for_each(|(overview, found)| overview.conflicts = Some(found));
        Ok(())
    }

    fn contender(&self, row: usize, overview: &Overview) -> Result<Option<Contender>> {
        let has_work =
            overview.worktree == Presence::Present && overview.error.is_none() && overview.has_unmerged_work();
        let Some(tip) = overview.head.filter(|_| has_work) else { return Ok(None) };
        let Some((branch, target)) = self.targets(&overview.session)?.into_iter().next() else { return Ok(None) };
        let landed = self.base(&overview.session, tip, target)?.commit();
        let start = match (landed, overview.ahead, overview.behind) {
            (Some(_), ..) => landed,
            (_, _, 0) => Some(target),
            (_, 0, _) => Some(tip),
            _ => merge_base(&self.home, tip, target)?,
        };
        let changed = Paths::of(changed_between(&self.home, start, tip)?.chain(overview.uncommitted.iter().cloned()));
        let meets_base = changed.meet(&Paths::of(changed_between(&self.home, start, target)?));
        Ok(Some(Contender { row, tip, branch, target, landed, changed, meets_base }))
    }
}

fn changed_between(repo: &Repo, from: Option<Oid>, to: Oid) -> Result<impl Iterator<Item = BytePath>> {
    let changes = repo.diff_trees(repo.tree_of(from)?, repo.tree_of(Some(to))?, &Pathspec::all())?;
    Ok(changes.into_iter().map(|change| change.path))
}
