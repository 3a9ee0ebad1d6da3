use anyhow::Result;

use super::context::{print_path, print_session};
use super::list;
use crate::base::Fault;
use crate::features::session::{Session, Sessions};
use crate::front::cli::common::diff;
use crate::front::terminal::picker::{Row, pick};
use crate::ops;

/// Pick a session, bring its worktree back if need be, and print its path for `cdsession`
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: pick one]
    id: Option<String>,
    /// Print the main checkout instead
    #[arg(long, conflicts_with = "id")]
    main: bool,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    if args.main {
        return print_path(sessions.home_directory());
    }
    let chosen = args.id.map_or_else(|| choose(sessions), |word| sessions.store().require(&word).map(Some))?;
    let Some(mut session) = chosen else { return Ok(()) };
    if sessions.workspace(&session).is_err() {
        session = sessions.resume(&session, false)?;
    }
    print_session(sessions, &session, false)
}

fn choose(sessions: &Sessions) -> Result<Option<Session>> {
    let overviews = ops::sessions::list(sessions, false)?.shown;
    if overviews.is_empty() {
        return Err(Fault::NotFound
            .error("there is no session to change into", "make one with: git session-worktree add <name>"));
    }
    let rows = list::plain_rows(&overviews).into_iter().zip(&overviews);
    let rows: Vec<_> = rows
        .map(|(label, overview)| Row { label, keywords: overview.id.clone(), stands_out: overview.current })
        .collect();
    let preview = |row: usize| {
        let (from, to) = ops::sessions::compare(sessions, &overviews[row].session, None)?;
        diff::preview(&sessions.home, from, to)
    };
    Ok(pick("change into", &rows, preview)?.map(|row| overviews[row].session.clone()))
}
