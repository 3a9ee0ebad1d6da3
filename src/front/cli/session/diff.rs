use std::ffi::OsString;

use anyhow::Result;

use crate::features::session::Sessions;
use crate::front::cli::common::diff::Format;
use crate::git::{PathPatterns, Pathspec};

/// Show all that a session did since its base, committed or not
#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one that you are in]
    id: Option<String>,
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
    let (from, to) = sessions.work(&sessions.named_or_current(args.id.as_deref())?)?;
    args.format.print(repo, from, repo.take_paths(from, to, &paths)?)
}
