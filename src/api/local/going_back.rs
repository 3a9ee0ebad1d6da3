//! From a request to restore, undo or rewind, to its operation and its answer.

use anyhow::Result;

use super::{given, one_of};
use crate::api::{Conversation, PromptText, Restore, Restored, RewindPrompts, Undo};
use crate::base::{Fault, printable};
use crate::engine::restore::{HeadChoice, RestoreOptions};
use crate::engine::store::{Kind, Record};
use crate::engine::workspace::Workspace;
use crate::features::agents::{self, PromptHistory, RewindRequest, RewindScope, Rewound};
use crate::git::{ConflictChoice, PathPatterns};
use crate::ops::restore::Way;
use crate::ops::target::Target;
use crate::{engine, ops};

pub fn with_steps(dry_run: bool) -> RestoreOptions {
    RestoreOptions { head: HeadChoice::WithSteps, dry_run, ..Default::default() }
}

fn conflict_choice(word: &Option<String>) -> Result<Option<ConflictChoice>> {
    let choices = [
        ("markers", ConflictChoice::Markers),
        ("keep", ConflictChoice::Keep),
        ("overwrite", ConflictChoice::Overwrite),
    ];
    one_of("conflict", word.as_deref(), &choices)
}

pub fn restore(workspace: &Workspace, request: &Restore) -> Result<Restored> {
    let (Restore { oid, dry_run, head, merge, paths, .. }, conflict) = (request, conflict_choice(&request.conflict)?);
    if *head && (*merge || !paths.is_empty()) {
        return Err(Fault::Invalid.error("head excludes merge and paths", "leave one of them out"));
    }
    if conflict.is_some() && !merge {
        return Err(Fault::Invalid.error("conflict goes only with merge", "leave it out, or set merge"));
    }
    // Git refuses it too: a variable that was empty by mistake should not restore everything.
    if paths.iter().any(String::is_empty) {
        return Err(Fault::Invalid.error("one of the paths is empty", "for every file, leave out paths"));
    }
    let options = RestoreOptions {
        head: if *head { HeadChoice::Force } else { HeadChoice::Keep },
        paths: PathPatterns { patterns: paths.iter().map(|path| path.as_str().into()).collect(), ..Default::default() },
        dry_run: *dry_run,
    };
    let way = if *merge { Way::Merge(conflict) } else { Way::Restore };
    Restored::of(&workspace.repo, &ops::restore::files(workspace, oid, way, &options)?)
}

pub fn undo(target: &Target<'_>, workspace: &Workspace, request: &Undo) -> Result<Restored> {
    // An id that was empty by mistake must not take back something else.
    if request.action.as_deref().is_some_and(|action| action.trim().is_empty()) {
        return Err(Fault::Invalid.error("the action is empty", "for the last one, leave out action"));
    }
    let wish = RewindRequest {
        options: with_steps(request.dry_run),
        conflict: conflict_choice(&request.conflict)?,
        ..Default::default()
    };
    if request.action.is_none() && target.guest_id().is_some() {
        let plan = ops::undo::undo(workspace, None, RewindRequest { options: with_steps(true), ..wish.clone() })?;
        refuse_others_prompt(target, &plan.outcome.target)?;
    }
    Restored::of_undo(&workspace.repo, ops::undo::undo(workspace, request.action.as_deref(), wish)?)
}

pub fn rewind_prompts(target: &Target<'_>, workspace: &Workspace, request: &RewindPrompts) -> Result<Restored> {
    let scopes =
        [("both", RewindScope::Both), ("files", RewindScope::Files), ("conversation", RewindScope::Conversation)];
    let (repo, scope) =
        (&workspace.repo, one_of("scope", request.scope.as_deref(), &scopes)?.unwrap_or(RewindScope::Both));
    let history = PromptHistory::load(repo)?;
    let going = match (request.prompt.as_deref(), request.count) {
        (Some(word), None) if given(Some(word)).is_some() => {
            history.back_to(&engine::history::resolve(repo, word)?, scope)?
        }
        (None, count @ (None | Some(1..))) => {
            let session = history.session(target.session().ok().map(|session| session.id.as_str()))?;
            history.last(&session, count.unwrap_or(1), scope)?
        }
        _ => return Err(Fault::Invalid.error("that names no prompt", "give either prompt, or a count of 1 or more")),
    };
    let first = going[going.len() - 1];
    refuse_others_prompt(target, &first.record)?;
    let wish = RewindRequest {
        options: with_steps(request.dry_run),
        conflict: conflict_choice(&request.conflict)?,
        with_outside: request.outside,
        undone: None,
    };
    let Rewound { outcome, conversation, elsewhere } = agents::rewind_prompts(workspace, first, scope, &wish)?;
    Ok(Restored {
        prompts: going
            .iter()
            .map(|prompt| PromptText { id: prompt.record.id.clone(), text: prompt.text().to_owned() })
            .collect(),
        // The caller may be in any directory.
        conversation: Some(Conversation::of(first, &conversation, "/".as_ref())),
        elsewhere: elsewhere
            .iter()
            .map(|(there, outcome)| Restored::of(&there.repo, outcome))
            .collect::<Result<_>>()?,
        ..Restored::of(repo, &outcome)?
    })
}

/// Sessions that share a checkout share its timeline, and each route is about one of them.
fn refuse_others_prompt(target: &Target<'_>, record: &Record) -> Result<()> {
    match target.guest_id().zip(record.meta.session.as_deref()) {
        Some((own, other)) if record.meta.kind == Kind::Prompt && own != other => Err(Fault::Conflict.error(
            format!("that would take back a prompt of the session {}", printable(other)),
            "nothing was changed; name one of this session's, or ask through main",
        )),
        _ => Ok(()),
    }
}
