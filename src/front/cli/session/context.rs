//! What the subcommands share: printing a session, and the way back from a step.

use std::path::Path;

use anyhow::Result;

use crate::base::{BytePath, printable};
use crate::features::session::{Session, Sessions, Undo};
use crate::front::terminal::output::{print, print_json};

/// The path alone, byte for byte, or the whole session as JSON.
pub fn print_session(sessions: &Sessions, session: &Session, as_json: bool) -> Result<()> {
    if as_json { print_json(&sessions.overview(session)?) } else { print_path(&sessions.path(session)) }
}

pub fn print_path(path: &Path) -> Result<()> {
    print([&BytePath::from(path)[..], b"\n"].concat())
}

/// The rewind that takes a step back, to be typed where the user is.
pub fn undo_command(sessions: &Sessions, undo: &Undo) -> String {
    let is_here = sessions.here.location.work_dir.as_ref().is_some_and(|here| *here == undo.directory && here.exists());
    let place = if is_here { String::new() } else { format!("-C {} ", quoted(&undo.directory)) };
    format!("git {place}rewind --undo {}", undo.checkpoint.short_id())
}

pub fn quoted(path: &Path) -> String {
    printable(&shell_words::quote(&path.to_string_lossy())).into_owned()
}
