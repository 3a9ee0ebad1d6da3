//! Pushing, fetching, exporting and importing milestones.

#[path = "../support/mod.rs"]
mod support;

mod bundles;
mod common;
mod remotes;
mod rewrites;
mod untracked;
mod untrusted;
