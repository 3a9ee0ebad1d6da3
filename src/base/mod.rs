//! What any program needs. Nothing here knows about git.

pub mod atomic;
mod caller;
mod error;
pub mod executables;
pub mod files;
mod message;
pub mod platform;
mod progress;
pub mod settings;
mod text;
pub mod tracing;

pub use caller::{Access, Caller, Notice};
pub use error::{Fault, Problem, check_version, closest, hint, if_present, io_kind, is_damage};
pub use message::{Message, Part, words};
pub use progress::{Progress, ProgressPhase, Unit};
pub use text::{
    BytePath, acts_on_terminal, ago, as_path, count, decode_stream, decode_typed, printable, shell_word, shown, size,
    some_of,
};
pub(crate) use tracing::trace;
