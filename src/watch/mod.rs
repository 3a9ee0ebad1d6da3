//! The watcher: a daemon that knows what changed, and takes a checkpoint when edits have settled.

use anyhow::Result;

use crate::repo::Location;
use crate::workspace::Workspace;

/// The complete fsmonitor version 2 reply, or `None` for "check everything".
pub fn answer_git(_location: &Location, _token: &[u8]) -> Option<Vec<u8>> {
    None
}

/// Starts the watcher in the background if the settings ask for one here. It does not wait.
pub fn start_if_wanted(_workspace: &Workspace) {}

/// Keeps the watcher running until it is dropped.
pub struct Lease(());

/// Starts the watcher if need be. One that was started here ends with its last lease.
pub fn keep_on(_location: &Location) -> Result<Lease> {
    Ok(Lease(()))
}

/// Stops the watcher and waits until it is gone. False if none was running.
pub fn stop(_location: &Location) -> Result<bool> {
    Ok(false)
}
