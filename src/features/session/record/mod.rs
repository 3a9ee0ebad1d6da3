//! What is stored about a session.

mod current;
pub mod journal;
pub mod milestone_messages;
pub mod model;
pub mod names;
pub mod pinned;
pub mod state;
pub mod store;
