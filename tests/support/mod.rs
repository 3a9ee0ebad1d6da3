//! What the tests share: a hermetic sandbox, repositories in it, and ways to look at them.

mod command;
mod repo;
mod sandbox;
mod state;
mod terminal;

pub use command::{Cmd, Output, Running, wait_until};
pub use repo::{Repo, text};
pub use rustix::process::Signal;
pub use sandbox::{Sandbox, git_at_least, has_program, skip};
pub use state::{Entry, Files, State, files_under};
pub use terminal::{Terminal, keys};
