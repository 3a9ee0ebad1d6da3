//! Moving the copies of what a command destroyed into that command's checkpoint.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::step::{Spare, SparedCommand, Verdict, open_locked};
use super::steps_directory;
use crate::base::files::files_in;
use crate::base::if_present;
use crate::engine::snapshot::store_file;
use crate::engine::store::{AtRisk, Editor, Record, held_path};
use crate::git::{Item, Mode, Repo};

/// Settles every command that has ended. One that cannot be settled now keeps its copies for a later run.
pub fn settle(repo: &Repo) {
    let mut steps: Vec<PathBuf> = files_in(steps_directory(repo)).collect();
    steps.sort();
    for path in steps {
        let _ = settle_one(repo, &path);
    }
}

fn settle_one(repo: &Repo, path: &Path) -> Result<()> {
    let (mut file, mut content) = (open_locked(path)?, Vec::new());
    if file.read_to_end(&mut content)? > 0 {
        let (step, verdict) = SparedCommand::parse(&content).context("cannot read the step")?;
        if verdict.is_none() && step.is_running() {
            return Ok(());
        }
        let copies = step.copies(path)?;
        let verdict = verdict.unwrap_or_else(|| step.judge(&copies));
        if verdict != Verdict::default() {
            add_to_checkpoint(repo, &step, &copies, verdict)?;
        }
    }
    Ok(fs::remove_file(path)?)
}

fn add_to_checkpoint(repo: &Repo, step: &SparedCommand, copies: &Path, verdict: Verdict) -> Result<()> {
    let destroyed: Vec<&Spare> = verdict.destroyed.iter().filter_map(|&position| step.spares.get(position)).collect();
    let AtRisk { files, private, held, .. } = store(repo, copies, &destroyed)?;
    let mut editor = Editor::begin(repo)?;
    let (found, is_own) = match editor.timelines.record(step.record) {
        Ok(Some(found)) => (found, step.is_own_record),
        // The checkpoint is gone, so add the files to a new one instead of losing them.
        _ => (editor.timelines.newest()?.filter(|_| step.is_of(repo)).context("the checkpoint is lost")?, false),
    };
    let timeline = found.position.context("the checkpoint is not on a timeline")?.timeline;
    let mut record = if is_own { found } else { Record::new(step.meta.clone(), found.snapshot, AtRisk::default()) };
    record.at_risk = AtRisk { files, private, held, absent: verdict.created, ..record.at_risk };
    record.snapshot.add_skipped(verdict.lost);
    if is_own { editor.replace(&mut record) } else { editor.append_to(timeline, &mut record) }?;
    editor.commit().map(drop)
}

/// A run that is killed in here can be repeated.
fn store(repo: &Repo, copies: &Path, destroyed: &[&Spare]) -> Result<AtRisk> {
    let (to_hold, to_store): (Vec<&Spare>, Vec<&Spare>) = destroyed.iter().partition(|spare| spare.is_held);
    let mut at_risk = AtRisk::default();
    for spare in to_hold {
        if_present(fs::rename(copies.join(&spare.name), held_path(repo, &spare.name)))?;
        at_risk.held.push(spare.as_held());
    }
    let store_one = |spare: &&Spare| {
        let stored = if_present(store_file(repo, &copies.join(&spare.name))?)?;
        let item = stored.zip(Mode::of_file(spare.mode)).map(|(stored, mode)| Item { mode, oid: stored.item.oid });
        Ok((spare.path.clone(), item))
    };
    let edits = to_store.par_iter().map(store_one).collect::<Result<Vec<_>>>()?;
    at_risk.files = repo.edit_tree(None, &edits)?;
    let is_private =
        |spare: &&&Spare| Mode::of_file(spare.mode).is_some_and(Mode::is_regular) && spare.mode & 0o077 == 0;
    at_risk.private = to_store.iter().filter(is_private).map(|spare| spare.path.clone()).collect();
    at_risk.private.sort();
    at_risk.held.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(at_risk)
}
