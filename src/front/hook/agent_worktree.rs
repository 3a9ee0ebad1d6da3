use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::base::{BytePath, Fault, executables};
use crate::features::agents::Payload;
use crate::features::session::{SessionStore, Stage};
use crate::git::{Location, detached_command};

/// Claude Code's WorktreeCreate and WorktreeRemove hooks, handed to git session-worktree
#[derive(clap::Args)]
pub struct Args {
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    Add,
    Remove,
}

pub fn run(args: Args) -> Result<()> {
    let payload = Payload::read(std::io::stdin().lock())?;
    let field = |name: &str| payload.word(name).with_context(|| format!("the event has no {name}"));
    let (subcommand, id, directory) = match args.action {
        Action::Add => {
            // A leading dash would make it a flag.
            let (name, directory) = (field("name")?.trim_start_matches('-').to_owned(), PathBuf::from(field("cwd")?));
            let known = SessionStore::new(&crate::ops::open::quietly(Location::discover(&directory)?)?).named(&name)?;
            let is_removed = known.is_some_and(|session| session.stage() == Some(Stage::Removed));
            (if is_removed { "resume" } else { "add" }, name, directory)
        }
        Action::Remove => {
            let path = PathBuf::from(field("worktree_path")?);
            let repo = crate::ops::open::quietly(Location::discover(&path)?)?;
            let session = SessionStore::new(&repo).of_worktree(&repo.location)?.ok_or_else(|| {
                Fault::Conflict.error(
                    format!("{} is not a session's worktree, so it stays", BytePath::from(path.as_path())),
                    "remove it with: git worktree remove <path>",
                )
            })?;
            let common = repo.location.common_dir;
            let main = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common);
            ("remove", session.id, main.to_owned())
        }
    };
    let program = executables::find(executables::SESSION_WORKTREE)?;
    // The agent has let go of the worktree, even if one of its calls never reported its end.
    let force = (subcommand == "remove").then_some("--force");
    Err(detached_command(&program).args([subcommand, &id]).args(force).current_dir(directory).exec())
        .with_context(|| format!("cannot run {}", program.display()))
}
