use anyhow::Result;
use git_milestone::error::{hint, problem};
use git_milestone::guard::{self, Gap};
use git_milestone::repo::Location;
use git_milestone::text::{count, printable};
use git_milestone::workspace::Workspace;

use crate::common::output::{self, GREEN, Paint, RED};

/// Prove that the guard works, and explain what is wrong
#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Check {
    ok: bool,
    message: String,
    hint: Option<String>,
}

impl Check {
    fn passed(message: impl Into<String>) -> Check {
        Check { ok: true, message: message.into(), hint: None }
    }

    fn failed(error: &anyhow::Error) -> Check {
        Check { ok: false, message: format!("{error:#}"), hint: hint(error) }
    }
}

impl From<Gap> for Check {
    fn from(gap: Gap) -> Check {
        Check { ok: false, message: gap.cause, hint: Some(gap.hint) }
    }
}

pub fn run(args: Args) -> Result<()> {
    let (workspace, mistake) = Workspace::open_despite_mistakes(Location::from_environment()?)?;
    let mut checks =
        vec![mistake.map_or_else(|| Check::passed("the settings are valid"), |mistake| Check::failed(&mistake))];
    checks.extend(check_guard(&workspace)?);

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
    let verdict = if check.ok { Paint::stdout().with(GREEN, "ok     ") } else { Paint::stdout().with(RED, "problem") };
    output::print_line(format_args!("{verdict} {}", printable(&check.message)))?;
    check.hint.iter().try_for_each(|hint| output::print_line(format_args!("        {}", printable(hint))))
}
