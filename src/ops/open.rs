//! The one way into a repository. What is put right on the way depends on the caller's [`Access`].

use std::sync::Arc;

use anyhow::Result;

use crate::base::settings::{Loaded, approval_notice};
use crate::base::{Access, Caller, words};
use crate::engine::restore::finish_interrupted;
use crate::engine::snapshot::{IGNORE_FILE, refuse_pipes};
use crate::engine::spare;
use crate::engine::store::Timelines;
use crate::engine::workspace::{Workspace, load_settings};
use crate::features::agents::pass_on_hooks;
use crate::features::session::Sessions;
use crate::git::{ATTRIBUTES_FILE, Location, Repo};

pub fn repository(location: Location, caller: &Arc<Caller>) -> Result<Repo> {
    let repo = Repo::open_for(location, caller)?;
    if caller.access != Access::Inspect {
        // Without its ref, the next `git gc` would take the timeline. Reading works even if this fails.
        let timelines = Timelines::load(&repo).inspect(|timelines| _ = timelines.repair_ref());
        if timelines.is_ok_and(|timelines| timelines.is_root_lost()) {
            caller.warn(words("earlier snapshots are missing; to look for them: ").command("milestone doctor --fix"));
        }
        spare::settle(&repo);
    }
    Ok(repo)
}

/// Fails in a bare repository, on a mistake in the settings, and where git would hang.
pub fn worktree(repo: Repo) -> Result<Workspace> {
    let mut workspace = Workspace::new(repo)?;
    if workspace.repo.caller.access != Access::Inspect {
        refuse_pipes(workspace.repo.root()?, &[IGNORE_FILE.into(), ATTRIBUTES_FILE.into()])?;
        check_settings(&workspace.repo, workspace.settings_mistake.take(), &workspace.unapproved)?;
        finish_interrupted(&workspace)?;
    }
    Ok(workspace)
}

/// Works in a bare repository too.
pub fn sessions(repo: Repo) -> Result<Sessions> {
    let sessions = Sessions::around(repo, Default::default())?;
    let stand_in = if sessions.here.root().is_ok() { None } else { sessions.default_worktree()? };
    let Loaded { settings, unapproved, mistake } = load_settings(stand_in.as_ref().unwrap_or(&sessions.here));
    check_settings(&sessions.here, mistake, &unapproved)?;
    recovered(Sessions { settings: settings.session, ..sessions })
}

/// For a caller who stands in this worktree, which is therefore opened too.
pub fn sessions_from(repo: Repo) -> Result<Sessions> {
    if repo.root().is_err() {
        return sessions(repo);
    }
    let Workspace { repo, settings, .. } = worktree(repo)?;
    recovered(Sessions::around(repo, settings.session)?)
}

/// Finds the sessions that have moved, and finishes or undoes what a killed session command left.
fn recovered(sessions: Sessions) -> Result<Sessions> {
    let sessions = Sessions { pass_on_hooks, ..sessions };
    if sessions.here.caller.access != Access::Inspect {
        sessions.repair_links()?;
    }
    if sessions.here.caller.access == Access::Write {
        sessions.refuse_copy()?;
        sessions.recover()?;
    }
    Ok(sessions)
}

fn check_settings(repo: &Repo, mistake: Option<anyhow::Error>, unapproved: &[&str]) -> Result<()> {
    mistake.map_or(Ok(()), Err)?;
    if let Some(notice) = approval_notice(unapproved) {
        repo.caller.warn(notice);
    }
    Ok(())
}

/// For hooks, prompts and completions: nothing is repaired, no lock is awaited, and nobody is told.
pub fn quietly(location: Location) -> Result<Repo> {
    repository(location, &Caller::unattended())
}
