use anyhow::Result;
use serde_json::json;

use crate::base::{Access, Fault, count, printable};
use crate::front::terminal::open;
use crate::front::terminal::output::{self, GREEN, Paint, RED, YELLOW};
use crate::ops;
use crate::ops::doctor::Check;

/// Check that every snapshot is whole and the guard works, and explain what is wrong
#[derive(clap::Args)]
pub struct Args {
    /// Repair damaged refs, snapshots and notes
    #[arg(long)]
    fix: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let checks = ops::doctor::examine(&ops::open::worktree(open::repository(Access::Inspect)?)?, args.fix);
    let problems = checks.iter().filter(|check| !check.ok).count();
    if args.json {
        let as_json = |Check { ok, fixed, message, hint }: &Check| json!({"ok": ok, "fixed": fixed, "message": message, "hint": hint.as_ref().map(output::spelled)});
        output::print_json(&json!({"ok": problems == 0, "checks": checks.iter().map(as_json).collect::<Vec<_>>()}))?;
    } else {
        checks.iter().try_for_each(print)?;
    }
    match problems {
        0 => Ok(()),
        _ => Err(Fault::Failed.error(
            format!("found {}", count(problems, "problem")),
            "do what each one says, then run git milestone doctor again",
        )),
    }
}

fn print(check: &Check) -> Result<()> {
    let verdict = match check {
        Check { fixed: true, .. } => Paint::stdout().with(YELLOW, "fixed  "),
        Check { ok: true, .. } => Paint::stdout().with(GREEN, "ok     "),
        _ => Paint::stdout().with(RED, "problem"),
    };
    output::print_line(format_args!("{verdict} {}", printable(&check.message)))?;
    check.hint.iter().try_for_each(|hint| output::print_line(format_args!("        {}", output::spelled(hint))))
}
