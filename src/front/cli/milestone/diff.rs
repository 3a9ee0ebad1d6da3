use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::base::Fault;
use crate::front::cli::common;
use crate::front::terminal::open;
use crate::front::terminal::output::warn;
use crate::git::{PathPatterns, Pathspec};
use crate::ops;
use crate::ops::diff::{Base, Compared};

/// Compare two snapshots, or one with the files on disk
#[derive(clap::Args)]
pub struct Args {
    /// The old side [default: the latest snapshot]
    #[arg(value_name = "SNAPSHOT")]
    from: Option<String>,
    /// The new side [default: the files on disk]
    #[arg(value_name = "SNAPSHOT")]
    to: Option<String>,
    #[command(flatten)]
    format: common::diff::Format,
    /// Only these paths
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = open::worktree()?;
    let repo = &workspace.repo;
    let paths = Pathspec::new(repo, &PathPatterns::typed(repo, &args.paths)?)?;
    let base = args.from.as_deref().map_or(Base::Previous, Base::Named);
    let Compared { trees: (from, to), unheld, .. } = match &args.to {
        Some(to) => ops::diff::between(repo, base, to).map_err(|error| match Path::new(to).exists() {
            true => Fault::Invalid.error(error.to_string(), "to compare only that path, write -- before it"),
            false => error,
        })?,
        None => ops::diff::with_disk(&workspace, args.from.as_deref())?,
    };
    for skipped in unheld.iter().filter(|skipped| paths.matches_directory(&skipped.path)) {
        warn(format_args!("the lines of {} are not compared: {}", skipped.path, skipped.reason.explanation()));
    }
    args.format.print(repo, from, repo.take_paths(from, to, &paths)?)
}
