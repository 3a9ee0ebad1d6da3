//! The watcher: a daemon that knows what changed, and takes a checkpoint when edits have settled.
//!
//! `coverage` keeps directories watched and turns their events into the `journal`; `daemon`
//! answers from it. The client that snapshots use is [`crate::engine::snapshot::watcher`].

mod control;
mod coverage;
mod daemon;
mod fsmonitor;
mod ignores;
mod journal;
mod pace;
mod service;
mod settled;
mod upgrade;

pub use crate::engine::snapshot::watcher::WatcherStatus;
pub use control::{is_running, keep_on, last_failure, start, start_if_wanted, status, status_once_started, stop};
pub use daemon::{Lifetime, run};
pub use fsmonitor::answer_git;
pub use service::{installed_services, launchd_agent, systemd_unit};
pub use settled::{checkpoint_giving_way, take_settled_checkpoint};
