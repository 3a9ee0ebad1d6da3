//! Saving, restoring and rewinding: the real executables against real git.

mod common;
mod concurrency;
mod diff;
mod errors;
mod exact_bytes;
mod harness;
mod history;
mod interruption;
mod layouts;
mod lookup;
mod merge;
mod names;
mod never_lose;
mod operations;
mod permissions;
mod property;
mod restore;
mod rewind;
mod save;
mod settings;
mod stat_cache;
mod storage;
mod timeline;
mod undisturbed;
