use std::io::{self, IsTerminal};

use anyhow::Result;

use crate::base::Fault;
use crate::features::session::Sessions;
use crate::front::terminal::output::print_json;
use crate::ops;

/// Save or show a session's record, as JSON
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Replace a session's record with the JSON object on stdin; a new id makes a session here
    Save {
        /// The session
        id: String,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a session's record
    Show {
        /// The session [default: the one with the latest activity]
        id: Option<String>,
        /// Print the record as it was when this milestone was saved
        #[arg(long, value_name = "SNAPSHOT", conflicts_with = "id")]
        at: Option<String>,
        /// Changes nothing: the record is always JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    match args.command {
        Command::Save { id, json } => save(sessions, &id, json),
        Command::Show { at: Some(milestone), .. } => print_json(&ops::sessions::state_at(sessions, &milestone)?),
        Command::Show { id, .. } => show(sessions, id.as_deref()),
    }
}

fn save(sessions: &Sessions, id: &str, as_json: bool) -> Result<()> {
    if io::stdin().is_terminal() {
        return Err(Fault::Invalid
            .error("the record comes on stdin", "pipe it in: git session-worktree state save <id> < record.json"));
    }
    let session = ops::sessions::save_state(sessions, id, io::stdin().lock())?;
    if as_json { print_json(&sessions.overview(&session)?) } else { Ok(()) }
}

fn show(sessions: &Sessions, word: Option<&str>) -> Result<()> {
    let store = sessions.store();
    let latest = || {
        let none =
            || Fault::NotFound.error("there is no session yet", "make one with: git session-worktree add <name>");
        store.list()?.into_iter().next().ok_or_else(none)
    };
    print_json(&store.state(&word.map_or_else(latest, |word| store.require(word))?)?)
}
