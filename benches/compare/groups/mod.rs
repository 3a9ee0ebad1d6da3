//! One module per group. A new group needs only its line in [`ALL`].

mod agents;
mod bisect;
mod checkpoint;
mod cost;
mod guard;
mod restore;
mod retention;
mod sessions;
mod timeline;
mod undo;
mod vault;
mod watcher;

use crate::lab::Lab;
use crate::report::Report;

type Group = fn(&Lab, &mut Report) -> anyhow::Result<()>;

pub const ALL: &[(&str, Group)] = &[
    ("checkpoint", checkpoint::run),
    ("children", checkpoint::run_with_submodules),
    ("restore", restore::run),
    ("timeline", timeline::run),
    ("guard", guard::run),
    ("cost", cost::run),
    ("undo", undo::run),
    ("sessions", sessions::run),
    ("bisect", bisect::run),
    ("agents", agents::run),
    ("retention", retention::run),
    ("vault", vault::run),
    ("watcher", watcher::run),
    ("ten-times", watcher::run_at_ten_times),
];
