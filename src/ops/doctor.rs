//! Checking the settings, what is stored and the guard, and repairing what is stored.

use anyhow::Result;

use crate::base::{Message, count, hint, some_of, words};
use crate::engine::workspace::Workspace;
use crate::features::guard::{self, Scope};
use crate::features::health::{self, Finding};
use crate::features::vault;

pub struct Check {
    pub ok: bool,
    /// It was a problem until it was repaired.
    pub fixed: bool,
    pub message: String,
    pub hint: Option<Message>,
}

impl Check {
    fn passed(message: impl Into<String>) -> Check {
        Check { ok: true, fixed: false, message: message.into(), hint: None }
    }

    fn failed(error: &anyhow::Error) -> Check {
        Check { ok: false, fixed: false, message: format!("{error:#}"), hint: hint(error) }
    }
}

pub fn examine(workspace: &Workspace, fix: bool) -> Vec<Check> {
    let mistake = workspace.settings_mistake.as_ref();
    let mut checks = vec![mistake.map_or_else(|| Check::passed("the settings are valid"), Check::failed)];
    checks.extend(check_storage(workspace, fix).unwrap_or_else(|error| vec![Check::failed(&error)]));
    checks.extend(check_guard(workspace).unwrap_or_else(|error| vec![Check::failed(&error)]));
    let hazard = guard::split_index_hazard(Scope::Repository(&workspace.repo.location));
    checks.extend(hazard.unwrap_or_else(Some).as_ref().map(Check::failed));
    checks.extend(check_agent_hooks(workspace));
    checks.extend(check_vault(workspace).unwrap_or_else(|error| Some(Check::failed(&error))));
    checks
}

fn check_agent_hooks(workspace: &Workspace) -> impl Iterator<Item = Check> {
    let scopes = [Scope::Global, Scope::Repository(&workspace.repo.location)];
    scopes.into_iter().flat_map(super::purge::agent_hooks).filter_map(|hooks| {
        let what =
            format!("the hooks in {} call {}, which is missing", hooks.file().display(), hooks.missing_executable()?);
        let hint = words("point them at this one: ").command("milestone self relink");
        Some(Check { ok: false, hint: Some(hint), ..Check::passed(what) })
    })
}

fn check_vault(workspace: &Workspace) -> Result<Option<Check>> {
    let Some(protection) = vault::protection(&workspace.repo.location)? else { return Ok(None) };
    let (state, hint) = protection.in_words();
    Ok(Some(Check {
        ok: protection.failure.is_none() && !protection.damaged,
        hint,
        ..Check::passed(format!("the vault: {state}"))
    }))
}

fn check_storage(workspace: &Workspace, fix: bool) -> Result<Vec<Check>> {
    let mut health = if fix { health::repair(workspace) } else { health::examine(workspace) }?;
    let mut checks = Vec::new();
    if fix && !health.findings.is_empty() {
        let fixed = |Finding { what, remedy }| Check {
            fixed: true,
            hint: Some(format!("repair: {remedy}").into()),
            ..Check::passed(what)
        };
        checks.extend(health.findings.into_iter().map(fixed));
        // A repair is not believed until it has been checked like anything else.
        health = health::examine(&Workspace::open(workspace.repo.location.clone())?)?;
    }
    if health.findings.is_empty() {
        checks.push(Check::passed(format!(
            "checked {}: nothing is missing or corrupt",
            count(health.snapshots, "snapshot")
        )));
    }
    if !health.rewritten.is_empty() {
        checks.push(Check {
            hint: Some("restore and show use the files as they were saved; push and export send the new commit".into()),
            ..Check::passed(format!("a history rewrite has moved the ref of {}", some_of(&health.rewritten)))
        });
    }
    for Finding { what, remedy } in health.findings {
        let hint = match fix {
            true => "this could not be repaired; see what git fsck says".into(),
            false => words("").command("milestone doctor --fix").words(format!(" will {remedy}")),
        };
        checks.push(Check { ok: false, hint: Some(hint), ..Check::passed(what) });
    }
    Ok(checks)
}

fn check_guard(workspace: &Workspace) -> Result<Vec<Check>> {
    let gaps = guard::gaps(workspace)?;
    if !gaps.is_empty() {
        return Ok(gaps.iter().map(Check::failed).collect());
    }
    let proof = match guard::prove(&workspace.repo.location) {
        Ok(()) => Check::passed("git reset --hard in a scratch repository was saved and rewound"),
        Err(error) => {
            Check { hint: Some(words("install again: ").command("milestone hooks install")), ..Check::failed(&error) }
        }
    };
    let limit = |(what, hint)| Check { hint: Some(hint), ..Check::passed(format!("not covered: {what}")) };
    let limits = guard::not_covered(workspace).into_iter().map(limit);
    Ok([Check::passed("the guard is installed and in effect"), proof].into_iter().chain(limits).collect())
}
