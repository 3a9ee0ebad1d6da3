use anyhow::Result;

use crate::base::{shell_word, some_of};
use crate::features::session::{RemoveOptions, Removed, Session, Sessions};
use crate::front::terminal::output::{print_json, say};
use crate::ops;

/// Archive a session's worktree, then remove it and its branch; `resume` brings both back
#[derive(clap::Args)]
pub struct Args {
    /// The sessions
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Delete the record and the archive too, for good
    #[arg(long)]
    purge: bool,
    /// Also in the middle of an agent's tool call, or if the worktree is locked and missing
    #[arg(short, long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let mut chosen: Vec<Session> = Vec::new();
    for word in &args.ids {
        let session = sessions.store().require(word)?;
        if chosen.iter().all(|other| other.id != session.id) {
            chosen.push(session);
        }
    }
    let mut report = Vec::new();
    for session in &chosen {
        let Removed { session, archive, dropped } =
            remove(sessions, session, RemoveOptions { purge: args.purge, force: args.force })?;
        report.push(serde_json::json!({
            "id": session.id, "name": session.name, "path": session.directory.lossy(), "purged": args.purge,
            "archive": archive.filter(|_| !args.purge).map(|archive| archive.id),
            "not_archived": dropped.iter().map(|skipped| skipped.path.lossy()).collect::<Vec<_>>(),
        }));
    }
    if args.json { print_json(&report) } else { Ok(()) }
}

/// Removes one session, and says what became of it.
pub fn remove(sessions: &Sessions, session: &Session, options: RemoveOptions) -> Result<Removed> {
    let is_here = session.has_own_worktree() && sessions.here.location.work_dir == Some(sessions.path(session));
    // Nothing can be opened from a directory that is gone.
    std::env::set_current_dir(sessions.home_directory())?;
    let removed = ops::sessions::remove(sessions, session, options)?;
    let name = &session.name;
    match &removed.archive {
        _ if options.purge => say(format_args!("Purged {name}: its record and its archive are deleted")),
        None if session.has_own_worktree() => say(format_args!("{name} was removed before")),
        None => say(format_args!("Completed {name}; it has no worktree of its own, so no file was touched")),
        Some(archive) => {
            say(format_args!("Removed {name}, archived as {}", archive.short_id()));
            if !removed.dropped.is_empty() {
                let dropped = some_of(removed.dropped.iter().map(|skipped| &skipped.path));
                say(format_args!("  ignored and too large to archive: {dropped}"));
            }
            say(format_args!("To bring it back: git session-worktree resume {name}"));
        }
    }
    if is_here {
        say(format_args!("Your shell is in the removed directory: cd {}", shell_word(sessions.home_directory())));
    }
    Ok(removed)
}
