use std::ffi::OsString;

use anyhow::Result;
use chrono::{DateTime, Local};

use crate::api::MatchingFile;
use crate::base::{Fault, ago, printable};
use crate::engine::store::short_id;
use crate::front::terminal::open;
use crate::front::terminal::output::{self, CYAN, DIM, Paint, YELLOW};
use crate::git::{PathPatterns, Pathspec};
use crate::ops::grep::{Found, grep};

/// Search every version of every file on the timeline, newest first
#[derive(clap::Args)]
pub struct Args {
    /// What to look for, as in git grep
    pattern: OsString,
    /// Match in any letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Match whole words only
    #[arg(short, long)]
    word_regexp: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Take the pattern as an extended regular expression
    #[arg(short = 'E', long, conflicts_with = "fixed_strings")]
    extended_regexp: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Only these paths
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let flags =
        [(args.ignore_case, "-i"), (args.word_regexp, "-w"), (args.fixed_strings, "-F"), (args.extended_regexp, "-E")];
    let flags: Vec<_> = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
    let found =
        grep(repo, None, &args.pattern, &flags, &Pathspec::new(repo, &PathPatterns::typed(repo, &args.paths)?)?)?;
    let time = |one: &Found| {
        DateTime::from_timestamp(one.entry.time, 0).unwrap_or_default().with_timezone(&Local).fixed_offset()
    };
    if args.json {
        output::print_json(&found.iter().map(MatchingFile::of).collect::<Vec<_>>())?;
    } else {
        let (paint, mut text) = (Paint::stdout(), String::new());
        for one in &found {
            let place = format!("{}:{}", paint.with(YELLOW, short_id(&one.entry.id())), paint.with(CYAN, &one.path));
            let age = paint.with(DIM, format_args!("(last there {})", ago(time(one))));
            for (number, line) in &one.lines {
                text += &format!("{place}:{number}: {}  {age}\n", printable(line.lossy().replace('\t', " ").trim()));
            }
        }
        output::page(repo, &text)?;
    }
    match found.is_empty() {
        true => Err(Fault::NotFound
            .error("no version of any file matches", "only this worktree's snapshots were searched; -i ignores letter case, and -F takes the pattern as plain text")),
        false => Ok(()),
    }
}
