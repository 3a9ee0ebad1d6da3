//! Versions of files outside the worktree. They can be anyone's secrets, so they are held where only this user
//! can read them, and never enter git's objects.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use rustix::fs::CWD;
use serde::{Deserialize, Serialize};

use super::held_path;
use crate::base::{BytePath, atomic, if_present, size};
use crate::engine::snapshot::open_regular;
use crate::git::{ObjectKind, Repo};

const LARGEST: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutsideFile {
    /// Absolute.
    pub path: BytePath,
    /// `None` if there was no file.
    pub version: Option<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Of the held copy. It follows from the content.
    pub name: String,
    mode: u32,
}

impl OutsideFile {
    /// The file as it is now.
    pub fn look(repo: &Repo, path: &BytePath) -> Result<OutsideFile> {
        Ok(OutsideFile { path: path.clone(), version: read(repo, path)?.map(|(version, _)| version) })
    }

    /// The file as it is now, with a held copy.
    pub fn hold(repo: &Repo, path: &BytePath) -> Result<OutsideFile> {
        let found = read(repo, path)?;
        if let Some((version, content)) = found.as_ref().filter(|(version, _)| !version.is_held(repo)) {
            let scratch = repo.scratch()?;
            scratch.move_to(atomic::stage(scratch.file(0o600)?, content, true)?, &held_path(repo, &version.name))?;
        }
        Ok(OutsideFile { path: path.clone(), version: found.map(|(version, _)| version) })
    }

    /// Makes the file this version again.
    pub fn put_back(&self, repo: &Repo) -> Result<()> {
        let path = self.path.as_path();
        let Some(version) = &self.version else { return Ok(if_present(fs::remove_file(path)).map(drop)?) };
        let content = fs::read(held_path(repo, &version.name)).context("its copy is no longer held")?;
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        Ok(atomic::write(path, &content, Some(Permissions::from_mode(version.mode)))?)
    }
}

impl Version {
    pub fn is_held(&self, repo: &Repo) -> bool {
        !self.name.contains('/') && held_path(repo, &self.name).is_file()
    }
}

fn read(repo: &Repo, path: &BytePath) -> Result<Option<(Version, Vec<u8>)>> {
    let Some((mut file, stat)) = if_present(open_regular(CWD, path.as_path()))? else { return Ok(None) };
    ensure!(stat.size <= LARGEST, "it is over {}", size(LARGEST));
    let mut content = Vec::new();
    std::io::Read::read_to_end(&mut file, &mut content)?;
    let name = format!("outside-{}", repo.hash(ObjectKind::Blob, &content)?);
    Ok(Some((Version { name, mode: stat.mode & 0o777 }, content)))
}
