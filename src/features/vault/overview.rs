//! What this machine knows about its backups. None of it opens a vault, so any executable may ask.

use std::path::Path;

use anyhow::Result;
use chrono::{DateTime, FixedOffset, TimeDelta, Utc};
use serde::Serialize;

use crate::base::{Message, ago, printable, size, words};
use crate::engine::backups::{Coverage, Enrolment, KnownVault, Standing, StateFolder, Vaults, coverage, owner};
use crate::git::Location;

/// For this long, a new repository at a lost one's path is told of that one.
const REMEMBERED_FOR: TimeDelta = TimeDelta::days(30);

/// How one repository is backed up.
#[derive(Serialize)]
pub struct Protection {
    /// `None` if it is left out as temporary.
    pub location: Option<String>,
    pub last_good: Option<DateTime<FixedOffset>>,
    /// Whether there is a newer checkpoint.
    pub pending: bool,
    pub failure: Option<String>,
    /// Its size, if that keeps it out of the global vault.
    pub too_large: Option<u64>,
    /// The last check of the vault found damage.
    pub damaged: bool,
}

impl Protection {
    /// With the next step, if something is amiss.
    pub fn in_words(&self) -> (String, Option<Message>) {
        let turn_on = Some(words("to back it up all the same: ").command("milestone vault init"));
        let last = self.last_good.map_or("no backup yet".to_owned(), |time| format!("last backup {}", ago(time)));
        match self {
            Protection { location: None, .. } => {
                ("left out, because it is in a temporary directory".to_owned(), turn_on)
            }
            Protection { too_large: Some(bytes), .. } => {
                (format!("left out, because it has {}; {last}", size(*bytes)), turn_on)
            }
            Protection { failure: Some(failure), .. } => (
                format!("{last}; the latest try failed: {}", printable(failure)),
                Some(words("it is tried again by itself; to try now: ").command("milestone vault backup")),
            ),
            Protection { damaged: true, .. } => (
                format!("{last}; the vault is damaged, so that may not come back whole"),
                Some(words("repair it, or start a new one; to look again: ").command("milestone vault check")),
            ),
            Protection { last_good: None, pending: false, .. } => (
                "no backup from this place yet".to_owned(),
                Some(words("to make one: ").command("milestone vault backup")),
            ),
            Protection { location: Some(location), pending, .. } => {
                (format!("{last}, in {}{}", printable(location), if *pending { "; the next is due" } else { "" }), None)
            }
        }
    }
}

/// `None` if the vault is off for it.
pub fn protection(location: &Location) -> Result<Option<Protection>> {
    let (vaults, git_dir) = (Vaults::load()?, owner(location));
    let coverage = coverage(&vaults, git_dir)?;
    if matches!(coverage, Coverage::Off) {
        return Ok(None);
    }
    let name = coverage.vault().map(KnownVault::name);
    let is_its = |standing: &Standing| {
        standing.git_dir.as_path() == git_dir && Some(&standing.vault) == name.as_ref() && standing.is_in_place()
    };
    let Standing { last_good, failure, too_large, .. } = Standing::all().into_iter().find(is_its).unwrap_or_default();
    let (location, pending) = (coverage.vault().map(KnownVault::shown), StateFolder::of(git_dir)?.is_pending());
    let damaged =
        name.is_some_and(|name| StateFolder::of(name.as_ref()).is_ok_and(|folder| folder.damage_note().exists()));
    Ok(Some(Protection { location, last_good, pending, failure, too_large, damaged }))
}

/// The vaults that have backups of a repository.
pub struct Holdings {
    pub locations: Vec<String>,
    pub id: String,
    /// Whether backups are still being made.
    pub is_on: bool,
}

pub fn holdings(location: &Location) -> Option<Holdings> {
    let (vaults, git_dir) = (Vaults::load().ok()?, owner(location));
    let id = Enrolment::of(git_dir).ok()?.filter(|enrolment| !enrolment.is_of_copy(git_dir))?.id;
    let (standings, current) = (Standing::all(), coverage(&vaults, git_dir).ok()?.vault());
    let has_it = |vault: &&KnownVault| {
        current == Some(vault)
            || standings
                .iter()
                .any(|standing| standing.id == id && standing.vault == vault.name() && standing.last_good.is_some())
    };
    let locations: Vec<_> = vaults.known.iter().filter(has_it).map(KnownVault::shown).collect();
    (!locations.is_empty()).then(|| Holdings { locations, id: id.chars().take(8).collect(), is_on: current.is_some() })
}

/// A repository that was backed up, and is no longer at its path.
pub struct Lost {
    pub standing: Standing,
    /// Whether a new one is there.
    pub is_replaced: bool,
    pub way_back: Message,
}

pub fn lost_around(directory: &Path) -> Option<Lost> {
    let is_around =
        |standing: &Standing| directory.starts_with(standing.root.as_path()) && standing.last_good.is_some();
    let all = Standing::all();
    // One that was only moved has been backed up from its new place since.
    let lives_on = |lost: &Standing| all.iter().any(|other| other.id == lost.id && other.is_in_place());
    let lost = all.iter().filter(|standing| is_around(standing) && !lives_on(standing));
    let standing = lost.max_by_key(|standing| (standing.root.len(), standing.last_good))?.clone();
    let is_replaced = standing.git_dir.as_path().join("HEAD").exists();
    if is_replaced && standing.last_good.is_some_and(|time| Utc::now() - time.to_utc() > REMEMBERED_FOR) {
        return None;
    }
    let mut command = format!("milestone vault restore {}", standing.id.get(..8).unwrap_or_default());
    if is_replaced {
        command += &format!(" --to {}", shell_words::quote(&format!("{}-restored", standing.root.lossy())));
    }
    Some(Lost { way_back: words("to bring it back: ").command(command), standing, is_replaced })
}
