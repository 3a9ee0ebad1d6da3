//! Rewinding by prompts, and taking back one earlier step.

use anyhow::Result;

use super::attribution::Span;
use super::changes::Changes;
use super::conversation::{self, Conversation};
use super::elsewhere::counterparts;
use super::note::{AgentNote, Suspect, TakenBack, Work, WriteScope};
use super::prompt_history::{AgentStep, Prompt, PromptHistory, RewindScope};
use super::recording::{Recording, checkpoint};
use super::tracker::Tracker;
use super::{leftovers, revert};
use crate::base::{BytePath, Fault, words};
use crate::engine::restore::{
    HeadChoice, Landing, LeftAlone, Outcome, Plan, Planner, RefPlanner, RestoreOptions, in_child,
};
use crate::engine::store::{ActionId, Kind, Record, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::git::ConflictChoice;

#[derive(Clone, Default)]
pub struct RewindRequest {
    pub options: RestoreOptions,
    pub conflict: Option<ConflictChoice>,
    /// For an undo, the first and the last of the actions that go with it.
    pub undone: Option<[ActionId; 2]>,
    /// Files outside the worktree go back too.
    pub with_outside: bool,
}

pub struct Rewound {
    pub outcome: Outcome,
    pub conversation: Conversation,
    /// In the other worktrees that the conversation has entered.
    pub elsewhere: Vec<(Workspace, Outcome)>,
}

/// Returns to just before a prompt, taking back its session's work since and nobody else's.
pub fn rewind_prompts(
    workspace: &Workspace,
    prompt: &Prompt,
    scope: RewindScope,
    request: &RewindRequest,
) -> Result<Rewound> {
    let (repo, options) = (&workspace.repo, &request.options);
    let others = if options.paths.is_empty() { counterparts(repo, prompt)? } else { Vec::new() };
    let rewind_there = |(there, prompt): &(Workspace, Prompt), request: &RewindRequest, is_forked: bool| {
        let rewound = rewind_in(there, prompt, scope, request, |history, _, taken| {
            note_dropped(history, prompt, is_forked, taken);
            Ok(())
        });
        rewound.map_err(|error| in_child(&there.repo.root().map(BytePath::from).unwrap_or_default(), error))
    };
    // An overlap anywhere stops the rewind before it has changed anything.
    let trial = RewindRequest { options: RestoreOptions { dry_run: true, ..options.clone() }, ..request.clone() };
    others.iter().filter(|_| !options.dry_run).try_for_each(|other| rewind_there(other, &trial, false).map(drop))?;

    let mut rewound = rewind_in(workspace, prompt, scope, request, |history, rewound, taken| {
        let forked = conversation::fork(repo, prompt);
        note_dropped(history, prompt, forked.is_ok(), taken);
        rewound.conversation = match forked {
            Err(error) if scope == RewindScope::Conversation => return Err(cannot_fork(&error)),
            forked => forked.map_or_else(Conversation::Failed, Conversation::Forked),
        };
        Ok(())
    })?;
    if let Conversation::Forked(fork) = &rewound.conversation {
        conversation::adopt(repo, prompt, fork)?;
    }
    for other in others {
        let Rewound { outcome, .. } =
            rewind_there(&other, request, matches!(rewound.conversation, Conversation::Forked(_)))?;
        let has_news = !(outcome.plan.effect.is_empty() && outcome.plan.left_alone.is_empty());
        rewound.elsewhere.extend(has_news.then_some((other.0, outcome)));
    }
    Ok(rewound)
}

/// The part in one worktree. `fork` runs after planning, which can fail, and before the record is written that says
/// whether there is a fork.
fn rewind_in(
    workspace: &Workspace,
    prompt: &Prompt,
    scope: RewindScope,
    request: &RewindRequest,
    fork: impl FnOnce(&PromptHistory<'_>, &mut Rewound, &mut TakenBack) -> Result<()>,
) -> Result<Rewound> {
    let options = &request.options;
    with_calls_settled(workspace, Some(&prompt.session), options, |planner, history| {
        let (mut taken, mut rewound) = (TakenBack::default(), unchanged(prompt.record.clone(), options));
        if scope != RewindScope::Conversation {
            let steps: Vec<_> = history.steps_since(&prompt.session, prompt.sequence).collect();
            taken.files = steps.iter().map(|step| step.to).chain(prompts_since(history, prompt)).collect();
            rewound = planned(&planner, history, prompt.record.clone(), &steps, request)?;
            leftovers::unseen_work(&planner, history, prompt, u32::MAX, &mut rewound.outcome.plan)?;
        }
        if scope != RewindScope::Files && !options.dry_run {
            fork(history, &mut rewound, &mut taken)?;
        }
        rewound.outcome = land(planner, rewound.outcome, &taken, request, ["rewind to", "rewound to"])?;
        Ok(rewound)
    })
}

/// Takes back the files outside the worktree that the last rewinds by prompts have left.
pub fn rewind_outside(workspace: &Workspace, options: &RestoreOptions) -> Result<Outcome> {
    let (planner, history) = (Planner::new(workspace, &options.paths)?, PromptHistory::load(&workspace.repo)?);
    let (steps, mut plan) = (history.steps_taken_back(), Plan::default());
    plan.effect.head = planner.current().state.head.clone();
    leftovers::outside_files(&workspace.repo, &history.changes(&steps, planner.paths())?, true, &mut plan);
    let Some(first) = steps.first().filter(|_| !(plan.effect.is_empty() && plan.left_alone.is_empty())) else {
        let hint = words("to take an agent's prompts back with such files: ").command("rewind --prompts <n> --outside");
        return Err(Fault::Conflict.error("no rewind has left a file outside the repository", hint));
    };
    let outcome = with_plan(unchanged(history.records[&first.from].clone(), options), plan).outcome;
    let request = RewindRequest { options: options.clone(), ..RewindRequest::default() };
    land(planner, outcome, &TakenBack::default(), &request, ["rewind of outside files to", "rewound outside files to"])
}

/// Takes back the one prompt, tool call or change that a record stands for.
pub fn rewind_only(workspace: &Workspace, target: Record, request: &RewindRequest) -> Result<Rewound> {
    let options = &request.options;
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
        let prompt = history.prompts.iter().find(|prompt| prompt.sequence == sequence);
        let steps = match prompt {
            Some(prompt) => Some(history.steps_of(prompt)),
            None => (history.steps.iter().find(|step| step.to == sequence))
                .or_else(|| {
                    history.steps.iter().find(|step| step.from == sequence && target.meta.kind == Kind::BeforeTool)
                })
                .map(|step| vec![step]),
        };
        // The prompt itself stays in the conversation, and keeps its number.
        let files = steps.iter().flatten().map(|step| step.to).collect();
        let mut rewound = match steps {
            Some(steps) => planned(&planner, history, target, &steps, request)?,
            None => {
                let earlier = workspace.timelines()?.previous(&target)?.ok_or_else(|| {
                    Fault::Conflict.error(
                        format!("{} is the oldest snapshot, so what it changed is not known", target.short_id()),
                        words("see the timeline with: ").command("milestone log"),
                    )
                })?;
                reversed(&planner, [earlier, target], request)?
            }
        };
        if let Some(prompt) = prompt {
            let plan = &mut rewound.outcome.plan;
            leftovers::unseen_work(&planner, history, prompt, history.end_of(prompt), plan)?;
            plan.left_alone.extend(work_elsewhere(workspace, prompt)?);
        }
        let taken = TakenBack { files, ..TakenBack::default() };
        Ok(Rewound {
            outcome: land(planner, rewound.outcome, &taken, request, ["taking back", "took back"])?,
            ..rewound
        })
    })
}

/// Takes back what differs between two snapshots' files.
pub fn rewind_between(workspace: &Workspace, ends: [Record; 2], request: &RewindRequest) -> Result<Rewound> {
    let planner = Planner::new(workspace, &request.options.paths)?;
    let rewound = reversed(&planner, ends, request)?;
    if rewound.outcome.plan.effect.is_empty() {
        return Ok(rewound);
    }
    let outcome = land(planner, rewound.outcome, &TakenBack::default(), request, ["taking back", "took back"])?;
    Ok(Rewound { outcome, ..rewound })
}

fn reversed(planner: &Planner<'_>, ends: [Record; 2], request: &RewindRequest) -> Result<Rewound> {
    let mut changes = Changes::of(planner.repo(), vec![Span::whole(ends.clone())], planner.paths())?;
    changes.stretches.clear();
    let ([earlier, later], options) = (ends, &request.options);
    let plan = revert::plan(planner, &earlier, &changes, options.head, request.conflict)?;
    Ok(with_plan(unchanged(later, options), plan))
}

/// Names the other worktrees in which one prompt changed something.
fn work_elsewhere(workspace: &Workspace, prompt: &Prompt) -> Result<Vec<LeftAlone>> {
    let mut named = Vec::new();
    for (there, same) in counterparts(&workspace.repo, prompt)? {
        if same.asked.time == prompt.asked.time && PromptHistory::load(&there.repo)?.changes_of(&same)?.are_any() {
            let root = BytePath::from(there.repo.root()?);
            let command = format!("-C {} rewind --only {}", shell_words::quote(&root.lossy()), same.record.short_id());
            let hint = words("to take it back there too: ").command(command);
            named.push(LeftAlone::new(&root, "the prompt changed that worktree too").with_hint(hint));
        }
    }
    Ok(named)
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
    let forked = conversation::fork(repo, next);
    note_dropped(&history, next, forked.is_ok(), &mut taken);
    let conversation = forked.map_or_else(Conversation::Failed, Conversation::Forked);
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
    Fault::Conflict.error(
        format!("cannot restore the conversation: {error:#}"),
        words("nothing was changed").words("; to restore the files without it, use ").option("files-only"),
    )
}

fn note_dropped(history: &PromptHistory<'_>, prompt: &Prompt, is_forked: bool, taken: &mut TakenBack) {
    taken.dropped = prompts_since(history, prompt).collect();
    taken.forked = if is_forked { taken.dropped.clone() } else { Vec::new() };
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
        let work = tracker.work().filter(|work| work.reach == WriteScope::Everything);
        let message = match (is_done, &work) {
            (_, None) if !tracker.has_background => return Ok(()),
            (true, _) => "after a rewind",
            (false, None) => "before a rewind",
            (false, Some(_)) => "during a tool call",
        };
        let suspect = (!is_done && work.is_none()).then_some(Suspect::BackgroundCommand);
        let work = work.filter(|_| !is_done).map(|work| Work { is_unfinished: true, ..work });
        let note = AgentNote { work, suspect, ..AgentNote::default() };
        checkpoint(&locked, &mut tracker, Recording::new(RecordMeta::now(Kind::Turn, message), note))?;
        if is_done {
            tracker.open.clear();
        }
        tracker.save(&workspace.repo)
    };
    settle(false)?;
    let mut planner = Planner::new(workspace, &options.paths)?;
    // A child that comes back does so without the agent's commits.
    planner.children_heads = (options.head != HeadChoice::Keep).then_some(HeadChoice::Force);
    let rewound = rewind(planner, &PromptHistory::load(&workspace.repo)?)?;
    if !options.dry_run {
        settle(true)?;
    }
    Ok(rewound)
}

fn unchanged(target: Record, options: &RestoreOptions) -> Rewound {
    let outcome = Outcome { target, plan: Plan::default(), safety: None, dry_run: options.dry_run, failed: Vec::new() };
    Rewound { outcome, conversation: Conversation::Untouched, elsewhere: Vec::new() }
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
    let changes = history.changes(steps, planner.paths())?;
    let start =
        steps.first().filter(|_| target.meta.kind != Kind::Prompt).map_or(&target, |step| &history.records[&step.from]);
    let mut plan = revert::plan(planner, start, &changes, options.head, request.conflict)?;
    leftovers::outside_files(history.repo, &changes, request.with_outside, &mut plan);
    let doubts = [
        (steps.iter().any(|step| step.work.is_unfinished), "a command never reported its end"),
        (steps.iter().any(|step| step.is_guess), "some of the session's checkpoints have expired"),
    ];
    for (_, doubt) in doubts.into_iter().filter(|(holds, _)| *holds) {
        history.repo.caller.warn(format!("{doubt}, so everything that changed meanwhile counts as the agent's"));
    }
    Ok(with_plan(unchanged(target, options), plan))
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
