//! The real executables against real git, each test with a private home.
//!
//! Each folder is a module: `cargo test --test suite guard::` runs those in `guard/`.

mod agents;
mod agents_real;
mod api;
mod bisect;
mod children;
mod core;
mod cost;
mod faults;
mod folding;
mod format;
mod fronts;
mod guard;
mod harm;
mod install;
mod layout;
mod manual;
mod messages;
mod picker;
mod readme;
mod retention;
mod rules;
mod sessions;
mod sharing;
mod support;
mod undo;
mod vault;
mod walk;
mod watcher;
