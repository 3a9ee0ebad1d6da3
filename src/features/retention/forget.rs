//! Removing a file, or a session's words, from what is stored.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::ledger::Ledger;
use super::strip::Stripper;
use super::{edit, held, pack};
use crate::base::{BytePath, Unit, files};
use crate::engine::snapshot::PastIgnores;
use crate::engine::store::{Entry, Record, Timelines, held_path};
use crate::engine::workspace::Workspace;
use crate::engine::{children, milestone};
use crate::features::agents;
use crate::features::session::SessionStore;
use crate::git::{Git, Oid, PathPatterns, Pathspec, Repo, nul_separated};

#[derive(Debug, Default)]
pub struct ForgottenPaths {
    /// Files, and directories that went whole.
    pub paths: Vec<BytePath>,
    /// How many records held one of them.
    pub records: usize,
    pub held_files: usize,
    /// Commits without a branch that can no longer be written back, because they hold one.
    pub commits: Vec<Oid>,
    /// The milestones that still hold one.
    pub milestones: Vec<String>,
    /// Whether the index, a branch, the stash or a reflog holds one too.
    pub is_in_git: bool,
    /// The files in this worktree that the next checkpoint would save again.
    pub saved_again: Vec<BytePath>,
}

pub fn forget_paths(workspace: &Workspace, typed: &PathPatterns, dry_run: bool) -> Result<ForgottenPaths> {
    let repo = &workspace.repo;
    let forgotten = forget_in(repo, &Pathspec::new(repo, typed)?, dry_run)?;
    let is_in_git = forgotten.is_in_git || is_in_git(repo, typed)?;
    let saved_again = [saved_again(workspace, typed)?, forgotten.saved_again.clone()].concat();
    Ok(ForgottenPaths { is_in_git, saved_again, ..forgotten })
}

fn forget_in(repo: &Repo, paths: &Pathspec, dry_run: bool) -> Result<ForgottenPaths> {
    let mut stripper = Stripper::new(repo, paths);
    let mut holders = HashMap::<Oid, Vec<String>>::new();
    for milestone in milestone::all(repo)? {
        if !stripper.found_in(repo.tree_of(Some(milestone.commit))?)?.is_empty() {
            holders.entry(milestone.commit).or_default().push(milestone.name);
        }
    }
    let records = rewrite(repo, dry_run, |record| {
        // A milestone's commit cannot change, and its record has to go on matching it.
        let is_holder = record.meta.milestone.as_ref().is_some_and(|naming| holders.contains_key(&naming.commit));
        stripper.record(record, is_holder)?;
        // Delete held files before rewriting the record, which is the only place that has their paths.
        stripper.held.iter().filter(|_| !dry_run).try_for_each(|name| files::delete(&held_path(repo, name)).map(drop))
    })?;
    if !dry_run {
        // The next git command makes copies of the ignored files that are still there.
        crate::engine::spare::discard_copies(repo, std::time::Duration::ZERO);
        held::release_lfs_content(repo)?;
    }
    let milestones: BTreeSet<String> = holders.into_values().flatten().collect();
    let mut forgotten = ForgottenPaths {
        records,
        held_files: stripper.held.len(),
        commits: stripper.commits.into_iter().collect(),
        paths: stripper.removed.into_iter().collect(),
        milestones: milestones.into_iter().collect(),
        ..ForgottenPaths::default()
    };
    for (path, child) in children::all(repo)? {
        let Some(paths) = paths.inside(&path) else { continue };
        let inner = forget_in(&child, &paths, dry_run)?;
        let now = Timelines::load(&child)?.newest()?.unwrap_or_default();
        let is_on_disk = |file: &&BytePath| child.root().is_ok_and(|root| root.join(file.as_path()).is_file());
        let is_seen = |file: &&BytePath| {
            PastIgnores::new(&child, &now.snapshot).exclude(file).is_ok_and(|is_ignored| !is_ignored)
        };
        forgotten.saved_again.extend(inner.paths.iter().filter(is_on_disk).filter(is_seen).map(|file| path.join(file)));
        forgotten.is_in_git |=
            inner.is_in_git || !child.leaves(child.tree_of(child.refs.head()?.commit)?, &paths)?.is_empty();
        forgotten.paths.extend(inner.paths.iter().map(|file| path.join(file)));
        forgotten.milestones.extend(inner.milestones.iter().map(|name| format!("{name} (in {path})")));
        forgotten.commits.extend(inner.commits);
        forgotten.held_files += inner.held_files;
        forgotten.records = forgotten.records.max(inner.records);
    }
    forgotten.paths.sort();
    forgotten.paths.dedup();
    Ok(forgotten)
}

fn git_on_paths(repo: &Repo, arguments: &[&str], typed: &PathPatterns) -> Result<Git> {
    let here = repo.root()?.join(typed.directory.as_path());
    Ok(repo.git(arguments).current_dir(&here).arg("--").args(&typed.patterns))
}

/// A milestone keeps the history that it was saved on, even once no branch does.
fn is_in_git(repo: &Repo, typed: &PathPatterns) -> Result<bool> {
    let bases: String = milestone::all(repo)?.iter().map(|milestone| format!("{}^@\n", milestone.commit)).collect();
    let history = ["rev-list", "-1", "--full-history", "--stdin", "--exclude=refs/milestones*", "--all", "--reflog"];
    Ok(!git_on_paths(repo, &["ls-files"], typed)?.output()?.is_empty()
        || !git_on_paths(repo, &history, typed)?.input(bases).output()?.is_empty())
}

fn saved_again(workspace: &Workspace, typed: &PathPatterns) -> Result<Vec<BytePath>> {
    let (repo, limits) = (&workspace.repo, workspace.automatic_limits());
    let (root, mut found) = (repo.root()?, BTreeSet::new());
    for (which, largest) in [("--cached", u64::MAX), ("--others", limits.file_size)] {
        let listing =
            git_on_paths(repo, &["ls-files", "-z", "--full-name", "--exclude-standard", which], typed)?.output()?;
        let is_saved =
            |path: &BytePath| root.join(path.as_path()).symlink_metadata().is_ok_and(|file| file.len() <= largest);
        found.extend(nul_separated(&listing).map(BytePath::from).filter(is_saved));
    }
    Ok(found.into_iter().collect())
}

#[derive(Debug, Default)]
pub struct ForgottenSession {
    pub id: String,
    /// How many records had words of it.
    pub records: usize,
}

/// Removes a session's prompts, commands and conversations, and the files outside the worktree that it named.
pub fn forget_session(repo: &Repo, word: &str, dry_run: bool) -> Result<ForgottenSession> {
    let sessions = SessionStore::new(repo);
    // Its checkpoints can outlive a session's own record.
    let known = sessions.require(word);
    let id = known.as_ref().map_or(word, |session| &session.id).to_owned();
    let mut is_mentioned = false;
    let records = rewrite(repo, dry_run, |record| {
        if record.meta.session.as_ref() == Some(&id) {
            is_mentioned = true;
            agents::forget_words(record);
            let outside = std::mem::take(&mut record.at_risk.outside).into_iter().filter_map(|file| file.version);
            for version in outside.filter(|version| !dry_run && version.is_held(repo)) {
                files::delete(&held_path(repo, &version.name))?;
            }
        }
        Ok(())
    })?;
    if !is_mentioned {
        known?;
    }
    if !dry_run {
        sessions.forget_conversation(&id)?;
    }
    Ok(ForgottenSession { id, records })
}

/// Applies `change` to every record, and returns how many it changed.
fn rewrite(repo: &Repo, dry_run: bool, mut change: impl FnMut(&mut Record) -> Result<()>) -> Result<usize> {
    if Timelines::load(repo)?.root().is_none() {
        return Ok(0);
    }
    let lock = (!dry_run).then(|| Ledger::open(repo)).transpose()?;
    let mut changed = |entry: &Entry| {
        let original = entry.load(repo)?;
        let mut record = original.clone();
        change(&mut record).map(|()| (record != original).then_some(record))
    };
    // The slow part comes first, while checkpoints can go on.
    let entries = Timelines::load(repo)?.all_entries()?.collect::<Result<Vec<_>>>()?;
    let (mut affected, phase) =
        (Vec::new(), repo.caller.progress.begin("Searching", Unit::Files, Some(entries.len() as u64)));
    for entry in entries {
        affected.extend(changed(&entry)?.map(|_| entry));
        repo.caller.progress.advance(1);
    }
    drop(phase);
    if dry_run || affected.is_empty() {
        return Ok(affected.len());
    }
    repo.flush()?;
    let _phase = repo.caller.progress.begin("Rewriting", Unit::Files, Some(affected.len() as u64));
    edit::in_batches(repo, &affected, |editor, batch| {
        for entry in batch {
            let now = editor.timelines.entry(entry.position)?;
            if let Some(mut record) = now.as_ref().map(&mut changed).transpose()?.flatten() {
                editor.replace(&mut record)?;
            }
            repo.caller.progress.advance(1);
        }
        Ok(())
    })?;
    drop(lock);
    if affected.len() >= pack::WORTH_PACKING {
        // What was asked for is done, and the next upkeep packs too.
        let _ = pack::without_pruning(repo);
    }
    Ok(affected.len())
}
