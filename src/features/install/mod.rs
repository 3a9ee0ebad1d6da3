//! What is installed besides the executables: man pages and completions, and the register of where hooks were put.

mod manual;
pub mod register;

pub use manual::{BASH_COMPLETION, Destination, FISH_COMPLETION, PRINT_MANUAL, ZSH_COMPLETION, removal_command};
