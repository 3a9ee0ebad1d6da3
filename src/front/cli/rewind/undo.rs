//! `git rewind --undo`, and offering it when a plain rewind would do something else.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;

use super::REWOUND;
use crate::api::Restored;
use crate::base::{Fault, ago, printable, some_of};
use crate::engine::restore::rewind;
use crate::engine::workspace::Workspace;
use crate::features::agents::RewindRequest;
use crate::front::cli::common::outcome::{self, Wording};
use crate::front::terminal::output::{self, say};
use crate::front::terminal::progress_bar;
use crate::front::terminal::snapshots::reason;
use crate::ops::surprise::Surprise;
use crate::ops::undo::{Undone, undo};

pub fn run(workspace: &Workspace, word: Option<&str>, request: RewindRequest, as_json: bool) -> Result<()> {
    let (repo, undone) = (&workspace.repo, undo(workspace, word, request)?);
    if as_json {
        return output::print_json(&Restored::of_undo(repo, undone)?);
    }
    let Undone { outcome, action, time } = undone;
    let described = format!("\"{}\" ({})", printable(&action), ago(time));
    if outcome.plan.effect.is_empty() {
        say(format_args!("Nothing to change: nothing of {described} can be taken back now"));
        outcome::left_alone(&outcome.plan.left_alone);
        return Ok(());
    }
    outcome::report_changes(repo, &outcome, &Wording { done: "Took back", planned: "Would take back" }, &described)?;
    outcome::way_back(&outcome);
    Ok(())
}

/// At a terminal, asks which of the two is meant. Elsewhere it rewinds, and says how that differed.
pub fn offer(workspace: &Workspace, surprise: &Surprise, request: RewindRequest, as_json: bool) -> Result<()> {
    let Surprise { action, word, can_undo, target, also, stays } = surprise;
    let (action, dry_run) = (printable(action), request.options.dry_run);
    let Some(target) = target else {
        return Err(Fault::Conflict.error(
            "nothing to rewind: no earlier snapshot differs from what is here",
            format!("to take back the last action, \"{action}\": git rewind --undo"),
        ));
    };
    let mut differences = Vec::from_iter((!also.is_empty()).then(|| format!("also changes {}", some_of(also))));
    differences.extend((!stays.is_empty()).then(|| format!("does not move {} back", some_of(stays))));
    if stays.iter().any(|name| name.starts_with(b"refs/bisect/")) {
        differences.push("keeps the verdict, which git bisect log shows".to_owned());
    }
    let difference = if differences.is_empty() { "passes over it".to_owned() } else { differences.join(", and ") };

    if io::stdin().is_terminal() && io::stderr().is_terminal() && !as_json && !dry_run {
        progress_bar::stop();
        say(format_args!("The last action was \"{action}\"."));
        say(format_args!(
            "  u  undo: {}",
            if *can_undo {
                "take back only that, and keep all that happened since"
            } else {
                "say why that alone cannot be taken back"
            }
        ));
        say(format_args!("  r  rewind to {} ({}), which {difference}", reason(target), ago(target.meta.time)));
        io::stderr().write_all(b"Which one? [U/r/q] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            // Ctrl-D gives no line at all.
            "" | "u" | "undo" if !answer.is_empty() => return run(workspace, None, request, false),
            "r" | "rewind" => {
                return outcome::report(&workspace.repo, &rewind(workspace, 1, &request.options)?, &REWOUND, false);
            }
            _ => return Err(Fault::Conflict.error("nothing was changed", "answer u to undo, or r to rewind")),
        }
    }
    let rewound = rewind(workspace, 1, &request.options)?;
    outcome::report(&workspace.repo, &rewound, &REWOUND, as_json)?;
    output::warn(format_args!("the last action was \"{action}\", and this rewind {difference}"));
    let first = Restored::undo_of(&rewound).map(|command| format!("{command} && ")).unwrap_or_default();
    output::hint(format_args!("to take back only that action: {first}git rewind --undo {word}"));
    Ok(())
}
