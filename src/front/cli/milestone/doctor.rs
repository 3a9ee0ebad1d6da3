use anyhow::Result;

use crate::base::error::{hint, problem};
use crate::base::text::{count, printable, some_of};
use crate::engine::workspace::Workspace;
use crate::features::guard::{self, Gap, Scope};
use crate::features::health::{self, Finding};
use crate::front::terminal::output::{self, GREEN, Paint, RED, YELLOW};
use crate::git::Location;

/// Check that every snapshot is whole, prove that the guard works, and explain what is wrong
#[derive(clap::Args)]
pub struct Args {
    /// Repair damaged refs, snapshots and notes
    #[arg(long)]
    fix: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Check {
    ok: bool,
    /// It was a problem until `--fix` repaired it.
    fixed: bool,
    message: String,
    hint: Option<String>,
}

impl Check {
    fn passed(message: impl Into<String>) -> Check {
        Check { ok: true, fixed: false, message: message.into(), hint: None }
    }

    fn failed(error: &anyhow::Error) -> Check {
        Check { ok: false, fixed: false, message: format!("{error:#}"), hint: hint(error) }
    }
}

impl From<Gap> for Check {
    fn from(gap: Gap) -> Check {
        Check { ok: false, fixed: false, message: gap.cause, hint: Some(gap.hint) }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (workspace, mistake) = Workspace::open_despite_mistakes(Location::from_environment()?)?;
    crate::front::cli::common::attend(&workspace.repo);
    let mut checks =
        vec![mistake.map_or_else(|| Check::passed("the settings are valid"), |mistake| Check::failed(&mistake))];
    checks.extend(check_storage(&workspace, args.fix).unwrap_or_else(|error| vec![Check::failed(&error)]));
    checks.extend(check_guard(&workspace).unwrap_or_else(|error| vec![Check::failed(&error)]));
    let hazard = guard::split_index_hazard(Scope::Repository(&workspace.repo.location));
    checks.extend(hazard.map_or_else(|error| Some(Check::failed(&error)), |hazard| hazard.map(Check::from)));

    let problems = checks.iter().filter(|check| !check.ok).count();
    if args.json {
        output::print_json(&serde_json::json!({"ok": problems == 0, "checks": checks}))?;
    } else {
        checks.iter().try_for_each(print)?;
    }
    match problems {
        0 => Ok(()),
        _ => Err(problem(
            format!("found {}", count(problems, "problem")),
            "do what each one says, then run git milestone doctor again",
        )),
    }
}

fn check_storage(workspace: &Workspace, fix: bool) -> Result<Vec<Check>> {
    let mut health = if fix { health::repair(workspace) } else { health::examine(workspace) }?;
    let mut checks = Vec::new();
    if fix && !health.findings.is_empty() {
        let fixed = |Finding { what, remedy }| Check {
            fixed: true,
            hint: Some(format!("repair: {remedy}")),
            ..Check::passed(what)
        };
        checks.extend(health.findings.into_iter().map(fixed));
        // A repair is not believed until it has been checked like anything else.
        health = health::examine(&Workspace::open_despite_mistakes(workspace.repo.location.clone())?.0)?;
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
            true => "this could not be repaired; see what git fsck says".to_owned(),
            false => format!("git milestone doctor --fix will {remedy}"),
        };
        checks.push(Check { ok: false, hint: Some(hint), ..Check::passed(what) });
    }
    Ok(checks)
}

fn check_guard(workspace: &Workspace) -> Result<Vec<Check>> {
    let gaps = guard::gaps(workspace)?;
    if !gaps.is_empty() {
        return Ok(gaps.into_iter().map(Check::from).collect());
    }
    let proof = match guard::prove(&workspace.repo.location) {
        Ok(()) => Check::passed("git reset --hard in a scratch repository was saved and rewound"),
        Err(error) => {
            Check { hint: Some("install again: git milestone hooks install".into()), ..Check::failed(&error) }
        }
    };
    Ok(vec![Check::passed("the guard is installed and in effect"), proof])
}

fn print(check: &Check) -> Result<()> {
    let verdict = match check {
        Check { fixed: true, .. } => Paint::stdout().with(YELLOW, "fixed  "),
        Check { ok: true, .. } => Paint::stdout().with(GREEN, "ok     "),
        _ => Paint::stdout().with(RED, "problem"),
    };
    output::print_line(format_args!("{verdict} {}", printable(&check.message)))?;
    check.hint.iter().try_for_each(|hint| output::print_line(format_args!("        {}", printable(hint))))
}
