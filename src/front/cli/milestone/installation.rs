//! `git milestone self`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::{Fault, count, executables, printable, shown, some_of};
use crate::features::install::{Destination, removal_command};
use crate::front::terminal::output::{self, print_json, print_line, say, warn};
use crate::git::Location;
use crate::ops::relink;
use crate::ops::uninstall::{self, InstalledPart, Remains, Removal};

/// Install the man pages and completions, move the hooks to this copy, or uninstall
#[derive(clap::Subcommand)]
pub enum Command {
    /// Install the man pages, and the completions for bash, zsh and fish
    Install {
        /// Put them all in DIR/share [default: where man and the shells look]
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Make every hook and watcher use this copy of the executables, after an install into another directory
    Relink {
        /// Show what would change, and change nothing
        #[arg(short = 'n', long)]
        dry_run: bool,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove every hook, watcher, man page and completion, in all repositories; snapshots stay
    Uninstall {
        /// The prefix that install was given
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
        /// Show what would go, and change nothing
        #[arg(short = 'n', long)]
        dry_run: bool,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Install { prefix, json } => {
            install(&Destination::new(prefix.as_deref())?, prefix.is_some(), json)?;
            // With a prefix, this may be a package's build, where the user's hooks are beside the point.
            if prefix.is_none() && relink::relink(None, true).is_ok_and(|plan| !plan.changed.is_empty()) {
                warn("some hooks or watchers use another copy of git-milestone, and stop if that is removed");
                output::hint(format_args!("move them to this one: {} self relink", executables::shell_word()?));
            }
            Ok(())
        }
        Command::Relink { dry_run, json } => relink(dry_run, json),
        Command::Uninstall { prefix, dry_run, json } => uninstall(&Destination::new(prefix.as_deref())?, dry_run, json),
    }
}

fn install(destination: &Destination, has_prefix: bool, json: bool) -> Result<()> {
    let is_provided = !has_prefix && destination.is_packaged();
    let files = if is_provided { Vec::new() } else { destination.install()? };
    if json {
        return print_json(&json!({"files": files.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>()}));
    }
    if is_provided {
        say("The package has installed the man pages and completions");
        return Ok(());
    }
    let man = destination.man_directory();
    say(format_args!(
        "Installed the man pages in {}, and completions in {}",
        shown(&man),
        shown(&destination.completions)
    ));
    // An empty entry stands for man's own search.
    let hides = |list| std::env::split_paths(&list).all(|entry| entry != man && !entry.as_os_str().is_empty());
    if std::env::var_os("MANPATH").is_some_and(hides) {
        output::hint(format_args!("MANPATH is set, so add {} to it", shown(&man)));
    }
    let shell = std::env::var("SHELL").unwrap_or_default();
    match shell.rsplit('/').next() {
        Some(shell) if destination.is_searched_by(shell) => {}
        Some(shell @ ("bash" | "zsh")) => output::hint(format_args!(
            "for completions, end ~/.{shell}rc with: \
             command -v git-milestone >/dev/null && eval \"$(git-milestone shell-init {shell})\""
        )),
        Some("fish") => output::hint(
            "for completions, add to config.fish: command -q git-milestone; and git-milestone shell-init fish | source",
        ),
        _ => {}
    }
    Ok(())
}

fn relink(dry_run: bool, json: bool) -> Result<()> {
    let outcome = relink::relink(Location::from_environment().ok().as_ref(), dry_run)?;
    let (executable, shadowed_by) = (executables::lasting_path()?, executables::shadowing_copy());
    if json {
        print_json(&json!({
            "dry_run": dry_run,
            "executable": executable.to_string_lossy(),
            "changed": parts_as_json(&outcome.changed),
            "shadowed_by": shadowed_by.as_ref().map(|path| path.to_string_lossy()),
            "warnings": messages(&outcome.warnings),
            "failures": messages(&outcome.failures),
        }))?;
    } else if !outcome.changed.is_empty() {
        let line = |(part, path): &(InstalledPart, PathBuf)| match part {
            InstalledPart::Watcher => format!("  the watcher of {}", shown(path)),
            InstalledPart::AgentHooks => format!("  the agent hooks in {}", shown(path)),
            _ => format!("  the guard in {}", shown(path)),
        };
        let lines: Vec<_> = outcome.changed.iter().map(line).collect();
        let verb = if dry_run { "Would move" } else { "Moved" };
        output::report(dry_run, format_args!("{verb} to {}:\n{}", shown(&executable), lines.join("\n")))?;
    } else if outcome.failures.is_empty() && outcome.warnings.is_empty() {
        output::report(dry_run, "No hook or watcher uses another copy of git-milestone")?;
    }
    outcome.warnings.iter().for_each(output::report_warning);
    outcome.failures.iter().for_each(output::report_error);
    if !outcome.failures.is_empty() {
        return Err(Fault::Failed.error("not everything was moved", "see above, then run the command again"));
    }
    if let Some(other) = shadowed_by.filter(|_| !dry_run) {
        warn(format_args!("git milestone still runs {}, which comes first on PATH", shown(&other)));
        output::hint(match removal_command(&other) {
            Some(command) => format!("remove that copy: {}", printable(&command)),
            None => "remove that copy with its package manager".to_owned(),
        });
    }
    Ok(())
}

fn uninstall(destination: &Destination, dry_run: bool, json: bool) -> Result<()> {
    let removal = uninstall::uninstall(destination, Location::from_environment().ok().as_ref(), dry_run)?;
    if json {
        print_json(&as_json(&removal, dry_run))?;
    } else {
        tell_removed(&removal.removed, dry_run)?;
        removal.remains.iter().try_for_each(tell_remains)?;
    }
    for path in &removal.missing {
        warn(format_args!("the repository in {} was moved or deleted", shown(path)));
    }
    if !removal.missing.is_empty() {
        output::hint("hooks in a moved one do nothing once the executables are gone; to remove them, run this there");
    }
    removal.warnings.iter().for_each(|error| warn(printable(&format!("{error:#}"))));
    removal.failures.iter().for_each(output::report_error);
    if !removal.failures.is_empty() {
        return Err(Fault::Failed.error("not everything was removed", "see above, then run the command again"));
    }
    if !dry_run && !json && destination.manual.with_file_name(".crates.toml").exists() {
        say("To remove the executables: cargo uninstall git-milestone");
    } else if !dry_run && !json && destination.is_packaged() {
        say("To remove the executables, man pages and completions, remove the package git-milestone");
    }
    Ok(())
}

fn tell_removed(removed: &[(InstalledPart, PathBuf)], dry_run: bool) -> Result<()> {
    let (remove, stop) = if dry_run { ("Would remove", "Would stop") } else { ("Removed", "Stopped") };
    let line = |(part, path): &(InstalledPart, PathBuf)| {
        let path = shown(path);
        match part {
            InstalledPart::Guard => format!("{remove} the guard from {path}"),
            InstalledPart::AgentHooks => format!("{remove} the agent hooks from {path}"),
            InstalledPart::UntrackedCache => format!("{remove} core.untrackedCache from {path}"),
            InstalledPart::Watcher => format!("{stop} the watcher of {path}"),
            InstalledPart::Service => format!("{remove} the service {path}"),
            InstalledPart::Manual => format!("{remove} the man pages and completions"),
        }
    };
    let mut lines: Vec<_> = removed.iter().map(line).collect();
    lines.dedup();
    if lines.is_empty() {
        lines.push("No hook, watcher, man page or completion is installed".to_owned());
    }
    output::report(dry_run, lines.join("\n"))
}

/// Commands are indented by four spaces.
fn tell_remains(remains: &Remains) -> Result<()> {
    let commands = |commands: Vec<String>| commands.into_iter().map(|command| format!("    {}", printable(&command)));
    let mut lines = vec!["\nThis repository keeps work that stock git can read:".to_owned()];
    lines.extend(commands(vec![remains.entering_command()]));
    if !remains.milestones.is_empty() {
        let names = some_of(remains.milestones.iter().map(|name| printable(name)));
        let milestones = count(remains.milestones.len(), "milestone");
        lines.push(format!("  {milestones}: {names}. To list them, and check one out:"));
        lines.extend(commands(remains.milestone_commands()));
    }
    for archive in &remains.archives {
        lines.push(format!("  The archive of the session {}. To make a worktree of it:", printable(&archive.session)));
        lines.extend(commands(remains.archive_commands(archive)));
        lines.extend(archive.kept.iter().map(|kept| format!("  What no snapshot can hold is in {}", shown(kept))));
    }
    print_line(lines.join("\n"))
}

fn messages(errors: &[anyhow::Error]) -> Value {
    errors.iter().map(|error| format!("{error:#}")).collect()
}

fn parts_as_json(parts: &[(InstalledPart, PathBuf)]) -> Value {
    parts.iter().map(|(part, path)| json!({"kind": part, "path": path.to_string_lossy()})).collect()
}

fn as_json(removal: &Removal, dry_run: bool) -> Value {
    let remains = |remains: &Remains| {
        let archives = remains.archives.iter().map(|archive| {
            let kept = archive.kept.as_ref().map(|kept| kept.to_string_lossy());
            json!({"session": archive.session, "record": archive.record, "kept": kept})
        });
        json!({
            "repository": remains.repository.to_string_lossy(),
            "milestones": remains.milestones,
            "archives": archives.collect::<Value>(),
        })
    };
    json!({
        "dry_run": dry_run,
        "removed": parts_as_json(&removal.removed),
        "missing": removal.missing.iter().map(|path| path.to_string_lossy()).collect::<Value>(),
        "warnings": messages(&removal.warnings),
        "failures": messages(&removal.failures),
        "remains": removal.remains.iter().map(remains).collect::<Value>(),
    })
}
