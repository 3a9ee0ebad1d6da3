//! Keeping what is stored within bounds, and removing it on request.
//!
//! `prune` decides by age (`schedule`) and by size (`budget`), drops records from their timelines,
//! and then tidies the object store (`pack`, `collect`). The content of files may be the user's as
//! well, so only git ever deletes that.

mod background;
mod budget;
mod children;
mod collect;
mod edit;
mod expired;
mod forget;
mod graph;
mod held;
mod ledger;
mod needs;
mod objects;
mod pack;
mod prune;
mod schedule;
mod strip;
mod usage;

pub use background::run_unattended;
pub use edit::lock_worktree;
pub use forget::{ForgottenPaths, forget_paths, forget_session};
pub use ledger::{Ledger, last_failure};
pub use prune::{PruneOptions, Pruned, prune};
pub use schedule::Schedule;
pub use usage::disk_usage;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

fn days(count: u32) -> i64 {
    i64::from(count) * DAY
}
