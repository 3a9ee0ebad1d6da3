use anyhow::Result;

use super::agent_hooks;
use crate::base::error::problem;
use crate::base::text::{BytePath, printable};
use crate::engine::workspace::Workspace;
use crate::features::guard::{self, Gap, Scope};
use crate::features::install::register::InstallSite;
use crate::front::terminal::output::{self, say};
use crate::git::Location;

/// Install the guard, which takes a checkpoint before git destroys anything, or an agent's hooks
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
        Action::Uninstall if guard::uninstall(scope)? => say(format_args!("Removed the guard from {file}")),
        Action::Uninstall => say(format_args!("The guard is not in {file}")),
        Action::Status => {}
    }
    if args.action == Action::Uninstall {
        unregister(scope, InstallSite::git_config(file.as_path()));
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
    guard::split_index_hazard(here.as_ref().map_or(Scope::Global, Scope::Repository))?.iter().for_each(warn_of);
    agent_hooks::list(scope)
}

/// Installs the guard, then asks git whether it is in effect.
pub fn install(scope: Scope<'_>, here: Option<&Location>) -> Result<()> {
    let is_new = guard::install(scope)?;
    register(scope, InstallSite::git_config(&scope.file()?));
    let file = BytePath::from(scope.file()?.as_path());
    if let Some(setting) = guard::effective_setting(scope)?.filter(|setting| !setting.is_active()) {
        return Err(problem(
            format!("the guard is in {file}, but core.fsmonitor in {} overrides it", setting.origin),
            "remove that setting, then run the command again",
        ));
    }
    say(format_args!("{} {file}", if is_new { "Installed the guard in" } else { "The guard is already in" }));
    for gap in gaps_in(here)? {
        warn_of(&Gap { cause: format!("this repository is not protected: {}", gap.cause), ..gap });
    }
    guard::split_index_hazard(here.map_or(scope, Scope::Repository))?.iter().for_each(warn_of);
    Ok(())
}

/// What keeps the guard from working in the current worktree, if there is one.
fn gaps_in(here: Option<&Location>) -> Result<Vec<Gap>> {
    match here.and_then(|location| Workspace::open_despite_mistakes(location.clone()).ok()) {
        Some((workspace, _)) if workspace.repo.root().is_ok() => guard::gaps(&workspace),
        _ => Ok(Vec::new()),
    }
}

fn warn_of(gap: &Gap) {
    output::warn(printable(&gap.cause));
    output::hint(printable(&gap.hint));
}

/// Notes the repository, or else the place of the global install.
pub fn register(scope: Scope<'_>, global: InstallSite) {
    let place = match scope {
        Scope::Global => global,
        Scope::Repository(location) => InstallSite::repository(location),
    };
    if let Err(error) = place.note() {
        output::warn(printable(&format!("{error:#}; git milestone self uninstall may not find this install")));
    }
}

pub fn unregister(scope: Scope<'_>, global: InstallSite) {
    match scope {
        Scope::Global => global.forget(),
        Scope::Repository(location) => crate::ops::uninstall::forget_if_unused(location),
    }
}

fn suggest_global(error: anyhow::Error) -> anyhow::Error {
    problem(error.to_string(), "change into a repository, or use --global for every repository")
}
