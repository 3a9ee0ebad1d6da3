//! Coding agents: their hooks, and rewinding their prompts.
