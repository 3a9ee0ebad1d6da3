use std::ffi::OsString;

use anyhow::Result;
use serde_json::json;

use crate::base::{ago, count, printable};
use crate::engine::store::Kind;
use crate::features::bisect::{BisectRequest, Found};
use crate::front::cli::common::diff::{self, FileJson};
use crate::front::terminal::open;
use crate::front::terminal::output::{print, print_json, print_line};
use crate::front::terminal::snapshots::reason;
use crate::ops::bisect::{Culprit, bisect};

/// Find the prompt, tool call or edit after which a command fails
#[derive(clap::Args)]
pub struct Args {
    /// A snapshot in which it passes [default: search the whole timeline]
    #[arg(long, value_name = "SNAPSHOT")]
    good: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The program and its arguments; it exits with 0 to pass, 125 to skip, and 1 to 127 to fail
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = open::worktree()?;
    let (repo, here) = (&workspace.repo, open::directory());
    let directory = here.strip_prefix(repo.root()?).unwrap_or("".as_ref());
    let request = BisectRequest { good: args.good.as_deref(), command: &args.command, directory };
    let Culprit { found, change: [before, after], undo } = bisect(&workspace, &request)?;
    let Found { ends: [good, bad], skipped, runs, call, prompt } = found;
    let undo = format!("git rewind {undo}");
    let undo_prompt = prompt.as_ref().map(|prompt| format!("git rewind --only {}", prompt.record.short_id()));
    let call = call.as_ref().map(|call| call.meta.message.trim_start_matches("after "));
    if args.json {
        let files: Vec<_> = repo.file_diffs(before, after, true)?.iter().map(FileJson::of).collect();
        let prompt = prompt.map(|prompt| json!({"id": prompt.record.id, "session": prompt.session, "text": prompt.text(), "undo": undo_prompt}));
        return print_json(&json!({
            "good": good.id, "bad": bad.id, "skipped": skipped, "runs": runs, "prompt": prompt, "call": call, "files": files, "undo": undo,
        }));
    }
    print(diff::patch(repo, before, after)?)?;
    let mut lines =
        vec![format!("\nIt passes at {} and fails at {} ({})", good.short_id(), bad.short_id(), ago(bad.meta.time))];
    lines.extend(prompt.as_ref().map(|prompt| format!("  {}", reason(&prompt.record))));
    lines.push(match call {
        Some(call) => format!("  tool call: {}", printable(call)),
        None if skipped > 0 => format!("  {} between them could not be tested", count(skipped, "snapshot")),
        None if good.meta.kind.starts_action() && good.meta.kind != Kind::Add && good.meta.kind != Kind::Commit => {
            format!("  the change came with or after: {}", printable(good.meta.message.trim_start_matches("before ")))
        }
        None => format!("  no tool call made all of the change, which was noticed by: {}", reason(&bad)),
    });
    lines.push(format!("To take that back: {undo}"));
    lines.extend(undo_prompt.map(|command| format!("To take back the whole prompt: {command}")));
    print_line(lines.join("\n"))
}
