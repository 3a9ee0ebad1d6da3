//! `git rewind --prompts` and `--only`.

use anyhow::Result;

use super::Cli;
use crate::api;
use crate::base::{BytePath, ago, count, printable};
use crate::engine::history::{self, Summary};
use crate::engine::store::Kind;
use crate::engine::workspace::Workspace;
use crate::features::agents::{self, Prompt, PromptHistory, RewindRequest, RewindScope, Rewound};
use crate::front::cli::common::outcome::{self, Wording};
use crate::front::cli::common::{conversation, diff};
use crate::front::terminal::output;
use crate::front::terminal::picker::{Row, pick};
use crate::front::terminal::snapshots::{Layout, fit, line_counts, reason, table};
use crate::git::Repo;

pub fn run(workspace: &Workspace, cli: &Cli, number: Option<usize>, request: &RewindRequest) -> Result<()> {
    let repo = &workspace.repo;
    let scope = match (cli.files_only || !cli.paths.is_empty(), cli.conversation_only) {
        (true, _) => RewindScope::Files,
        (_, true) => RewindScope::Conversation,
        _ => RewindScope::Both,
    };
    let prompt_history = PromptHistory::load(repo)?;
    let session = prompt_history.session(cli.session.as_deref())?;
    let prompts = prompt_history.prompts(&session, scope);
    if cli.list {
        let summaries = summarize(repo, &prompt_history, &prompts[..prompts.len().min(number.unwrap_or(usize::MAX))])?;
        return if cli.json {
            output::print_json(&api::Snapshot::all(&summaries))
        } else {
            output::page(repo, &table(&summaries, Layout::Steps))
        };
    }
    let row = match number {
        None if !prompts.is_empty() => choose(repo, &prompt_history, &prompts)?,
        _ => Some(number.unwrap_or(1) - 1),
    };
    let Some(row) = row else {
        output::say("Nothing was changed.");
        return Ok(());
    };
    let prompt = prompt_history.last(&session, row + 1, scope)?[row];
    let Rewound { outcome, conversation, elsewhere } = agents::rewind_prompts(workspace, prompt, scope, request)?;
    if cli.json {
        let others =
            elsewhere.iter().map(|(there, outcome)| api::Restored::of(&there.repo, outcome)).collect::<Result<_>>()?;
        return conversation::print_json(api::Restored::of(repo, &outcome)?, Some((prompt, &conversation)), others);
    }
    let wording = Wording { done: "Rewound to before", planned: "Would rewind to before" };
    if !outcome.plan.effect.is_empty() {
        outcome::report(repo, &outcome, &wording, false)?;
    } else if scope != RewindScope::Conversation {
        output::say(match outcome.plan.left_alone.is_empty() && elsewhere.is_empty() {
            true => "No file to change: the agent's tool calls since then left nothing to take back",
            false => "No file to change in this worktree",
        });
        outcome::left_alone(&outcome.plan.left_alone);
    }
    for (there, outcome) in &elsewhere {
        let root = BytePath::from(there.repo.root()?);
        outcome::report_changes(&there.repo, outcome, &wording, &format!("that prompt in {root}"))?;
        if let Some(safety) = &outcome.safety {
            let place = printable(&shell_words::quote(&root.lossy())).into_owned();
            output::say(format_args!("To take that back: git -C {place} rewind --undo {}", safety.short_id()));
        }
    }
    if cli.dry_run { Ok(()) } else { conversation::report(prompt, &conversation) }
}

pub fn only(workspace: &Workspace, word: &str, request: &RewindRequest, as_json: bool) -> Result<()> {
    let repo = &workspace.repo;
    let (earlier, word) = word.split_once("..").map_or((None, word), |(earlier, later)| (Some(earlier), later));
    let target = history::resolve(repo, word)?;
    let (done, planned) = match target.meta.kind {
        _ if earlier.is_some() => ("Took back the changes up to", "Would take back the changes up to"),
        Kind::Guard => ("Brought back the work of", "Would bring back the work of"),
        _ => ("Took back", "Would take back"),
    };
    let Rewound { outcome, .. } = match earlier {
        Some(earlier) => agents::rewind_between(workspace, [history::resolve(repo, earlier)?, target], request)?,
        None => agents::rewind_only(workspace, target, request)?,
    };
    if outcome.plan.effect.is_empty() && !as_json {
        let what =
            if outcome.plan.left_alone.is_empty() { "nothing to take back" } else { "nothing that can be taken back" };
        output::say(format_args!("Nothing to change: {} left {what}", outcome.target.short_id()));
        outcome::left_alone(&outcome.plan.left_alone);
        return Ok(());
    }
    outcome::report(repo, &outcome, &Wording { done, planned }, as_json)
}

/// With the counts of what each prompt changed, not of what changed before it.
fn summarize(repo: &Repo, prompt_history: &PromptHistory<'_>, prompts: &[&Prompt]) -> Result<Vec<Summary>> {
    let trees =
        prompts.iter().map(|prompt| prompt_history.changes_of(prompt)?.trees(repo)).collect::<Result<Vec<_>>>()?;
    let summaries = history::summarize_quickly(repo, prompts.iter().map(|prompt| prompt.record.clone()).collect())?;
    Ok(summaries.into_iter().zip(repo.stats(&trees)?).map(|(summary, stats)| Summary { stats, ..summary }).collect())
}

fn choose(repo: &Repo, prompt_history: &PromptHistory<'_>, prompts: &[&Prompt]) -> Result<Option<usize>> {
    let row = |(row, summary): (usize, &Summary)| {
        let (stats, when) = (summary.stats, fit(&ago(summary.record.meta.time), 14));
        let lines = line_counts(output::Paint::NONE, stats.insertions, stats.deletions);
        let amount = fit(&format!("{} {lines}", count(stats.files_changed, "file")), 18);
        let label =
            format!("{:>2}  {when}  {amount}  {}", row + 1, reason(&summary.record).trim_start_matches("prompt: "));
        Row { label, keywords: prompts[row].text().to_owned(), stands_out: false }
    };
    let preview = |row: usize| {
        let (before, after) = prompt_history.changes_of(prompts[row])?.trees(repo)?;
        repo.flush()?;
        let quoted: String = prompts[row].text().lines().map(|line| format!("> {line}\n")).collect();
        Ok(format!("{quoted}\n{}", diff::preview(repo, before, after)?))
    };
    pick("rewind", &summarize(repo, prompt_history, prompts)?.iter().enumerate().map(row).collect::<Vec<_>>(), preview)
}
