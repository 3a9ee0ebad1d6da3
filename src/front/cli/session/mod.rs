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
        Command::Add(args) => context::with(|sessions| add::run(sessions, args)),
        Command::List(args) if args.names => list::names(args.all),
        Command::List(args) => context::with(|sessions| list::run(sessions, args)),
        Command::Path(args) => context::with(|sessions| path::run(sessions, args)),
        Command::Switch(args) => context::with(|sessions| switch::run(sessions, args)),
        Command::Run(args) => context::with(|sessions| run::run(sessions, args)),
        Command::Diff(args) => context::with(|sessions| diff::run(sessions, args)),
        Command::Sync(args) => context::with(|sessions| sync::run(sessions, args)),
        Command::Merge(args) => context::with(|sessions| merge::run(sessions, args)),
        Command::Remove(args) => context::with(|sessions| remove::run(sessions, args)),
        Command::Resume(args) => context::with(|sessions| resume::run(sessions, args)),
        Command::Complete(args) => context::with(|sessions| complete::run(sessions, args)),
        Command::Prune(args) => context::with(|sessions| prune::run(sessions, args)),
        Command::Enable(args) => context::with(|sessions| enable::enable(sessions, args)),
        Command::Disable(args) => context::with(|sessions| enable::disable(sessions, args)),
        Command::State(args) => context::with(|sessions| state::run(sessions, args)),
        Command::Badge(args) => badge::run(args),
    })
}
