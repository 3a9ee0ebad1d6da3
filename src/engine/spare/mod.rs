//! Spare copies of the files that a snapshot leaves out: the ignored and the oversized.
//!
//! Nobody can tell from its arguments which of them a git command will destroy, so all are kept while it
//! runs, outside git's object store:
//!
//! 1. `selection` lists what fits the budget, and `copies` keeps it. A copy serves again while its file
//!    is unchanged.
//! 2. When git has ended, the `observer` finds out which files are no longer the ones that were kept.
//! 3. Our next run moves those into the command's checkpoint (`settling`).

mod copies;
mod crowded;
pub mod large;
pub mod listing;
mod observer;
mod selection;
mod settling;
mod step;

use std::path::PathBuf;

pub use copies::{discard_copies, keep, room_taken};
pub use observer::{OBSERVER_FLAG, Observer, observe};
pub use selection::{Forecast, Selection, obstacle_to};
pub use settling::settle;

use crate::base::BytePath;
use crate::git::Repo;

const COPIES: &str = "copies";

/// Only this user may enter it. All worktrees share it, because a command can remove a worktree.
fn directory(repo: &Repo) -> PathBuf {
    repo.location.shared_state_dir().join(format!("spare-{}", rustix::process::geteuid().as_raw()))
}

/// Has a file for each command whose copies have not been settled.
fn steps_directory(repo: &Repo) -> PathBuf {
    directory(repo).join("steps")
}

/// Has a directory for each worktree.
fn copies_directory(repo: &Repo) -> PathBuf {
    directory(repo).join(COPIES)
}

/// The name of this worktree's directory of copies.
fn worktree_key(repo: &Repo) -> String {
    let root = BytePath::from(repo.location.work_dir.as_deref().unwrap_or(&repo.location.git_dir));
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&root))
}
