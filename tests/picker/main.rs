//! What only a terminal shows: `git rewind -i` and the progress bar.

#[path = "../support/mod.rs"]
mod support;

mod picking;
mod progress;
