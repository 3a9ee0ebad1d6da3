//! The guard, as git calls it.

mod commands;
mod differential;
mod dotfiles;
mod everywhere;
mod failures;
pub mod helpers;
mod ignored;
mod install;
mod pre_hooks;
mod status;
mod steps;
mod worktrees;
