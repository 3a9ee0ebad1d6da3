//! What every test binary shares: a hermetic sandbox, repositories in it, and ways to look at them.
//!
//! Include it with `#[path = "../support/mod.rs"] mod support;`.

// Each test binary uses a different part.
#![allow(dead_code, unused_imports)]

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
