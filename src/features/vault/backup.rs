//! One backup of one repository.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use chrono::Local;

use super::access::open_known;
use super::connection::Vault;
use super::contents::{self, Content, Contents, Item};
use super::manifest::{MANIFEST, NotSaved, UNFINISHED};
use super::upload::Uploaded;
use super::worktrees::{Checkpoints, main_location, root_of};
use crate::base::{Caller, Fault, size, trace, words};
use crate::engine::backups::{Coverage, Enrolment, Standing, StateFolder, Vaults, coverage, owner};
use crate::engine::workspace::load_settings;
use crate::git::{Location, Repo};

const MAX_LISTINGS: u32 = 30;
const MAX_UPLOADS: u32 = 5;
const PAUSE: Duration = Duration::from_millis(20);

pub struct BackedUp {
    pub vault: Vault,
    pub standing: Standing,
    /// The bytes that the vault grew by. 0 if nothing had changed.
    pub added: u64,
    pub not_saved: Vec<NotSaved>,
}

/// The repository that is backed up for a worktree.
pub fn repository_around(location: Location, caller: &Arc<Caller>) -> Result<Repo> {
    // A separate git directory does not say where its worktree is.
    match location.git_dir == owner(&location) && location.work_dir.is_some() {
        true => Repo::open_for(location, caller),
        false => owning_repository(owner(&location), caller),
    }
}

/// The repository of a git directory, as seen from its main worktree.
pub fn owning_repository(git_dir: &Path, caller: &Arc<Caller>) -> Result<Repo> {
    Repo::open_for(main_location(git_dir).with_context(|| format!("{} is gone", git_dir.display()))?, caller)
}

/// The outcome is noted for `status`. Whatever fails, the repository and the earlier backups stay as they are.
pub fn back_up(repo: &Repo) -> Result<BackedUp> {
    let (git_dir, vaults) = (&repo.location.common_dir, Vaults::load()?);
    let (coverage, turn_on) = (coverage(&vaults, git_dir)?, words("to back it up: ").command("milestone vault init"));
    let Some(known) = coverage.vault() else {
        let cause = match coverage {
            Coverage::Temporary => {
                "the global vault leaves this repository out, because it is in a temporary directory"
            }
            _ => "the vault is off for this repository",
        };
        return Err(Fault::Invalid.error(cause, turn_on));
    };
    if git_dir.join(UNFINISHED).exists() {
        let hint = words("finish it with: ").command("milestone vault restore");
        return Err(Fault::Invalid.error("this repository's restore from the vault was interrupted", hint));
    }
    let (folder, limit) = (StateFolder::of(git_dir)?, load_settings(repo).settings.vault.max_size);
    let lock = folder.work_lock()?;
    lock.lock()?;
    let id = Enrolment::own_id(repo)?;
    let (root, git_dir) = (root_of(repo).into(), git_dir.as_path().into());
    let mut standing = Standing { id, vault: known.name(), root, git_dir, ..Standing::default() }.or_stored()?;
    (standing.last_attempt, standing.too_large) = (Some(Local::now().into()), None);

    let (mut unsteady, mut vault) = (HashMap::new(), None);
    let mut run = || {
        let mut overtaken = None;
        for _ in 0..MAX_UPLOADS {
            let (contents, not_saved) = one_moment(repo, &folder, &unsteady)?;
            let bytes = contents.values().map(|item| item.size).sum();
            if bytes > limit && matches!(coverage, Coverage::Global(_)) {
                standing.too_large = Some(bytes);
                let cause = format!(
                    "the global vault leaves this repository out: it has {}, and the limit is {}",
                    size(bytes),
                    size(limit)
                );
                return Err(Fault::Invalid.error(cause, turn_on.clone()));
            }
            let opened = vault.take().map_or_else(|| open_known(known, &repo.caller), Ok)?;
            let _shared = opened.lock(false)?;
            match opened.upload(contents, &standing)? {
                Uploaded::Stored { id, added } => return Ok((opened, id, added, not_saved)),
                Uploaded::Overtaken(failures) => {
                    trace!("the backup starts again: {failures:?}");
                    overtaken =
                        failures.first().map(|(path, error)| format!("cannot read {}: {error}", path.display()));
                    unsteady.extend(failures.into_iter().map(|(path, error)| (path, error.to_string())));
                }
            }
            vault = Some(opened);
        }
        Err(overtaken
            .map_or_else(never_at_rest, |cause| Fault::Failed.error(cause, "fix that, and run the command again")))
    };
    let outcome = run();
    standing.failure =
        outcome.as_ref().err().filter(|_| standing.too_large.is_none()).map(|error| format!("{error:#}"));
    if let Ok((_, id, ..)) = &outcome {
        (standing.last_good, standing.backup) = (standing.last_attempt, Some(id.clone()));
    }
    standing.save()?;
    drop(lock);
    folder.start_follower_if_due(&repo.location.common_dir)?;
    outcome.map(|(vault, _, added, not_saved)| BackedUp { vault, standing, added, not_saved })
}

/// A worktree's files in `unsteady` are left out, each for its reason.
fn one_moment(
    repo: &Repo,
    folder: &StateFolder,
    unsteady: &HashMap<PathBuf, String>,
) -> Result<(Contents, Vec<NotSaved>)> {
    let mut taken = None;
    for attempt in 0..MAX_LISTINGS {
        std::thread::sleep(PAUSE * attempt);
        let mut checkpoints =
            taken.take().filter(Checkpoints::are_current).map_or_else(|| Checkpoints::take(repo), Ok)?;
        folder.clear_pending();
        let list = || contents::of_git_directory(&repo.location.common_dir, &checkpoints.covered);
        let mut contents = list()?;
        if !checkpoints.are_current() || contents != list()? {
            taken = Some(checkpoints);
            continue;
        }
        for (place, path) in std::mem::take(&mut checkpoints.files) {
            match unsteady.get(&path) {
                Some(reason) => checkpoints.leave_out(&path, reason),
                None => contents::add_file(&mut contents, &place, &path),
            }
        }
        let text = toml::to_string(&checkpoints.manifest)?.into_bytes();
        let manifest = Item { mode: 0o600, size: text.len() as u64, modified: None, content: Content::Read(text) };
        contents.insert(MANIFEST.into(), manifest);
        return Ok((contents, checkpoints.manifest.not_saved));
    }
    Err(never_at_rest())
}

fn never_at_rest() -> anyhow::Error {
    Fault::Conflict
        .error("the repository kept changing during the backup", "run the command again when git has finished")
}
