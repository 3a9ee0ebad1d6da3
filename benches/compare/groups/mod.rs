//! One module per group. A new group needs only its line in [`ALL`].

mod checkpoint;
mod guard;
mod restore;
mod timeline;

use crate::lab::Lab;
use crate::report::Report;

type Group = fn(&Lab, &mut Report) -> anyhow::Result<()>;

pub const ALL: &[(&str, Group)] =
    &[("checkpoint", checkpoint::run), ("restore", restore::run), ("timeline", timeline::run), ("guard", guard::run)];
