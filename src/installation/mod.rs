//! What belongs to an installation besides its executables: the man pages and completions, and all
//! that was put into git, agents and service managers.

mod files;
mod remains;
mod removal;

pub use files::{BASH_COMPLETION, Destination, FISH_COMPLETION, PRINT_MANUAL, ZSH_COMPLETION};
pub use remains::{Archive, Remains};
pub use removal::{Part, Removal, forget_if_unused, uninstall};
