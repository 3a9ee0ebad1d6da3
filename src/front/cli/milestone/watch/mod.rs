mod service;
mod start;
mod status;

use anyhow::Result;

use crate::features::watch::{self, Lifetime};
use crate::front::terminal::output::{print_line, say};
use crate::git::Location;
use crate::ops;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Watch the worktree: checkpoints when edits settle, and a faster git
    #[command(args_conflicts_with_subcommands = true)]
    Watch {
        #[command(subcommand)]
        action: Option<Action>,
        #[command(flatten)]
        start: start::Args,
    },
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Start this worktree's watcher (the default)
    Start(start::Args),
    /// Stop this worktree's watcher
    Stop {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    Status(status::Args),
    Service(service::Args),
    /// The process that `start` leaves in the background
    #[command(hide = true)]
    Daemon {
        #[arg(long)]
        temporary: bool,
    },
    /// One checkpoint of the daemon's; prints whether it added a record
    #[command(hide = true)]
    Settled {
        #[arg(long)]
        thorough: bool,
    },
}

pub fn run(Command::Watch { action, start }: Command) -> Result<()> {
    match action.unwrap_or(Action::Start(start)) {
        Action::Start(args) => start::run(args),
        Action::Stop { json } => stop(json),
        Action::Status(args) => status::run(args),
        Action::Service(args) => service::run(args),
        Action::Daemon { temporary } => {
            let mut workspace = ops::open::worktree(ops::open::quietly(Location::from_environment()?)?)?;
            workspace.settings_mistake.take().map_or(Ok(()), Err)?;
            watch::run(workspace, if temporary { Lifetime::WhileHeld } else { Lifetime::UntilIdle }, |_| {}).map(drop)
        }
        Action::Settled { thorough } => {
            print_line(watch::take_settled_checkpoint(Location::from_environment()?, thorough)?)
        }
    }
}

fn stop(json: bool) -> Result<()> {
    let stopped = watch::stop(&Location::from_environment()?)?;
    if json {
        return crate::front::terminal::output::print_json(&serde_json::json!({ "stopped": stopped }));
    }
    say(if stopped { "Stopped the watcher" } else { "No watcher is running here" });
    Ok(())
}
