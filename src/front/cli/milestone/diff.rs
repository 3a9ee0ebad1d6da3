use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::base::error::problem;
use crate::engine::history;
use crate::front::cli::common;
use crate::git::{PathPatterns, Pathspec};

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
    let workspace = common::open()?;
    let repo = &workspace.repo;
    let paths = Pathspec::new(repo, &PathPatterns::typed(repo, &args.paths)?)?;
    let named = |word: &String| {
        let found = history::resolve(repo, word).map_err(|error| match Path::new(word).exists() {
            true => problem(error.to_string(), "to compare only that path, write -- before it"),
            false => error,
        });
        history::shareable_tree(repo, &found?)
    };
    let from = history::named_or_latest_tree(repo, args.from.as_deref())?;
    let to = args.to.as_ref().map_or_else(|| history::current_tree(&workspace), named)?;
    args.format.print(repo, from, repo.take_paths(from, to, &paths)?)
}
