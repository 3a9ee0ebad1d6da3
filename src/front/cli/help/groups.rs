//! The subcommands of `-h`, under headings that say what people come to do.

use std::fmt::Write;

use clap::Command;

/// A heading and its subcommands. The everyday ones come first.
type Group = (&'static str, &'static [&'static str]);

const MILESTONE: &[Group] = &[
    ("Save and get back", &["save", "restore", "log", "status"]),
    ("Find what you lost", &["show", "diff", "grep", "bisect", "serve"]),
    ("Turn protection on", &["hooks", "init", "shell-init", "watch", "vault"]),
    ("Organise snapshots", &["list", "checkpoint", "name", "rename", "delete"]),
    ("Share milestones", &["push", "fetch", "export", "import"]),
    ("Check and clean up", &["doctor", "prune", "forget", "purge", "trust", "self", "help"]),
];

const SESSION_WORKTREE: &[Group] = &[
    ("Start and work", &["add", "list", "switch", "run", "diff"]),
    ("Land and finish", &["sync", "merge", "complete", "remove", "resume", "prune"]),
    ("For scripts and apps", &["path", "badge", "state", "enable", "disable", "help"]),
];

fn groups_of(command: &Command) -> &'static [Group] {
    match command.get_name() {
        "git-milestone" => MILESTONE,
        "git-session-worktree" => SESSION_WORKTREE,
        _ => &[],
    }
}

/// Where a subcommand comes in its executable's help.
pub fn position(command: &Command, subcommand: &Command) -> Option<usize> {
    groups_of(command).iter().flat_map(|(_, names)| *names).position(|name| *name == subcommand.get_name())
}

/// Clap has one heading for all subcommands, so it lays out each group as a command of its own.
pub fn with_headings(command: Command) -> Command {
    let (groups, built) = (groups_of(&command), super::built(command.clone()));
    let Some(width) = groups.iter().flat_map(|(_, names)| *names).map(|name| name.len()).max() else { return command };
    let style = command.get_styles().get_header();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n\n".to_owned();
    for (heading, names) in groups {
        let entries = names.iter().filter_map(|name| built.find_subcommand(name)).map(|entry| {
            Command::new(&*format!("{:width$}", entry.get_name()).leak())
                .about(entry.get_about().cloned().unwrap_or_default())
        });
        let group = Command::new("").subcommands(entries).disable_help_subcommand(true).max_term_width(100);
        let lines = group.help_template("{subcommands}").render_help();
        let _ = writeln!(template, "{style}{heading}:{style:#}\n{}", lines.ansi());
    }
    let _ = write!(template, "{style}Options:{style:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}
