//! The man page and the completions, both made from an executable's clap definition.
//!
//! Each executable answers two hidden requests: `--print-manual`, and `--complete-line <shell> <line>`
//! from the scripts in `share/completions/`.

mod grammar;
mod groups;
mod line;
mod manual;
mod markup;
mod offer;
mod values;

use clap::error::{ContextKind, ContextValue};

use crate::base::executables;
use crate::features::install::PRINT_MANUAL;
use crate::front::terminal::output::{print, say};

/// The command line, unless it is one of the hidden requests. `prose` is the rest of the man page.
pub fn parse<Cli: clap::Parser>(prose: &str) -> Cli {
    let mut words = executables::arguments().map(|word| word.to_string_lossy().into_owned());
    let answer = match words.next().as_deref() {
        Some(PRINT_MANUAL) => manual::page(built(Cli::command()), prose),
        // A mistake here would land in the middle of the user's prompt.
        Some("--complete-line") => Ok(complete(&built(Cli::command()), &words.collect::<Vec<_>>()).unwrap_or_default()),
        // Laying out the help takes time, so the line is read a second time if it may be needed.
        _ => {
            let line = || [Default::default()].into_iter().chain(executables::arguments());
            let with_headings = || groups::with_headings(Cli::command()).try_get_matches_from(line()).err();
            return Cli::try_parse_from(line())
                .unwrap_or_else(|error| with_tip(with_headings().unwrap_or(error)).exit());
        }
    };
    let failure = answer.and_then(print).err();
    failure.iter().for_each(|error| say(format_args!("error: {error:#}")));
    std::process::exit(failure.is_some().into())
}

/// Points to the command that does what an unknown subcommand asks for.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) else { return error };
    let meant = match typed.as_str() {
        "undo" => "git rewind --undo",
        "redo" => "git rewind --redo",
        "rewind" => "git rewind",
        "uninstall" => "git milestone self uninstall",
        _ => return error,
    };
    error.remove(ContextKind::SuggestedSubcommand);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![format!("you may mean '{meant}'").into()]));
    error
}

fn built(mut command: clap::Command) -> clap::Command {
    command.build();
    command
}

fn complete(command: &clap::Command, request: &[String]) -> Option<String> {
    let [shell, typed, word_breaks @ ..] = request else { return None };
    let line = line::Line::parse(typed, command.get_name())?;
    let offer = grammar::offer(command, &line);
    match shell.as_str() {
        "bash" => Some(offer.for_bash(&line, word_breaks.first().map_or("=:", String::as_str))),
        "zsh" => Some(offer.for_zsh()),
        "fish" => Some(offer.for_fish()),
        _ => None,
    }
}

/// As the help shows it, such as `SNAPSHOT`.
fn value_name(arg: &clap::Arg) -> String {
    let named = arg.get_value_names().and_then(<[_]>::first);
    named.map_or_else(|| arg.get_id().as_str().to_uppercase(), ToString::to_string)
}
