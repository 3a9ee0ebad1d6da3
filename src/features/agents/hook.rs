//! From an agent's event to checkpoints and its session's record.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::adapters::adapter;
use super::conversation::command_in;
use super::event::{AgentEvent, Moment};
use super::itinerary::Itinerary;
use super::note::{self, AgentNote, PromptLocation, Suspect, Work, WriteScope};
use super::recording::{Recording, checkpoint};
use super::routing::{Route, Visit, route, session_of};
use super::tracker::{ToolCall, Tracker};
use super::{news, prompt_history};
use crate::base::platform::processes::Process;
use crate::base::{BytePath, some_of, trace};
use crate::engine::restore::journal_path;
use crate::engine::spare::large::LargeCopies;
use crate::engine::store::{Kind, RecordMeta};
use crate::engine::workspace::LockedWorkspace;
use crate::features::session::{Doing, Phase, Session, SessionStore};
use crate::git::{Location, Repo};

const FIRST_WORDS_BYTES: usize = 72;
const MAX_COMMAND_BYTES: usize = 4 << 10;
const MAX_COMMANDS: usize = 500;

#[derive(Default)]
pub struct Handled {
    /// What the hook prints for the model.
    pub reply: Option<String>,
    pub has_interrupted_restore: bool,
    /// The first one. It does not keep the event from the other worktrees.
    pub failure: Option<anyhow::Error>,
}

/// What is the same in each worktree that an event is recorded in.
struct Shared<'a> {
    event: &'a AgentEvent,
    itinerary: &'a Itinerary,
    /// Milliseconds since 1970.
    now: i64,
    /// The sessions whose records have had the event, by repository, with their message indexes before it.
    followed: Vec<((PathBuf, String), usize)>,
    news: Vec<String>,
}

pub fn handle(event: &AgentEvent) -> Result<Handled> {
    let (Route { itinerary, visits }, now) = (route(event)?, chrono::Utc::now().timestamp_millis());
    let mut shared = Shared { event, itinerary: &itinerary, now, followed: Vec::new(), news: Vec::new() };
    let mut handled = Handled::default();
    for visit in &visits {
        handled.failure = handled.failure.or(shared.record(visit).err());
        handled.has_interrupted_restore |= journal_path(&visit.workspace.repo).exists();
    }
    handled.reply = event.reply.filter(|_| !shared.news.is_empty()).map(|reply| reply.with(&shared.news.join("\n")));
    Ok(handled)
}

impl Shared<'_> {
    fn record(&mut self, visit: &Visit) -> Result<()> {
        let (event, workspace) = (self.event, &visit.workspace);
        let (repo, store) = (&workspace.repo, SessionStore::new(&workspace.repo));
        if let Some(doing) = waiting_in(event.moment) {
            session_of(repo, &event.conversation)?
                .inspect(|session| store.note_activity(session, doing, agent_process(event)));
            return Ok(());
        }
        let locked = if event.is_hurried { workspace.lock_if_possible()? } else { workspace.lock()? };
        let session = match session_of(repo, &event.conversation)? {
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
        let key = (repo.location.common_dir.clone(), session.id.clone());
        let followed = self.followed.iter().find(|(other, _)| *other == key).map(|(_, index)| *index);
        let message_index = event.message_index.or(followed).or(session.message_index).unwrap_or(0);
        let is_tool = matches!(event.moment, Moment::BeforeTool | Moment::AfterTool);
        if visit.is_first && (is_tool || event.moment == Moment::TurnEnd) {
            self.repeat_prompt(&locked, &mut tracker)?;
        }
        if event.moment == Moment::Prompt && event.reply.is_some() {
            self.news.extend(session.forked_from.as_ref().map(|origin| news::of_move(origin, &session.directory)));
            self.news.extend(news::since_last_prompt(repo, &session.id, event)?);
        }

        let outside = tracker.open.iter().flat_map(|call| &call.outside).chain(&visit.outside).cloned().collect();
        let mut note = advance(&mut tracker, event, visit, self.now);
        match event.moment {
            // Another worktree of this session has had the event already.
            _ if followed.is_some() => {}
            Moment::End => store.clear_activity(&session),
            _ if !tracker.open.is_empty() => store.note_activity(&session, Doing::ToolCall, agent_process(event)),
            Moment::Start | Moment::TurnEnd => {
                store.note_activity(&session, Doing::AwaitingPrompt, agent_process(event))
            }
            _ => store.note_activity(&session, Doing::Thinking, agent_process(event)),
        }
        if let Some(mut meta) = describe(event, visit, &note, &tracker) {
            meta.message_index = Some(message_index);
            note.asked = (event.moment == Moment::Prompt).then(|| self.prompt_location());
            let named = if let WriteScope::Files(files) = &visit.reach { files.clone() } else { Vec::new() };
            checkpoint(&locked, &mut tracker, Recording { meta, note, named, outside })?;
        }
        if event.moment == Moment::End && tracker.open.is_empty() {
            LargeCopies::of(repo, &workspace.settings, &session.id).discard();
            tracker.remove()?
        } else {
            tracker.save(repo)?
        }

        if followed.is_none() && (!is_tool || session.phase() != Phase::Active) {
            let counts_messages = !store.has_state(&session);
            store.update(&session.id, |session| {
                follow(session, event, self.itinerary.started_in.as_path());
                if counts_messages {
                    count_message(session, event.moment, message_index);
                }
            })?;
        }
        self.followed.push((key, message_index));
        Ok(())
    }

    fn prompt_location(&self) -> PromptLocation {
        let event = self.event;
        PromptLocation {
            agent: event.agent.clone(),
            conversation: event.conversation.clone(),
            prompt_id: event.prompt_id.clone(),
            transcript: event.transcript.clone(),
            transcript_length: event.transcript.iter().flat_map(|path| path.metadata()).map(|file| file.len()).sum(),
            directory: self.itinerary.started_in.clone(),
            time: self.now,
        }
    }

    /// Records the prompt that is being answered in a worktree that the agent has entered since.
    fn repeat_prompt(&self, locked: &LockedWorkspace<'_>, tracker: &mut Tracker) -> Result<()> {
        let is_elsewhere = |root: &&BytePath| locked.repo().root().is_ok_and(|here| here != root.as_path());
        let home = self.itinerary.worktrees.first().filter(is_elsewhere).and_then(|root| Location::at(root.as_path()));
        let Some(home) = home else { return Ok(()) };
        let Some((prompt, asked)) = prompt_history::newest_prompt(&Repo::open(home)?, &self.event.conversation)? else {
            return Ok(());
        };
        let mut meta = RecordMeta {
            message_index: prompt.meta.message_index,
            ..RecordMeta::now(Kind::Prompt, &prompt.meta.message)
        };
        note::attach_prompt(&mut meta, note::prompt_of(&prompt.meta));
        checkpoint(locked, tracker, Recording::new(meta, AgentNote { asked: Some(asked), ..AgentNote::default() }))
    }
}

/// For the events that say only that the agent waits.
fn waiting_in(moment: Moment) -> Option<Doing> {
    match moment {
        Moment::Permission => Some(Doing::AskingPermission),
        Moment::Idle => Some(Doing::AwaitingPrompt),
        _ => None,
    }
}

/// Our nearest ancestor that is not there just to run this hook.
fn agent_process(event: &AgentEvent) -> Option<Process> {
    let runs_hook = |process: &Process| {
        process
            .arguments()
            .is_some_and(|words| words.iter().any(|word| word.to_string_lossy().contains(super::HOOK_WORD)))
    };
    let mut ancestors = std::iter::successors(Some(Process::our_parent()), |process| process.parent()).take(4);
    ancestors.find(|process| !runs_hook(process)).filter(|_| !event.is_relayed)
}

/// Opens and closes tool calls, and returns their part in the changes since the last record.
fn advance(tracker: &mut Tracker, event: &AgentEvent, visit: &Visit, now: i64) -> AgentNote {
    let heard = std::mem::replace(&mut tracker.heard, now);
    let is_ours = |call: &ToolCall| call.conversation == event.conversation;
    let is_shell = |call: &ToolCall| call.work.reach == WriteScope::Everything;
    let work_since = |began| Work { reach: visit.reach.clone(), began, is_unfinished: false };
    let mut suspect = tracker.has_background.then_some(Suspect::BackgroundCommand);
    let is_new_call =
        matches!(event.moment, Moment::BeforeTool | Moment::AfterTool) && tracker.position_of(event).is_none();
    if let Some(command) = event.command.as_ref().filter(|_| is_new_call && event.files.is_none()) {
        tracker.commands.push(note::shortened(command, MAX_COMMAND_BYTES));
        tracker.commands.truncate(MAX_COMMANDS);
        tracker.has_background |= event.is_background;
    }
    let work = match event.moment {
        Moment::Permission | Moment::Idle => None,
        // A call that is still open was refused or interrupted, and the user has had the keyboard since.
        Moment::Start | Moment::Prompt => {
            if tracker.open.iter().any(|call| is_ours(call) && is_shell(call)) {
                suspect = Some(Suspect::UnfinishedCommand);
            }
            tracker.open.retain(|call| !is_ours(call));
            tracker.work()
        }
        Moment::BeforeTool => {
            let (work, outside) = (tracker.work(), visit.outside.clone());
            let (conversation, id) = (event.conversation.clone(), event.call.clone());
            tracker.begin(ToolCall { conversation, id, work: work_since(now), outside });
            work
        }
        Moment::AfterTool => {
            let work = tracker.work();
            match tracker.position_of(event) {
                Some(call) => work.inspect(|_| drop(tracker.open.remove(call))),
                None => work.into_iter().chain([work_since(heard)]).reduce(Work::joined),
            }
        }
        Moment::TurnEnd | Moment::End => {
            // An edit is instant, so one that never ended never ran. A shell command may have been cut short.
            tracker.open.retain(|call| !is_ours(call) || is_shell(call));
            let work = tracker.work().map(|work| Work { is_unfinished: tracker.open.iter().any(is_ours), ..work });
            tracker.open.retain(|call| !is_ours(call));
            work
        }
    };
    let late = visit.outside.iter().filter(|_| is_new_call && event.moment == Moment::AfterTool);
    let unsaved =
        late.map(|path| (path.clone(), "outside the repository, and named only afterwards".to_owned())).collect();
    AgentNote { suspect: suspect.filter(|_| work.is_none()), work, unsaved, ..AgentNote::default() }
}

/// `None` where there is nothing to look at.
fn describe(event: &AgentEvent, visit: &Visit, note: &AgentNote, tracker: &Tracker) -> Option<RecordMeta> {
    let call = || {
        let tool = if event.tool.is_empty() { "a tool".to_owned() } else { first_words(&event.tool) };
        match first_words(&match &visit.reach {
            WriteScope::Files(files) => some_of(files.iter().chain(&visit.outside)),
            WriteScope::Everything => event.command.clone().unwrap_or_default(),
        }) {
            what if what.is_empty() => tool,
            what => format!("{tool}: {what}"),
        }
    };
    let has_news = note.work.is_some() || note.suspect.is_some() || !tracker.commands.is_empty();
    Some(match event.moment {
        Moment::Prompt => {
            let mut meta = RecordMeta::now(Kind::Prompt, format!("prompt: {}", first_words(&event.prompt)));
            note::attach_prompt(&mut meta, &event.prompt);
            meta
        }
        Moment::BeforeTool => RecordMeta::now(Kind::BeforeTool, format!("before {}", call())),
        Moment::AfterTool => RecordMeta::now(Kind::AfterTool, format!("after {}", call())),
        Moment::TurnEnd => RecordMeta::now(Kind::Turn, "end of turn"),
        Moment::End if has_news => RecordMeta::now(Kind::Turn, "end of session"),
        Moment::Start if note.suspect.is_some() => RecordMeta::now(Kind::Turn, "after a restart"),
        Moment::Start | Moment::End | Moment::Permission | Moment::Idle => return None,
    })
}

fn first_words(text: &str) -> String {
    note::shortened(&text.split_whitespace().take(FIRST_WORDS_BYTES).collect::<Vec<_>>().join(" "), FIRST_WORDS_BYTES)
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
        session.forked_from = None;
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
