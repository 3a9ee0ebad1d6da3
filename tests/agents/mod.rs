//! Agents' hooks and rewinding by prompts, driven by the payloads that the agents send.

pub mod agent;
mod conversations;
mod hooks;
mod install;
mod moving;
mod prompts;
mod whole_effect;
