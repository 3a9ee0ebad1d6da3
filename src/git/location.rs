//! Where a repository's parts are, found without opening it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::{Fault, words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    /// The worktree's root, before `core.worktree` and `core.bare` have their say.
    pub work_dir: Option<PathBuf>,
    /// The root was named outright, so the config has no say.
    pub(super) work_dir_is_explicit: bool,
}

impl Location {
    /// The repository that git would use here, honouring `GIT_DIR` and `GIT_WORK_TREE`.
    pub fn from_environment() -> Result<Location> {
        let here = env::current_dir().map_err(|error| {
            Fault::Failed
                .error(format!("cannot read the current directory: {error}"), "change into a directory that exists")
        })?;
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(|value| here.join(value));
        let mut location = match variable("GIT_DIR") {
            None => Location::discover(&here)?,
            Some(git_dir) => {
                let named =
                    Location::of_git_dir(&git_dir, Some(here.clone())).ok_or_else(|| not_a_repository(&git_dir))?;
                // A hook inherits GIT_DIR and may have changed into a subdirectory since.
                Location::discover(&here).ok().filter(|found| found.git_dir == named.git_dir).unwrap_or(named)
            }
        };
        if let Some(work_dir) = variable("GIT_WORK_TREE") {
            let root = work_dir.canonicalize().with_context(|| format!("cannot open {}", work_dir.display()))?;
            location = location.with_work_dir(root);
        }
        Ok(location)
    }

    /// The repository around `directory`, whatever `GIT_DIR` says.
    pub fn discover(directory: &Path) -> Result<Location> {
        let options = gix::discover::upwards::Options {
            match_ceiling_dir_or_error: false,
            cross_fs: super::config::is_variable_true("GIT_DISCOVERY_ACROSS_FILESYSTEM"),
            ..Default::default()
        };
        let (found, _) = gix::discover::upwards_opts(directory, options.apply_environment())
            .map_err(|_| not_a_repository(directory))?;
        let (git_dir, work_dir) = found.into_repository_and_work_tree_directories();
        Location::of_git_dir(&git_dir, work_dir.and_then(|root| root.canonicalize().ok()))
            .ok_or_else(|| not_a_repository(directory))
    }

    /// The repository whose worktree has its root at exactly `root`.
    pub fn at(root: &Path) -> Option<Location> {
        Location::of_git_dir(&root.join(".git"), Some(root.to_owned()))
    }

    /// `path` is a git directory or a `.git` file that points to one.
    pub fn of_git_dir(path: &Path, work_dir: Option<PathBuf>) -> Option<Location> {
        let git_dir = if path.is_file() { gix::discover::path::from_gitdir_file(path).ok()? } else { path.to_owned() };
        let git_dir = git_dir.canonicalize().ok().filter(|git_dir| git_dir.join("HEAD").exists())?;
        let common_dir = match gix::discover::path::from_plain_file(&git_dir.join("commondir")) {
            Some(relative) => git_dir.join(relative.ok()?).canonicalize().ok()?,
            None => git_dir.clone(),
        };
        Some(Location { git_dir, common_dir, work_dir, work_dir_is_explicit: false })
    }

    pub fn with_work_dir(self, root: PathBuf) -> Location {
        Location { work_dir: Some(root), work_dir_is_explicit: true, ..self }
    }

    pub(super) fn directory_to_run_in(&self) -> &Path {
        self.work_dir.as_ref().unwrap_or(&self.git_dir)
    }

    /// The git directory through the symlinks that the user came by. `includeIf "gitdir:"` matches that too.
    pub(super) fn git_dir_as_typed(&self) -> PathBuf {
        let git_dir = env::var_os("GIT_DIR").unwrap_or_else(|| ".git".into());
        let typed = Path::new(&env::var_os("PWD").unwrap_or_default()).join(git_dir);
        let is_same = || typed.is_absolute() && typed.canonicalize().is_ok_and(|real| real == self.git_dir);
        if typed != self.git_dir && is_same() { typed } else { self.git_dir.clone() }
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether the root is a directory that does not itself lead to this git directory, as with `--work-tree`.
    pub fn is_borrowed_worktree(&self) -> bool {
        let leads_here = |root: &Path| {
            self.git_dir == root.join(".git") || Location::at(root).is_some_and(|found| found.git_dir == self.git_dir)
        };
        self.work_dir.as_deref().is_some_and(|root| !leads_here(root))
    }

    /// Whether the git directory's place says which worktree it belongs to.
    pub fn has_usual_worktree(&self) -> bool {
        self.is_linked_worktree() || self.git_dir.ends_with(".git")
    }

    /// Where git last saw a linked worktree.
    pub fn linked_root(&self) -> Option<PathBuf> {
        let link = std::fs::read(self.git_dir.join("gitdir")).ok()?;
        Some(self.git_dir.join(crate::base::as_path(link.trim_ascii_end())).parent()?.to_owned())
    }

    /// Our state that all worktrees share.
    pub fn shared_state_dir(&self) -> PathBuf {
        self.common_dir.join("milestones")
    }

    /// Our state that belongs to this worktree and goes with it.
    pub fn worktree_state_dir(&self) -> PathBuf {
        self.git_dir.join("milestones")
    }
}

fn not_a_repository(directory: &Path) -> anyhow::Error {
    Fault::NotFound.error(
        format!("not a git repository: {}", directory.display()),
        words("change into a repository, or create one here with: ").command("milestone init"),
    )
}
