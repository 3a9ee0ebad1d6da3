//! What the archive does not hold itself is moved beside the session's record instead of being deleted: submodules
//! and nested repositories, which have their own records in them, unreadable files, and the worktree's own config.
//!
//! ```text
//! kept/<archive id>/files/<path>
//! kept/<archive id>/git/<name>
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::linked::LinkedWorktree;
use crate::base::files;
use crate::base::{BytePath, as_path, shown};
use crate::engine::children::repositories_in;
use crate::engine::store::Record;
use crate::features::session::{Session, Sessions};
use crate::git::{Git, nul_separated};

/// These decide which files a checkout writes.
const CHECKOUT_SETTINGS: [&str; 2] = ["config.worktree", "info/sparse-checkout"];
/// The repositories of the worktree's submodules.
const MODULES: &str = "modules";
/// How far into an ignored directory a repository is looked for.
const SEARCH_DEPTH: usize = 2;

pub fn holds_repository(root: &Path, path: &BytePath) -> bool {
    !repositories_in(root, path, SEARCH_DEPTH, usize::MAX).is_empty()
}

/// False only for a repository that is clean and whose commits are all on a remote.
pub fn holds_work(path: &Path) -> bool {
    let is_silent = |arguments: &[&str]| Git::plumbing(path).args(arguments).output().is_ok_and(|said| said.is_empty());
    !(files::exists(&path.join(".git"))
        && is_silent(&["status", "--porcelain", "--untracked-files=normal"])
        && is_silent(&["rev-list", "-1", "--all", "--not", "--remotes"]))
}

impl Sessions {
    pub fn kept_directory(&self, session: &Session, archive: &Record) -> PathBuf {
        self.store().directory(&session.id).join("kept").join(&archive.id)
    }

    /// `files` is where the worktree's directory is now. Safe to repeat.
    pub fn move_aside(&self, session: &Session, archive: &Record, files: &Path, git_dir: Option<&Path>) -> Result<()> {
        let kept = self.kept_directory(session, archive);
        let move_of = |path: &BytePath| (files.join(path.as_path()), kept.join("files").join(path.as_path()));
        let mut moves: Vec<_> = archive.kept_paths().iter().map(move_of).collect();
        for name in CHECKOUT_SETTINGS.into_iter().chain([MODULES]) {
            moves.extend(git_dir.map(|git_dir| (git_dir.join(name), kept.join("git").join(name))));
        }
        moves
            .iter()
            .filter(|(from, to)| files::exists(from) && !files::exists(to))
            .try_for_each(|(from, to)| files::relocate(from, to))
    }

    /// Replaces the sparse checkout that git passed on from the caller's worktree with the session's own.
    pub fn return_checkout_settings(&self, session: &Session, archive: &Record, linked: &LinkedWorktree) -> Result<()> {
        for name in CHECKOUT_SETTINGS {
            let file = linked.git_dir.join(name);
            match fs::read(self.kept_directory(session, archive).join("git").join(name)) {
                Ok(content) => self.home.scratch()?.replace(&file, &content, false)?,
                Err(_) if !self.home.is_sparse() || name == CHECKOUT_SETTINGS[0] => files::remove(&file)?,
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Moves it all back. What finds its place taken stays, and is named. Safe to repeat.
    pub fn return_kept(&self, session: &Session, linked: &LinkedWorktree) -> Result<()> {
        if !linked.is_on_disk() || !self.store().directory(&session.id).join("kept").exists() {
            return Ok(());
        }
        let Some(archive) = &self.archive_of(session)? else { return Ok(()) };
        let kept = self.kept_directory(session, archive);
        let paths = archive.kept_paths().into_iter().map(|path| (kept.join("files"), &linked.root, path));
        let mut is_all_back = true;
        for (from, root, path) in [(kept.join("git"), &linked.git_dir, MODULES.into())].into_iter().chain(paths) {
            let (from, to) = (from.join(path.as_path()), root.join(path.as_path()));
            if !files::exists(&from) {
                continue;
            }
            // A checkout leaves an empty directory for each submodule.
            let _ = fs::remove_dir(&to);
            if files::is_vacant(root, &path) {
                files::relocate(&from, &to)?;
                relink_submodule(&to, &linked.git_dir)?;
            } else {
                self.warn(format!("something else is at {path} now; the session's own stays in {}", shown(&from)));
                is_all_back = false;
            }
        }
        if is_all_back { files::remove(&kept) } else { Ok(()) }
    }
}

/// Git may have given the worktree's git directory another name than it had before.
fn relink_submodule(root: &Path, git_dir: &Path) -> Result<()> {
    use bstr::ByteSlice;
    let dot_git = root.join(".git");
    let Ok(link) = fs::read(&dot_git) else { return Ok(()) };
    let Some((_, module)) = link.rsplit_once_str("/worktrees/").and_then(|(_, rest)| rest.split_once_str("/modules/"))
    else {
        return Ok(());
    };
    if crate::git::Location::at(root).is_some_and(|found| found.git_dir.starts_with(git_dir)) {
        return Ok(());
    }
    fs::write(&dot_git, [b"gitdir: ", &shown(&git_dir.join(MODULES))[..], b"/", module].concat())?;
    let entries = Git::plumbing(root).args(["ls-files", "-z", "--stage"]).outcome()?.stdout;
    let nested = nul_separated(&entries).filter(|entry| entry.starts_with(b"160000 "));
    nested
        .filter_map(|entry| entry.split_once_str("\t"))
        .try_for_each(|(_, path)| relink_submodule(&root.join(as_path(path)), git_dir))
}
