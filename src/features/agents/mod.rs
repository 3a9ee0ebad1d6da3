//! Coding agents: their hooks, and rewinding their work by prompts.
//!
//! An [`Adapter`] turns an agent's payload into an [`AgentEvent`]. [`handle`] records it on the timeline,
//! noting which changes a tool call made. A [`PromptHistory`] reads those records back as prompts and steps,
//! and a rewind reverses the steps on top of today's files.

pub mod adapters;
mod attribution;
mod changes;
mod conversation;
mod elsewhere;
mod event;
mod hook;
mod install;
mod itinerary;
mod leftovers;
mod news;
mod note;
mod prompt_history;
mod recording;
mod revert;
mod revert_children;
mod rewind;
mod routing;
mod settings_file;
mod tracker;
mod unscanned;

pub use adapters::{INSTALLABLE, adapter, event_from};
pub use conversation::{Conversation, fork_into};
pub use event::{MAX_PAYLOAD_SIZE, Payload};
pub use hook::handle;
pub use install::{HookState, Installation, pass_on_hooks};
pub use itinerary::directory as itineraries;
pub use note::{forget_words, prompt_of};
pub use prompt_history::{Answer, Prompt, PromptHistory, RewindScope};
pub use rewind::{
    RewindRequest, Rewound, restore_conversation, rewind_between, rewind_only, rewind_outside, rewind_prompts,
};

/// The first argument of `git-milestone` in every line that we put into an agent's settings.
pub const HOOK_WORD: &str = "agent-hook";
