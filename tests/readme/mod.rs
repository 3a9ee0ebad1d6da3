//! The README's commands, run in order by a new user, and the manual's links.

mod commands;
mod links;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
