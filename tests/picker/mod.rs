//! What only a terminal shows: `git rewind -i` and the progress bar.

mod picking;
mod progress;
