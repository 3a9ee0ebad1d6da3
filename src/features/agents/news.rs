//! Telling an agent which files went back since its last prompt. Otherwise it goes on from a false picture.

use std::collections::BTreeSet;

use anyhow::Result;

use super::event::AgentEvent;
use super::note::AgentNote;
use crate::base::BytePath;
use crate::engine::store::{Kind, Timelines};
use crate::git::Repo;

/// No more records than this are looked at.
const FURTHEST: usize = 2000;
const MAX_NAMED: usize = 40;

/// `None` also at the first prompt of a fork, which knows nothing of what was taken back.
pub fn since_last_prompt(repo: &Repo, session: &str, event: &AgentEvent) -> Result<Option<String>> {
    let (mut paths, mut unnamed) = (BTreeSet::new(), 0);
    for entry in Timelines::load(repo)?.own_entries()?.take(FURTHEST).map_while(Result::ok) {
        let is_wanted = matches!(entry.kind, Kind::Safety | Kind::Prompt);
        let Some(record) = is_wanted.then(|| entry.load(repo).ok()).flatten() else { continue };
        let (restored, count) = record.meta.restored();
        unnamed += count.saturating_sub(restored.len());
        paths.extend(restored);
        if let Some(asked) = AgentNote::of(&record.meta).and_then(|note| note.asked)
            && record.meta.session.as_deref() == Some(session)
        {
            let is_told = asked.conversation == event.conversation && !paths.is_empty();
            return Ok(Some(wording(repo.root()?.into(), &paths, unnamed)).filter(|_| is_told));
        }
    }
    Ok(None)
}

fn wording(root: BytePath, paths: &BTreeSet<BytePath>, unnamed: usize) -> String {
    let mut lines = vec![format!(
        "Since your last turn, the user has had git-milestone restore these paths in {root}. Your changes to them may be \
         gone, so read them again before you rely on them, and do not redo the changes unless you are asked to:"
    )];
    lines.extend(paths.iter().take(MAX_NAMED).map(|path| format!("- {path}")));
    let more = unnamed + paths.len().saturating_sub(MAX_NAMED);
    lines.extend((more > 0).then(|| format!("- and {more} more")));
    lines.join("\n")
}

/// For the first prompt of a conversation that was forked into a new worktree.
pub fn of_move(from: &BytePath, to: &BytePath) -> String {
    format!(
        "This conversation began in {from}, and the user has had git-milestone fork it into {to}, which has the files as \
         they were at this point. Work only there from now on: for every path in {from}, use the same one in {to}."
    )
}
