//! Opening the current repository for a person, who sees warnings and progress as they come.

use anyhow::Result;

use super::{output, progress_bar};
use crate::base::{Access, Caller, Notice};
use crate::engine::workspace::Workspace;
use crate::features::session::Sessions;
use crate::git::{Location, Repo};
use crate::ops::open;

pub fn worktree() -> Result<Workspace> {
    worktree_for(false)
}

/// A dry run only reports an interrupted restore.
pub fn worktree_for(dry_run: bool) -> Result<Workspace> {
    open::worktree(repository(if dry_run { Access::Read } else { Access::Write })?)
}

pub fn sessions_for(dry_run: bool) -> Result<Sessions> {
    open::sessions_from(repository(if dry_run { Access::Read } else { Access::Write })?)
}

pub fn sessions() -> Result<Sessions> {
    sessions_for(false)
}

pub fn repository(access: Access) -> Result<Repo> {
    repository_at(Location::from_environment()?, access)
}

pub fn repository_at(location: Location, access: Access) -> Result<Repo> {
    let caller = Caller::new(access, |notice| match notice {
        Notice::Warning(message) => output::warn(output::spelled(&message)),
        Notice::Done(message) => output::say(output::spelled(&message)),
    });
    progress_bar::start(&caller);
    open::repository(location, &caller).inspect(output::use_config)
}
