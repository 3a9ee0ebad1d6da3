//! A repository's settings file counts in full only once the user has approved its text.

use std::path::PathBuf;

use anyhow::Result;

use crate::base::settings::{self, Loaded};
use crate::git::{ObjectKind, Repo};

pub fn load_settings(repo: &Repo) -> Loaded {
    settings::load(repo.location.work_dir.as_deref(), |text| approval_file(repo, text).is_ok_and(|path| path.exists()))
}

/// Approves the file as it is now, and returns its text.
pub fn approve_settings(repo: &Repo) -> Result<String> {
    let text = settings::text_to_approve(repo.root()?)?;
    repo.scratch()?.replace(&approval_file(repo, &text)?, b"", false)?;
    Ok(text)
}

fn approval_file(repo: &Repo, text: &str) -> Result<PathBuf> {
    Ok(repo
        .location
        .shared_state_dir()
        .join("approved")
        .join(repo.hash(ObjectKind::Blob, text.as_bytes())?.to_string()))
}
