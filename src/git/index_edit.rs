//! Changing the real index. Git writes a copy, which replaces the index in one step: gix would drop
//! extensions and could hide an edit made in the same second.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Git, GitLock, IndexEntry, Layer, Mode, Repo};
use crate::base::{BytePath, if_present};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexChange {
    pub path: BytePath,
    pub before: IndexEntry,
    pub after: IndexEntry,
}

/// Holds `index.lock` until it is committed or dropped.
pub struct IndexEdit<'r> {
    repo: &'r Repo,
    directory: TempDir,
    _lock: GitLock,
}

impl<'r> IndexEdit<'r> {
    /// Takes `index.lock`, or fails if git holds it for long.
    pub fn begin(repo: &'r Repo) -> Result<Self> {
        let lock = GitLock::acquire(repo, &repo.index_path(), b"")?;
        let edit = IndexEdit { repo, directory: repo.scratch()?.directory()?, _lock: lock };
        let copy = || {
            // The copy needs the original's time: git distrusts entries that are not older.
            let Some(original) = if_present(fs::metadata(repo.index_path()))? else { return Ok(()) };
            fs::hard_link(repo.index_path(), edit.copy()).or_else(|_| {
                fs::copy(repo.index_path(), edit.copy())?;
                File::options().write(true).open(edit.copy())?.set_modified(original.modified()?)
            })
        };
        copy().context("cannot copy the index")?;
        Ok(edit)
    }

    pub fn apply(&self, changes: &[IndexChange]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let null = self.repo.null_oid();
        let mut lines = Vec::new();
        let mut line = |entry: String, path: &BytePath| lines.extend([entry.as_bytes(), b"\t", path, b"\0"].concat());
        // All removals first, so that a file can take a directory's place.
        for change in changes {
            line(format!("0 {null}"), &change.path);
        }
        for change in changes {
            for (stage, item) in change.after.0[..=Layer::Theirs as usize].iter().enumerate() {
                if let Some(item) = item {
                    line(format!("{} {} {stage}", item.mode.octal(), item.oid), &change.path);
                }
            }
        }
        self.git(&["update-index", "-z", "--index-info"]).input(lines).run()?;

        let having = |layer| changes.iter().filter(move |change| change.after.get(layer).is_some());
        self.add_intents(having(Layer::IntentToAdd).collect())?;
        for (layer, flag) in [(Layer::SkipWorktree, "--skip-worktree"), (Layer::AssumeUnchanged, "--assume-unchanged")]
        {
            if let paths @ [_, ..] = &path_list(having(layer))[..] {
                self.git(&["update-index", flag, "-z", "--stdin"]).input(paths).run()?;
            }
        }
        Ok(())
    }

    /// Only `git add -N` makes such entries, and only for files that exist: it gets stand-ins.
    fn add_intents(&self, changes: Vec<&IndexChange>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let root = self.directory.path().join("intents");
        for change in &changes {
            let path = root.join(change.path.as_path());
            fs::create_dir_all(path.parent().unwrap_or(&root))?;
            match change.after.get(Layer::IntentToAdd).map(|item| item.mode) {
                Some(Mode::Symlink) => std::os::unix::fs::symlink("nowhere", &path)?,
                mode => {
                    let bits = if mode == Some(Mode::Executable) { 0o755 } else { 0o644 };
                    File::create(&path)?.set_permissions(Permissions::from_mode(bits))?;
                }
            }
        }
        let git = self.git(&["add", "-N", "--force", "--sparse"]).on_paths(changes.iter().map(|change| &change.path));
        git.current_dir(&root).env("GIT_WORK_TREE", &root).run()
    }

    /// Lets git notice which files match the index again. Only an optimisation: `git status` does the same.
    pub fn refresh(&self) {
        if self.copy().exists() {
            let _ = self.git(&["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]).run();
        }
    }

    /// Replaces the real index.
    pub fn commit(self) -> Result<()> {
        if !self.copy().exists() {
            return Ok(());
        }
        let copy = tempfile::TempPath::try_from_path(self.copy())?;
        self.repo.scratch()?.move_to(copy, &self.repo.index_path()).context("cannot replace the index")
    }

    fn copy(&self) -> PathBuf {
        self.directory.path().join("index")
    }

    fn git(&self, arguments: &[&str]) -> Git {
        self.repo.git(["-c", "core.fsync=index"]).args(arguments).env("GIT_INDEX_FILE", self.copy()).uninterruptible()
    }
}

fn path_list<'a>(changes: impl Iterator<Item = &'a IndexChange>) -> Vec<u8> {
    changes.flat_map(|change| change.path.iter().copied().chain([0])).collect()
}
