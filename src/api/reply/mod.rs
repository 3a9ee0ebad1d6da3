//! What the operations return. Kinds and states are strings, so that an older client can read a newer server.

pub mod files;
pub mod restores;
pub mod sessions;
pub mod snapshots;
pub mod status;
