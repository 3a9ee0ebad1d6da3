//! What a restore did, or would do.

use anyhow::Result;

use crate::api;
use crate::base::{BytePath, ago, count, printable, size, some_of};
use crate::engine::children::{self, moving::aside_directory};
use crate::engine::restore::{Departure, LeftAlone, Outcome, Plan, count_lines};
use crate::engine::store::{Kind, Record};
use crate::front::terminal::output::{CYAN, GREEN, Paint, RED, YELLOW, hint, print, print_json, say, spelled, warn};
use crate::front::terminal::snapshots::{fit, line_counts, reason};
use crate::git::{FileStatus, Head, Oid, Repo};

const FILES_SHOWN: usize = 20;
const COMMITS_SHOWN: usize = 10;

/// The wording that differs between commands.
pub struct Wording<'a> {
    /// "Rewound to".
    pub done: &'a str,
    /// "Would rewind to".
    pub planned: &'a str,
}

pub fn report(repo: &Repo, outcome: &Outcome, wording: &Wording<'_>, as_json: bool) -> Result<()> {
    if as_json {
        return print_json(&api::Restored::of(repo, outcome)?);
    }
    let Outcome { target, plan, .. } = outcome;
    let name = crate::engine::milestone::naming_of(repo, target)?.map(|naming| printable(&naming.name).into_owned());
    let described = match &name {
        Some(name) => format!("{name} ({})", ago(target.meta.time)),
        // Its own message, "rewound to ...", would read as a second target.
        None if target.meta.kind == Kind::Rewind => {
            format!("{}, as an earlier rewind left it ({})", target.short_id(), ago(target.meta.time))
        }
        None => format!("{}, {} ({})", target.short_id(), reason(target), ago(target.meta.time)),
    };
    report_changes(repo, outcome, wording, &described)?;
    if plan.is_files_only {
        let commit = target.state().head.commit.map_or_else(|| "no commit".to_owned(), |commit| commit.short());
        let word = name.as_deref().unwrap_or(target.short_id());
        say(format_args!(
            "HEAD was at {commit} then and stays where it is, so only files are restored, not the index."
        ));
        hint(format_args!("to move HEAD too: git milestone restore {word} --head"));
        hint(format_args!(
            "to keep later commits' changes, take this back, then: git milestone restore {word} --merge"
        ));
    }
    way_back(outcome);
    Ok(())
}

pub fn way_back(outcome: &Outcome) {
    if let Some(command) = api::Restored::undo_of(outcome) {
        say(format_args!("To take this back: {command}"));
    }
}

/// The heading, which ends with `described`, and what changes below it.
pub fn report_changes(repo: &Repo, outcome: &Outcome, wording: &Wording<'_>, described: &str) -> Result<()> {
    let Outcome { plan, dry_run, .. } = outcome;
    if plan.effect.is_empty() {
        say(format_args!("Nothing to change: already as in {described}"));
    } else if *dry_run {
        // The plan is what was asked for, so it is data.
        print(format!("{} {described}\n{}", wording.planned, details(repo, outcome, Paint::stdout(), usize::MAX)?))?;
    } else {
        say(format!("{} {described}\n{}", wording.done, details(repo, outcome, Paint::stderr(), FILES_SHOWN)?)
            .trim_end());
    }
    left_alone(&plan.left_alone);
    if !plan.conflicts.is_empty() {
        warn(format_args!("changes overlapped in {}", some_of(&plan.conflicts)));
    }
    Ok(())
}

pub fn left_alone(paths: &[LeftAlone]) {
    LeftAlone::lines(paths).for_each(say);
    let mut hints: Vec<_> = paths.iter().filter_map(|left| left.hint.as_ref().map(spelled)).collect();
    hints.dedup();
    hints.into_iter().for_each(hint);
}

fn details(repo: &Repo, outcome: &Outcome, paint: Paint, limit: usize) -> Result<String> {
    Ok(plan_lines(repo, &outcome.plan, &outcome.target, paint, limit)?
        .iter()
        .map(|line| format!("  {}\n", line.trim_end()))
        .collect())
}

fn plan_lines(repo: &Repo, plan: &Plan, target: &Record, paint: Paint, limit: usize) -> Result<Vec<String>> {
    let effect = &plan.effect;
    let mut lines = ref_lines(repo, plan, paint)?;
    // A file that makes way for a held one is listed as that.
    let files: Vec<_> =
        effect.files.iter().filter(|change| effect.held.iter().all(|file| file.path != change.path)).cloned().collect();
    let shown = &files[..files.len().min(limit)];
    let counts = count_lines(repo, shown);
    let width =
        shown.iter().map(|change| unicode_width::UnicodeWidthStr::width(&*change.path.to_string())).max().unwrap_or(0);
    for change in shown {
        let counted = counts
            .get(&change.path)
            .map(|file| line_counts(paint, file.insertions, file.deletions))
            .unwrap_or_default();
        lines.push(format!("{} {}  {counted}", letter(paint, change.status()), fit(&change.path.to_string(), width)));
    }
    if files.len() > shown.len() {
        lines.push(format!("and {} more files", files.len() - shown.len()));
    }
    lines.extend(
        effect.held.iter().map(|file| format!("{} {}  {}", paint.with(GREEN, 'A'), file.path, size(file.size))),
    );
    if !effect.index.is_empty() {
        lines.push(format!("index: {}", count(effect.index.len(), "path")));
    }
    if let Some([_, name]) = plan.operations(repo, target)? {
        lines.push(
            name.map_or_else(|| "no merge or rebase in progress".to_owned(), |name| format!("{name} in progress")),
        );
    }
    lines.extend(effect.outside.iter().map(|[now, wanted]| {
        format!("{} {}", letter(paint, FileStatus::between(now.version.is_some(), wanted.version.is_some())), now.path)
    }));
    for Departure { path, name } in &effect.departures {
        let aside = aside_directory(repo).join(name);
        let here = std::env::current_dir().unwrap_or_default();
        let place = BytePath::from(aside.strip_prefix(here).unwrap_or(&aside));
        lines.push(format!("{} {path}/  a repository, moved to {place}", letter(paint, FileStatus::Deleted)));
    }
    lines.extend(
        effect
            .arrivals
            .iter()
            .map(|one| format!("{} {}/  a repository", letter(paint, FileStatus::Added), one.link.path)),
    );
    for child in &plan.children {
        let Some(location) = children::location_at(repo, &child.path) else { continue };
        lines.push(format!("in {}:", paint.with(CYAN, &child.path)));
        let inner = plan_lines(&crate::ops::open::quietly(location)?, &child.plan, &child.target, paint, limit)?;
        lines.extend(inner.into_iter().map(|line| format!("  {line}")));
    }
    Ok(lines)
}

fn letter(paint: Paint, status: FileStatus) -> String {
    match status {
        FileStatus::Added => paint.with(GREEN, 'A'),
        FileStatus::Deleted => paint.with(RED, 'D'),
        _ => paint.with(YELLOW, 'M'),
    }
}

fn ref_lines(repo: &Repo, plan: &Plan, paint: Paint) -> Result<Vec<String>> {
    let refs = &plan.effect.refs;
    let short = |oid: Option<Oid>| oid.map_or_else(|| "(none)".to_owned(), |oid| oid.short());
    let place =
        |head: &Head| head.branch.as_ref().map_or_else(|| short(head.commit), |branch| branch.short_ref().to_string());
    let mut lines: Vec<String> = refs
        .moves
        .iter()
        .map(|moved| {
            format!("{} {} -> {}", paint.with(CYAN, moved.name.short_ref()), short(moved.from), short(moved.to))
        })
        .collect();
    lines.extend(
        refs.switch.iter().map(|(from, to)| format!("{} {} -> {}", paint.with(CYAN, "HEAD"), place(from), place(to))),
    );
    lines.extend(
        refs.stash
            .iter()
            .map(|(from, to)| format!("{} {} -> {} entries", paint.with(CYAN, "stash"), from.len(), to.len())),
    );
    for commit in plan.leaving.iter().take(COMMITS_SHOWN) {
        lines.push(format!(
            "leaves the branch: {} {}",
            paint.with(YELLOW, commit.short()),
            printable(repo.commit(*commit)?.subject())
        ));
    }
    if plan.leaving.len() > COMMITS_SHOWN {
        lines.push(format!("and {} more commits", plan.leaving.len() - COMMITS_SHOWN));
    }
    Ok(lines)
}
