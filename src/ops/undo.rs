//! Taking back one action.

use anyhow::Result;

use crate::base::{BytePath, Fault, Problem, count, printable, words};
use crate::engine::actions::{self, Action, Side};
use crate::engine::history::resolve;
use crate::engine::restore::{HeadChoice, Landing, Outcome, Plan, Planner, RestoreOptions};
use crate::engine::store::{ActionId, Kind, Record, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::agents::{self, PromptHistory, RewindRequest};
use crate::features::session::Sessions;
use crate::git::{Head, IndexState, Layer, Oid, RefMove, Repo};

/// How many records are read at first. Few undos go further back.
pub(super) const FIRST_WINDOW: usize = 8;

pub struct Undone {
    pub outcome: Outcome,
    /// The action's title.
    pub action: String,
    pub time: chrono::DateTime<chrono::FixedOffset>,
}

enum Last {
    Action(Box<(Action, Plan)>),
    /// With the sequence number at which the agent's answer ends.
    Prompt(Box<Record>, u32),
}

/// Takes back the action that a word names, by default the last one.
pub fn undo(workspace: &Workspace, word: Option<&str>, request: RewindRequest) -> Result<Undone> {
    let planner = Planner::new(workspace, &request.options.paths)?;
    let found = match word {
        Some(word) => named(&planner, word, &request)?,
        None => last(&planner, &request)?.ok_or_else(|| {
            let hint = words("see the timeline with: ").command("milestone log");
            Fault::Conflict.error("nothing to take back: no action is known in this worktree", hint)
        })?,
    };
    match found {
        Last::Action(planned) => carry_out(planner, planned.0, planned.1, &request.options),
        Last::Prompt(record, end) => {
            drop(planner);
            let id = |sequence, number| ActionId { sequence, number };
            let undone = record.sequence().map(|start| [id(start, 0), id(end, 0)]);
            let (action, time) = (record.meta.message.clone(), record.meta.time);
            let rewound = agents::rewind_only(workspace, *record, &RewindRequest { undone, ..request })?;
            Ok(Undone { outcome: rewound.outcome, action, time })
        }
    }
}

/// The last `count` actions that have not been taken back, newest first.
pub fn in_force(workspace: &Workspace, count: usize) -> Result<Vec<Action>> {
    let (now, mut window) = (Planner::new(workspace, &Default::default())?.present(), count.max(FIRST_WINDOW));
    loop {
        let (actions, is_all) = actions::recent(&workspace.repo, window, &now)?;
        let found: Vec<_> = actions::in_force(actions).into_iter().take(count).collect();
        if is_all || found.len() == count {
            return Ok(found);
        }
        window = window.saturating_mul(8);
    }
}

fn carry_out(planner: Planner<'_>, action: Action, plan: Plan, options: &RestoreOptions) -> Result<Undone> {
    let (repo, has_remotes) = (planner.repo(), planner.current().refs.has_remotes(planner.repo()));
    let Action { title, time, record, id, before, after, refs, .. } = action;
    if plan.effect.is_empty() {
        let outcome = Outcome { target: record, plan, safety: None, dry_run: options.dry_run, failed: Vec::new() };
        return Ok(Undone { outcome, action: title, time });
    }
    let landing = Landing {
        action: format!("undo of {title}"),
        meta: RecordMeta::now(Kind::Rewind, format!("took back {title}")),
        // With paths, the rest of the action is still there, so the range is empty.
        undone: Some(if options.paths.is_empty() { [id; 2] } else { [ActionId { number: id.number + 1, ..id }, id] }),
    };
    let outcome = planner.land(record, plan, landing, options)?;
    if let [old, new] = &refs[..]
        && title.starts_with("renamed the branch")
        && outcome.safety.is_some()
    {
        // Its upstream goes back too. This fails if it has none.
        let section = |moved: &RefMove| BytePath([b"branch.", &moved.name.short_ref()[..]].concat());
        let _ = repo.git(["config", "--local", "--rename-section"]).arg(section(new)).arg(section(old)).run();
    }
    // What a pull brought is on the remote as a matter of course.
    let leaving = &outcome.plan.leaving;
    if has_remotes
        && before.head != after.head
        && !leaving.is_empty()
        && !["git pull", "git merge", "git reset"].iter().any(|start| title.starts_with(start))
    {
        let pushed = repo.pushed_among(leaving)?;
        if pushed > 0 {
            repo.caller.warn(format!(
                "{} that this removes from the branch {} been pushed, and the remote keeps {}",
                count(pushed, "commit"),
                if pushed == 1 { "has" } else { "have" },
                if pushed == 1 { "it" } else { "them" }
            ));
        }
    }
    Ok(Undone { outcome, action: title, time })
}

fn plan(planner: &Planner<'_>, action: &Action, request: &RewindRequest) -> Result<Plan> {
    let options = &request.options;
    let may_move_refs = options.head != HeadChoice::Keep && options.paths.is_empty();
    let reverting = if may_move_refs { as_revert(planner, action, options.dry_run)? } else { None };
    planner.plan_undo(reverting.as_ref().unwrap_or(action), request.conflict, may_move_refs)
}

/// If other commits have followed a session's landing, or others have it, its undo leads forward, to a commit that reverses it.
fn as_revert(planner: &Planner<'_>, action: &Action, dry_run: bool) -> Result<Option<Action>> {
    let (repo, record) = (planner.repo(), &action.record);
    let is_landing = action.has_own_record() && record.meta.message.starts_with("git session-worktree merge ");
    let Some(landed @ RefMove { name, to: Some(to), .. }) = record.at_risk.moves.first().filter(|_| is_landing) else {
        return Ok(None);
    };
    let has_it = |tip: &Oid| repo.has(*to) && repo.is_ancestor(*to, *tip).unwrap_or(false);
    let Some(tip) = repo.refs.get(name)?.filter(has_it) else { return Ok(None) };
    let sessions = Sessions::around(Repo::open_for(repo.location.clone(), &repo.caller)?, Default::default())?;
    let session = record.meta.session.as_ref().map(|id| sessions.store().get(id)).transpose()?.flatten();
    let is_forward = landed.from.is_some_and(|from| repo.is_ancestor(from, *to).unwrap_or(false));
    if tip == *to && !(is_forward && sessions.is_built_upon(session.as_ref(), landed)?) {
        return Ok(None);
    }
    let reverted = sessions.revert(session.as_ref(), landed, tip, dry_run)?;

    let now = Side::of(repo, &planner.current().state)?;
    let side = |commit| {
        if now.head.branch.as_ref() != Some(name) {
            return Ok(now.clone());
        }
        let (files, mut index) = (repo.tree_of(Some(commit))?, IndexState::default());
        index.0[Layer::Staged as usize] = files;
        anyhow::Ok(Side {
            head: Head { branch: Some(name.clone()), commit: Some(commit) },
            files,
            index,
            ..now.clone()
        })
    };
    let refs =
        Vec::from_iter((reverted != tip).then(|| RefMove { name: name.clone(), from: Some(reverted), to: Some(tip) }));
    let mut before = side(reverted)?;
    if now.head.branch.as_ref() == Some(name) {
        before.files = sessions.with_replaced_edits(session.as_ref(), *to, repo, before.files)?;
    }
    Ok(Some(Action { before, after: side(tip)?, refs, ..action.clone() }))
}

/// `<snapshot>` is that record's own command, and `<snapshot>+<n>` something that the log shows after it.
fn named(planner: &Planner<'_>, word: &str, request: &RewindRequest) -> Result<Last> {
    let repo = planner.repo();
    let split = word.rsplit_once('+').and_then(|(snapshot, number)| Some((snapshot, number.parse().ok()?)));
    let (snapshot, number) = split.unwrap_or((word, 0));
    let record = resolve(repo, snapshot)?;
    let own = planner.locked.workspace.timelines()?.own()?;
    let is_here = record.position.is_some_and(|position| Some(position.timeline) == own);
    if number == 0 && !(is_here && record.meta.kind.starts_action()) {
        let end = record.sequence().unwrap_or_default();
        return Ok(Last::Prompt(Box::new(record), end));
    }
    let following = if is_here { actions::following(repo, &record, &planner.present())? } else { Vec::new() };
    let action = following.into_iter().find(|action| action.id.number == number).ok_or_else(|| {
        let cause = match number {
            0 => format!(
                "nothing to take back: \"{}\" changed nothing",
                printable(record.meta.message.trim_start_matches("before "))
            ),
            _ => format!("this worktree has no action {}", printable(word)),
        };
        Fault::NotFound.error(cause, words("see the timeline with: ").command("milestone log"))
    })?;
    let plan = plan(planner, &action, request)?;
    Ok(Last::Action(Box::new((action, plan))))
}

/// Passes over the actions of which nothing is left to take back.
fn last(planner: &Planner<'_>, request: &RewindRequest) -> Result<Option<Last>> {
    let (repo, now, mut window) = (planner.repo(), planner.present(), FIRST_WINDOW);
    loop {
        let (actions, is_all) = actions::recent(repo, window, &now)?;
        let mut in_force = actions::in_force(actions).into_iter().peekable();
        while let Some(action) = in_force.next() {
            if let Some(prompt) = prompt_after(planner, action.id.sequence)? {
                return Ok(Some(prompt));
            }
            let plan = plan(planner, &action, request).map_err(|error| with_way_past(error, in_force.peek()))?;
            // Keeping today's lines in every overlap is a choice about this action, not a wish for the one before.
            if !(plan.effect.is_empty() && plan.left_alone.is_empty() && plan.conflicts.is_empty()) {
                return Ok(Some(Last::Action(Box::new((action, plan)))));
            }
        }
        if is_all {
            return prompt_after(planner, 0);
        }
        window *= 8;
    }
}

/// The newest prompt whose changes are still there, if the agent worked on it after this record.
fn prompt_after(planner: &Planner<'_>, sequence: u32) -> Result<Option<Last>> {
    let later = planner.locked.workspace.timelines()?.own_entries()?.flatten();
    let mut later = later.take_while(|entry| entry.position.sequence > sequence);
    if !later.any(|entry| matches!(entry.kind, Kind::AfterTool | Kind::Turn)) {
        return Ok(None);
    }
    let history = PromptHistory::load(planner.repo())?;
    let found = history.last_with_changes()?.filter(|(_, end)| *end > sequence);
    Ok(found.map(|(prompt, end)| Last::Prompt(Box::new(prompt.record.clone()), end)))
}

/// An action that cannot be taken back must not bar the way to the one before it.
fn with_way_past(mut error: anyhow::Error, earlier: Option<&Action>) -> anyhow::Error {
    if let Some((problem, earlier)) = error.downcast_mut::<Problem>().zip(earlier) {
        let lead = format!("\nto take back the action before it, \"{}\": ", printable(&earlier.title));
        problem.hint =
            std::mem::take(&mut problem.hint).words(lead).command(format!("rewind --undo {}", earlier.word()));
    }
    error
}
