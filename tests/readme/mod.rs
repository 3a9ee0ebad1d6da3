//! The commands of the README and of the recipes, run by a new user, and the manual's links.

mod commands;
mod links;
mod reader;
mod recipes;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
