//! Pushing, fetching, exporting and importing milestones.

mod bundles;
mod common;
mod remotes;
mod rewrites;
mod untracked;
mod untrusted;
