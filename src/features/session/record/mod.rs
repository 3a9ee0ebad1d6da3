//! What is stored about a session.

pub mod activity;
mod current;
pub mod journal;
pub mod milestone_messages;
pub mod model;
pub mod names;
pub mod pinned;
pub mod state;
pub mod store;
