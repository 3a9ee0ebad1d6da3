//! The agents' records on this worktree's timeline, read as prompts and steps.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::note::{self, AgentNote, PromptLocation, Suspect, TakenBack, Work, WriteScope};
use super::tracker::Tracker;
use crate::base::{Fault, count, printable, words};
use crate::engine::restore::LeftAlone;
use crate::engine::store::{Kind, Record, RedoEntry, Timelines};
use crate::features::session::SessionStore;
use crate::git::{Pathspec, Repo, TreeId};

/// Which parts of a session a rewind takes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RewindScope {
    Both,
    Files,
    Conversation,
}

#[derive(Clone)]
pub struct Prompt {
    /// The state just before it.
    pub record: Record,
    pub session: String,
    pub(super) sequence: u32,
    pub(super) asked: PromptLocation,
}

impl Prompt {
    pub fn text(&self) -> &str {
        note::prompt_of(&self.record.meta)
    }

    pub fn agent(&self) -> &str {
        &self.asked.agent
    }
}

/// The changes that a session's tool calls made between two of its records.
pub(super) struct AgentStep {
    pub session: String,
    pub from: u32,
    pub to: u32,
    pub work: Work,
    /// Records in between have expired, so whose changes these are is a guess.
    pub is_guess: bool,
}

/// What rewinds have taken back, and no redo has returned.
#[derive(Clone, Default)]
struct Gone {
    files: BTreeSet<u32>,
    dropped: BTreeSet<u32>,
    forked: BTreeSet<u32>,
    /// Those of `files` that went last.
    last: Vec<u32>,
}

pub struct PromptHistory<'r> {
    pub(super) repo: &'r Repo,
    /// The agents' records, and the guard's that hold more than a snapshot.
    pub(super) records: BTreeMap<u32, Record>,
    /// Oldest first, like the steps.
    pub(super) prompts: Vec<Prompt>,
    pub(super) steps: Vec<AgentStep>,
    gone: Gone,
}

impl<'r> PromptHistory<'r> {
    pub fn load(repo: &'r Repo) -> Result<Self> {
        let mut records = BTreeMap::new();
        for entry in Timelines::load(repo)?.own_entries()? {
            let entry = entry?;
            if entry.kind.is_agents()
                || entry.kind == Kind::Rewind
                || (entry.kind == Kind::Guard && entry.holds_at_risk)
            {
                records.insert(entry.position.sequence, entry.load(repo)?);
            }
        }
        let gone = replay(records.extract_if(.., |_, record| record.meta.kind == Kind::Rewind));
        let (mut prompts, mut steps, mut newest) = (Vec::new(), Vec::new(), HashMap::new());
        for (&sequence, record) in &records {
            let Some((session, note)) = record.meta.session.clone().zip(AgentNote::of(&record.meta)) else { continue };
            if let Some((from, previous)) = newest.insert(session.clone(), sequence).zip(note.previous) {
                let is_guess = from != previous;
                let guess = || {
                    let began = records[&from].meta.time.timestamp_millis();
                    Work { reach: WriteScope::Everything, began, is_unfinished: false }
                };
                let work = if is_guess { Some(guess()) } else { note.work };
                steps.extend(work.map(|work| AgentStep {
                    session: session.clone(),
                    from,
                    to: sequence,
                    work,
                    is_guess,
                }));
            }
            prompts.extend(note.asked.map(|asked| Prompt { record: record.clone(), session, sequence, asked }));
        }
        Ok(PromptHistory { repo, records, prompts, steps, gone })
    }

    /// The session that was named, else the current one. If that has no prompt here, the one that had the last.
    pub fn session(&self, word: Option<&str>) -> Result<String> {
        let store = SessionStore::new(self.repo);
        let has_prompts = |id: &str| self.prompts.iter().any(|prompt| prompt.session == id);
        if let Some(word) = word {
            // A completed session's record may have been pruned.
            if has_prompts(word) {
                return Ok(word.to_owned());
            }
            let session = store.require(word)?;
            if !has_prompts(&session.id) && session.path() != self.repo.root()? {
                return Err(Fault::Conflict.error(
                    format!("the session {} has no prompt in this worktree", printable(&session.name)),
                    format!("run the command in its own: {}", session.directory),
                ));
            }
            return Ok(session.id);
        }
        let current = store.current()?.map(|session| session.id).filter(|id| has_prompts(id));
        current.or_else(|| Some(self.prompts.last()?.session.clone())).ok_or_else(|| {
            Fault::NotFound.error(
                "no agent's prompt has been recorded in this worktree",
                words("have them recorded with: ").command("milestone hooks install --agent <agent>"),
            )
        })
    }

    /// The session's prompts that can still be taken back, newest first.
    pub fn prompts(&self, session: &str, scope: RewindScope) -> Vec<&Prompt> {
        let gone = match scope {
            RewindScope::Both => &self.gone.dropped,
            RewindScope::Files => &self.gone.files,
            RewindScope::Conversation => &self.gone.forked,
        };
        self.prompts
            .iter()
            .rev()
            .filter(|prompt| prompt.session == session && !gone.contains(&prompt.sequence))
            .collect()
    }

    /// The session's last `number` prompts that can still be taken back, newest first.
    pub fn last(&self, session: &str, number: usize, scope: RewindScope) -> Result<Vec<&Prompt>> {
        let all = self.prompts(session, scope);
        all.get(..number).map(<[_]>::to_vec).ok_or_else(|| {
            let (wanted, there) = (count(number, "prompt"), count(all.len(), "prompt"));
            let hint = words("see them with: ").command("rewind --prompts --list");
            Fault::Conflict
                .error(format!("cannot go {wanted} back: the session {} has {there}", printable(session)), hint)
        })
    }

    /// The prompt with this record and its session's later ones, newest first.
    pub fn back_to(&self, asked: &Record, scope: RewindScope) -> Result<Vec<&Prompt>> {
        let session = asked.meta.session.as_deref().unwrap_or_default();
        let place =
            self.prompts(session, scope).iter().position(|prompt| prompt.record.id == asked.id).ok_or_else(|| {
                let cause = format!("{} is no prompt of this worktree that can still be taken back", asked.short_id());
                Fault::Conflict.error(cause, words("see the timeline with: ").command("milestone log"))
            })?;
        self.last(session, place + 1, scope)
    }

    /// The newest prompt whose changes are still there, and the sequence number at which they end.
    pub fn last_with_changes(&self) -> Result<Option<(&Prompt, u32)>> {
        for prompt in self.prompts.iter().rev() {
            if let Some(last) = self.steps_of(prompt).last()
                && self.changes_of(prompt)?.are_any()
            {
                return Ok(Some((prompt, last.to)));
            }
        }
        Ok(None)
    }

    /// The session's steps from this sequence number on whose changes have not been taken back.
    pub(super) fn steps_since<'a>(&'a self, session: &'a str, start: u32) -> impl Iterator<Item = &'a AgentStep> {
        let is_wanted = move |step: &&AgentStep| step.session == session && step.from >= start;
        self.steps.iter().filter(is_wanted).filter(|step| !self.gone.files.contains(&step.to))
    }

    /// The steps between a prompt and the session's next one.
    pub(super) fn steps_of<'a>(&'a self, prompt: &'a Prompt) -> Vec<&'a AgentStep> {
        let end = self.end_of(prompt);
        self.steps_since(&prompt.session, prompt.sequence).take_while(|step| step.to <= end).collect()
    }

    /// The sequence number of the session's next prompt.
    pub(super) fn end_of(&self, prompt: &Prompt) -> u32 {
        let next = self.prompts.iter().find(|next| next.session == prompt.session && next.sequence > prompt.sequence);
        next.map_or(u32::MAX, |next| next.sequence)
    }

    /// The steps that rewinds have taken back from the session that the last one was about.
    pub(super) fn steps_taken_back(&self) -> Vec<&AgentStep> {
        let gone = || self.steps.iter().filter(|step| self.gone.files.contains(&step.to));
        let session = gone().find(|step| self.gone.last.contains(&step.to)).map(|step| &step.session);
        gone().filter(|step| Some(&step.session) == session).collect()
    }

    /// What the agent ran for the prompt that has this record, and what it changed, even if that was taken back.
    pub fn answer(&self, asked: &Record) -> Result<Option<Answer>> {
        let Some(prompt) = self.prompts.iter().find(|prompt| prompt.record.id == asked.id) else { return Ok(None) };
        let end = self.end_of(prompt);
        let is_its =
            |step: &&AgentStep| step.session == prompt.session && step.from >= prompt.sequence && step.to <= end;
        let steps: Vec<_> = self.steps.iter().filter(is_its).collect();
        let commands = self.commands(prompt, end)?;
        let changes = self.changes(&steps, &Pathspec::all())?;
        let is_in_call = end == u32::MAX && !Tracker::load(self.repo, &prompt.session)?.open.is_empty();
        let is_cut_off = |(_, record): (_, &Record)| {
            record.meta.session.as_ref() == Some(&prompt.session)
                && AgentNote::of(&record.meta)
                    .is_some_and(|note| matches!(note.suspect, Some(Suspect::UnfinishedCommand)))
        };
        Ok(Some(Answer {
            prompt: prompt.text().to_owned(),
            commands,
            change: changes.trees(self.repo)?,
            left_out: changes.beyond_trees(),
            is_unfinished: is_in_call
                || steps.iter().any(|step| step.work.is_unfinished)
                || self.records.range(prompt.sequence..=end).skip(1).any(is_cut_off),
            is_taken_back: self.gone.dropped.contains(&prompt.sequence),
        }))
    }

    /// The shell commands that the session ran from a prompt up to the record `end`.
    pub(super) fn commands(&self, prompt: &Prompt, end: u32) -> Result<Vec<String>> {
        let records = self.records.range(prompt.sequence..end).map(|(_, record)| &record.meta);
        let own = records.filter(|meta| meta.session.as_ref() == Some(&prompt.session));
        let mut commands: Vec<_> = own.flat_map(note::commands_of).collect();
        if end == u32::MAX {
            commands.extend(Tracker::load(self.repo, &prompt.session)?.commands);
        }
        Ok(commands)
    }
}

pub struct Answer {
    pub prompt: String,
    pub commands: Vec<String>,
    pub change: (TreeId, TreeId),
    /// What it changed too, and those trees do not show.
    pub left_out: Vec<LeftAlone>,
    /// A tool call has not reported its end.
    pub is_unfinished: bool,
    pub is_taken_back: bool,
}

/// The last prompt of a conversation in this worktree.
pub(super) fn newest_prompt(repo: &Repo, conversation: &str) -> Result<Option<(Record, PromptLocation)>> {
    let prompts = Timelines::load(repo)?.own_entries()?.flatten().filter(|entry| entry.kind == Kind::Prompt);
    let asked = |record: Record| AgentNote::of(&record.meta)?.asked.map(|asked| (record, asked));
    Ok(prompts.filter_map(|entry| asked(entry.load(repo).ok()?)).find(|(_, asked)| asked.conversation == conversation))
}

/// Goes through the records of rewinds and redos, oldest first.
fn replay(landings: impl Iterator<Item = (u32, Record)>) -> Gone {
    let mut history: Vec<(u32, Gone)> = Vec::new();
    // The records from which rewinds started.
    let mut rewinds = BTreeSet::new();
    let mut redoable: Option<RedoEntry> = None;
    for (sequence, record) in landings {
        let Some(cursor) = &record.meta.rewind else { continue };
        let as_of = |moment: u32| {
            history.iter().rfind(|(since, _)| *since <= moment).map(|(_, gone)| gone.clone()).unwrap_or_default()
        };
        // A redo returns to an older redo entry. A rewind adds a new one for the state that it found.
        let new_redo_entry =
            cursor.redo.as_ref().filter(|redo_entry| history.last().is_none_or(|(last, _)| redo_entry.from >= *last));
        let gone = match (TakenBack::of(&record.meta), new_redo_entry) {
            (Some(taken), _) => {
                let mut gone = as_of(sequence);
                if !taken.files.is_empty() {
                    gone.last.clone_from(&taken.files);
                }
                gone.files.extend(taken.files);
                gone.dropped.extend(taken.dropped);
                gone.forked.extend(taken.forked);
                gone
            }
            (None, Some(_))
                if let Some([undone, _]) = cursor.undone
                    && rewinds.contains(&undone.sequence) =>
            {
                as_of(undone.sequence)
            }
            (None, Some(redo_entry)) => as_of(cursor.at.filter(|_| redo_entry.paths.is_empty()).unwrap_or(sequence)),
            (None, None) => as_of(redoable.map_or(sequence, |redo_entry| redo_entry.from)),
        };
        redoable = cursor.redo.clone();
        rewinds.extend(cursor.redo.iter().map(|entry| entry.from));
        history.push((sequence, gone));
    }
    history.pop().unwrap_or_default().1
}
