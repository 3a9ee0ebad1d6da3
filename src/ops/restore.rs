//! Going back to a snapshot that a word names: its files, and its session's conversation.

use anyhow::Result;

use crate::base::{Fault, Notice, words};
use crate::engine::history::resolve_moment;
use crate::engine::restore::{self, Outcome, RestoreOptions};
use crate::engine::store::{Kind, Record, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::agents::{Conversation, Prompt, restore_conversation};
use crate::features::session::SessionStore;
use crate::git::ConflictChoice;

pub enum Way {
    /// The files become what they were.
    Restore,
    /// Only what was uncommitted is applied, on top of today's files. Without a choice, an overlap is an error.
    Merge(Option<ConflictChoice>),
    /// Like a restore, but it takes back ref moves too, and can be redone.
    Rewind,
}

pub fn files(workspace: &Workspace, snapshot: &str, way: Way, options: &RestoreOptions) -> Result<Outcome> {
    let target = resolve_moment(&workspace.repo, snapshot)?;
    match way {
        Way::Restore => restore::restore(workspace, target, options),
        Way::Merge(conflict) => restore::restore_merged(workspace, target, conflict, options),
        Way::Rewind => restore::rewind_to(workspace, target, options),
    }
}

/// Brings back the messages that `state save` had stored, and forks the agent's own conversation.
/// With `is_alone` no file is restored, so having nothing to bring back is an error.
pub fn conversation(
    workspace: &Workspace,
    milestone: &Record,
    is_alone: bool,
) -> Result<Option<(Prompt, Conversation)>> {
    let store = SessionStore::new(&workspace.repo);
    let has_messages = store.differs_from(milestone)?;
    if has_messages {
        // A checkpoint in the session, so that restoring it brings today's messages back in turn.
        let message = format!("before the messages of {} came back", milestone.short_id());
        let meta = RecordMeta { session: milestone.meta.session.clone(), ..RecordMeta::now(Kind::Safety, message) };
        let locked = workspace.lock()?;
        let keeper = locked.record(locked.scan(workspace.automatic_limits())?, meta, Default::default())?;
        store.restore_state(milestone, Some(&keeper))?;
        let mut done = words("Restored the session's messages");
        if store.state_at(&keeper)?.is_some() {
            let undo = format!("milestone restore {} --conversation-only", keeper.short_id());
            done = done.words("\nTo take that back: ").command(undo);
        }
        workspace.repo.caller.tell(Notice::Done(done));
    }
    let is_named = milestone.meta.milestone.is_some();
    let fork = if is_named || is_alone { restore_conversation(workspace, milestone, !is_alone)? } else { None };
    let cause = match &fork {
        None if is_alone && !has_messages => format!("no conversation has gone on since {}", milestone.short_id()),
        Some((_, Conversation::Failed(error))) if is_alone => format!("cannot restore the conversation: {error:#}"),
        _ => return Ok(fork),
    };
    Err(Fault::Conflict.error(cause, words("leave out ").option("conversation-only").words(" to restore the files")))
}
