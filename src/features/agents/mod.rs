//! Coding agents: their hooks, and rewinding their work by prompts.
//!
//! An [`Adapter`] turns an agent's payload into an [`AgentEvent`]. [`handle`] records it on the timeline,
//! noting which changes a tool call made. A [`PromptHistory`] reads those records back as prompts and steps,
//! and a rewind reverses the steps on top of today's files.

pub mod adapters;
mod attribution;
mod conversation;
mod event;
mod hook;
mod ignored;
mod install;
mod note;
mod prompt_history;
mod revert;
mod rewind;
mod settings_file;
mod tracker;

pub use adapters::{INSTALLABLE, adapter, event_from};
pub use conversation::Conversation;
pub use event::Payload;
pub use hook::{handle, workspace_for};
pub use install::{HookState, Installation};
pub use note::prompt_of;
pub use prompt_history::{Prompt, PromptHistory, RewindScope};
pub use rewind::{RewindRequest, Rewound, restore_conversation, rewind_only, rewind_prompts};

/// The first argument of `git-milestone` in every line that we put into an agent's settings.
pub const HOOK_WORD: &str = "agent-hook";
