//! The process that makes automatic backups. One runs for a repository only while a checkpoint is not yet backed up.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::Utc;

use super::backup::{back_up, owning_repository};
use super::upkeep::prune_if_due;
use crate::base::{Caller, Fault, trace};
use crate::engine::backups::{Standing, StateFolder};
use crate::engine::workspace::load_settings;
use crate::git::lock_within;

/// Lets the git command finish that the checkpoint was taken for.
const SETTLE: Duration = Duration::from_secs(3);
/// Each wait is twice the one before. After the last, only the next checkpoint brings another try.
const MAX_RETRIES: u32 = 8;
const TICK: Duration = Duration::from_millis(500);

pub fn follow(git_dir: &Path) -> Result<()> {
    let folder = StateFolder::of(git_dir)?;
    // A checkpoint that comes just before the lock is given up starts nobody, so look again afterwards.
    while folder.is_pending() {
        let lock = folder.follower_lock()?;
        // Whoever asks whether there is a follower holds the lock for a moment.
        if !lock_within(&lock, TICK, || {})? || !back_up_while_pending(git_dir, &folder)? {
            break;
        }
    }
    Ok(())
}

/// False if it has given up.
fn back_up_while_pending(git_dir: &Path, folder: &StateFolder) -> Result<bool> {
    let (open, mut failures) = (|| owning_repository(git_dir, &Caller::unattended()), 0);
    while folder.is_pending() {
        let settings = load_settings(&open()?).settings;
        let interval = settings.vault.interval;
        let attempts = Standing::all().into_iter().filter(|standing| standing.git_dir.as_path() == git_dir);
        let last = attempts.filter_map(|standing| standing.last_attempt).max();
        let since = last.and_then(|last| (Utc::now() - last.to_utc()).to_std().ok()).unwrap_or(Duration::MAX);
        let pause = (interval * (1 << failures.max(1) >> 1)).saturating_sub(since).max(SETTLE.min(interval));
        let started = Instant::now();
        while folder.is_pending() && git_dir.exists() && started.elapsed() < pause {
            std::thread::sleep(TICK.min(pause.saturating_sub(started.elapsed())));
        }
        if !folder.is_pending() {
            break;
        }
        match back_up(&open()?) {
            Ok(done) => {
                failures = 0;
                prune_if_due(&done.vault, &settings.retention).unwrap_or_else(|error| trace!("no pruning: {error:#}"));
            }
            // It is off, or left out.
            Err(error) if Fault::of(&error) == Fault::Invalid => folder.clear_pending(),
            Err(_) if !git_dir.exists() => return Ok(false),
            Err(_) => {
                folder.mark_pending()?;
                failures += 1;
            }
        }
        if failures > MAX_RETRIES {
            return Ok(false);
        }
    }
    Ok(true)
}
