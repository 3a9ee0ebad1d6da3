//! Talking to a person: colour, paging, progress, the picker, and snapshots in words.

pub mod open;
pub mod output;
pub mod picker;
pub mod progress_bar;
pub mod snapshots;
