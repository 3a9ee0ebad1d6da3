//! Agents' hooks and rewinding by prompts, driven by the payloads that the agents send.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod conversations;
mod hooks;
mod install;
mod prompts;
