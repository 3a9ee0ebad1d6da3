//! `git milestone hooks --agent`.

use anyhow::Result;

use super::hooks::{Action, Args};
use crate::base::shown;
use crate::features::agents::{HookState, INSTALLABLE, Installation, adapter};
use crate::features::guard::Scope;
use crate::features::install::register::InstallSite;
use crate::front::terminal::output::{self, say};
use crate::ops::hooks::{register, unregister};

pub fn names() -> clap::builder::PossibleValuesParser {
    INSTALLABLE.map(|adapter| adapter.name).into()
}

pub fn run(agent: &str, scope: Scope<'_>, args: &Args) -> Result<()> {
    let installation = Installation::new(adapter(&agent.to_lowercase()), scope)?;
    if args.print {
        return output::print(installation.preview(args.worktrees)?);
    }
    let (agent, file) = (installation.adapter, shown(&installation.file()));
    let title = agent.title;
    let place = || InstallSite::agent(agent.name, installation.directory());
    match args.action {
        Action::Install => {
            let (is_new, in_the_way) = installation.install(args.worktrees)?;
            register(scope, place()).err().iter().for_each(output::report_warning);
            match is_new {
                true => say(format_args!("Installed the hooks for {title} in {file}")),
                false => say(format_args!("The hooks for {title} are already in {file}")),
            }
            for path in in_the_way {
                output::warn(format_args!("{} is your own, so that command was left out", shown(&path)));
            }
            agent.layout().advice.into_iter().for_each(output::hint);
        }
        Action::Uninstall if installation.uninstall()? => {
            say(format_args!("Removed the hooks for {title} from {file}"))
        }
        Action::Uninstall => say(format_args!("The hooks for {title} are not in {file}")),
        Action::Status => {}
    }
    if args.action == Action::Uninstall {
        unregister(scope, place());
    }
    let presence = installation.presence()?;
    if args.json {
        return output::print_json(&serde_json::json!({
            "agent": agent.name,
            "installed": presence != HookState::Absent,
            "current": presence == HookState::Current,
            "worktrees": installation.has_worktrees()?,
            "file": file.lossy(),
        }));
    }
    let install =
        format!("git milestone hooks install --agent {}{}", agent.name, if args.global { " --global" } else { "" });
    output::print_line(match presence {
        _ if args.action != Action::Status => return Ok(()),
        HookState::Current => format!("The hooks for {title} are in {file}"),
        HookState::Outdated => format!("The hooks for {title} in {file} are out of date; renew them with: {install}"),
        HookState::Absent => format!("The hooks for {title} are not in {file}; add them with: {install}"),
    })
}

/// A line for each agent that has our hooks, for this project or for all.
pub fn list(scope: Scope<'_>) -> Result<()> {
    let scopes = [Some(scope).filter(|scope| !matches!(scope, Scope::Global)), Some(Scope::Global)];
    for agent in INSTALLABLE {
        for installation in scopes.into_iter().flatten().flat_map(|scope| Installation::new(agent, scope)) {
            if installation.presence().is_ok_and(|presence| presence != HookState::Absent) {
                let file = shown(&installation.file());
                output::print_line(format_args!("The hooks for {} are in {file}", agent.title))?;
            }
        }
    }
    Ok(())
}
