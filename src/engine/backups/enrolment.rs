//! Whether one repository is backed up, and into which vault.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{KnownVault, Standing, Vaults, read, to_text};
use crate::base::files::base_directory;
use crate::git::Repo;

/// It lies in the git directory, so it moves with the repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Enrolment {
    /// Random. It tells this repository from a later one at the same path.
    pub id: String,
    /// The name of the vault that it was turned on for.
    pub vault: Option<String>,
    #[serde(default)]
    pub off: bool,
}

fn file(git_dir: &Path) -> PathBuf {
    git_dir.join("milestones/vault.toml")
}

impl Enrolment {
    pub fn of(git_dir: &Path) -> Result<Option<Enrolment>> {
        read(&file(git_dir))
    }

    /// Whether the folder was copied from a repository that is still in its place.
    pub fn is_of_copy(&self, git_dir: &Path) -> bool {
        let same: Vec<_> = Standing::all().into_iter().filter(|standing| standing.id == self.id).collect();
        same.iter().all(|standing| standing.git_dir.as_path() != git_dir) && same.iter().any(Standing::is_in_place)
    }

    /// The repository's id. A copy gets one of its own, because its work goes another way from now on.
    pub fn own_id(repo: &Repo) -> Result<String> {
        let git_dir = &repo.location.common_dir;
        let own = Enrolment::of(git_dir)?.filter(|enrolment| !enrolment.is_of_copy(git_dir));
        Ok(own.map_or_else(|| Enrolment::change(repo, |enrolment| enrolment.id.clear()), Ok)?.id)
    }

    /// Makes one if there is none. An empty id is replaced by a new one.
    pub fn change(repo: &Repo, change: impl FnOnce(&mut Enrolment)) -> Result<Enrolment> {
        let (git_dir, _lock) = (&repo.location.common_dir, repo.lock_refs()?);
        let mut enrolment = Enrolment::of(git_dir)?.unwrap_or_default();
        change(&mut enrolment);
        if enrolment.id.is_empty() {
            enrolment.id = uuid::Uuid::new_v4().simple().to_string();
        }
        repo.scratch()?.replace(&file(git_dir), to_text(&enrolment)?.as_bytes(), true)?;
        Ok(enrolment)
    }
}

pub enum Coverage<'v> {
    Own(&'v KnownVault),
    Global(&'v KnownVault),
    /// The global vault leaves it out.
    Temporary,
    Off,
}

impl<'v> Coverage<'v> {
    pub fn vault(&self) -> Option<&'v KnownVault> {
        match self {
            Coverage::Own(vault) | Coverage::Global(vault) => Some(vault),
            Coverage::Temporary | Coverage::Off => None,
        }
    }
}

pub fn coverage<'v>(vaults: &'v Vaults, git_dir: &Path) -> Result<Coverage<'v>> {
    let Enrolment { vault, off, .. } = Enrolment::of(git_dir)?.unwrap_or_default();
    Ok(match (vault.and_then(|name| vaults.named(&name)), vaults.global()) {
        _ if off => Coverage::Off,
        (Some(own), _) => Coverage::Own(own),
        (None, Some(_)) if is_temporary(git_dir) => Coverage::Temporary,
        (None, Some(global)) => Coverage::Global(global),
        (None, None) => Coverage::Off,
    })
}

/// In the user's cache, or in a temporary directory and not at home.
fn is_temporary(git_dir: &Path) -> bool {
    let is_in = |place: &Path| place.canonicalize().is_ok_and(|place| git_dir.starts_with(place));
    let mut temporary = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from).into_iter().chain([std::env::temp_dir()]);
    base_directory("XDG_CACHE_HOME", ".cache").is_some_and(|cache| is_in(&cache))
        || (temporary.any(|place| is_in(&place)) && !std::env::home_dir().is_some_and(|home| is_in(&home)))
}
