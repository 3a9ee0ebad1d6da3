//! What was done in a worktree, one action at a time.
//!
//! Nothing records an action's result. It is worked out from two neighbouring records: from their tables of refs,
//! from HEAD's reflog between them, and from what the first one's command is known to do to files.

mod files;
mod interval;
mod other_refs;
mod own;

use anyhow::Result;
use chrono::{DateTime, FixedOffset};
pub use files::{files_of, index_changes};
pub use own::UPDATED_BY_REBASE;

use self::interval::Interval;
use crate::base::is_damage;
use crate::engine::snapshot::{RefTable, State, operation};
use crate::engine::store::{ActionId, AtRisk, FileEffect, Kind, Record, RecordMeta, Timelines};
use crate::git::{Change, Head, IndexState, Layer, RefMove, Repo, StashEntry, TreeId};

#[derive(Clone, Debug, Default)]
pub struct Action {
    pub id: ActionId,
    /// Such as `git reset --hard` or `deleted the tag v1`.
    pub title: String,
    pub time: DateTime<FixedOffset>,
    /// The last record before it.
    pub record: Record,
    pub before: Side,
    pub after: Side,
    /// HEAD's branch too.
    pub refs: Vec<RefMove>,
    /// The stash before and after, if it changed.
    pub stash: Option<[Vec<StashEntry>; 2]>,
    pub bisect: Vec<Change>,
    /// It moved `refs` on a remote.
    pub is_push: bool,
    /// For an undo or a redo, the first and the last of the actions that it took back.
    pub undone: Option<[ActionId; 2]>,
    /// For a finished rebase or merge, the commands that it was made of.
    pub parts: Vec<Action>,
}

/// A worktree just before or just after an action.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Side {
    pub head: Head,
    /// See [`files_of`].
    pub files: TreeId,
    pub index: IndexState,
    pub operation: TreeId,
}

impl Side {
    pub fn of(repo: &Repo, state: &State) -> Result<Side> {
        let State { head, index, operation, .. } = state.clone();
        Ok(Side { head, files: files_of(repo, state)?, index, operation })
    }
}

impl Action {
    /// What to type after `--undo`.
    pub fn word(&self) -> String {
        self.id.word(self.record.short_id())
    }

    /// Whether `record` was taken for this very command.
    pub fn has_own_record(&self) -> bool {
        self.id.number == 0
    }

    /// The records that hold the ignored files which it destroyed.
    pub fn records(&self) -> Vec<&Record> {
        let all = std::iter::once(self).chain(&self.parts).filter(|action| action.has_own_record());
        all.map(|action| &action.record).filter(|record| record.meta.kind.starts_action()).collect()
    }

    /// A restore, rewind, undo or redo.
    pub fn is_restore(&self) -> bool {
        self.has_own_record() && self.record.meta.kind == Kind::Safety
    }

    pub fn discards_work(&self) -> bool {
        self.has_own_record() && self.parts.is_empty() && effect_of(&self.record).writes.discards_work()
    }

    fn changed_something(&self) -> bool {
        let has_losses = |record: &&Record| {
            let AtRisk { files, held, children, .. } = &record.at_risk;
            files.is_some() || !held.is_empty() || !children.is_empty()
        };
        self.before != self.after
            || self.is_restore()
            || !(self.refs.is_empty() && self.stash.is_none() && self.bisect.is_empty())
            || self.records().iter().any(has_losses)
    }
}

/// The actions since the newest `records` of this worktree's timeline, oldest first, and whether that is all of them.
/// `now` is the present state, as a record that is not stored.
pub fn recent(repo: &Repo, records: usize, now: &Record) -> Result<(Vec<Action>, bool)> {
    let mut window: Vec<Record> = Vec::new();
    for entry in Timelines::load(repo)?.own_entries()? {
        // A rebase is known only from its start.
        if window.len() >= records && window.last().is_some_and(|oldest| oldest.state().operation.is_none()) {
            return Ok((between(repo, window, now)?, false));
        }
        match entry.and_then(|entry| entry.load(repo)) {
            // What came after the damage can still be taken back.
            Err(error) if is_damage(&error) && !window.is_empty() => break,
            record => window.push(record?),
        }
    }
    Ok((between(repo, window, now)?, true))
}

/// The actions that follow one record, with a rebase or merge that starts there as one.
pub fn following(repo: &Repo, record: &Record, now: &Record) -> Result<Vec<Action>> {
    let (timelines, Some(start)) = (Timelines::load(repo)?, record.position) else { return Ok(Vec::new()) };
    let later = timelines.entries(start.timeline).map_while(Result::ok).take_while(|entry| entry.position > start);
    let mut window = Vec::from_iter(timelines.before(start).next().and_then(|entry| entry.ok()?.load(repo).ok()));
    window.push(record.clone());
    let mut end = None;
    for entry in later.collect::<Vec<_>>().into_iter().rev() {
        let next = entry.load(repo)?;
        if next.state().operation.is_none() && !is_inside_command(record, &next) {
            end = Some(next);
            break;
        }
        window.push(next);
    }
    window.reverse();
    let mut actions = between(repo, window, end.as_ref().unwrap_or(now))?;
    let inner: Vec<_> = actions.iter().flat_map(|action| action.parts.iter().skip(1).cloned()).collect();
    actions.splice(0..0, inner);
    actions.retain(|action| action.id.sequence == start.sequence);
    Ok(actions)
}

/// The newest record with today's HEAD and refs. It shows the actions since then without a scan, but not their files.
pub fn with_present_refs(repo: &Repo, mut newest: Record) -> Result<Record> {
    let snapshot = &mut newest.snapshot;
    (snapshot.state.head, snapshot.head_log) = (repo.refs.head()?, repo.refs.head_log_mark()?);
    snapshot.refs = RefTable::capture(repo, &snapshot.refs, i64::MAX)?;
    snapshot.state.operation = operation::capture(repo)?;
    Ok(Record::new(RecordMeta::now(Kind::Checkpoint, ""), newest.snapshot, Default::default()))
}

/// Those that no undo or redo has taken back, and that are none themselves. Newest first.
pub fn in_force(actions: Vec<Action>) -> Vec<Action> {
    let (mut undone, mut found) = (Vec::new(), Vec::new());
    for action in actions.into_iter().rev() {
        match action.undone {
            _ if undone.iter().any(|[first, last]: &[ActionId; 2]| (first..=last).contains(&&action.id)) => {}
            Some(range) => undone.push(range),
            None => found.push(action),
        }
    }
    found
}

/// Whether the rebase or merge that was in progress at `last` went on to its end, and was not given up.
pub fn finishes_operation(last: &Record, next: &State) -> bool {
    let has = |word| has_word(last, word);
    let discards = last.meta.effect.as_ref().is_some_and(|effect| effect.writes.discards_work());
    let gives_up = match last.meta.kind {
        Kind::Guard => {
            ["--abort", "--quit", "reset", "checkout", "switch"].into_iter().any(has) || (discards && !has("--skip"))
        }
        kind => kind == Kind::Safety,
    };
    next.operation.is_none() && next.head != last.state().head && !gives_up
}

/// Whether the command of a record has this word.
fn has_word(record: &Record, word: &str) -> bool {
    record.meta.message.split(' ').any(|typed| typed == word)
}

/// `records` are newest first.
fn between(repo: &Repo, mut records: Vec<Record>, end: &Record) -> Result<Vec<Action>> {
    records.reverse();
    records.dedup_by(|later, earlier| is_inside_command(earlier, later));
    let (log, mut actions) = (repo.refs.reflog(b"HEAD")?, Vec::<Action>::new());
    // Where the rebase or merge in progress starts among the actions.
    let mut operation_start = None;
    for (record, next) in records.iter().zip(records.iter().skip(1).chain([end])) {
        let mut interval = Interval::new(repo, record, next, &log)?;
        let mut own = interval.own_action()?;
        // Git notes a verdict before it runs the checkout that calls the guard.
        if own.title.starts_with("git bisect")
            && let Some(verdict) = actions.pop_if(|last| !last.has_own_record() && !last.bisect.is_empty())
        {
            own.refs.extend(verdict.refs);
            own.bisect = verdict.bisect;
        }
        let is_in_operation = record.state().operation.is_some();
        if !is_in_operation {
            // A merge that was told not to commit has not stopped: it is done, and the commit is another action.
            let is_done = ["--squash", "--no-commit", "-n"].iter().any(|option| has_word(record, option))
                && !has_word(record, "rebase");
            operation_start = (record.meta.kind == Kind::Guard && !is_done).then_some(actions.len());
        }
        actions.push(own);
        if let Some(start) = operation_start.filter(|_| is_in_operation && finishes_operation(record, next.state())) {
            let parts = actions.extract_if(start.., |action| action.has_own_record()).collect();
            actions.push(as_one(repo, parts, next)?);
        }
        actions.extend(interval.other_actions()?);
    }
    actions.retain(Action::changed_something);
    Ok(actions)
}

/// Whether a record may have been taken while a command was still at work: `git commit` waits for its message,
/// and neither the watcher nor a backup waits for git.
fn is_inside_command(command: &Record, later: &Record) -> bool {
    let has_moved_nothing = (command.snapshot.head_log, &command.state().head, command.snapshot.refs.tree)
        == (later.snapshot.head_log, &later.state().head, later.snapshot.refs.tree);
    match (command.meta.kind, later.meta.kind) {
        (Kind::Commit, kind) => !kind.starts_action() && has_moved_nothing,
        // A rebase or a series of picks moves HEAD many times.
        (Kind::Guard, Kind::Watch | Kind::Background) => {
            !later.meta.is_before_git_add() && (has_moved_nothing || later.state().operation.is_some())
        }
        _ => false,
    }
}

fn as_one(repo: &Repo, parts: Vec<Action>, next: &Record) -> Result<Action> {
    let mut whole = Action { refs: Vec::new(), ..parts[0].clone() };
    for part in &parts {
        for moved in &part.refs {
            match whole.refs.iter_mut().find(|known| known.name == moved.name) {
                Some(known) => known.to = moved.to,
                None => whole.refs.push(moved.clone()),
            }
        }
        whole.after = part.after.clone();
        whole.stash = part.stash.clone().filter(|[before, after]| after.len() > before.len());
    }
    whole.refs.retain(|moved| moved.from != moved.to);
    whole.after.files = files::after(repo, &FileEffect::default(), &whole.before, &whole.after.index, next.state())?;
    if whole.before.head.branch == parts[0].after.head.branch && !has_word(&whole.record, "am") {
        // The commit that ends a merge can take along edits to other files. Those are the user's, and stay.
        let mut edits = Vec::new();
        for part in &parts {
            for change in repo.diff_trees(part.before.files, part.after.files, &Default::default())? {
                edits.push((change.path.clone(), repo.find_leaf(whole.after.files, &change.path)?));
            }
            for (path, _) in repo.leaves(part.after.index.get(Layer::Ours), &Default::default())? {
                edits.push((path.clone(), repo.find_leaf(whole.after.files, &path)?));
            }
        }
        whole.after.files = repo.edit_tree(whole.before.files, &edits)?;
    }
    Ok(Action { parts, ..whole })
}

fn effect_of(record: &Record) -> FileEffect {
    use crate::engine::store::Writes;
    let writes = match record.meta.kind {
        Kind::Commit | Kind::Add => Writes::Nothing,
        Kind::Safety => Writes::Anything,
        // The first release noted neither refs nor effects. This guess can only bring too much back.
        Kind::Guard if record.snapshot.refs.tree.is_none() => Writes::EditsAndUntracked,
        _ => Writes::Checkout,
    };
    record.meta.effect.clone().unwrap_or(FileEffect { writes, ..FileEffect::default() })
}
