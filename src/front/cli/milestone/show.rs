use anyhow::Result;

use crate::base::{Fault, ago, count, printable, size, some_of};
use crate::engine::history::{self, Summary};
use crate::engine::snapshot::operation;
use crate::engine::store::Kind;
use crate::features::agents::{Answer, PromptHistory};
use crate::front::cli::common::diff::{self, FileJson};
use crate::front::terminal::open;
use crate::front::terminal::output::{self, MILESTONE, Paint, YELLOW};
use crate::front::terminal::snapshots::{self, line_counts};
use crate::git::{FileDiff, FileStatus, Pathspec, Repo, Stats};
use crate::ops::show::Shown;
use crate::{api, ops};

/// Describe a snapshot or an agent's answer to a prompt, or print a saved file
#[derive(clap::Args)]
pub struct Args {
    /// A milestone's name, a checkpoint's id, or a time such as 10m, 2h or yesterday; add :<path> for a file
    snapshot: std::ffi::OsString,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Report {
    #[serde(flatten)]
    snapshot: api::Snapshot,
    uncommitted: Vec<FileJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<AnswerJson>,
}

#[derive(serde::Serialize)]
struct AnswerJson {
    prompt: String,
    commands: Vec<String>,
    #[serde(flatten)]
    stats: Stats,
    files: Vec<FileJson>,
}

pub fn run(args: Args) -> Result<()> {
    let repo = &open::worktree()?.repo;
    let summary = match ops::show::find(repo, args.snapshot.as_encoded_bytes())? {
        Shown::Snapshot(record) => history::summarize_one(repo, *record)?,
        _ if args.json => return Err(Fault::Invalid.error("a file is printed as it is", "leave out --json")),
        Shown::Content(content) => return output::print(content),
        Shown::Held(file) => {
            return Ok(std::io::copy(&mut std::fs::File::open(file)?, &mut std::io::stdout()).map(drop)?);
        }
    };
    let uncommitted = ops::diff::uncommitted_in(repo, &summary.record)?;
    let is_prompt = summary.record.meta.kind == Kind::Prompt;
    let answer = is_prompt.then(|| PromptHistory::load(repo)?.answer(&summary.record)).transpose()?.flatten();
    let stats = answer.as_ref().map_or(Ok(summary.stats), |answer| anyhow::Ok(repo.stats(&[answer.change])?[0]))?;
    if args.json {
        let as_json = |Answer { prompt, commands, change: (from, to), .. }| {
            let files = repo.file_diffs(from, to, true)?.iter().map(FileJson::of).collect();
            anyhow::Ok(AnswerJson { prompt, commands, stats, files })
        };
        let (uncommitted, answer) = (uncommitted.iter().map(FileJson::of).collect(), answer.map(as_json).transpose()?);
        return output::print_json(&Report { snapshot: api::Snapshot::of(&summary), uncommitted, answer });
    }
    let heading = describe(repo, &Summary { stats, ..summary.clone() })?;
    let body = answer.map_or_else(|| Ok(snapshot_body(&summary, &uncommitted)), |answer| answer_body(repo, &answer))?;
    output::page(repo, &(heading + &body))
}

fn answer_body(repo: &Repo, Answer { prompt, commands, change: (from, to), left_out, .. }: &Answer) -> Result<String> {
    let quoted = |text: &str, first: &str, further: &str| -> String {
        let marks = std::iter::once(first).chain(std::iter::repeat(further));
        text.lines()
            .zip(marks)
            .map(|(line, mark)| format!("    {mark} {}\n", printable(&line.replace('\t', "    "))))
            .collect()
    };
    let commands: String = commands.iter().map(|command| quoted(command, "$", " ")).collect();
    let patch = if from == to { String::new() } else { diff::patch(repo, *from, *to)? };
    let others = left_out.iter().map(|left| format!("Not shown: {} ({})\n", left.path, left.reason)).collect();
    Ok([quoted(prompt, ">", ">"), commands, others, patch]
        .iter()
        .filter(|part| !part.is_empty())
        .map(|part| format!("\n{part}"))
        .collect())
}

fn describe(repo: &Repo, summary: &Summary) -> Result<String> {
    let (paint, record) = (Paint::stdout(), &summary.record);
    let name = summary.name.as_ref().map(|name| paint.with(MILESTONE, printable(name))).unwrap_or_default();
    let mut lines =
        vec![format!("{} {name}", paint.with(YELLOW, format_args!("{} {}", summary.kind(), summary.record.id)))];
    let mut field = |label: &str, value: String| {
        lines.extend((!value.is_empty()).then(|| format!("{:<9} {value}", format!("{label}:"))))
    };
    let time = record.meta.time;
    field("Date", format!("{} ({})", time.with_timezone(&chrono::Local).format("%F %T %z"), ago(time)));
    let commit = record.state().head.commit.map_or_else(|| "no commit yet".to_owned(), |commit| commit.short());
    field("HEAD", format!("{}, {commit}", printable(summary.branch().as_deref().unwrap_or("detached"))));
    field("During", operation::name(repo, record.state().operation)?.unwrap_or_default().to_owned());
    field("Session", printable(summary.record.meta.session.as_deref().unwrap_or_default()).into_owned());
    field("Changes", snapshots::in_words(summary.stats));
    let mut also: Vec<String> =
        repo.leaves(record.at_risk.files, &Pathspec::all())?.into_iter().map(|(path, _)| path.to_string()).collect();
    also.extend(record.at_risk.held.iter().map(|file| format!("{} ({})", file.path, size(file.size))));
    also.extend(
        record.at_risk.refs.iter().filter(|at| at.commit.is_some()).map(|at| format!("branch {}", at.name.short_ref())),
    );
    also.extend(record.at_risk.stash.as_ref().map(|_| "the stash".to_owned()));
    field("Includes", some_of(record.snapshot.children.iter().map(|link| &link.path)));
    field("Also", some_of(also));
    lines.extend(snapshots::skipped_lines(&record.snapshot.not_held()));
    Ok(joined(&lines))
}

fn snapshot_body(summary: &Summary, uncommitted: &[FileDiff]) -> String {
    let (paint, mut lines) = (Paint::stdout(), vec![format!("\n    {}", snapshots::reason(&summary.record))]);
    lines.extend(summary.record.meta.message.lines().skip(1).map(|line| format!("    {}", printable(line))));
    if !uncommitted.is_empty() {
        lines.push(format!("\nUncommitted then, in {}:", count(uncommitted.len(), "file")));
    }
    for file in uncommitted {
        let letter = match file.status {
            FileStatus::Added => 'A',
            FileStatus::Modified => 'M',
            FileStatus::Deleted => 'D',
            FileStatus::Renamed => 'R',
        };
        lines.push(format!("  {letter} {}  {}", file.path, line_counts(paint, file.insertions, file.deletions)));
    }
    joined(&lines)
}

fn joined(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}
