//! Finding the step on a timeline after which a command fails.

mod search;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::Result;

use search::{Verdict, search};

use crate::base::{Fault, Notice, count, printable, words};
use crate::engine::history::resolve;
use crate::engine::store::{Kind, Record, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::agents::{Prompt, PromptHistory};
use crate::features::session::{Sessions, Trial};
use crate::git::{Pathspec, Repo};

/// As in `git bisect run`, the exit status for a snapshot that cannot be tested.
const SKIP: i32 = 125;

pub struct BisectRequest<'a> {
    /// By default the search goes back to the oldest snapshot.
    pub good: Option<&'a str>,
    pub command: &'a [OsString],
    /// Where it runs, from the root.
    pub directory: &'a Path,
}

pub struct Found {
    /// The last record with the files that pass, and the first with those that fail.
    pub ends: [Record; 2],
    /// How many snapshots between them could not be tested.
    pub skipped: usize,
    pub runs: usize,
    /// The record after the tool call that made the change.
    pub call: Option<Record>,
    pub prompt: Option<Prompt>,
}

/// The first and the last of some records in a row that have the same files.
type Stretch = [Record; 2];

pub fn bisect(workspace: &Workspace, sessions: &Sessions, request: &BisectRequest<'_>) -> Result<Found> {
    let repo = &workspace.repo;
    let good = request.good.map(|word| resolve(repo, word)).transpose()?;
    let now = workspace.checkpoint(RecordMeta::now(Kind::Checkpoint, "before a bisect"))?.record;
    let all = stretches(workspace, good.as_ref(), now.clone())?;
    if all.len() < 2 {
        let since = good.map_or("the oldest snapshot".to_owned(), |good| good.short_id().to_owned());
        let hint = words("see the timeline with: ").command("milestone log");
        return Err(Fault::Conflict.error(format!("nothing to search: no file has changed since {since}"), hint));
    }
    let commit = now.state().head.commit.map_or_else(|| repo.throwaway_commit(None, &[], "no commit"), Ok)?;
    repo.flush()?;
    let mut trial = sessions.trial("bisect", commit, repo)?;
    trial.show(repo, &now)?;
    trial.set_up()?;

    let (verdict, status) = test(&mut trial, repo, &now, request, "the files as they are now".to_owned())?;
    if verdict != Verdict::Bad {
        let cause = if verdict == Verdict::Good { "passes on" } else { "skips" };
        let hint = "it runs in a new worktree, which has no ignored files but those that .worktreeinclude lists";
        return Err(Fault::Conflict
            .error(format!("nothing to search for: the command {cause} the files as they are now"), hint));
    }
    let mut runs = 1;
    let turn = search(all.len(), good.is_some(), |at, open| {
        let (record, left) = (&all[at][0], count(open.max(1).ilog2() as usize, "more run"));
        runs += 1;
        let what = format!("{}, {} (about {left})", record.short_id(), printable(&record.meta.title()));
        test(&mut trial, repo, record, request, what).map(|(verdict, _)| verdict)
    })?;
    let Some([passes, fails]) = turn else { return Err(never_passes(good.as_ref(), status)) };

    let (ends, skipped) = ([all[passes][1].clone(), all[fails][0].clone()], fails - passes - 1);
    let history = PromptHistory::load(repo)?;
    let changes = repo.diff_trees(ends[0].state().files.staged, ends[1].state().files.staged, &Pathspec::all())?;
    let (call, prompt) = history.call_behind(&ends[1], &changes).filter(|_| skipped == 0).unzip();
    Ok(Found { call: call.cloned(), prompt: prompt.flatten().cloned(), ends, skipped, runs })
}

/// Oldest first, from `good` up to `now`.
fn stretches(workspace: &Workspace, good: Option<&Record>, now: Record) -> Result<Vec<Stretch>> {
    let mut records = Vec::new();
    for entry in workspace.timelines()?.own_entries()? {
        let record = entry?.load(&workspace.repo)?;
        if good.is_some_and(|good| record.position == good.position || record.meta.time < good.meta.time) {
            break;
        }
        records.push(record);
    }
    let files = |record: &Record| (record.state().files.staged, record.state().children);
    let mut all: Vec<Stretch> = Vec::new();
    for record in good.cloned().into_iter().chain(records.into_iter().rev()).chain([now]) {
        match all.last_mut().filter(|[first, _]| files(first) == files(&record)) {
            Some([_, last]) => *last = record,
            None => all.push([record.clone(), record]),
        }
    }
    Ok(all)
}

fn test(
    trial: &mut Trial<'_>,
    repo: &Repo,
    record: &Record,
    request: &BisectRequest<'_>,
    what: String,
) -> Result<(Verdict, ExitStatus)> {
    let tell = |line: String| repo.caller.tell(Notice::Done(line.into()));
    tell(format!("Trying {what}"));
    trial.show(repo, record)?;
    let status = trial.run(request.command, request.directory)?;
    let (verdict, word) = match status.code() {
        Some(0) => (Verdict::Good, "passes"),
        Some(SKIP) => (Verdict::Skip, "skipped"),
        Some(..128) => (Verdict::Bad, "fails"),
        _ => {
            let hint = "it must exit with 0 to pass, 125 to skip a snapshot, or another number below 128 to fail";
            return Err(Fault::Failed
                .error(format!("the command stopped the search at {} ({status})", record.short_id()), hint));
        }
    };
    tell(format!("  {word}"));
    Ok((verdict, status))
}

fn never_passes(good: Option<&Record>, status: ExitStatus) -> anyhow::Error {
    let cause = match good {
        Some(good) => format!("the command does not pass at {} either", good.short_id()),
        None => "the command passes in none of the snapshots that were tried, back to the oldest".to_owned(),
    };
    let hint = match status.code() {
        Some(126 | 127) => words("check that it can be run; for a shell line, use: -- sh -c '<line>'"),
        _ => words("name a snapshot where it passes with ")
            .option("good")
            .words("; the ignored files that it needs must be in .worktreeinclude, or come from the setup command"),
    };
    Fault::Conflict.error(cause, hint)
}
