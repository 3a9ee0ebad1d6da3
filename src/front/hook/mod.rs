//! What git and coding agents run.

pub mod agent_event;
pub mod agent_save;
pub mod agent_worktree;
pub mod guard;
