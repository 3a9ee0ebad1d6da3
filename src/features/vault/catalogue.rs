//! Which repositories a vault has, and which one the user means.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{DateTime, FixedOffset, Local};
use rustic_core::repofile::SnapshotFile;
use serde::Serialize;

use super::connection::Vault;
use crate::base::files::{exists, resolve};
use crate::base::{Fault, printable, some_of, words};
use crate::engine::backups::Enrolment;
use crate::git::Location;

/// Marks our backups. A vault may hold others, which we never touch.
pub const TAG: &str = "git-milestone";
const ID_TAG: &str = "repository:";
const SHORT_ID: usize = 8;

/// The backups of one repository, from one path on one machine.
#[derive(Clone)]
pub struct Series {
    pub vault: Vault,
    pub id: String,
    pub host: String,
    pub root: PathBuf,
    /// Newest first. There is at least one.
    pub backups: Vec<Backup>,
}

#[derive(Clone)]
pub struct Backup {
    pub time: DateTime<FixedOffset>,
    pub(super) snapshot: SnapshotFile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Presence {
    Here,
    Missing,
    /// Another repository is at its path.
    Replaced,
    /// It was backed up on another machine.
    Elsewhere,
}

pub fn host() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

pub fn id_tag(id: &str) -> String {
    format!("{ID_TAG}{id}")
}

impl Backup {
    pub fn id(&self) -> String {
        self.snapshot.id.to_hex().to_string()
    }

    /// Of its files, as a restore writes them.
    pub fn bytes(&self) -> u64 {
        self.snapshot.summary.as_ref().map_or(0, |summary| summary.total_bytes_processed)
    }
}

impl Series {
    pub fn short_id(&self) -> &str {
        self.id.get(..SHORT_ID).unwrap_or(&self.id)
    }

    pub fn presence(&self) -> Presence {
        let found = Location::at(&self.root).or_else(|| Location::of_git_dir(&self.root, None));
        match found.map(|found| Enrolment::of(&found.common_dir).ok().flatten()) {
            _ if self.host != host() => Presence::Elsewhere,
            Some(Some(enrolment)) if enrolment.id == self.id => Presence::Here,
            Some(_) => Presence::Replaced,
            None if exists(&self.root.join(".git/HEAD")) => Presence::Replaced,
            None => Presence::Missing,
        }
    }
}

/// By path. Also says whether the vault has any backup that is not ours.
pub(super) fn series_in(vault: &Vault) -> Result<(Vec<Series>, bool)> {
    let (mut found, mut has_others) = (BTreeMap::<_, Vec<Backup>>::new(), false);
    for snapshot in vault.explain(vault.store.get_all_snapshots())? {
        let id = snapshot.tags.iter().find_map(|tag| tag.strip_prefix(ID_TAG)).filter(|_| snapshot.tags.contains(TAG));
        let Some((id, root)) = id.zip(snapshot.paths.iter().next()) else {
            has_others = true;
            continue;
        };
        let time = DateTime::<Local>::from(std::time::SystemTime::from(snapshot.time.timestamp())).fixed_offset();
        let key = (PathBuf::from(root), snapshot.hostname.clone(), id.to_owned());
        found.entry(key).or_default().push(Backup { time, snapshot });
    }
    let series = |((root, host, id), mut backups): (_, Vec<Backup>)| {
        backups.sort_by_key(|backup| std::cmp::Reverse(backup.time));
        Series { vault: vault.clone(), id, host, root, backups }
    };
    Ok((found.into_iter().map(series).collect(), has_others))
}

pub fn all_series(vaults: &[Vault]) -> Result<Vec<Series>> {
    Ok(vaults.iter().map(|vault| Ok(series_in(vault)?.0)).collect::<Result<Vec<_>>>()?.concat())
}

/// Every series that `word` names by its path, its folder's name or its id. Without a word, those that were at `here`,
/// or else with `or_any` all.
pub fn named<'s>(all: &'s [Series], word: Option<&str>, here: &Path, or_any: bool) -> Result<Vec<&'s Series>> {
    if word.is_some_and(|word| word.trim().is_empty()) {
        return Err(
            Fault::Invalid.error("an empty string names no repository", "give its path, its folder's name or its id")
        );
    }
    let matching = |is_match: &dyn Fn(&Series) -> bool| all.iter().filter(|one| is_match(one)).collect::<Vec<_>>();
    let ways: Vec<Vec<&Series>> = match word {
        Some(word) => vec![
            matching(&|one| one.root == resolve(&here.join(word)) || one.root == Path::new(word)),
            matching(&|one| one.root.file_name().is_some_and(|name| name == word.trim_end_matches('/'))),
            matching(&|one| word.len() >= 4 && one.id.starts_with(&word.to_lowercase())),
        ],
        None => {
            here.ancestors().map(|place| matching(&|one| one.root == place)).chain([matching(&|_| or_any)]).collect()
        }
    };
    let listing = words("see them with: ").command("milestone vault list");
    ways.into_iter().find(|found| !found.is_empty()).ok_or_else(|| {
        let what = word.map_or("this directory".to_owned(), |word| printable(word).into_owned());
        Fault::NotFound.error(format!("the vault has no backup of {what}"), listing)
    })
}

/// The series of the one repository that is [`named`], with its series from other machines. With `prefers_lost`, a
/// repository that is still in its place gives way to one that is not.
pub fn choose(all: Vec<Series>, word: Option<&str>, here: &Path, prefers_lost: bool) -> Result<Vec<Series>> {
    let mut found = named(&all, word, here, prefers_lost)?;
    let in_place: Vec<_> = found.iter().filter(|one| one.presence() == Presence::Here).map(|one| &one.id).collect();
    if prefers_lost && found.iter().any(|one| !in_place.contains(&&one.id)) {
        found = found.iter().copied().filter(|one| !in_place.contains(&&one.id)).collect();
    }
    if found.iter().any(|one| one.id != found[0].id) {
        let choices = found.iter().map(|one| format!("{} ({})", one.short_id(), one.root.display()));
        let cause = format!("that could be any of these repositories: {}", printable(&some_of(choices)));
        return Err(Fault::Conflict
            .error(cause, words("name one by its id; ").command("milestone vault list").words(" shows them")));
    }
    let is_meant = |one: &&Series| {
        let is_named = found.iter().any(|named| (&named.root, &named.host) == (&one.root, &one.host));
        one.id == found[0].id && (is_named || one.host != found[0].host)
    };
    Ok(all.iter().filter(is_meant).cloned().collect())
}
