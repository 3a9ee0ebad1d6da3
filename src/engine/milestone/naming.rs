//! Giving, changing and taking away names.
//!
//! The record is stored first, then the note, then the ref. A crash in between leaves a checkpoint.

use anyhow::Result;
use std::path::PathBuf;

use super::notes::{self, Note};
use super::rewritten::record_to_report;
use super::{Milestone, RECORD_TRAILER, REF_PREFIX, name_for, named, naming_of, newest, require, slug, twin_of};
use crate::base::{Fault, Message, printable, size, words};
use crate::engine::snapshot::{Limits, refuse_pipes};
use crate::engine::store::{Editor, Kind, MilestoneInfo, Record, RecordMeta, kept_lfs, revive_commits};
use crate::engine::workspace::{Workspace, upkeep};
use crate::git::{Oid, RefMove, Repo, Stats, TreeId};

const MAX_MESSAGE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct SaveRequest {
    /// The name, or words to make one from.
    pub words: Option<String>,
    pub message: Option<String>,
    pub force: bool,
    /// Take untracked files even in a worktree that is the home directory.
    pub wants_untracked: bool,
    pub session: Option<String>,
    pub message_index: Option<usize>,
}

pub fn save(workspace: &Workspace, request: SaveRequest) -> Result<Record> {
    let repo = &workspace.repo;
    let message = request.message.or(request.words.clone()).unwrap_or_default();
    refuse_if_too_long("message", &message)?;
    let wanted = request.words.as_deref().map(|words| name_from(repo, words)).transpose()?;
    // Check the name before the scan, which can be long, and again under the lock.
    let check =
        || wanted.as_deref().filter(|_| !request.force).map_or(Ok(()), |name| refuse_if_taken(repo, name, true));
    check()?;

    let locked = workspace.lock()?;
    let scanned = locked.scan(Limits::for_saving(repo, request.wants_untracked))?;
    refuse_pipes(repo.root()?, &scanned.pipes)?;
    let meta = RecordMeta {
        session: request.session,
        message_index: request.message_index,
        ..RecordMeta::now(Kind::Milestone, message)
    };
    let mut record = locked.new_record(meta, scanned.snapshot, Default::default());
    kept_lfs::keep_for(repo, &record)?;
    let draft = Draft::of(repo, &record)?;
    let mut editor = Editor::begin(repo)?;
    check()?;
    let name = wanted.map_or_else(|| made_up_name(repo, &record), Ok)?;
    let position = editor.next_position()?;
    record.id = position.timeline.record_id(position.sequence);
    let milestone = draft.name(repo, &mut record, name)?;
    editor.append(&mut record)?;
    publish(repo, editor, &record, &milestone)?;
    locked.save_cache(scanned.cache_update, &record);
    upkeep::start_if_due(workspace, false);
    crate::engine::backups::note_change(&workspace.repo.location);
    Ok(record)
}

/// Makes a checkpoint a milestone.
pub fn name(repo: &Repo, mut record: Record, words: &str, force: bool) -> Result<Record> {
    let name = name_from(repo, words)?;
    if let Some(naming) = naming_of(repo, &record)? {
        return Err(Fault::Conflict.error(
            format!("{} is already the milestone \"{}\"", record.short_id(), printable(&naming.name)),
            Message::from("give it another name with: ").command("milestone rename <old> <new>"),
        ));
    }
    revive_commits(repo, record.state().head.commit)?;
    let mut draft = Draft::of(repo, &record)?;
    let earlier = record.meta.milestone.clone().filter(|earlier| earlier.name == name && repo.has(earlier.commit));
    let mut editor = Editor::begin(repo)?;
    if !force {
        refuse_if_taken(repo, &name, true)?;
    }
    // A deleted milestone comes back as the same commit, so that a remote which has it gets no second one.
    if let Some(MilestoneInfo { commit, .. }) = earlier {
        publish(repo, editor, &record, &Milestone { name, commit })?;
        let _ = std::fs::remove_file(deletion_note(repo, commit));
        return Ok(record);
    }
    // An automatic message can quote a command or a prompt, and a milestone's message is shared.
    if !matches!(record.meta.kind, Kind::Checkpoint | Kind::Milestone) {
        draft.message = Some(words.to_owned());
    } else if record.meta.message.is_empty() {
        record.meta.message = words.to_owned();
    }
    let milestone = draft.name(repo, &mut record, name)?;
    editor.replace(&mut record)?;
    publish(repo, editor, &record, &milestone)?;
    Ok(record)
}

/// Makes a milestone's commit and note again from its record, after the old ones were damaged.
pub fn remake(repo: &Repo, mut record: Record, name: &str) -> Result<()> {
    revive_commits(repo, record.state().head.commit)?;
    let (stats, message) = record.meta.milestone.take().map(|old| (old.stats, old.message)).unwrap_or_default();
    let draft = Draft { tree: record.snapshot.staged_tree(repo)?, stats, message };
    let mut editor = Editor::begin(repo)?;
    let milestone = draft.name(repo, &mut record, name.to_owned())?;
    editor.replace(&mut record)?;
    publish(repo, editor, &record, &milestone)
}

pub fn rename(repo: &Repo, old: &str, new: &str) -> Result<Record> {
    require(repo, old)?;
    let mut editor = Editor::begin(repo)?;
    let old = require(repo, old)?;
    let new = Milestone { name: name_from(repo, new)?, commit: old.commit };
    refuse_if_taken(repo, &new.name, false)?;
    let mut record = old.record(repo)?;
    record.meta.milestone.iter_mut().for_each(|naming| naming.name.clone_from(&new.name));
    repo.set_own_ref(&new.ref_name(), new.commit)?;
    if record.position.is_some() {
        editor.replace(&mut record)?;
    }
    let _lock = editor.commit()?;
    repo.move_refs(&[removal(&old)], "milestone: rename")?;
    Ok(record)
}

/// Deletes all of the names or none. Their records stay on the timeline, as checkpoints.
pub fn delete(repo: &Repo, names: &[String]) -> Result<Vec<Record>> {
    let mut milestones = names.iter().map(|name| require(repo, name)).collect::<Result<Vec<_>>>()?;
    milestones.sort_by(|a, b| a.name.cmp(&b.name));
    milestones.dedup();
    let records = milestones.iter().map(|milestone| record_to_report(repo, milestone)).collect::<Result<_>>()?;
    let _lock = repo.lock_refs()?;
    repo.move_refs(&milestones.iter().map(removal).collect::<Vec<_>>(), "milestone: delete")?;
    for milestone in &milestones {
        // Without the note, a fetch may bring it back, which loses nothing.
        let _ = repo.scratch().and_then(|scratch| scratch.replace(&deletion_note(repo, milestone.commit), b"", false));
    }
    Ok(records)
}

/// An empty file that tells a fetch that the user has deleted the milestone with this commit.
pub fn deletion_note(repo: &Repo, commit: Oid) -> PathBuf {
    repo.location.shared_state_dir().join("deleted").join(commit.to_string())
}

fn removal(milestone: &Milestone) -> RefMove {
    RefMove { name: milestone.ref_name().into(), from: Some(milestone.commit), to: None }
}

/// The slow part of naming, done before the lock is taken.
struct Draft {
    tree: TreeId,
    stats: Stats,
    /// In place of the record's own.
    message: Option<String>,
}

impl Draft {
    fn of(repo: &Repo, record: &Record) -> Result<Draft> {
        let tree = record.snapshot.staged_tree(repo)?;
        kept_lfs::keep_tree(repo, tree, record.state().files.staged)?;
        let base = counted_from(repo, record)?.and_then(|previous| previous.meta.milestone).map(|naming| naming.commit);
        let base = base.or(record.state().head.commit);
        Ok(Draft { tree, stats: repo.stats(&[(repo.tree_of(base)?, tree)])?[0], message: None })
    }

    fn name(self, repo: &Repo, record: &mut Record, name: String) -> Result<Milestone> {
        if self.message.is_none() && record.meta.message.trim().is_empty() {
            record.meta.message.clone_from(&name);
        }
        let words = self.message.as_ref().unwrap_or(&record.meta.message);
        let message = format!("{}\n\n{RECORD_TRAILER}{}", words.trim(), record.id);
        let commit = repo.write_commit(self.tree, record.state().head.commit.as_slice(), &message, record.meta.time)?;
        record.meta.milestone =
            Some(MilestoneInfo { name: name.clone(), commit, message: self.message, stats: self.stats });
        Ok(Milestone { name, commit })
    }
}

/// The milestone before this record, in any worktree. Without one, a milestone's changes count from HEAD.
pub fn counted_from(repo: &Repo, record: &Record) -> Result<Option<Record>> {
    let is_earlier = |other: &Record| other.meta.time <= record.meta.time && other.id != record.id;
    let mut previous = newest(repo, 1)?.pop();
    if previous.as_ref().is_some_and(|newest| !is_earlier(newest)) {
        previous = newest(repo, usize::MAX)?.into_iter().find(is_earlier);
    }
    Ok(previous.filter(|previous| previous.meta.milestone.as_ref().is_some_and(|naming| repo.has(naming.commit))))
}

fn publish(repo: &Repo, editor: Editor<'_>, record: &Record, milestone: &Milestone) -> Result<()> {
    let _lock = editor.commit()?;
    notes::write(repo, vec![(milestone.commit, Note::of(record).to_bytes()?)])?;
    repo.set_own_ref(&milestone.ref_name(), milestone.commit)
}

fn name_from(repo: &Repo, words: &str) -> Result<String> {
    // The words also become the commit's message, so they have its limit.
    refuse_if_too_long("name", words)?;
    let name = name_for(words).ok_or_else(|| {
        Fault::Invalid.error(
            format!("cannot make a name from \"{}\"", printable(words)),
            "use a name with at least one letter or digit",
        )
    })?;
    // Where two names would share a ref's file, they are one name.
    Ok(twin_of(repo, &name)?.map_or(name, |twin| twin.name))
}

fn refuse_if_too_long(what: &str, text: &str) -> Result<()> {
    if text.len() <= MAX_MESSAGE_BYTES {
        return Ok(());
    }
    Err(Fault::Invalid.error(format!("the {what} is over {}", size(MAX_MESSAGE_BYTES as u64)), "shorten it"))
}

fn refuse_if_taken(repo: &Repo, name: &str, can_force: bool) -> Result<()> {
    // Git cannot have both a ref `a` and a ref `a/b`.
    if named(repo, name)?.is_some() || !repo.refs.list(&format!("{REF_PREFIX}{name}/"))?.is_empty() {
        let hint = words("pick another name");
        let hint = if can_force { hint.words(", or replace it with ").option("force") } else { hint };
        return Err(Fault::Conflict.error(format!("the milestone \"{name}\" already exists"), hint));
    }
    Ok(())
}

/// From the message, or else from the branch and the time.
fn made_up_name(repo: &Repo, record: &Record) -> Result<String> {
    let first_words = record.meta.message.split_whitespace().take(6).collect::<Vec<_>>().join(" ");
    let branch = record.state().head.branch.as_ref().and_then(|branch| slug(&branch.short_ref().lossy()));
    let stem = name_for(&first_words).unwrap_or_else(|| {
        format!("{}-{}", branch.as_deref().unwrap_or("detached"), record.meta.time.format("%Y%m%d-%H%M%S"))
    });
    let (mut name, mut attempt) = (stem.clone(), 1);
    while named(repo, &name)?.or(twin_of(repo, &name)?).is_some() {
        attempt += 1;
        name = format!("{stem}-{attempt}");
    }
    Ok(name)
}
