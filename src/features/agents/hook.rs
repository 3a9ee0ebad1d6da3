//! From an agent's event to a checkpoint and its session's record.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::adapters::adapter;
use super::conversation::command_in;
use super::event::{AgentEvent, Moment};
use super::ignored;
use super::note::{self, AgentNote, PromptLocation, Work, WriteScope};
use super::tracker::{ToolCall, Tracker};
use crate::base::{BytePath, trace};
use crate::engine::store::{Kind, Position, Record, RecordMeta};
use crate::engine::workspace::{LockedWorkspace, Workspace};
use crate::features::session::{Phase, Session, SessionStore};
use crate::git::{Location, RefMove, Repo};

/// The agent waits while we do.
const LOCK_WAIT: Duration = Duration::from_secs(10);
const FIRST_WORDS_BYTES: usize = 72;

/// The worktree that an agent works in. `None` outside one, and in a home directory kept in git.
pub fn workspace_for(event: &AgentEvent) -> Result<Option<Workspace>> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let found = Location::discover(&event.directory).ok();
    let Some(location) = found.filter(|location| location.work_dir.is_some() && location.work_dir != home) else {
        trace!("no checkpoint: {} is in no worktree, or in the home directory's", event.directory.display());
        return Ok(None);
    };
    let mut workspace = Workspace::open(location)?;
    workspace.repo.lock_wait = LOCK_WAIT;
    Ok(Some(workspace))
}

pub fn handle(workspace: &Workspace, event: &AgentEvent) -> Result<()> {
    let (repo, store) = (&workspace.repo, SessionStore::new(&workspace.repo));
    let locked = workspace.lock()?;
    let known = match store.of_worktree(&repo.location)? {
        None => store.of_conversation(&event.conversation)?,
        own => own,
    };
    let session = match known {
        Some(session) => session,
        None if event.moment == Moment::End => return Ok(()),
        None => store.upsert(&event.conversation, |session| session.agent = Some(event.agent.clone()))?,
    };
    let mut tracker = Tracker::load(repo, &session.id)?;
    trace!("{:?} in the session {}", event.moment, session.name);
    if !tracker.admit(event) {
        trace!("no checkpoint: this event was recorded already");
        return Ok(());
    }
    if event.moment == Moment::Start || tracker.started_in.as_ref().is_none_or(|(id, _)| *id != event.conversation) {
        tracker.started_in = Some((event.conversation.clone(), event.directory.clone()));
    }
    let started_in = tracker.started_in.clone().unwrap_or_default().1;
    let message_index = event.message_index.or(session.message_index).unwrap_or(0);

    let work = advance(&mut tracker, event, repo.root()?);
    if let Some(mut meta) = describe(event, work.is_some()) {
        (meta.session, meta.message_index) = (Some(session.id.clone()), Some(message_index));
        let asked = (event.moment == Moment::Prompt).then(|| PromptLocation {
            agent: event.agent.clone(),
            conversation: event.conversation.clone(),
            prompt_id: event.prompt_id.clone(),
            transcript: event.transcript.clone(),
            transcript_length: event.transcript.iter().flat_map(|path| path.metadata()).map(|file| file.len()).sum(),
            directory: started_in.as_path().into(),
        });
        checkpoint(&locked, &mut tracker, meta, AgentNote { work, asked, ..AgentNote::default() })?;
    }
    if event.moment == Moment::End && tracker.open.is_empty() {
        tracker.remove()?
    } else {
        tracker.save(repo)?
    }

    let is_tool = matches!(event.moment, Moment::BeforeTool | Moment::AfterTool);
    if !is_tool || session.phase() != Phase::Active {
        let counts_messages = !store.has_state(&session);
        store.update(&session.id, |session| {
            follow(session, event, &started_in);
            if counts_messages {
                count_message(session, event.moment, message_index);
            }
        })?;
    }
    Ok(())
}

/// Opens and closes tool calls, and returns their part in the changes since the last record.
fn advance(tracker: &mut Tracker, event: &AgentEvent, root: &Path) -> Option<Work> {
    let now = chrono::Utc::now().timestamp_millis();
    let heard = std::mem::replace(&mut tracker.heard, now);
    let is_ours = |call: &ToolCall| call.conversation == event.conversation;
    let work_since = |began| Work { reach: reach_of(event, root), began, is_unfinished: false };
    match event.moment {
        // A call that is still open was refused or interrupted, and the user has had the keyboard since.
        Moment::Start | Moment::Prompt => {
            tracker.open.retain(|call| !is_ours(call));
            tracker.work()
        }
        Moment::BeforeTool => {
            let work = tracker.work();
            tracker.begin(ToolCall {
                conversation: event.conversation.clone(),
                id: event.call.clone(),
                work: work_since(now),
            });
            work
        }
        Moment::AfterTool => {
            let work = tracker.work();
            match tracker.open.iter().position(|call| is_ours(call) && call.id == event.call) {
                Some(call) => work.inspect(|_| drop(tracker.open.remove(call))),
                None => work.into_iter().chain([work_since(heard)]).reduce(Work::joined),
            }
        }
        Moment::TurnEnd | Moment::End => {
            // An edit is instant, so one that never ended never ran. A shell command may have been cut short.
            tracker.open.retain(|call| !is_ours(call) || call.work.reach == WriteScope::Everything);
            let work = tracker.work().map(|work| Work { is_unfinished: tracker.open.iter().any(is_ours), ..work });
            tracker.open.retain(|call| !is_ours(call));
            work
        }
    }
}

fn reach_of(event: &AgentEvent, root: &Path) -> WriteScope {
    let Some(files) = &event.files else { return WriteScope::Everything };
    let mut inside = Vec::new();
    for file in files.iter().map(|file| event.directory.join(file)) {
        // A tool may write through a symlink, or replace it.
        let link = file.parent().zip(file.file_name()).map(|(directory, name)| resolved(directory).join(name));
        for path in link.into_iter().chain([resolved(&file)]) {
            inside.extend(path.strip_prefix(root).map(BytePath::from));
        }
    }
    inside.dedup();
    WriteScope::Files(inside)
}

/// Follows symlinks as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::ParentDir)) => resolved(parent).parent().unwrap_or(parent).to_owned(),
        (Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    })
}

/// `None` where there is nothing to look at.
fn describe(event: &AgentEvent, has_work: bool) -> Option<RecordMeta> {
    let tool =
        if event.tool.is_empty() { "a tool".to_owned() } else { note::shortened(&event.tool, FIRST_WORDS_BYTES) };
    Some(match event.moment {
        Moment::Prompt => {
            let words = event.prompt.split_whitespace().take(FIRST_WORDS_BYTES).collect::<Vec<_>>().join(" ");
            let mut meta =
                RecordMeta::now(Kind::Prompt, format!("prompt: {}", note::shortened(&words, FIRST_WORDS_BYTES)));
            note::attach_prompt(&mut meta, &event.prompt);
            meta
        }
        Moment::BeforeTool => RecordMeta::now(Kind::BeforeTool, format!("before {tool}")),
        Moment::AfterTool => RecordMeta::now(Kind::AfterTool, format!("after {tool}")),
        Moment::TurnEnd => RecordMeta::now(Kind::Turn, "end of turn"),
        Moment::End if has_work => RecordMeta::now(Kind::Turn, "end of session"),
        Moment::Start | Moment::End => return None,
    })
}

/// Records a prompt always, and anything else if it differs from the session's last record.
pub(super) fn checkpoint(
    locked: &LockedWorkspace<'_>,
    tracker: &mut Tracker,
    mut meta: RecordMeta,
    mut note: AgentNote,
) -> Result<()> {
    let workspace = locked.workspace;
    let scanned = locked.scan(workspace.automatic_limits())?;
    let (mut at_risk, unheld) = ignored::hold(workspace, &scanned.ignored)?;
    let last = last_record(&workspace.repo, tracker)?;
    if let Some(last) = &last {
        let (before, now) = (last.state(), &scanned.snapshot.state);
        let is_same = before == now
            && last.snapshot.skipped == scanned.snapshot.skipped
            && last.at_risk.files == at_risk.files
            && AgentNote::of(&last.meta).is_some_and(|note| note.unheld == unheld);
        // A command may have deleted a branch or a stash. Its guard's record must fall inside a step.
        let follows_guard = || {
            let entries = workspace.timelines()?.own_entries()?.map_while(Result::ok);
            let mut later = entries.take_while(|entry| Some(entry.position) > last.position);
            anyhow::Ok(later.any(|entry| entry.kind == Kind::Guard && entry.holds_at_risk))
        };
        if is_same && meta.kind != Kind::Prompt && !follows_guard()? {
            trace!("no new checkpoint: {} holds all of this already", last.short_id());
            locked.save_cache(scanned.cache_update, last);
            return Ok(());
        }
        if before.head.commit != now.head.commit
            && note.work.as_ref().is_some_and(|work| work.reach == WriteScope::Everything)
        {
            let name = now.head.branch.clone().unwrap_or_else(|| "HEAD".into());
            at_risk.moves.push(RefMove { name, from: before.head.commit, to: now.head.commit });
        }
    }
    (note.previous, note.unheld) = (last.and_then(|last| last.sequence()), unheld);
    note.attach(&mut meta);
    tracker.last = locked.record(scanned, meta, at_risk)?.sequence();
    Ok(())
}

fn last_record(repo: &Repo, tracker: &Tracker) -> Result<Option<Record>> {
    let timelines = crate::engine::store::Timelines::load(repo)?;
    let position = timelines.own()?.zip(tracker.last).map(|(timeline, sequence)| Position { timeline, sequence });
    position.map_or(Ok(None), |position| timelines.record(position))
}

fn follow(session: &mut Session, event: &AgentEvent, started_in: &Path) {
    session.add_conversation(&event.conversation);
    session.agent = Some(event.agent.clone());
    session.touch();
    match event.moment {
        Moment::Start => (session.idle, session.completed) = (false, false),
        Moment::End if session.has_own_worktree() => session.idle = session.started,
        Moment::End => session.completed = true,
        Moment::TurnEnd => {}
        _ => session.mark_active(),
    }
    if event.moment == Moment::Prompt {
        if session.task.is_none() {
            session.set_task(&event.prompt);
        }
        // Before its first prompt, an agent has nothing to resume.
        if let Some(command) = adapter(&event.agent).resume(&event.conversation) {
            session.resume_command = Some(command_in(started_in, session.path(), &command));
        }
    }
    if event.resume_command.is_some() {
        session.resume_command.clone_from(&event.resume_command);
    }
}

/// A prompt and its answer are a message each, so that no hook has to read the transcript.
fn count_message(session: &mut Session, moment: Moment, index: usize) {
    match moment {
        Moment::Prompt => session.message_index = Some(index.saturating_add(1)),
        Moment::TurnEnd => session.message_index = Some(index.saturating_add(index % 2)),
        _ => {}
    }
}
