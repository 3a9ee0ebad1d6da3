//! Reversing what an agent did to whole repositories: making, removing and moving them.

use anyhow::Result;

use super::changes::{Changes, Making, Removal};
use crate::base::{BytePath, Message, words};
use crate::engine::children;
use crate::engine::restore::LeftAlone;
use crate::engine::snapshot::{Link, Snapshot};
use crate::engine::store::Record;
use crate::git::{Mode, Repo};

/// Gives the target the children that were removed, and takes out those that were made. Returns those that stay.
pub fn move_children<'c>(
    repo: &Repo,
    now: &Snapshot,
    changes: &'c Changes,
    target: &mut Record,
    left_alone: &mut Vec<LeftAlone>,
) -> Result<Vec<&'c BytePath>> {
    let is_as_left = |today: &Link| {
        let made = changes.children.get(&today.path).and_then(|child| child.made.as_ref());
        made.and_then(|made| made.left.as_ref()).is_some_and(|left| left.state == today.state)
    };
    let mut staying = Vec::new();
    for (path, child) in &changes.children {
        let is_it = |today: &&Link| {
            child.removed.as_ref().is_some_and(|removed| removed.link.record.timeline == today.record.timeline)
        };
        let back = now.link(path).filter(is_it);
        if let Some(made) = child.made.as_ref().filter(|_| back.is_none()) {
            target.at_risk.no_repository.push(made.place.clone());
            target.snapshot.children.retain(|link| link.path != *path);
            left_alone.extend(files_that_stay(repo, now, path, made)?);
        }
        let Some(Removal { link, span }) = &child.removed else {
            staying.extend(child.made.is_none().then_some(path));
            continue;
        };
        let is_new_place = |today: &&Link| span.ends[0].snapshot.link(&today.path).is_none();
        let moved = now.children.iter().filter(is_it).find(is_new_place);
        let mut keeps_changes = !child.spans.is_empty();
        match (back, moved) {
            (Some(today), _) if today.state == link.state => continue,
            (Some(today), _) if !is_as_left(today) => {
                let hint = restore_hint("to add the work that was there before: ", "--merge ", &span.ends[0], path);
                left_alone
                    .push(LeftAlone::new(path, "the agent removed it, and it is checked out again").with_hint(hint));
                continue;
            }
            (None, Some(today)) if !is_as_left(today) => {
                keeps_changes = true;
                target.snapshot.add_links([today.moved_to(link)])
            }
            (None, _) if child.made.is_none() && children::location_at(repo, path).is_some() => {
                left_alone.push(LeftAlone::new(path, "another repository is there now"));
                continue;
            }
            _ => target.snapshot.add_links([link.clone()]),
        }
        if keeps_changes {
            repo.caller.warn(format!(
                "{path} comes back with what the agent changed in it, since others worked there afterwards"
            ));
        }
    }
    Ok(staying)
}

/// Where a folder was made a repository, only its `.git` goes.
fn files_that_stay(repo: &Repo, now: &Snapshot, path: &BytePath, made: &Making) -> Result<Option<LeftAlone>> {
    let before = repo.find(made.start.state().files.disk, path)?.filter(|item| item.mode == Mode::Tree);
    let Some((before, child)) = before.zip(now.link(path).and_then(|link| children::find(repo, link))) else {
        return Ok(None);
    };
    let hint = restore_hint("to have its files as they were before: ", "", &made.start, path);
    let named = LeftAlone::new(path, "its files changed after the agent made it a repository").with_hint(hint);
    Ok((before.oid != child.repo.tree_oid(child.record.state().files.disk)).then_some(named))
}

fn restore_hint(purpose: &str, flag: &str, record: &Record, path: &BytePath) -> Message {
    let path = shell_words::quote(&path.lossy()).into_owned();
    words(purpose).command(format!("milestone restore {flag}{} -- {path}", record.short_id()))
}
