use std::ffi::OsString;

use anyhow::Result;

use crate::features::session::Sessions;
use crate::front::cli::common::diff::Format;
use crate::git::{PathPatterns, Pathspec};

/// Show a session's own work, committed or not, or compare two sessions
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one that you are in]
    id: Option<String>,
    /// Show how this session's files differ from the first one's
    #[arg(value_name = "ID")]
    other: Option<String>,
    #[command(flatten)]
    format: Format,
    /// Only these paths
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    let repo = &sessions.here;
    let paths = match &args.paths[..] {
        [] => Pathspec::all(),
        typed => Pathspec::new(repo, &PathPatterns::typed(repo, typed)?)?,
    };
    let session = sessions.named_or_current(args.id.as_deref())?;
    let other = args.other.map(|word| sessions.store().require(&word)).transpose()?;
    let (from, to) = crate::ops::sessions::compare(sessions, &session, other.as_ref())?;
    args.format.print(repo, from, repo.take_paths(from, to, &paths)?)
}
