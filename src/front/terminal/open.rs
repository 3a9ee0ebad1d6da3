//! Opening the current repository for a person, who sees warnings and progress as they come.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::{output, progress_bar};
use crate::base::files::resolve;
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
    open::repository(location, &caller(access)).inspect(output::use_config)
}

pub fn caller(access: Access) -> Arc<Caller> {
    let caller = Caller::new(access, |notice| match notice {
        Notice::Warning(message) => output::warn(output::spelled(&message)),
        Notice::Done(message) => output::say(output::spelled(&message)),
    });
    progress_bar::start(&caller);
    caller
}

/// The shell still knows the path of a directory that was deleted under it.
pub fn directory() -> PathBuf {
    let remembered = || std::env::var_os("PWD").map(|path| resolve(path.as_ref()));
    std::env::current_dir().ok().or_else(remembered).unwrap_or_default()
}
