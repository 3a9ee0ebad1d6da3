//! What git settles before it reads the rest of its config: the repository's format, where its
//! worktree is, and whether its owner may be trusted.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gix::hash::Kind;

use super::config::Config;
use super::{Git, Location};
use crate::base::as_path;

/// The repository's own config files, without what they include.
pub struct Setup(Vec<(PathBuf, Config)>);

impl Setup {
    pub fn read(location: &Location) -> Result<Setup> {
        let read = |path: PathBuf| Config::of_file(&path).map(|config| (path, config));
        let mut setup = Setup(vec![read(location.common_dir.join("config"))?]);
        if setup.shared().boolean("extensions.worktreeConfig") == Some(true) {
            setup.0.push(read(location.git_dir.join("config.worktree"))?);
        }
        Ok(setup)
    }

    fn shared(&self) -> &Config {
        &self.0[0].1
    }

    pub fn hash(&self) -> Result<Kind> {
        let version = self.shared().value("core.repositoryFormatVersion");
        if let Some(version) = version.filter(|version| version.lossy().parse::<u32>().is_ok_and(|number| number > 1)) {
            bail!("its format, version {version}, is newer than this program");
        }
        match self.shared().value("extensions.objectFormat") {
            Some(name) if &**name == b"sha256" => Ok(Kind::Sha256),
            Some(name) if &**name != b"sha1" => bail!("its hash function, {name}, is unknown"),
            _ => Ok(Kind::Sha1),
        }
    }

    /// Whether refs are plain files in the git directory, and not in reftable or somewhere else.
    pub fn has_plain_refs(&self) -> bool {
        env::var_os("GIT_REFERENCE_BACKEND").is_none()
            && self.shared().value("extensions.refStorage").is_none_or(|storage| &**storage == b"files")
    }

    /// The location after `core.bare` and `core.worktree` have had their say.
    pub fn apply_to(&self, mut location: Location) -> Location {
        let last = |key| self.0.iter().rev().find_map(|(_, config)| config.last(key));
        if !location.work_dir_is_explicit && !location.is_linked_worktree() {
            if last("core.bare").and_then(|entry| entry.boolean()) == Some(true) {
                location.work_dir = None;
            } else if let Some(root) = last("core.worktree").and_then(|entry| entry.value.as_ref()) {
                location.work_dir = location.git_dir.join(root.as_path()).canonicalize().ok();
            }
        }
        location
    }

    pub fn whole_config(&self, location: &Location) -> Result<Config> {
        Config::load(Some(location), &self.0)
    }
}

/// Another user's config could make us run any command. `found` is from before [`Setup::apply_to`].
pub fn check_trust(found: &Location, config: &Config) -> Result<()> {
    let is_ours = |path: &Path| gix::sec::identity::is_path_owned_by_current_user(path).unwrap_or(false);
    let place = found.work_dir.as_deref().filter(|root| root.join(".git").exists()).unwrap_or(&found.git_dir);
    if is_ours(&found.git_dir) && is_ours(place) {
        return Ok(());
    }
    let listed = config.all("safe.directory").filter(|entry| !entry.is_local).rev();
    // An empty value takes back the ones before it.
    let mut listed = listed.map_while(|entry| entry.value.as_ref().filter(|value| !value.is_empty()));
    let is_trusted =
        listed.any(|value| &**value == b"*" || value.as_path() == place) || is_trusted_by_git(found, place);
    ensure!(is_trusted, "it belongs to another user");
    Ok(())
}

fn is_trusted_by_git(location: &Location, place: &Path) -> bool {
    let is_this = |git_dir: &Path| Location::of_git_dir(git_dir, None).is_some_and(|it| it.git_dir == location.git_dir);
    // Git checks only a repository that it finds by itself.
    env::var_os("GIT_DIR").is_some_and(|named| is_this(Path::new(&named)))
        || (Git::as_user(place).args(["rev-parse", "--absolute-git-dir"]).output())
            .is_ok_and(|printed| is_this(as_path(printed.trim_ascii_end())))
}
