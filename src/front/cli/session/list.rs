use std::io::IsTerminal;
use std::time::Duration;

use anstyle::Style;
use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use crate::base::{ago, count, printable};
use crate::features::session::{Activity, AgentState, Conflicts, Overview, Presence, SessionStore, Sessions};
use crate::front::terminal::open;
use crate::front::terminal::output::{self, BOLD, CYAN, DIM, GREEN, PLAIN, Paint, RED, YELLOW};
use crate::front::terminal::snapshots::fit;
use crate::git::Location;
use crate::ops;
use crate::ops::sessions::SessionList;

const HEADINGS: [&str; 10] =
    ["", "SESSION", "BRANCH", "STATE", "CHANGED", "AHEAD", "BEHIND", "CONFLICTS", "ACTIVE", "TASK"];
const WATCH_PAUSE: Duration = Duration::from_secs(2);
const MIN_TASK_WIDTH: usize = 12;

type Cells = [(String, Style); HEADINGS.len()];

/// List the sessions, with the latest activity first
#[derive(clap::Args)]
pub struct Args {
    /// Also those that were removed, or completed in a shared checkout
    #[arg(short, long)]
    pub all: bool,
    /// Print only the short ids, quickly
    #[arg(long, conflicts_with = "json")]
    pub names: bool,
    /// Keep the list on screen, and up to date
    #[arg(short, long, conflicts_with = "names")]
    watch: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn names(all: bool) -> Result<()> {
    let repo = crate::ops::open::quietly(Location::from_environment()?)?;
    let sessions = SessionStore::new(&repo).list()?.into_iter().filter(|session| all || session.is_open());
    output::print(sessions.map(|session| format!("{}\n", printable(&session.name))).collect::<String>())
}

pub fn run(sessions: &Sessions, args: Args) -> Result<()> {
    if args.watch {
        return watch(&args);
    }
    let SessionList { shown: overviews, closed, unreadable } = ops::sessions::list_with_conflicts(sessions, args.all)?;
    unreadable.iter().for_each(|(_, error)| output::warn(printable(&format!("{error:#}"))));
    if args.json {
        return output::print_json(&overviews);
    }
    if !overviews.is_empty() {
        output::page(&sessions.here, &table(&overviews))?;
    } else if closed == 0 {
        output::say("No sessions yet. Make one with: git session-worktree add <name>");
    }
    for (name, error) in overviews.iter().filter_map(|overview| Some((&overview.name, overview.error.as_ref()?))) {
        output::warn(format!("{name}: {}", printable(error)));
    }
    if closed > 0 {
        output::say(format!("{} not shown: git session-worktree list --all", count(closed, "closed session")));
    }
    Ok(())
}

/// Prints the list whenever it has changed: at a terminal in place of the last one, and as JSON on one line.
fn watch(args: &Args) -> Result<()> {
    const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
    let (mut shown, stdout) = (String::new(), std::io::stdout());
    let lead = if !args.json && stdout.is_terminal() && output::is_capable(&stdout) { CLEAR_SCREEN } else { "" };
    loop {
        let overviews = ops::sessions::list_with_conflicts(&open::sessions()?, args.all)?.shown;
        let text = if args.json { serde_json::to_string(&overviews)? + "\n" } else { table(&overviews) };
        if text != shown {
            output::print(format!("{lead}{text}"))?;
            shown = text;
        }
        std::thread::sleep(WATCH_PAUSE);
    }
}

fn table(overviews: &[Overview]) -> String {
    let mut rows = vec![HEADINGS.map(|heading| (heading.to_owned(), DIM))];
    rows.extend(overviews.iter().map(cells));
    if overviews.iter().all(|overview| conflicts(overview).is_empty()) {
        rows[0].iter_mut().filter(|(heading, _)| heading == "CONFLICTS").for_each(|(heading, _)| heading.clear());
    }
    align(&rows, Paint::stdout(), output::columns()).join("\n") + "\n"
}

/// The base branch, and the other sessions.
fn conflicts(overview: &Overview) -> String {
    const SHOWN: usize = 3;
    let Some(Conflicts { base, sessions }) = &overview.conflicts else { return String::new() };
    let base = (!base.is_empty()).then(|| overview.base_branch.as_deref().unwrap_or("its base"));
    let names: Vec<_> = base.into_iter().chain(sessions.iter().map(|rival| &*rival.name)).collect();
    let more = names.len().checked_sub(SHOWN + 1).map(|more| format!(" +{}", more + 1));
    names[..names.len().min(SHOWN)].join(", ") + &more.unwrap_or_default()
}

pub fn plain_rows(overviews: &[Overview]) -> Vec<String> {
    let with_units = |overview| {
        let mut cells = cells(overview);
        for (cell, unit) in cells[4..7].iter_mut().zip([" changed", " ahead", " behind"]) {
            cell.0 = if cell.0 == "0" { String::new() } else { format!("{}{unit}", cell.0) };
        }
        cells
    };
    align(&overviews.iter().map(with_units).collect::<Vec<_>>(), Paint::NONE, usize::MAX)
}

fn cells(overview: &Overview) -> Cells {
    let number = |number: usize, style| (number.to_string(), if number == 0 { DIM } else { style });
    let words = |text: Option<&str>| printable(text.unwrap_or_default()).into_owned();
    [
        (if overview.current { "*" } else { " " }.to_owned(), GREEN),
        (words(Some(&overview.name)), BOLD),
        (words(overview.branch.as_deref().or(Some("(detached)"))), CYAN),
        state(overview),
        number(overview.changed_files, YELLOW),
        number(overview.ahead, GREEN),
        number(overview.behind, RED),
        (words(Some(&conflicts(overview))), RED),
        (ago(overview.active_at()), DIM),
        (words(overview.task.as_deref()), PLAIN),
    ]
}

fn state(overview: &Overview) -> (String, Style) {
    let (presence, style) = match overview.worktree {
        Presence::Present => (None, if overview.merged { GREEN } else { PLAIN }),
        Presence::Shared => (Some("no worktree"), PLAIN),
        Presence::Missing => (Some("missing"), RED),
        Presence::Removed => (Some("removed"), DIM),
        Presence::Busy => (Some("busy"), YELLOW),
    };
    let flags = [(overview.merged, "merged"), (overview.locked, "locked"), (overview.damaged, "damaged")];
    let words = presence.into_iter().chain(flags.into_iter().filter_map(|(is_set, word)| is_set.then_some(word)));
    let (progress, style) = match overview.activity {
        Some(Activity { state, since, asks_permission, .. }) => {
            let what = if asks_permission { "waiting for permission".to_owned() } else { state.to_string() };
            let style = match state {
                AgentState::Working => style,
                AgentState::Waiting => YELLOW,
                AgentState::Dead => RED,
            };
            (Some(ago(since).strip_suffix(" ago").map_or(what.clone(), |time| format!("{what} ({time})"))), style)
        }
        None => ((overview.started || overview.completed).then(|| overview.phase.to_string()), style),
    };
    let words: Vec<_> = progress.as_deref().into_iter().chain(words.map(|word| -> &str { word })).collect();
    (if words.is_empty() { "open".to_owned() } else { words.join(", ") }, style)
}

/// The last column gives way to a narrow terminal.
fn align(rows: &[Cells], paint: Paint, terminal_width: usize) -> Vec<String> {
    let mut widths: [usize; HEADINGS.len()] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].0.width()).max().unwrap_or(0));
    let [fixed @ .., task] = &mut widths;
    *task = (*task).min(terminal_width.saturating_sub(fixed.iter().map(|width| width + 2).sum()).max(MIN_TASK_WIDTH));
    let line = |row: &Cells| {
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        let cells: Vec<_> = cells.map(|((text, style), width)| paint.with(*style, fit(text, width))).collect();
        format!("{} {}", cells[0], cells[1..].join("  ")).trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
