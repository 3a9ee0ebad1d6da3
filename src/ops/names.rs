//! Giving a checkpoint a name, changing it, and taking it away.

use anyhow::Result;

use super::save::NewMilestone;
use crate::base::words;
use crate::engine::history::{Summary, resolve, summarize_one};
use crate::engine::milestone;
use crate::engine::store::{SHORT_LENGTH, Timelines};
use crate::git::Repo;

pub fn name(repo: &Repo, snapshot: &str, name: &str, force: bool) -> Result<NewMilestone> {
    NewMilestone::of(repo, milestone::name(repo, resolve(repo, snapshot)?, name, force)?)
}

/// The milestone that has the name which these words give.
pub fn holder_of(repo: &Repo, words: &str) -> Result<Option<Summary>> {
    let found = milestone::slug(words).map(|name| milestone::named(repo, &name)).transpose()?.flatten();
    found.map(|milestone| summarize_one(repo, milestone.record(repo)?)).transpose()
}

pub fn rename(repo: &Repo, old: &str, new: &str) -> Result<Summary> {
    summarize_one(repo, milestone::rename(repo, &name_of(repo, old)?, new)?)
}

/// Deletes all of the milestones or none, and returns them as they were.
pub fn delete(repo: &Repo, milestones: &[String]) -> Result<Vec<Summary>> {
    let names = milestones.iter().map(|word| name_of(repo, word)).collect::<Result<Vec<_>>>()?;
    let (records, timelines) = (milestone::delete(repo, &names)?, Timelines::load(repo)?);
    records.into_iter().map(|record| Summary::new(&timelines, record.clone(), record.meta.milestone)).collect()
}

/// The milestone with this name, id or oid. Times such as `10m` are refused: they would mean another
/// milestone a moment later.
fn name_of(repo: &Repo, word: &str) -> Result<String> {
    if let Some(found) = milestone::find(repo, word)? {
        return Ok(found.name);
    }
    let prefix = word.to_ascii_lowercase();
    if word.len() >= SHORT_LENGTH
        && let Ok(record) = resolve(repo, word)
        && let Some(naming) = milestone::naming_of(repo, &record)?
        && (record.id.starts_with(&prefix) || naming.commit.to_string().starts_with(&prefix))
    {
        return Ok(naming.name);
    }
    Err(milestone::not_found(repo, "milestone", word, words("see them with: ").command("milestone list")))
}
