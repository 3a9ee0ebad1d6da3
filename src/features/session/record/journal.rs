//! STATUS.md: a session as a person reads it, and what is left if its record is damaged.

use super::model::{Checkout, Phase, Session, Stage};
use crate::base::{BytePath, decode_typed, printable};

pub const FILE: &str = "STATUS.md";
const HISTORY_HEADING: &str = "## History";
const MAX_HISTORY: usize = 30;

/// The table. It leaves out what changes with every message, so it is rarely written.
pub fn table(session: &Session) -> String {
    let checkout = session.checkout.as_ref();
    let rows = [
        ("Session", Some(session.id.as_str().into())),
        ("Name", Some(session.name.as_str().into())),
        ("Phase", Some(BytePath::from(<&str>::from(session.phase())))),
        ("Task", session.task.as_deref().map(|task| printable(task).as_ref().into())),
        ("Directory", Some(session.directory.clone())),
        ("Branch", checkout.map(|checkout| checkout.branch.short_ref())),
        ("Worktree", checkout.map(|checkout| <&str>::from(checkout.stage).into())),
        ("Base", session.base.map(|base| base.to_string().into())),
        ("Base branch", session.base_branch.clone()),
        ("Created", Some(session.created.to_rfc3339().into())),
    ];
    // Keeps a value inside its cell and its code span.
    let escape = |value: &BytePath| value.percent_encoded(|c| c.is_ascii_control() || matches!(c, '%' | '|' | '`'));
    let rows = rows.into_iter().filter_map(|(field, value)| Some(format!("| {field} | `{}` |\n", escape(&value?))));
    format!("# Session status\n\n| Field | Value |\n|---|---|\n{}", rows.collect::<String>())
}

/// The whole file, with one more line of history than `previous` if the phase or the stage changed.
pub fn render(session: &Session, previous: &[u8]) -> String {
    let previous = decode_typed(previous);
    let earlier = previous.split_once(HISTORY_HEADING).map_or("", |(_, history)| history);
    let mut history: Vec<String> = earlier.lines().filter(|line| line.starts_with("- ")).map(str::to_owned).collect();
    let worktree = session.stage().map_or("none", Stage::into);
    let event = format!(" {}, worktree: {worktree}", session.phase());
    if history.last().is_none_or(|last| !last.ends_with(&event)) {
        history.push(format!("- {}{event}", chrono::Local::now().format("%Y-%m-%d %H:%M:%S")));
    }
    let recent = &history[history.len().saturating_sub(MAX_HISTORY)..];
    format!("{}\n{HISTORY_HEADING}\n\n{}\n", table(session), recent.join("\n"))
}

/// What a journal says. Whatever it does not say counts as unfinished.
pub fn salvage(content: &[u8], fallback_id: &str) -> Session {
    let text = decode_typed(content);
    let row = |wanted: &str| {
        text.lines().find_map(|line| {
            let (field, value) = line.trim().strip_prefix('|')?.strip_suffix('|')?.split_once('|')?;
            let value = percent_encoding::percent_decode_str(value.trim().trim_matches('`'));
            field.trim().eq_ignore_ascii_case(wanted).then(|| BytePath(value.collect()))
        })
    };
    let words = |field| row(field).map(|value| value.lossy().into_owned());
    let is_in = |phase: Phase| words("Phase").is_some_and(|word| word.eq_ignore_ascii_case(phase.into()));
    let id = words("Session").filter(|id| super::names::key(id) == fallback_id).unwrap_or(fallback_id.to_owned());
    let created = words("Created").and_then(|time| time.parse().ok()).unwrap_or_default();
    let checkout = row("Branch").map(|branch| Checkout {
        branch: BytePath::from("refs/heads").join(&branch),
        stage: if words("Worktree").as_deref() == Some("removed") { Stage::Removed } else { Stage::Present },
        ..Checkout::default()
    });
    Session {
        name: super::names::candidates(&words("Name").unwrap_or_else(|| id.clone())).next().unwrap_or_default(),
        id,
        directory: row("Directory").unwrap_or_default(),
        checkout,
        base: row("Base").and_then(|base| crate::git::Oid::parse(&*base)),
        base_branch: row("Base branch"),
        task: words("Task"),
        created,
        last_activity: created,
        started: !is_in(Phase::Created),
        idle: is_in(Phase::Idle),
        completed: is_in(Phase::Completed),
        is_damaged: true,
        ..Session::default()
    }
}
