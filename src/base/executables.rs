//! Finding this package's executables.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::Fault;

pub const MILESTONE: &str = "git-milestone";
pub const REWIND: &str = "git-rewind";
pub const SESSION_WORKTREE: &str = "git-session-worktree";
/// Only this one has the code for backups, so that the others start no slower for it.
pub const VAULT: &str = "git-milestone-vault";

/// The one beside the running program, or else the one on `PATH`.
pub fn find(name: &str) -> Result<PathBuf> {
    let beside_us = std::env::current_exe().map(|running| running.with_file_name(name));
    let found = beside_us.ok().filter(|path| path.is_file()).map_or_else(|| which::which(name), Ok);
    found.with_context(|| format!("cannot find {name}"))
}

/// The path of `git-milestone` that still works after an upgrade: a package manager's link on `PATH`
/// outlives the versioned directory that it points into.
pub fn lasting_path() -> Result<PathBuf> {
    let real = find(MILESTONE)?.canonicalize()?;
    let leads_there = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == real);
    let on_path = which::which_all(MILESTONE).into_iter().flatten().find(leads_there);
    Ok(on_path.filter(|path| path.is_absolute()).unwrap_or(real))
}

/// `git-milestone` as a shell word that also works on another machine with the same layout.
pub fn shell_word() -> Result<String> {
    let path = lasting_path()?;
    let word = |path: &Path| {
        let text = path.to_str().ok_or_else(|| {
            Fault::Failed.error(format!("{} is not UTF-8", path.display()), "install into another directory")
        })?;
        anyhow::Ok(shell_words::quote(text).into_owned())
    };
    let homes = std::env::home_dir().into_iter().flat_map(|home| [home.canonicalize().ok(), Some(home)]).flatten();
    match homes.filter(|home| home.parent().is_some()).find_map(|home| path.strip_prefix(home).ok()) {
        Some(inside_home) => Ok(format!("~/{}", word(inside_home)?)),
        None => word(&path),
    }
}
