//! What the tests share: a hermetic sandbox, repositories in it, and ways to look at them.

mod command;
#[cfg(target_os = "linux")]
mod folding;
mod inheritance;
mod placeholders;
mod repo;
mod sandbox;
mod skipping;
mod state;
mod terminal;

pub use command::{Cmd, Output, Running, wait_until};
pub use placeholders::Placeholders;
pub use repo::{Repo, text};
pub use rustix::process::Signal;
pub use sandbox::{Sandbox, git_at_least, is_rerun};
pub use skipping::{REQUIRE_TOOLS, has_tool, skip, skip_for_missing};
#[cfg(target_os = "linux")]
pub use state::Files;
pub use state::{Entry, State, files_under};
pub use terminal::{Terminal, keys};
