use anyhow::Result;

use super::agent_hooks;
use crate::base::{BytePath, Fault, printable};
use crate::features::guard::{self, Scope};
use crate::front::terminal::output::{self, say};
use crate::git::Location;
use crate::ops::hooks::{Installed, gaps_in, install_guard, uninstall_guard};

/// Install the guard, which saves before git destroys anything, or an agent's hooks
#[derive(clap::Args)]
pub struct Args {
    /// What to do
    pub action: Action,
    /// This coding agent's hooks and commands, instead of the guard
    #[arg(long, value_parser = agent_hooks::names(), ignore_case = true)]
    agent: Option<String>,
    /// Also send Claude Code's --worktree through git session-worktree
    #[arg(long, requires = "agent")]
    pub worktrees: bool,
    /// For every repository of yours, not just this one
    #[arg(long)]
    pub global: bool,
    /// With install, print the lines instead of writing them
    #[arg(long, conflicts_with = "json")]
    pub print: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Action {
    /// Add the lines to the config
    Install,
    /// Take them out again; snapshots stay
    Uninstall,
    /// Say whether they are there and in effect
    Status,
}

pub fn run(args: Args) -> Result<()> {
    if args.print && args.action != Action::Install {
        clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, "--print goes only with install\n").exit();
    }
    let here = if args.global {
        Location::from_environment().ok()
    } else {
        Some(Location::from_environment().map_err(suggest_global)?)
    };
    let scope = here.as_ref().filter(|_| !args.global).map_or(Scope::Global, Scope::Repository);
    if let Some(agent) = &args.agent {
        return agent_hooks::run(agent, scope, &args);
    }
    if args.print {
        return output::print(guard::lines_to_install(scope)?);
    }
    let file = BytePath::from(scope.file()?.as_path());
    match args.action {
        Action::Install => install(scope, here.as_ref())?,
        Action::Uninstall if uninstall_guard(scope)? => say(format_args!("Removed the guard from {file}")),
        Action::Uninstall => say(format_args!("The guard is not in {file}")),
        Action::Status => {}
    }
    let setting = guard::effective_setting(here.as_ref().map_or(Scope::Global, Scope::Repository))?;
    let active = setting.as_ref().is_some_and(guard::Setting::is_active) && gaps_in(here.as_ref())?.is_empty();
    let installed = guard::is_installed(scope)?;
    let origin = setting.as_ref().map(|setting| setting.origin.as_str());
    if args.json {
        return output::print_json(
            &serde_json::json!({"installed": installed, "active": active, "file": file.lossy(), "origin": origin}),
        );
    }
    let origin = printable(origin.unwrap_or_default());
    match (args.action, installed, active) {
        (Action::Uninstall, _, true) => say(format_args!("It is still on here, from {origin}")),
        (Action::Status, _, true) => output::print_line(format_args!("The guard is on, from {origin}"))?,
        (Action::Status, true, false) => {
            output::print_line(format_args!("The guard is in {file} but not in effect; git milestone doctor says why"))?
        }
        (Action::Status, false, false) if setting.as_ref().is_some_and(guard::Setting::is_active) => {
            output::print_line(format_args!(
                "The guard is in {origin} but not in effect; git milestone doctor says why"
            ))?
        }
        (Action::Status, false, false) => {
            output::print_line("The guard is not installed; turn it on with: git milestone hooks install")?
        }
        _ => {}
    }
    if args.action != Action::Status {
        return Ok(());
    }
    guard::split_index_hazard(here.as_ref().map_or(Scope::Global, Scope::Repository))?
        .iter()
        .for_each(output::report_warning);
    agent_hooks::list(scope)
}

pub fn install(scope: Scope<'_>, here: Option<&Location>) -> Result<()> {
    let Installed { is_new, warnings } = install_guard(scope, here)?;
    let file = BytePath::from(scope.file()?.as_path());
    say(format_args!("{} {file}", if is_new { "Installed the guard in" } else { "The guard is already in" }));
    warnings.iter().for_each(output::report_warning);
    Ok(())
}

fn suggest_global(error: anyhow::Error) -> anyhow::Error {
    Fault::Conflict.error(error.to_string(), "change into a repository, or use --global for every repository")
}
