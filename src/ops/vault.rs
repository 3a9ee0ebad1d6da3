//! Turning the vault on and off.

use std::sync::Arc;

use anyhow::Result;

use crate::base::Caller;
use crate::engine::backups::{Enrolment, Vaults};
use crate::features::vault::{Opened, VaultChoice, create_or_join};
use crate::git::Repo;

/// For every repository if `is_global`, and else for `repo`.
pub fn turn_on(choice: &VaultChoice, repo: Option<&Repo>, is_global: bool, caller: &Arc<Caller>) -> Result<Opened> {
    let project = repo.map(|repo| repo.root().unwrap_or(&repo.location.common_dir));
    let opened = create_or_join(choice, project, caller)?;
    let name = opened.vault.known.name();
    Vaults::change(|vaults| {
        vaults.remember(opened.vault.known.clone());
        vaults.global = if is_global { Some(name.clone()) } else { vaults.global.take() };
    })?;
    if let Some(repo) = repo.filter(|_| !is_global) {
        Enrolment::change(repo, |enrolment| (enrolment.vault, enrolment.off) = (Some(name), false))?;
    }
    Ok(opened)
}

/// For one repository, or else for those that the global vault covers. The backups stay.
pub fn turn_off(repo: Option<&Repo>) -> Result<()> {
    match repo {
        Some(repo) => Enrolment::change(repo, |enrolment| (enrolment.vault, enrolment.off) = (None, true)).map(drop),
        None if Vaults::load()?.global.is_none() => Ok(()),
        None => Vaults::change(|vaults| vaults.global = None),
    }
}
