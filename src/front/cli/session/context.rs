//! What the subcommands share: printing a session.

use std::path::Path;

use anyhow::Result;

use crate::base::BytePath;
use crate::features::session::{Session, Sessions};
use crate::front::terminal::output::{print, print_json};

/// The path alone, byte for byte, or the whole session as JSON.
pub fn print_session(sessions: &Sessions, session: &Session, as_json: bool) -> Result<()> {
    if as_json { print_json(&sessions.overview(session)?) } else { print_path(&sessions.path(session)) }
}

pub fn print_path(path: &Path) -> Result<()> {
    print([&BytePath::from(path)[..], b"\n"].concat())
}
