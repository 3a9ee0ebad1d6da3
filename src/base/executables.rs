//! Finding this package's executables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::Fault;

pub const MILESTONE: &str = "git-milestone";
pub const REWIND: &str = "git-rewind";
pub const SESSION_WORKTREE: &str = "git-session-worktree";
/// Only this one has the code for backups, so that the others start no slower for it.
pub const VAULT: &str = "git-milestone-vault";
pub const ALL: [&str; 4] = [MILESTONE, VAULT, REWIND, SESSION_WORKTREE];

/// As the first argument, these make `git-milestone` do the work of a launcher. An older release refuses them,
/// so a half-upgraded directory never runs the wrong command.
pub const AS_REWIND: &str = "--as-git-rewind";
pub const AS_SESSION_WORKTREE: &str = "--as-git-session-worktree";

/// What follows the command's name, as the user typed it.
pub fn arguments() -> impl Iterator<Item = OsString> {
    let mut words = std::env::args_os().skip(1).peekable();
    words.next_if(|word| word == AS_REWIND || word == AS_SESSION_WORKTREE);
    words
}

/// The one beside the running program, or else the one on `PATH`.
pub fn find(name: &str) -> Result<PathBuf> {
    // macOS gives the link through which the program was started.
    let running = std::env::current_exe().map(|running| running.canonicalize().unwrap_or(running));
    let beside_us = running.map(|running| running.with_file_name(name));
    let found = beside_us.ok().filter(|path| path.is_file()).map_or_else(|| which::which(name), Ok);
    found.with_context(|| format!("cannot find {name}"))
}

/// The path of `git-milestone` that still works after an upgrade: a package manager's link on `PATH`
/// outlives the versioned directory that it points into.
pub fn lasting_path() -> Result<PathBuf> {
    let real = find(MILESTONE)?.canonicalize()?;
    let leads_there = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == real);
    let on_path = which::which_all(MILESTONE).into_iter().flatten().filter(|path| path.is_absolute());
    let link = on_path.chain(homebrew_links(&real)).find(leads_there);
    Ok(link.unwrap_or(real))
}

/// The links to `<prefix>/Cellar/<formula>/<version>/bin/git-milestone`. A service's `PATH` has neither.
fn homebrew_links(real: &Path) -> Vec<PathBuf> {
    let Some(formula) = real.ancestors().nth(3) else { return Vec::new() };
    let prefix = formula.parent().filter(|cellar| cellar.ends_with("Cellar")).and_then(Path::parent);
    let opt = Path::new("opt").join(formula.file_name().unwrap_or_default()).join("bin");
    prefix.into_iter().flat_map(|prefix| [Path::new("bin"), &opt].map(|bin| prefix.join(bin).join(MILESTONE))).collect()
}

pub fn is_this_copy(milestone: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().ok();
    real(milestone).is_some_and(|path| find(MILESTONE).is_ok_and(|ours| real(&ours) == Some(path)))
}

/// The `git-milestone` that git runs, if that is another copy.
pub fn shadowing_copy() -> Option<PathBuf> {
    which::which(MILESTONE).ok().filter(|first| !is_this_copy(first))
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
