//! Saving, naming and going back.

use anyhow::Result;

use super::place::Place;
use super::{recast, refuse_nul};
use crate::api::{Name, Restore, Restored, Rewind, Save, Snapshot};
use crate::base::error::Fault;
use crate::engine::history::{resolve, summarize_one};
use crate::engine::milestone::{self, SaveRequest};
use crate::engine::restore::{self, HeadChoice, Outcome, RestoreOptions};
use crate::git::{PathPatterns, Repo};

pub fn save(place: &Place<'_>, request: &Save) -> Result<Snapshot> {
    let Save { message, name, force } = request.clone();
    refuse_nul([&message, &name].into_iter().flatten())?;
    let (workspace, session) = (place.workspace()?, place.session().ok());
    let request = SaveRequest {
        words: name.filter(|name| !name.is_empty()),
        message,
        force,
        wants_untracked: false,
        session: session.map(|session| session.id.clone()),
        message_index: session.and_then(|session| session.message_index),
    };
    let record = milestone::save(&workspace, request)?;
    if let Some(session) = session {
        // The milestone stands either way, and an error would say that it does not.
        let _ = place.sessions.store().keep_for_milestone(&session.id, &record.id);
    }
    recast(summarize_one(&workspace.repo, record)?)
}

pub fn name(place: &Place<'_>, request: &Name) -> Result<Snapshot> {
    refuse_nul([&request.name])?;
    let repo = &place.repo()?;
    let record = milestone::name(repo, resolve(repo, &request.oid)?, &request.name, request.force)?;
    recast(summarize_one(repo, record)?)
}

pub fn delete(place: &Place<'_>, word: &str) -> Result<Snapshot> {
    let repo = &place.repo()?;
    let summary = summarize_one(repo, resolve(repo, word)?)?;
    // Unlike a restore, this takes no time: "10m" would name another milestone a moment later.
    let is_meant = |name: &&String| {
        milestone::find(repo, word).is_ok_and(|found| found.is_some_and(|found| found.name == **name))
            || summary.id == word
            || summary.oid.is_some_and(|oid| oid.to_string() == word)
    };
    let name = summary.name.as_ref().filter(is_meant);
    let name = name.ok_or_else(|| milestone::not_found(repo, "milestone", word, "give its name, id or oid in full"))?;
    milestone::delete(repo, std::slice::from_ref(name))?;
    recast(summary)
}

pub fn restore(place: &Place<'_>, request: &Restore) -> Result<Restored> {
    let Restore { oid, dry_run, head, merge, paths } = request;
    refuse_nul(paths)?;
    if *head && (*merge || !paths.is_empty()) {
        return Err(Fault::Request.problem("head excludes merge and paths", "leave one of them out"));
    }
    // Git refuses it too: a variable that was empty by mistake should not restore everything.
    if paths.iter().any(String::is_empty) {
        return Err(Fault::Request.problem("one of the paths is empty", "for every file, leave out paths"));
    }
    let workspace = place.workspace()?;
    let target = resolve(&workspace.repo, oid)?;
    let options = RestoreOptions {
        head: if *head { HeadChoice::Force } else { HeadChoice::Keep },
        paths: PathPatterns { patterns: paths.iter().map(|path| path.as_str().into()).collect(), ..Default::default() },
        dry_run: *dry_run,
    };
    let outcome = match merge {
        true => restore::restore_merged(&workspace, target, None, &options)?,
        false => restore::restore(&workspace, target, &options)?,
    };
    report(&workspace.repo, outcome)
}

pub fn rewind(place: &Place<'_>, request: &Rewind) -> Result<Restored> {
    let workspace = place.workspace()?;
    let options = RestoreOptions { head: HeadChoice::WithSteps, dry_run: request.dry_run, ..RestoreOptions::default() };
    report(&workspace.repo, restore::rewind_to(&workspace, resolve(&workspace.repo, &request.oid)?, &options)?)
}

fn report(repo: &Repo, outcome: Outcome) -> Result<Restored> {
    let undo = outcome.undo_command();
    recast(outcome.into_json(repo, undo)?)
}
