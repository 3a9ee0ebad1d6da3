//! Coding agents: their hooks, and rewinding their work by prompts.
//!
//! An [`Adapter`] turns an agent's payload into an [`Event`]. [`handle`] records it on the timeline,
//! noting which changes a tool call made. A [`Trail`] reads those records back as prompts and steps,
//! and a rewind reverses the steps on top of today's files.

mod adapters;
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

pub use adapters::{Adapter, INSTALLABLE, Layout, Place, adapter, event_from};
pub use attribution::Changes;
pub use conversation::{Conversation, Fork};
pub use event::{Event, Payload};
pub use hook::{handle, workspace_for};
pub use install::{Installation, Presence};
pub use note::prompt_of;
pub use prompt_history::{Halves, Prompt, Trail};
pub use rewind::{Request, Rewound, restore_conversation, rewind_only, rewind_prompts};

/// The first argument of `git-milestone` in every line that we put into an agent's settings.
pub const HOOK_WORD: &str = "agent-hook";
