//! Rewinding by prompts, and taking back one earlier step.

use anyhow::Result;

use super::attribution::Changes;
use super::conversation::{self, Conversation};
use super::hook::checkpoint;
use super::note::{AgentNote, TakenBack, Work, WriteScope};
use super::prompt_history::{AgentStep, Prompt, PromptHistory, RewindScope};
use super::revert;
use super::tracker::Tracker;
use crate::base::{Fault, words};
use crate::engine::restore::{self, HeadChoice, Outcome, Plan, Planner, RefPlanner, RestoreOptions};
use crate::engine::store::{ActionId, Kind, Record, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::agents::rewind::restore::Landing;
use crate::git::{ConflictChoice, Pathspec};

#[derive(Default)]
pub struct RewindRequest {
    pub options: RestoreOptions,
    pub conflict: Option<ConflictChoice>,
    /// For an undo, the first and the last of the actions that go with it.
    pub undone: Option<[ActionId; 2]>,
}

pub struct Rewound {
    pub outcome: Outcome,
    pub conversation: Conversation,
    /// Why changes of others may have been taken back too.
    pub doubts: Vec<&'static str>,
}

/// Returns to just before a prompt, taking back its session's work since and nobody else's.
pub fn rewind_prompts(
    workspace: &Workspace,
    prompt: &Prompt,
    scope: RewindScope,
    request: &RewindRequest,
) -> Result<Rewound> {
    let (repo, options) = (&workspace.repo, &request.options);
    with_calls_settled(workspace, Some(&prompt.session), options, |planner, history| {
        let mut taken = TakenBack::default();
        let mut rewound = if scope == RewindScope::Conversation {
            unchanged(prompt.record.clone(), options)
        } else {
            let steps: Vec<_> = history.steps_since(&prompt.session, prompt.sequence).collect();
            taken.files = steps.iter().map(|step| step.to).chain(prompts_since(history, prompt)).collect();
            planned(&planner, history, prompt.record.clone(), &steps, request)?
        };
        // Fork after planning, which can fail, and before writing the record that says whether there is a fork.
        if scope != RewindScope::Files && !options.dry_run {
            rewound.conversation = match conversation::fork(repo, prompt) {
                Err(error) if scope == RewindScope::Conversation => return Err(cannot_fork(&error)),
                forked => note_fork(forked, history, prompt, &mut taken),
            };
        }
        rewound.outcome = land(planner, rewound.outcome, &taken, request, ["rewind to", "rewound to"])?;
        if let Conversation::Forked(fork) = &rewound.conversation {
            conversation::adopt(repo, prompt, fork)?;
        }
        Ok(rewound)
    })
}

/// Takes back the one prompt, tool call or change that a record stands for.
pub fn rewind_only(workspace: &Workspace, target: Record, request: &RewindRequest) -> Result<Rewound> {
    let (repo, options) = (&workspace.repo, &request.options);
    if target.meta.kind == Kind::Guard {
        return undo_guarded_command(workspace, target, request);
    }
    let session = target.meta.session.clone().filter(|_| AgentNote::of(&target.meta).is_some());
    with_calls_settled(workspace, session.as_deref(), options, |planner, history| {
        let own = workspace.timelines()?.own()?;
        let position = target.position.filter(|position| Some(position.timeline) == own).ok_or_else(|| {
            Fault::Conflict.error(
                format!("{} is not on this worktree's timeline", target.short_id()),
                words("run the command in its worktree, or apply its edits here with: ")
                    .command("milestone restore --merge"),
            )
        })?;
        let sequence = position.sequence;
        let steps = match history.prompts.iter().find(|prompt| prompt.sequence == sequence) {
            Some(prompt) => Some(history.steps_of(prompt)),
            None => (history.steps.iter().find(|step| step.to == sequence))
                .or_else(|| {
                    history.steps.iter().find(|step| step.from == sequence && target.meta.kind == Kind::BeforeTool)
                })
                .map(|step| vec![step]),
        };
        // The prompt itself stays in the conversation, and keeps its number.
        let files = steps.iter().flatten().map(|step| step.to).collect();
        let rewound = match steps {
            Some(steps) => planned(&planner, history, target, &steps, request)?,
            None => {
                let earlier = workspace.timelines()?.previous(&target)?.ok_or_else(|| {
                    Fault::Conflict.error(
                        format!("{} is the oldest snapshot, so what it changed is not known", target.short_id()),
                        words("see the timeline with: ").command("milestone log"),
                    )
                })?;
                let mut changes = Changes::default();
                changes.add(repo, [&earlier, &target], &Pathspec::new(repo, &options.paths)?, |_| true)?;
                let plan = revert::plan(&planner, &earlier, &changes, options, request.conflict)?;
                with_plan(unchanged(target.clone(), options), plan)
            }
        };
        let taken = TakenBack { files, ..TakenBack::default() };
        Ok(Rewound {
            outcome: land(planner, rewound.outcome, &taken, request, ["taking back", "took back"])?,
            ..rewound
        })
    })
}

/// The step of a guard's checkpoint is the command after it: what that destroyed comes back.
fn undo_guarded_command(workspace: &Workspace, target: Record, request: &RewindRequest) -> Result<Rewound> {
    let options = &request.options;
    let planner = Planner::new(workspace, &options.paths)?;
    let mut plan = planner.plan_uncommitted(&target, request.conflict)?;
    if options.head != HeadChoice::Keep && options.paths.is_empty() {
        plan.effect.refs = RefPlanner::new(&workspace.repo, &planner.current().state.head).reviving(&target)?.changes;
    }
    let rewound = with_plan(unchanged(target, options), plan);
    if rewound.outcome.plan.effect.is_empty() {
        return Ok(rewound);
    }
    let outcome = land(planner, rewound.outcome, &TakenBack::default(), request, ["taking back", "took back"])?;
    Ok(Rewound { outcome, ..rewound })
}

/// Forks the conversation that a milestone was saved in, if it has gone on since.
pub fn restore_conversation(
    workspace: &Workspace,
    milestone: &Record,
    with_files: bool,
) -> Result<Option<(Prompt, Conversation)>> {
    let (repo, options) = (&workspace.repo, RestoreOptions::default());
    let own = workspace.timelines()?.own()?;
    let position = milestone.position.filter(|position| Some(position.timeline) == own);
    let Some((position, session)) = position.zip(milestone.meta.session.as_ref()) else { return Ok(None) };
    let history = PromptHistory::load(repo)?;
    let of_session = || history.prompts.iter().filter(|prompt| prompt.session == *session);
    let Some(last) = of_session().rfind(|prompt| prompt.sequence < position.sequence) else { return Ok(None) };
    let is_next =
        |prompt: &&Prompt| prompt.sequence > position.sequence && prompt.asked.conversation == last.asked.conversation;
    let Some(next) = of_session().find(is_next) else { return Ok(None) };

    let mut taken = TakenBack::default();
    let conversation = note_fork(conversation::fork(repo, next), &history, next, &mut taken);
    if let Conversation::Forked(fork) = &conversation {
        if with_files {
            taken.files = history
                .steps_since(session, next.sequence)
                .map(|step| step.to)
                .chain(prompts_since(&history, next))
                .collect();
        }
        let outcome = unchanged(milestone.clone(), &options).outcome;
        land(
            Planner::new(workspace, &options.paths)?,
            outcome,
            &taken,
            &RewindRequest::default(),
            ["fork at", "forked the conversation at"],
        )?;
        conversation::adopt(repo, next, fork)?;
    }
    Ok(Some((next.clone(), conversation)))
}

fn cannot_fork(error: &anyhow::Error) -> anyhow::Error {
    Fault::Failed.error(
        format!("cannot restore the conversation: {error:#}"),
        words("nothing was changed").words("; ").option("files-only").words(" restores the files without it"),
    )
}

fn note_fork(
    forked: Result<conversation::Fork>,
    history: &PromptHistory<'_>,
    prompt: &Prompt,
    taken: &mut TakenBack,
) -> Conversation {
    taken.dropped = prompts_since(history, prompt).collect();
    taken.forked = if forked.is_ok() { taken.dropped.clone() } else { Vec::new() };
    forked.map_or_else(Conversation::Failed, Conversation::Forked)
}

fn prompts_since<'a>(history: &'a PromptHistory<'_>, first: &'a Prompt) -> impl Iterator<Item = u32> + 'a {
    let later =
        history.prompts.iter().filter(|prompt| prompt.session == first.session && prompt.sequence >= first.sequence);
    later.map(|prompt| prompt.sequence)
}

/// A command is still open if the agent crashed in it, or if it is this very rewind. What it did so
/// far becomes a step, and what the rewind does is kept out of it.
fn with_calls_settled(
    workspace: &Workspace,
    session: Option<&str>,
    options: &RestoreOptions,
    rewind: impl FnOnce(Planner<'_>, &PromptHistory<'_>) -> Result<Rewound>,
) -> Result<Rewound> {
    let settle = |is_done: bool| {
        let Some(session) = session else { return anyhow::Ok(()) };
        let locked = workspace.lock()?;
        let mut tracker = Tracker::load(&workspace.repo, session)?;
        let Some(work) = tracker.work().filter(|work| work.reach == WriteScope::Everything) else { return Ok(()) };
        let message = if is_done { "after a rewind" } else { "during a tool call" };
        let meta = RecordMeta { session: Some(session.to_owned()), ..RecordMeta::now(Kind::Turn, message) };
        let work = (!is_done).then_some(Work { is_unfinished: true, ..work });
        checkpoint(&locked, &mut tracker, meta, AgentNote { work, ..AgentNote::default() })?;
        if is_done {
            tracker.open.clear();
        }
        tracker.save(&workspace.repo)
    };
    settle(false)?;
    let planner = Planner::new(workspace, &options.paths)?;
    let rewound = rewind(planner, &PromptHistory::load(&workspace.repo)?)?;
    if !options.dry_run {
        settle(true)?;
    }
    Ok(rewound)
}

fn unchanged(target: Record, options: &RestoreOptions) -> Rewound {
    let outcome = Outcome { target, plan: Plan::default(), safety: None, dry_run: options.dry_run, failed: Vec::new() };
    Rewound { outcome, conversation: Conversation::Untouched, doubts: Vec::new() }
}

fn with_plan(rewound: Rewound, plan: Plan) -> Rewound {
    Rewound { outcome: Outcome { plan, ..rewound.outcome }, ..rewound }
}

fn planned(
    planner: &Planner<'_>,
    history: &PromptHistory<'_>,
    target: Record,
    steps: &[&AgentStep],
    request: &RewindRequest,
) -> Result<Rewound> {
    let options = &request.options;
    let changes = history.changes(steps, &Pathspec::new(history.repo, &options.paths)?)?;
    let start =
        steps.first().filter(|_| target.meta.kind != Kind::Prompt).map_or(&target, |step| &history.records[&step.from]);
    let plan = revert::plan(planner, start, &changes, options, request.conflict)?;
    let doubts = [
        (steps.iter().any(|step| step.work.is_unfinished), "a command never reported its end"),
        (steps.iter().any(|step| step.is_guess), "some of the session's checkpoints have expired"),
    ];
    let doubts = doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt).collect();
    Ok(Rewound { doubts, ..with_plan(unchanged(target, options), plan) })
}

/// Carries out the plan, and records what it took back so that `--redo` returns it.
fn land(
    planner: Planner<'_>,
    outcome: Outcome,
    taken: &TakenBack,
    request: &RewindRequest,
    [action, done]: [&str; 2],
) -> Result<Outcome> {
    let Outcome { target, plan, .. } = outcome;
    let mut meta = RecordMeta::now(Kind::Rewind, format!("{done} {}", target.short_id()));
    // With paths, the rest of each step is still there.
    if request.options.paths.is_empty() {
        taken.attach(&mut meta);
    }
    let landing = Landing { action: format!("{action} {}", target.short_id()), meta, undone: request.undone };
    planner.land(target, plan, landing, &request.options)
}
