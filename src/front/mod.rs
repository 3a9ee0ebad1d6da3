//! The front ends. Each parses a request, calls an operation, and renders its result.

pub mod cli;
pub mod hook;
pub mod server;
pub mod terminal;
