//! One man page for an executable and all of its subcommands.
//!
//! The prose gives the sections and their order. `COMMANDS` and `OPTIONS` are filled in from clap, and a
//! `## <subcommand>` under `COMMANDS` adds to that subcommand's entry. `SETTINGS` is the example settings file.

use anyhow::{Result, ensure};
use clap::{Arg, Command};
use roff::{Roff, bold, roman};

use super::markup::{blocks, code, example, inline, sections};
use super::value_name;

const EXIT_STATUS: &str = "`0`\n: Done.\n\n`1`\n: Failed. The message on stderr names the cause and the next step.\n\n\
    `2`\n: Wrong usage. Nothing was changed.";

pub fn page(command: Command, prose: &str) -> Result<String> {
    let (mut roff, name) = (Roff::new(), command.get_name());
    let source = format!("git-milestone {}", command.get_version().unwrap_or_default());
    roff.control("TH", [&name.to_uppercase(), "1", "\"\"", &source, "Git Milestone Manual"]);
    // A flag that is hyphenated at the end of a line cannot be searched for.
    roff.control("nr", ["HY", "0"]).control("nh", []).control("ad", ["l"]);
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    roff.control("SH", ["NAME"]).text([roman(format!("{name} - {about}"))]);
    roff.control("SH", ["SYNOPSIS"]).control("nf", []);
    let forms = subcommands(&command);
    for form in if forms.is_empty() { vec![&command] } else { forms } {
        usage(&mut roff, form);
    }
    roff.control("fi", []);

    for (heading, text) in sections(prose, "#").1 {
        roff.control("SH", [heading]);
        let (opening, notes) = sections(text, "##");
        blocks(&mut roff, opening);
        match heading {
            "COMMANDS" => commands(&mut roff, &command, notes)?,
            "OPTIONS" => command.get_arguments().for_each(|arg| argument(&mut roff, arg)),
            "SETTINGS" => example(&mut roff, include_str!("../../../../share/config.toml").lines()),
            "EXIT STATUS" => blocks(&mut roff, EXIT_STATUS),
            _ => {}
        }
    }
    // Otherwise groff may set these as typographic marks, which a shell does not take.
    Ok(roff.render().replace('~', r"\(ti").replace('^', r"\(ha").replace('`', r"\(ga"))
}

/// Every subcommand that can be run, at any depth.
fn subcommands(command: &Command) -> Vec<&Command> {
    let visible = command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help");
    let mut visible: Vec<_> = visible.collect();
    visible.sort_by_key(|inner| super::groups::position(command, inner));
    let all = visible.into_iter().flat_map(|inner| [vec![inner], subcommands(inner)].concat());
    all.filter(|inner| !inner.is_subcommand_required_set()).collect()
}

fn usage(roff: &mut Roff, command: &Command) {
    let text = command.clone().render_usage().to_string();
    let line = text.trim_start_matches("Usage:").lines().next().unwrap_or_default().trim();
    let name = command.get_bin_name().unwrap_or_default();
    roff.text([bold(name), roman(line.strip_prefix(name).unwrap_or_default())]);
}

fn commands(roff: &mut Roff, root: &Command, mut notes: Vec<(&str, &str)>) -> Result<()> {
    for command in subcommands(root) {
        let name = command.get_bin_name().unwrap_or_default();
        let name = name.strip_prefix(root.get_bin_name().unwrap_or_default()).unwrap_or(name).trim();
        roff.control("SS", [name.replace('-', r"\-").as_str()]);
        usage(roff, command);
        if let Some(about) = command.get_long_about().or(command.get_about()) {
            blocks(roff, &sentence(&about.to_string()));
        }
        notes.extract_if(.., |(subject, _)| *subject == name).for_each(|(_, text)| blocks(roff, text));
        let is_own = |arg: &&Arg| !arg.is_global_set() && arg.get_id() != "help";
        let (positionals, flags): (Vec<_>, Vec<_>) =
            command.get_arguments().filter(is_own).partition(|arg| arg.is_positional());
        positionals.into_iter().chain(flags).for_each(|arg| argument(roff, arg));
    }
    ensure!(notes.is_empty(), "the manual describes a subcommand that does not exist: {}", notes[0].0);
    Ok(())
}

fn argument(roff: &mut Roff, arg: &Arg) {
    if arg.is_hide_set() {
        return;
    }
    let flags = [arg.get_short().map(|short| format!("-{short}")), arg.get_long().map(|long| format!("--{long}"))];
    let mut term = flags.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let takes_value = arg.get_action().takes_values();
    if takes_value {
        let is_optional = !arg.is_positional() && arg.get_num_args().is_some_and(|range| range.min_values() == 0);
        let (before, after) = match (arg.is_positional(), arg.is_require_equals_set(), is_optional) {
            (true, ..) => (if arg.is_last_set() { "-- " } else { "" }, ""),
            (_, true, true) => ("[=", "]"),
            (_, true, false) => ("=", ""),
            (_, false, true) => (" [", "]"),
            (_, false, false) => (" ", ""),
        };
        let dots = if super::values::is_repeated(arg) { "..." } else { "" };
        term += &format!("{before}<{}>{after}{dots}", value_name(arg));
    }
    let help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    let default = arg.get_default_values().first().filter(|_| takes_value);
    let help = default.map_or(help.clone(), |value| format!("{help} [default: {}]", value.display()));
    let mut lines = vec![inline(&sentence(&help))];

    let choices: Vec<_> = arg.get_possible_values().into_iter().filter(|choice| !choice.is_hide_set()).collect();
    if choices.iter().any(|choice| choice.get_help().is_some()) {
        let meaning = |choice: &clap::builder::PossibleValue| choice.get_help().map(ToString::to_string);
        let line = |choice| inline(&format!(": {}", sentence(&meaning(choice).unwrap_or_default())));
        lines.extend(choices.iter().map(|choice| [vec![bold(choice.get_name())], line(choice)].concat()));
    } else if !choices.is_empty() {
        let names: Vec<_> = choices.iter().map(|choice| format!("`{}`", choice.get_name())).collect();
        lines.push(inline(&format!("One of {}.", names.join(", "))));
    }
    roff.control("TP", ["4"]).text(code(&term));
    for line in lines.into_iter().filter(|line| *line != [roman("")]) {
        roff.text(line).control("br", []);
    }
}

/// Help text with its full stop, and with `[default: ...]` as a sentence of its own.
fn sentence(help: &str) -> String {
    let (text, default) = match help.split_once("[default: ") {
        Some((text, rest)) if rest.find(']') == Some(rest.len() - 1) => (text, rest.strip_suffix(']')),
        _ => (help, None),
    };
    let parts = [Some(text.trim().to_owned()), default.map(|default| format!("Default: {default}"))];
    let ended = parts.into_iter().flatten().filter(|part| !part.is_empty());
    ended.map(|part| format!("{}.", part.trim_end_matches('.'))).collect::<Vec<_>>().join(" ")
}
