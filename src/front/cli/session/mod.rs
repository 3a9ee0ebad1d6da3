//! `git session-worktree`: worktrees that can be removed without fear and resumed later.

mod add;
mod badge;
mod complete;
mod context;
mod diff;
mod enable;
mod list;
mod merge;
mod path;
mod prune;
mod remove;
mod resume;
mod run;
mod state;
mod switch;
mod sync;

use std::process::ExitCode;

use clap::Parser;

use super::{common, help};
use crate::front::terminal::open;

/// Work on several things at once, each in a worktree that can be removed and resumed
#[derive(Parser)]
#[command(name = "git-session-worktree", bin_name = "git session-worktree", version, max_term_width = 100)]
#[command(after_help = "An <ID> is a session's id, its short id, its branch, or the start of its id.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: common::Global,
}

#[derive(clap::Subcommand)]
enum Command {
    Add(add::Args),
    List(list::Args),
    Path(path::Args),
    Switch(switch::Args),
    Run(run::Args),
    Diff(diff::Args),
    Sync(sync::Args),
    Merge(merge::Args),
    Remove(remove::Args),
    Resume(resume::Args),
    Complete(complete::Args),
    Prune(prune::Args),
    Enable(enable::EnableArgs),
    Disable(enable::DisableArgs),
    State(state::Args),
    Badge(badge::Args),
}

pub fn main() -> ExitCode {
    let cli: Cli = help::parse(include_str!("manual.md"));
    if matches!(cli.command, Command::Add(_) | Command::Remove(_) | Command::Prune(_) | Command::Merge(_)) {
        crate::features::install::register::note_current_repository();
    }
    common::run(&cli.global, || match cli.command {
        Command::Add(args) => add::run(&open::sessions()?, args),
        Command::List(args) if args.names => list::names(args.all),
        Command::List(args) => list::run(&open::sessions()?, args),
        Command::Path(args) => path::run(&open::sessions()?, args),
        Command::Switch(args) => switch::run(&open::sessions()?, args),
        Command::Run(args) => run::run(&open::sessions()?, args),
        Command::Diff(args) => diff::run(&open::sessions()?, args),
        Command::Sync(args) => sync::run(&open::sessions()?, args),
        Command::Merge(args) => merge::run(&open::sessions_for(args.dry_run)?, args),
        Command::Remove(args) => remove::run(&open::sessions()?, args),
        Command::Resume(args) => resume::run(&open::sessions()?, args),
        Command::Complete(args) => complete::run(&open::sessions()?, args),
        Command::Prune(args) => prune::run(&open::sessions_for(args.dry_run)?, args),
        Command::Enable(args) => enable::enable(&open::sessions()?, args),
        Command::Disable(args) => enable::disable(&open::sessions()?, args),
        Command::State(args) => state::run(&open::sessions()?, args),
        Command::Badge(args) => badge::run(args),
    })
}
