//! `git session-worktree`: the real executable against real git.

mod activity;
mod add;
mod checkout;
mod common;
mod conflicts;
mod forking;
mod interruption;
mod landing_again;
mod layouts;
mod list;
mod merge;
mod moving;
mod prune;
mod ready;
mod records;
mod remove;
mod shell;
mod taking_back;
mod verify;
