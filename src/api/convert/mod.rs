//! The public types, built from the operations' results. The commands print the same types as their JSON.

mod restores;
mod sessions;
mod snapshots;
mod status;

use crate::base::BytePath;
use crate::git::Oid;

fn text(path: &BytePath) -> String {
    path.lossy().into_owned()
}

fn hex(oid: Option<Oid>) -> Option<String> {
    oid.map(|oid| oid.to_string())
}
