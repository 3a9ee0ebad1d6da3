//! Moving the copies of what a command destroyed into that command's checkpoint.

use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::step::{Spare, Step, Verdict, open_locked};
use super::{entries_of, steps_directory};
use crate::error::if_present;
use crate::repo::{Item, Mode, Repo};
use crate::restore::held_path;
use crate::snapshot::store_file;
use crate::timeline::{Editor, Record, Stakes};

/// Whoever else is at it ends soon, and what we do next may depend on the result.
const PATIENCE: Duration = Duration::from_secs(3);

/// Settles every command that has ended. One that cannot be settled now keeps its copies for a later run.
pub fn settle(repo: &Repo) {
    let mut steps: Vec<PathBuf> = entries_of(steps_directory(repo)).collect();
    steps.sort();
    for path in steps {
        let _ = settle_one(repo, &path);
    }
}

fn settle_one(repo: &Repo, path: &Path) -> Result<()> {
    let (mut file, mut content) = (open_locked(path, PATIENCE)?, Vec::new());
    if file.metadata()?.nlink() == 0 {
        return Ok(());
    }
    if file.read_to_end(&mut content)? > 0 {
        let (step, verdict) = Step::parse(&content).context("cannot read the step")?;
        if verdict.is_none() && step.is_running() {
            return Ok(());
        }
        let verdict = verdict.unwrap_or_else(|| step.judge(&step.copies(repo)));
        if verdict != Verdict::default() {
            add_to_checkpoint(repo, &step, verdict)?;
        }
    }
    Ok(fs::remove_file(path)?)
}

fn add_to_checkpoint(repo: &Repo, step: &Step, verdict: Verdict) -> Result<()> {
    let destroyed: Vec<&Spare> = verdict.destroyed.iter().filter_map(|&position| step.spares.get(position)).collect();
    let Stakes { files, private, held, .. } = store(repo, &step.copies(repo), &destroyed)?;
    let mut editor = Editor::begin(repo)?;
    if let Some(found) = editor.timelines.record(step.record)? {
        let mut record = match step.is_own_record {
            true => found,
            false => Record::new(step.about.clone(), found.snapshot, Stakes::default()),
        };
        record.stakes = Stakes { files, private, held, absent: verdict.created, ..record.stakes };
        let skipped = &mut record.snapshot.skipped;
        skipped.extend(verdict.lost);
        skipped.sort();
        skipped.dedup();
        match step.is_own_record {
            true => editor.replace(&mut record)?,
            false => editor.append_to(step.record.timeline, &mut record)?,
        }
        editor.commit()?;
    }
    Ok(())
}

/// A run that is killed in here can be repeated.
fn store(repo: &Repo, copies: &Path, destroyed: &[&Spare]) -> Result<Stakes> {
    let (to_hold, to_store): (Vec<&Spare>, Vec<&Spare>) = destroyed.iter().partition(|spare| spare.is_held);
    let mut stakes = Stakes::default();
    for spare in to_hold {
        if_present(fs::rename(copies.join(&spare.name), held_path(repo, &spare.name)))?;
        stakes.held.push(spare.as_held());
    }
    let store_one = |spare: &&Spare| {
        let stored = if_present(store_file(repo, &copies.join(&spare.name))?)?;
        let item = stored.zip(Mode::of_file(spare.mode)).map(|(stored, mode)| Item { mode, oid: stored.item.oid });
        Ok((spare.path.clone(), item))
    };
    let edits = to_store.par_iter().map(store_one).collect::<Result<Vec<_>>>()?;
    stakes.files = repo.edit_tree(None, &edits)?;
    let is_private =
        |spare: &&&Spare| Mode::of_file(spare.mode).is_some_and(Mode::is_regular) && spare.mode & 0o077 == 0;
    stakes.private = to_store.iter().filter(is_private).map(|spare| spare.path.clone()).collect();
    stakes.private.sort();
    stakes.held.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(stakes)
}
