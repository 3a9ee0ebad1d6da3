//! Which changes were a session's own, when others worked in the same directory meanwhile.

use anyhow::Result;

use super::changes::Changes;
use super::note::WriteScope;
use super::prompt_history::{AgentStep, Prompt, PromptHistory};
use crate::base::BytePath;
use crate::engine::store::{AtRisk, Kind, Record, Timelines};
use crate::git::{Pathspec, Repo, TreeId};

/// Two records between which a session was at work.
#[derive(Clone)]
pub struct Span {
    pub ends: [Record; 2],
    /// The guard's records between them, oldest first.
    pub guarded: Vec<Record>,
    reach: WriteScope,
    /// Of other sessions' calls that are the more likely authors.
    rivals: Vec<WriteScope>,
    /// The path of the records' repository in the one that the agent works in.
    start: BytePath,
}

impl Span {
    /// All that differs between two records.
    pub fn whole(ends: [Record; 2]) -> Span {
        Span {
            ends,
            guarded: Vec::new(),
            reach: WriteScope::Everything,
            rivals: Vec::new(),
            start: BytePath::default(),
        }
    }

    pub fn owns(&self, repo: &Repo, path: &BytePath) -> bool {
        let path = self.start.join(path);
        self.reach.covers(repo, &path) && !self.rivals.iter().any(|rival| rival.covers(repo, &path))
    }

    /// Whether the session's commands had the index and refs to themselves.
    pub fn owns_refs(&self) -> bool {
        self.reach == WriteScope::Everything && !self.rivals.contains(&WriteScope::Everything)
    }

    /// The same time in the child at `path`. `None` if it no longer has both records.
    pub fn in_child(&self, path: &BytePath, child: &Repo) -> Result<Option<Span>> {
        let timelines = Timelines::load(child)?;
        let [Some(first), Some(last)] = self.ends.each_ref().map(|end| Some(end.snapshot.link(path)?.record)) else {
            return Ok(None);
        };
        let Some((mut from, mut to)) = timelines.record(first)?.zip(timelines.record(last)?) else { return Ok(None) };
        // They may have been taken for something else.
        for record in [&mut from, &mut to] {
            (record.at_risk, record.meta.details) = (AtRisk::default(), Default::default());
        }
        let entries = timelines.entries(first.timeline).flatten().take_while(|entry| entry.position > first);
        let guarded =
            entries.filter(|entry| entry.position <= last && entry.kind == Kind::Guard && entry.holds_at_risk);
        let mut guarded = guarded.map(|entry| entry.load(child)).collect::<Result<Vec<_>>>()?;
        guarded.reverse();
        Ok(Some(Span { ends: [from, to], guarded, start: self.start.join(path), ..self.clone() }))
    }
}

impl PromptHistory<'_> {
    /// What one prompt changed.
    pub fn changes_of(&self, prompt: &Prompt) -> Result<Changes> {
        self.changes(&self.steps_of(prompt), &Pathspec::all())
    }

    /// The changed files of all of a session's tool calls, before and after. `None` if it had no prompt here.
    pub fn work_of(&self, session: &str) -> Result<Option<(TreeId, TreeId)>> {
        let steps: Vec<_> = self.steps_since(session, 0).collect();
        let has_prompts = self.prompts.iter().any(|prompt| prompt.session == session);
        has_prompts.then(|| self.changes(&steps, &Pathspec::all())?.trees(self.repo)).transpose()
    }

    /// If a tool call made all of these changes, which a record is the first to have: the record after that call, and its prompt.
    pub fn call_behind(&self, record: &Record, changes: &[crate::git::Change]) -> Option<(&Record, Option<&Prompt>)> {
        let sequence = record.sequence()?;
        let is_around = |step: &&AgentStep| {
            changes.iter().all(|change| step.work.reach.covers(self.repo, &change.path))
                && (step.from + 1..=step.to).contains(&sequence)
                && record.meta.time.timestamp_millis() >= step.work.began
        };
        let step = self.steps.iter().filter(is_around).min_by_key(|step| self.doubt(step))?;
        let prompt = self.prompts.iter().rfind(|prompt| prompt.session == step.session && prompt.sequence <= step.from);
        Some((&self.records[&step.to], prompt))
    }

    pub(super) fn changes(&self, steps: &[&AgentStep], paths: &Pathspec) -> Result<Changes> {
        let mut spans = Vec::new();
        for step in steps {
            let inside = || self.records.range(step.from..=step.to);
            let stops: Vec<_> = inside().filter(|(_, record)| record.meta.kind != Kind::Guard).collect();
            for pair in stops.windows(2) {
                let [(&start, from), (&end, to)] = [pair[0], pair[1]];
                let is_at_work = |step: &AgentStep| to.meta.time.timestamp_millis() >= step.work.began;
                if !is_at_work(step) && end != step.to {
                    continue;
                }
                let rivals = (self.steps.iter().skip(self.steps.partition_point(|other| other.to < end)))
                    .filter(|other| other.session != step.session && other.from <= start)
                    .filter(|other| is_at_work(other) && self.doubt(other) < self.doubt(step));
                let between = self.records.range(start..end).map(|(_, record)| record);
                spans.push(Span {
                    guarded: between.filter(|record| record.meta.kind == Kind::Guard).cloned().collect(),
                    reach: step.work.reach.clone(),
                    rivals: rivals.map(|rival| rival.work.reach.clone()).collect(),
                    ..Span::whole([from.clone(), to.clone()])
                });
            }
        }
        let mut changes = Changes::of(self.repo, spans, paths)?;
        for step in steps {
            changes.add_unscanned([&self.records[&step.from], &self.records[&step.to]], paths);
        }
        Ok(changes)
    }

    /// Where calls of two sessions overlap, a change goes to the one that names the file, and else to
    /// the shorter one: a long test run is less likely its author than a quick `sed`.
    fn doubt(&self, step: &AgentStep) -> (bool, i64, u32) {
        let duration = self.records[&step.to].meta.time.timestamp_millis() - step.work.began;
        (step.work.reach == WriteScope::Everything, duration, step.to)
    }
}
