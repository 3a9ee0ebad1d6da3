//! Everything that differs between Linux and macOS, and every unsafe call.

mod background;
mod files;
pub mod processes;
mod signals;
pub mod watching;

pub use background::start_in_background;
pub use files::{
    COARSEST_TICK, FileStat, TIMES_NOW, copy_keeping_holes, has_writer, keeps_directory_times, map_file,
    start_writeback, sync_file_system, sync_to_device,
};
pub use signals::{Uninterrupted, handle_signals};
