use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::base::{Access, BytePath};
use crate::features::guard::Scope;
use crate::front::terminal::{open, output};
use crate::git::{Git, Location};
use crate::ops;

/// Create a repository if there is none, and install the guard in it
#[derive(clap::Args)]
pub struct Args {
    /// The repository's directory [default: the current one]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let existing = match &args.directory {
        // As with `git init`, a named directory becomes a repository even inside another one.
        Some(directory) => directory
            .canonicalize()
            .ok()
            .and_then(|root| Location::at(&root).or_else(|| Location::of_git_dir(&root, None))),
        None => Location::from_environment().ok(),
    };
    let is_created = existing.is_none();
    let location = existing.map_or_else(|| create(args.directory.unwrap_or_else(|| ".".into())), Ok)?;
    let workspace = ops::open::worktree(open::repository_at(location, Access::Write)?)?;
    let root = BytePath::from(workspace.repo.root()?);
    if is_created {
        output::say(format_args!("Created a repository in {root}"));
    }
    super::hooks::install(Scope::Repository(&workspace.repo.location), Some(&workspace.repo.location))?;
    if args.json {
        return output::print_json(&serde_json::json!({"path": root.lossy(), "created": is_created}));
    }
    Ok(())
}

fn create(directory: PathBuf) -> Result<Location> {
    let root = std::fs::create_dir_all(&directory)
        .and_then(|()| directory.canonicalize())
        .with_context(|| format!("cannot create {}", directory.display()))?;
    Git::as_user(&root).args(["init", "--quiet"]).run()?;
    Location::discover(&root)
}
