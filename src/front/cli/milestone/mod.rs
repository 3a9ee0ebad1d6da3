//! `git milestone`: named snapshots, the timeline, and the hooks that feed it.

mod agent_hooks;
mod bisect;
mod checkpoint;
mod delete;
mod diff;
mod doctor;
mod grep;
mod hooks;
mod init;
mod installation;
mod list;
mod log;
mod name;
mod rename;
mod restore;
mod save;
mod serve;
mod sharing;
mod shell_init;
mod show;
mod status;
mod trust;
mod upkeep;
pub mod vault;
mod watch;

use std::process::ExitCode;

use clap::Parser;

use super::{common, help};
use crate::front::hook;

/// Save and restore the whole working tree: edits, index and untracked files
#[derive(Parser)]
#[command(name = "git-milestone", bin_name = "git milestone", version, max_term_width = 100)]
#[command(after_help = "To take back the last git command or restore, run: git rewind --undo\n\
                  A <SNAPSHOT> is a milestone's name, a checkpoint's id, or a time such as 10m, 2h or yesterday.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: common::Global,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(init::Args),
    Save(save::Args),
    Checkpoint(checkpoint::Args),
    List(list::Args),
    Log(log::Args),
    Show(show::Args),
    Diff(diff::Args),
    Grep(grep::Args),
    Bisect(bisect::Args),
    Restore(restore::Args),
    Name(name::Args),
    Rename(rename::Args),
    Delete(delete::Args),
    Hooks(hooks::Args),
    ShellInit(shell_init::Args),
    Status(status::Args),
    Doctor(doctor::Args),
    #[command(hide = true)]
    AgentSave(hook::agent_save::Args),
    #[command(hide = true)]
    AgentWorktree(hook::agent_worktree::Args),
    #[command(flatten)]
    Sharing(sharing::Command),
    #[command(flatten)]
    Upkeep(upkeep::Command),
    #[command(flatten)]
    Watch(watch::Command),
    #[command(flatten)]
    Vault(vault::Command),
    Serve(serve::Args),
    Trust(trust::Args),
    #[command(name = "self", subcommand)]
    Installation(installation::Command),
}

pub fn main() -> ExitCode {
    // Hooks come before clap: they must start fast, and must never exit with a usage error.
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    match words.split_first() {
        Some((first, rest)) if first == "guard" => hook::guard::run(rest),
        Some((first, rest)) if first == crate::features::agents::HOOK_WORD => hook::agent_event::run(rest),
        Some((first, _)) if first == crate::base::executables::AS_REWIND => super::rewind::main(),
        Some((first, _)) if first == crate::base::executables::AS_SESSION_WORKTREE => super::session::main(),
        _ => run(help::parse(include_str!("manual.md"))),
    }
}

fn run(cli: Cli) -> ExitCode {
    let asks_for_status = matches!(cli.command, Command::Status(_));
    let status = common::run(&cli.global, || match cli.command {
        Command::Init(args) => init::run(args),
        Command::Save(args) => save::run(args),
        Command::Checkpoint(args) => checkpoint::run(args),
        Command::List(args) => list::run(args),
        Command::Log(args) => log::run(args),
        Command::Show(args) => show::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Grep(args) => grep::run(args),
        Command::Bisect(args) => bisect::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Name(args) => name::run(args),
        Command::Rename(args) => rename::run(args),
        Command::Delete(args) => delete::run(args),
        Command::AgentSave(args) => hook::agent_save::run(args),
        Command::AgentWorktree(args) => hook::agent_worktree::run(args),
        Command::Sharing(command) => sharing::run(command),
        Command::Upkeep(command) => upkeep::run(command),
        Command::Watch(command) => watch::run(command),
        Command::Vault(_) => vault::hand_over(),
        Command::Hooks(args) => hooks::run(args),
        Command::ShellInit(args) => shell_init::run(args),
        Command::Status(args) => status::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Trust(args) => trust::run(args),
        Command::Installation(command) => installation::run(command),
    });
    if asks_for_status {
        common::vault::mention_lost_repository();
    }
    status
}
