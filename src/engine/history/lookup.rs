//! Finding the snapshot that a word names.

use anyhow::Result;
use chrono::{DateTime, Local};

use super::age::parse_time;
use crate::base::{Fault, printable, words};
use crate::engine::history::age::TIME_FORMS;
use crate::engine::milestone::{self, Milestone};
use crate::engine::store::{Record, SHORT_LENGTH, Timelines};
use crate::git::{ObjectKind, Repo};

/// As in git. A shorter word that reads as a time, such as `2d`, is never an id.
const SHORTEST_OBJECT_PREFIX: usize = 4;
const CANDIDATES_SHOWN: usize = 10;

/// A milestone's name wins. Otherwise an id, an `oid` or a time, if it can mean only one snapshot.
pub fn resolve(repo: &Repo, word: &str) -> Result<Record> {
    milestone::with_surviving_head(repo, find(repo, word)?)
}

fn find(repo: &Repo, word: &str) -> Result<Record> {
    let name = word.strip_prefix("refs/").unwrap_or(word).strip_prefix("milestones/").unwrap_or(word);
    if let Some(milestone) = milestone::find(repo, name)? {
        return milestone.record(repo);
    }
    let timelines = Timelines::load(repo)?;
    let time = parse_time(word, Local::now());
    let mut candidates = match time {
        Some(_) if word.len() < SHORTEST_OBJECT_PREFIX => Vec::new(),
        _ => by_id(repo, &timelines, &word.to_ascii_lowercase())?,
    };
    if time.is_some_and(|time| time > Local::now()) && candidates.is_empty() {
        return Err(Fault::Invalid.error(format!("\"{}\" is in the future", printable(word)), TIME_FORMS));
    }
    if let Some(time) = time {
        match at_time(repo, &timelines, time)? {
            None if candidates.is_empty() => {
                return Err(Fault::NotFound.error(
                    format!("this worktree has no snapshot as old as \"{}\"", printable(word)),
                    words("see what there is with: ").command("milestone log"),
                ));
            }
            found => candidates.extend(found),
        }
    }
    candidates.sort_by(|a, b| a.id.cmp(&b.id));
    candidates.dedup_by(|a, b| a.id == b.id);
    if candidates.len() > 1 {
        let describe = |record: &Record| format!("\n  {}  {}", record.id, printable(&record.meta.message));
        let listed: String = candidates.iter().take(CANDIDATES_SHOWN).map(describe).collect();
        return Err(Fault::Invalid.error(
            format!("\"{}\" is ambiguous; it could be:{}", printable(word), listed.trim_end()),
            "use one of these ids",
        ));
    }
    candidates.pop().ok_or_else(|| {
        milestone::not_found(
            repo,
            "milestone or checkpoint",
            word,
            words("see the timeline with: ").command("milestone log"),
        )
    })
}

fn by_id(repo: &Repo, timelines: &Timelines<'_>, hex: &str) -> Result<Vec<Record>> {
    if hex.is_empty() || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(Vec::new());
    }
    let load_all = |prefix: &str| {
        timelines.with_id_prefix(prefix)?.iter().map(|entry| entry.load(repo)).collect::<Result<Vec<_>>>()
    };
    let mut found = load_all(hex)?;
    // A whole short id is what we print, so it must keep working as the repository gains objects.
    if !found.is_empty() && hex.len() >= SHORT_LENGTH {
        return Ok(found);
    }
    match repo.object_with_prefix(hex).and_then(|oid| Some((oid, repo.header(oid)?.0))) {
        Some((oid, ObjectKind::Tree)) if Record::is_one(repo, oid) => {
            // The timeline may have a newer version of it, such as one with a name.
            found.extend(Record::load(repo, oid).map_or_else(|_| Ok(Vec::new()), |record| load_all(&record.id))?);
        }
        Some((oid, ObjectKind::Commit)) => {
            let is_its_record =
                |record: &Record| record.meta.milestone.as_ref().is_some_and(|naming| naming.commit == oid);
            let records = load_all(&milestone::record_id(repo, oid)?.unwrap_or_default())?;
            found.extend(records.into_iter().filter(is_its_record));
        }
        _ => {}
    }
    if found.is_empty() && hex.len() >= SHORTEST_OBJECT_PREFIX {
        // Milestones that were saved elsewhere are on no timeline.
        let has_id = |milestone: &Milestone| {
            milestone.commit.to_string().starts_with(hex)
                || milestone::record_id(repo, milestone.commit).is_ok_and(|id| id.is_some_and(|id| id.starts_with(hex)))
        };
        found = milestone::all(repo)?
            .into_iter()
            .filter(has_id)
            .map(|milestone| milestone.record(repo))
            .collect::<Result<_>>()?;
    }
    Ok(found)
}

fn at_time(repo: &Repo, timelines: &Timelines<'_>, time: DateTime<Local>) -> Result<Option<Record>> {
    for entry in timelines.own_entries()? {
        let entry = entry?;
        if entry.time <= time.timestamp() {
            let record = entry.load(repo)?;
            if record.meta.time <= time {
                return Ok(Some(record));
            }
        }
    }
    Ok(None)
}
