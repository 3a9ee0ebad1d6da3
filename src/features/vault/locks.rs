//! Keeping out of the way of stock restic, and of our own pruning on this machine.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, FixedOffset, TimeDelta, Utc};
use serde::Deserialize;

use super::connection::Vault;
use super::gate::OFFERED_AS;
use crate::base::files::files_in;
use crate::base::{Fault, Unit, printable};
use crate::engine::backups::StateFolder;

/// Restic renews its lock more often than this, and itself takes an older one for a dead program's.
const STALE_AFTER: TimeDelta = TimeDelta::minutes(30);
const SERVER_WAIT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct ResticLock {
    time: DateTime<FixedOffset>,
    exclusive: bool,
    #[serde(default)]
    hostname: String,
}

impl Vault {
    /// What this machine notes about the vault.
    pub(super) fn state_folder(&self) -> Result<StateFolder> {
        StateFolder::of(Path::new(&self.known.name()))
    }

    /// Waits for our own processes, and fails while restic is in the way. Pruning needs the vault `to_itself`.
    pub(super) fn lock(&self, to_itself: bool) -> Result<File> {
        let file = self.state_folder()?.work_lock()?;
        let waiting = self.connection.caller.progress.begin("Waiting for the vault", Unit::Files, None);
        if to_itself { file.lock() } else { file.lock_shared() }?;
        drop(waiting);
        let is_in_the_way =
            |lock: &ResticLock| (lock.exclusive || to_itself) && Utc::now() - lock.time.to_utc() < STALE_AFTER;
        match self.restic_locks().find(is_in_the_way) {
            None => Ok(file),
            Some(lock) => Err(Fault::Conflict.error(
                format!("the vault at {} is locked by restic on {}", self.known.shown(), printable(&lock.hostname)),
                "wait until it has finished; if it is no longer running, run restic unlock",
            )),
        }
    }

    /// A vault that cannot be reached has none. The next step says so.
    fn restic_locks(&self) -> impl Iterator<Item = ResticLock> {
        let location = &self.known.location;
        let files = match (location.strip_prefix("rest:"), location.strip_prefix("rclone:")) {
            (Some(url), _) => from_server(url).unwrap_or_default(),
            (_, Some(remote)) => through_rclone(remote).unwrap_or_default(),
            _ => from_folder(&Path::new(location).join("locks")),
        };
        files.into_iter().filter_map(|content| {
            let id = self.connection.gate.offer(content);
            serde_json::from_slice(&self.store.cat_file(OFFERED_AS, &id.to_hex()).ok()?).ok()
        })
    }
}

fn from_folder(folder: &Path) -> Vec<Vec<u8>> {
    files_in(folder).flat_map(fs::read).collect()
}

fn from_server(url: &str) -> Result<Vec<Vec<u8>>> {
    #[derive(Deserialize)]
    struct Listed {
        name: String,
    }
    let client = reqwest::blocking::Client::builder().timeout(SERVER_WAIT).build()?;
    let get = |name: &str| {
        let request = client.get(format!("{url}locks/{name}")).header("Accept", "application/vnd.x.restic.rest.v2");
        request.send()?.error_for_status()
    };
    let listed: Vec<Listed> = get("")?.json()?;
    Ok(listed.iter().filter_map(|lock| Some(get(&lock.name).ok()?.bytes().ok()?.into())).collect())
}

fn through_rclone(remote: &str) -> Result<Vec<Vec<u8>>> {
    let (copies, slash) = (tempfile::tempdir()?, if remote.ends_with([':', '/']) { "" } else { "/" });
    let mut command = Command::new("rclone");
    command.args(["copy", "--retries=1", "--", &format!("{remote}{slash}locks")]).arg(copies.path());
    command.stdin(Stdio::null()).output()?;
    Ok(from_folder(copies.path()))
}
