//! What the subcommands share: opening the sessions, and printing one.

use std::path::Path;

use anyhow::Result;

use crate::base::text::{BytePath, printable};
use crate::features::session::{Session, Sessions, Undo, expire_records};
use crate::front::cli::common;
use crate::front::terminal::output::{print, print_json, warn};
use crate::git::{Location, Repo};

/// Runs a command, after clearing up what a killed one left.
pub fn with(command: impl FnOnce(&Sessions) -> Result<()>) -> Result<()> {
    let location = Location::from_environment()?;
    let sessions = match Repo::open(location.clone())?.root() {
        Ok(_) => common::open_at(location).and_then(|here| Sessions::around(here.repo, here.settings.session))?,
        Err(_) => Sessions::open(location).inspect(|sessions| common::attend(&sessions.home))?,
    };
    sessions.recover()?;
    print_notes(&sessions);
    let outcome = command(&sessions);
    print_notes(&sessions);
    outcome
}

pub fn print_notes(sessions: &Sessions) {
    for note in sessions.take_notes() {
        warn(note.lines().map(printable).collect::<Vec<_>>().join("\n"));
    }
}

/// The path alone, byte for byte, or the whole session as JSON.
pub fn print_session(sessions: &Sessions, session: &Session, as_json: bool) -> Result<()> {
    print_notes(sessions);
    if as_json { print_json(&sessions.overview(session)?) } else { print_path(&sessions.path(session)) }
}

pub fn print_path(path: &Path) -> Result<()> {
    print([&BytePath::from(path)[..], b"\n"].concat())
}

/// Failing to tidy up is no reason to fail the command that asked for something else.
pub fn expire_old_records(sessions: &Sessions) {
    if let Err(error) = expire_records(&sessions.home, &sessions.settings) {
        warn(format!("cannot delete old session records: {}", printable(&format!("{error:#}"))));
    }
}

/// The rewind that takes a step back, to be typed where the user is.
pub fn undo_command(sessions: &Sessions, undo: &Undo) -> String {
    let is_here = sessions.here.location.work_dir.as_ref().is_some_and(|here| *here == undo.directory && here.exists());
    let place = if is_here { String::new() } else { format!("-C {} ", quoted(&undo.directory)) };
    format!("git {place}rewind --to {}", undo.checkpoint.short_id())
}

pub fn quoted(path: &Path) -> String {
    printable(&shell_words::quote(&path.to_string_lossy())).into_owned()
}
