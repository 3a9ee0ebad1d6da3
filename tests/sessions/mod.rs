//! `git session-worktree`: the real executable against real git.

mod add;
mod checkout;
mod common;
mod interruption;
mod layouts;
mod list;
mod merge;
mod prune;
mod ready;
mod records;
mod remove;
mod shell;
