//! Snapshots in words: one line each, or a table.

use std::collections::BTreeMap;

use anstyle::Style;
use chrono::{DateTime, Datelike, Local};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::output::{BOLD, CYAN, DIM, GREEN, MILESTONE, PLAIN, Paint, RED, YELLOW, columns, say};
use crate::base::{ago, count, printable, some_of};
use crate::engine::history::Summary;
use crate::engine::snapshot::{SkipReason, Skipped};
use crate::engine::store::{Kind, Record};
use crate::git::Stats;

const MAX_BRANCH_WIDTH: usize = 24;
const MAX_REASON_WIDTH: usize = 64;
const MIN_REASON_WIDTH: usize = 20;

/// Why a record was taken, on one line.
pub fn reason(record: &Record) -> String {
    printable(&record.meta.title()).into_owned()
}

/// A milestone's name, with its message if that says more; otherwise [`reason`].
pub fn title(summary: &Summary) -> String {
    let Some(name) = &summary.name else { return reason(&summary.record) };
    match crate::engine::milestone::name_for(&summary.record.meta.message) {
        Some(slug) if slug != *name => format!("{}: {}", printable(name), reason(&summary.record)),
        _ => printable(name).into_owned(),
    }
}

pub fn failure(failure: &crate::features::guard::Failure) -> String {
    let (command, cause) = (printable(&failure.command), printable(&failure.cause));
    format!("no checkpoint was taken before \"{command}\" ({}): {cause}", ago(failure.timestamp))
}

/// In the words of `git diff --shortstat`.
pub fn in_words(stats: Stats) -> String {
    format!(
        "{} changed, {}(+), {}(-)",
        count(stats.files_changed, "file"),
        count(stats.insertions, "insertion"),
        count(stats.deletions, "deletion")
    )
}

/// "+41 -7".
pub fn line_counts(paint: Paint, insertions: usize, deletions: usize) -> String {
    let parts = [(GREEN, '+', insertions), (RED, '-', deletions)].into_iter().filter(|(_, _, lines)| *lines > 0);
    parts.map(|(style, sign, lines)| paint.with(style, format_args!("{sign}{lines}"))).collect::<Vec<_>>().join(" ")
}

/// Cuts or pads text to exactly this many terminal cells.
pub fn fit(text: &str, width: usize) -> String {
    let (mut fitted, mut used) = (String::new(), 0);
    let room = if text.width() > width { width.saturating_sub(1) } else { width };
    for c in text.chars() {
        if used + c.width().unwrap_or(0) > room {
            fitted.push('…');
            used += 1;
            break;
        }
        used += c.width().unwrap_or(0);
        fitted.push(c);
    }
    fitted + &" ".repeat(width.saturating_sub(used))
}

pub fn marker(kind: Kind) -> (char, Style) {
    match kind {
        Kind::Milestone => ('◆', MILESTONE),
        Kind::Guard => ('!', RED),
        Kind::Safety | Kind::Rewind => ('↺', DIM),
        _ => ('○', PLAIN),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Under a heading for each day.
    Timeline,
    /// The same, naming each record's worktree.
    AllWorktrees,
    /// With ages.
    List,
    /// With ages, and numbered from 1.
    Steps,
}

pub fn table(summaries: &[Summary], layout: Layout) -> String {
    table_rows(summaries, layout).concat()
}

/// Each with its newline, and with the heading of the day that it starts.
pub fn table_rows(summaries: &[Summary], layout: Layout) -> Vec<String> {
    let paint = Paint::stdout();
    let is_by_day = matches!(layout, Layout::Timeline | Layout::AllWorktrees);
    let local = |summary: &Summary| summary.record.meta.time.with_timezone(&Local);
    let when = |summary: &Summary| {
        if is_by_day { local(summary).format("%T").to_string() } else { ago(summary.record.meta.time) }
    };
    let branch = |summary: &Summary| printable(summary.branch().as_deref().unwrap_or("(detached)")).into_owned();
    let amount = |summary: &Summary, paint: Paint| match summary.stats {
        Stats { files_changed: 0, .. } => String::new(),
        stats => {
            format!("{} {}", count(stats.files_changed, "file"), line_counts(paint, stats.insertions, stats.deletions))
        }
    };
    let widest =
        |cell: &dyn Fn(&Summary) -> String| summaries.iter().map(|summary| cell(summary).width()).max().unwrap_or(0);
    let (when_width, branch_width) = (widest(&when), widest(&branch).min(MAX_BRANCH_WIDTH));
    let amount_width = widest(&|summary| amount(summary, Paint::NONE));
    let id_width = widest(&Summary::word);
    let others = 13 + id_width + when_width + branch_width + amount_width;
    let room = match columns() {
        usize::MAX => usize::MAX,
        columns => columns.saturating_sub(others).clamp(MIN_REASON_WIDTH, MAX_REASON_WIDTH),
    };
    let title_width = widest(&title).min(room).min(2 * MAX_REASON_WIDTH);

    let (mut rows, mut day) = (Vec::new(), None);
    for (row, summary) in summaries.iter().enumerate() {
        let mut text = String::new();
        if is_by_day && day.replace(local(summary).date_naive()) != day {
            text += &format!("{}\n", paint.with(BOLD, day_heading(local(summary))));
        }
        let (symbol, style) = marker(summary.kind());
        let title_style = if summary.kind() == Kind::Guard { PLAIN } else { style };
        let mut cells = vec![
            format!("{} {}", paint.with(style, symbol), paint.with(YELLOW, fit(&summary.word(), id_width))),
            fit(&when(summary), when_width),
            paint.with(CYAN, fit(&branch(summary), branch_width)),
            paint.with(title_style, fit(&title(summary), title_width)),
            amount(summary, paint) + &" ".repeat(amount_width - amount(summary, Paint::NONE).width()),
        ];
        match (layout, &summary.worktree) {
            (Layout::Steps, _) => cells.insert(0, format!("{:>2}", row + 1)),
            (Layout::AllWorktrees, Some(worktree)) => cells.push(paint.with(DIM, worktree)),
            _ => {}
        }
        cells.retain(|cell| !cell.is_empty());
        rows.push(format!("{text}{}\n", cells.join("  ").trim_end()));
    }
    rows
}

fn day_heading(time: DateTime<Local>) -> String {
    let today = Local::now().date_naive();
    match (today - time.date_naive()).num_days() {
        0 => "Today".to_owned(),
        1 => "Yesterday".to_owned(),
        _ if time.year() == today.year() => time.format("%A, %-d %B").to_string(),
        _ => time.format("%-d %B %Y").to_string(),
    }
}

/// One line for each reason why something was left out.
pub fn skipped_lines(skipped: &[Skipped]) -> Vec<String> {
    let mut by_reason: BTreeMap<SkipReason, Vec<String>> = BTreeMap::new();
    for Skipped { path, reason } in skipped {
        by_reason.entry(*reason).or_default().push(if path.is_empty() { ".".to_owned() } else { path.to_string() });
    }
    by_reason
        .into_iter()
        .map(|(reason, paths)| format!("not saved ({}): {}", reason.explanation(), some_of(paths)))
        .collect()
}

pub fn report_skipped(skipped: &[Skipped]) {
    for line in skipped_lines(skipped) {
        say(format_args!("  {line}"));
    }
}
