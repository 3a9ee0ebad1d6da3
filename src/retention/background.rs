//! Upkeep that starts by itself, in a process that nobody waits for.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::ledger::Ledger;
use super::prune::{PruneOptions, prune};
use super::{collect, days, held, pack};
use crate::error::if_present;
use crate::platform::start_in_background;
use crate::repo::{Repo, detached_command};
use crate::session;
use crate::settings::Loaded;
use crate::workspace::Workspace;

const SHORTEST_PAUSE: Duration = Duration::from_secs(5 * 60);
const USUAL_PAUSE: Duration = Duration::from_secs(60 * 60);
/// Up to this many records are not worth thinning.
const FEW_RECORDS: usize = 32;
/// In one of the 256 directories. `git gc --auto` starts at 27.
const MANY_LOOSE_OBJECTS: usize = 8;
const EXECUTABLES: [&str; 3] = ["git-milestone", "git-rewind", "git-session-worktree"];

/// Starts upkeep if it is time. Usually this costs one `stat`. `is_heavy` says that much was just stored.
pub fn start_if_due(workspace: &Workspace, is_heavy: bool) {
    if workspace.settings.retention.automatic {
        // A failure must not fail the checkpoint, and a later one tries again.
        let _ = try_start(workspace, is_heavy);
    }
}

fn try_start(workspace: &Workspace, is_heavy: bool) -> Result<()> {
    let repo = &workspace.repo;
    let stamp = repo.location.shared_state_dir().join("upkeep.stamp");
    let renew = || repo.scratch()?.replace(&stamp, b"", false);
    let Some(found) = if_present(stamp.metadata())? else { return renew() };
    // A stamp from a clock that ran ahead must not put upkeep off.
    let pause = found.modified()?.elapsed().unwrap_or_else(|ahead| ahead.duration());
    if pause < SHORTEST_PAUSE {
        return Ok(());
    }
    let is_urgent = is_heavy || has_many_loose_objects(repo);
    if !is_urgent && pause < USUAL_PAUSE {
        return Ok(());
    }
    renew()?;
    if is_heavy || !is_small(workspace)? {
        let mut command = detached_command(executable()?);
        command.args(["prune", "--unattended"]).current_dir("/").env_remove("GIT_CONFIG_PARAMETERS");
        command.env("GIT_DIR", &repo.location.git_dir).env("GIT_WORK_TREE", repo.root()?);
        start_in_background(command)?;
    }
    Ok(())
}

fn has_many_loose_objects(repo: &Repo) -> bool {
    let sample = fs::read_dir(repo.location.common_dir.join("objects/17"));
    sample.is_ok_and(|mut files| files.nth(MANY_LOOSE_OBJECTS - 1).is_some())
}

fn is_small(workspace: &Workspace) -> Result<bool> {
    let entries = workspace.timelines()?.all_entries()?.take(FEW_RECORDS + 1).collect::<Result<Vec<_>>>()?;
    let limit = chrono::Utc::now().timestamp() - days(workspace.settings.retention.days());
    Ok(entries.len() <= FEW_RECORDS
        && entries.iter().all(|entry| entry.time > limit)
        && held::list(&workspace.repo).is_empty())
}

/// Never the running program unless it is ours: it may be anyone's that uses this library.
fn executable() -> Result<PathBuf> {
    let is_ours = |path: &PathBuf| EXECUTABLES.iter().any(|name| path.ends_with(name));
    let sibling = std::env::current_exe().ok().filter(is_ours).map(|path| path.with_file_name(EXECUTABLES[0]));
    Ok(sibling.filter(|path| path.is_file()).map_or_else(|| which::which(EXECUTABLES[0]), Ok)?)
}

/// What the background process does. With nobody to tell, it notes a failure in the ledger.
pub fn run_unattended(repo: &Repo, loaded: Loaded) -> Result<()> {
    if Ledger::is_in_use(repo) {
        return Ok(());
    }
    let _background = repo.announce_background_work();
    let outcome = match loaded.mistake {
        // The defaults could expire what the mistyped setting was meant to keep.
        Some(mistake) => pack::without_pruning(repo).and(Err(mistake)),
        None => {
            let sessions = session::expire_records(repo, &loaded.settings.session);
            prune(repo, &loaded.settings, PruneOptions { is_unattended: true, ..PruneOptions::default() })
                .and_then(|_| collect::run_gc_if_due(repo))
                .and(sessions.map(drop))
        }
    };
    if let Err(error) = &outcome {
        let mut ledger = Ledger::open(repo)?;
        ledger.content.failure = Some(format!("{error:#}"));
        ledger.save()?;
    }
    outcome
}
