//! Giving each submodule and nested repository a record, for its parent's snapshot to link to.

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::{LockedWorkspace, Workspace};
use crate::base::platform::processes::is_owned_by_us;
use crate::base::{BytePath, trace};
use crate::engine::children::{self, copy};
use crate::engine::snapshot::{Limits, Link, Scanned, Skipped};
use crate::engine::store::{AtRisk, Kind, Record, RecordMeta};
use crate::git::Repo;

/// Where this is false, we write nothing that was not asked for in that very repository.
pub const SWITCH_KEY: &str = "milestone.guard";
const MAX_CHILDREN: usize = 1000;
const MAX_DEPTH: usize = 32;

/// What a parent's scan learns from a child's.
struct Findings {
    link: Link,
    ignored: Vec<(BytePath, bool)>,
    skipped: Vec<Skipped>,
}

impl Workspace {
    /// Fails for a repository that is no part of this one's snapshots.
    pub fn child(&self, path: &BytePath) -> Result<Workspace> {
        let location = children::location_at(&self.repo, path).context("the repository is gone")?;
        let parents = [&self.parents[..], std::slice::from_ref(&self.repo.location.common_dir)].concat();
        ensure!(!parents.contains(&location.common_dir), "it is another worktree of the same repository");
        ensure!(parents.len() <= MAX_DEPTH, "it is nested too deeply");
        let mut repo = Repo::open_for(location, &self.repo.caller)?;
        ensure!(repo.config_bool(SWITCH_KEY) != Some(false), "{SWITCH_KEY} is false there");
        ensure!(repo.is_shared() || is_owned_by_us(&repo.location.common_dir), "it belongs to another user");
        repo.lock_wait = self.repo.lock_wait;
        Ok(Workspace { parents, ..Workspace::new(repo)? })
    }

    /// The link to a child's record. From now on that record outlives the child's directory, if the budget allows.
    pub fn link_to(&self, path: &BytePath, child: &Workspace, record: &Record) -> Result<Link> {
        let link =
            children::link_to(&self.repo, path, &child.repo.location, record).context("the record is not stored")?;
        if let Err(error) = copy::update(&self.repo, &link, &child.repo) {
            trace!("no copy of {path}/.git: {error:#}");
        }
        Ok(link)
    }

    fn scan_child(&self, path: &BytePath, limits: Limits) -> Result<Findings> {
        let child = self.child(path)?;
        let limits = match limits.file_size {
            u64::MAX => Limits::NONE,
            _ => Limits {
                trusts_watcher: limits.trusts_watcher,
                backs_off: limits.backs_off,
                ..child.automatic_limits()
            },
        };
        let is_read_only = child.repo.is_read_only();
        let locked = if is_read_only { child.lock_for_reading()? } else { child.lock_if_possible()? };
        let scanned = locked.scan(limits)?;
        let ignored = scanned.ignored.iter().chain(&scanned.ignored_in_children);
        let ignored = ignored.map(|(inner, is_dir)| (path.join(inner), *is_dir)).collect();
        let skipped = scanned.snapshot.not_held().into_iter().chain(scanned.skipped_in_children.clone());
        let skipped = skipped.map(|skipped| skipped.below(path)).collect();
        let record = if is_read_only {
            let newest = child.timelines()?.newest()?;
            newest.filter(|newest| *newest.state() == scanned.snapshot.state).context("it cannot be written to")?
        } else {
            locked.record_unless_held(scanned, RecordMeta::now(Kind::Background, ""), AtRisk::default())?.record
        };
        Ok(Findings { link: self.link_to(path, &child, &record)?, ignored, skipped })
    }
}

impl LockedWorkspace<'_> {
    /// Links the repositories that the scan has found and these `others`, unless they are linked already. One that
    /// fails stays among what the snapshot does not hold.
    pub fn link_children(&self, scanned: &mut Scanned, limits: Limits, others: &[BytePath]) {
        let snapshot = &mut scanned.snapshot;
        let paths = snapshot.repositories().chain(others).filter(|path| snapshot.link(path).is_none());
        let (paths, workspace): (Vec<_>, _) = (paths.take(MAX_CHILDREN).collect(), self.workspace);
        if paths.is_empty() {
            return;
        }
        let scan = |path: &&BytePath| {
            workspace.scan_child(path, limits).inspect_err(|error| trace!("{path} is not linked: {error:#}")).ok()
        };
        let mut links = Vec::new();
        for Findings { link, ignored, skipped } in paths.par_iter().filter_map(scan).collect::<Vec<_>>() {
            links.push(link);
            scanned.ignored_in_children.extend(ignored);
            scanned.skipped_in_children.extend(skipped);
        }
        snapshot.add_links(links);
    }
}
