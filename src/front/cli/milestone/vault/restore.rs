use std::path::PathBuf;

use anyhow::Result;
use chrono::{DateTime, Local};
use serde_json::json;

use super::{Which, backup};
use crate::base::{BytePath, ago, printable};
use crate::engine::history::age::{TIME_FORMS, parse_time};
use crate::engine::restore::LeftAlone;
use crate::features::vault::{RestoreRequest, Restored, all_series, choose, restore};
use crate::front::cli::common::outcome;
use crate::front::terminal::open;
use crate::front::terminal::output::{hint, print_json, say};

/// Bring a repository back from the vault; nothing is overwritten
#[derive(clap::Args)]
pub struct Args {
    /// Its path, its folder's name, or its id [default: the one that was here]
    repository: Option<String>,
    /// Use the last backup from up to this time [default: the newest]
    #[arg(long, value_name = "TIME", value_parser = parse_moment)]
    at: Option<DateTime<Local>>,
    /// Restore into this directory [default: where it was]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    #[command(flatten)]
    which: Which,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// The list shows whole seconds, so such a time covers all of its second.
fn parse_moment(words: &str) -> Result<DateTime<Local>, &'static str> {
    let time = parse_time(words, Local::now()).ok_or(TIME_FORMS)?;
    Ok(if time.timestamp_subsec_nanos() == 0 { time + chrono::TimeDelta::nanoseconds(999_999_999) } else { time })
}

pub fn run(args: Args) -> Result<()> {
    let (here, was_deleted) = (open::directory(), std::env::current_dir().is_err());
    if was_deleted {
        std::env::set_current_dir("/")?;
    }
    let Which { vault, key } = &args.which;
    let typed = [
        ("vault", vault.clone()),
        ("password-file", key.password_file.as_ref().map(|file| file.display().to_string())),
        ("password-command", key.password_command.clone()),
        ("at", args.at.map(|time| time.to_rfc3339())),
    ];
    let typed_options = typed
        .iter()
        .filter_map(|(name, value)| Some(format!(" --{name} {}", shell_words::quote(value.as_ref()?))))
        .collect();
    let chosen = choose(all_series(&args.which.open()?)?, args.repository.as_deref(), &here, true)?;
    let request = RestoreRequest { at: args.at, to: args.to.map(|to| here.join(to)), here, typed_options };
    let Restored { series, backup, root, worktrees, not_saved, is_on } = restore(&chosen, &request)?;
    if args.json {
        let left_alone = |left: &LeftAlone| json!({"path": left.path.lossy(), "reason": left.reason});
        let worktrees = worktrees.iter().map(|one| {
            let left_alone: Vec<_> = one.left_alone.iter().map(left_alone).collect();
            json!({"path": one.root.to_string_lossy(), "kept_files": one.kept_files, "left_alone": left_alone})
        });
        return print_json(&json!({
            "id": backup.id(),
            "repository": series.id,
            "path": root.to_string_lossy(),
            "host": series.host,
            "timestamp": backup.time,
            "worktrees": worktrees.collect::<Vec<_>>(),
            "not_saved": backup::omissions(&not_saved),
        }));
    }
    let (shown, age) = (BytePath::from(root.as_path()), ago(backup.time));
    say(format_args!(
        "Restored {shown} as it was at {} ({age}) on {}",
        backup.time.format("%F %T"),
        printable(&series.host)
    ));
    for worktree in &worktrees {
        let place = BytePath::from(worktree.root.as_path());
        match worktree.kept_files {
            true => say(format_args!("  kept today's files in {place}")),
            false if worktree.root != root => say(format_args!("  with the worktree {place}")),
            false => {}
        }
        outcome::left_alone(&worktree.left_alone);
    }
    backup::name_omissions(&not_saved);
    if was_deleted {
        hint(format!(
            "your shell is still in the deleted directory: cd {}",
            printable(&shell_words::quote(&shown.lossy()))
        ));
    }
    if !is_on {
        hint("it is not backed up on this machine; to turn that on, run there: git milestone vault init <location>");
    }
    Ok(())
}
