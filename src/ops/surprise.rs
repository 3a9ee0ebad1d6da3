//! Telling when a plain rewind would do something else than take back the last action.

use anyhow::Result;

use super::undo::FIRST_WINDOW;
use crate::base::BytePath;
use crate::engine::actions;
use crate::engine::restore::{self, RestoreOptions};
use crate::engine::store::Record;
use crate::engine::workspace::Workspace;

/// How a plain rewind differs from taking back the last action.
pub struct Surprise {
    /// The last action's title, and what `--undo` calls it.
    pub action: String,
    pub word: String,
    pub can_undo: bool,
    /// Where the rewind goes. `None` if it has nowhere to go.
    pub target: Option<Record>,
    /// The files and refs that only the rewind changes.
    pub also: Vec<BytePath>,
    /// The refs that only the undo moves.
    pub stays: Vec<BytePath>,
}

/// `None` if a plain rewind does what its user expects: it takes back the last action and no more, returns to a
/// snapshot that was taken after that, or goes on from an earlier rewind.
pub fn surprise(workspace: &Workspace, options: &RestoreOptions) -> Result<Option<Surprise>> {
    let Some(restore::FirstStep { step, planner }) = restore::first_step(workspace, options)? else { return Ok(None) };
    let (actions, _) = actions::recent(&workspace.repo, FIRST_WINDOW, &planner.present())?;
    let Some(action) = actions::in_force(actions).into_iter().next() else { return Ok(None) };
    let is_later = |target: &Record| target.sequence() > Some(action.id.sequence) && target.state().operation.is_none();
    if step.as_ref().is_some_and(|(target, _)| is_later(target)) {
        return Ok(None);
    }
    let undo = planner.plan_undo(&action, None, true);
    let can_undo = undo.is_ok();
    let (target, rewind) = step.unzip();
    let (undo, rewind) = (undo.unwrap_or_default().effect, rewind.unwrap_or_default().effect);
    let is_undos = |change: &&restore::FileChange| {
        undo.files
            .binary_search_by(|own| own.path.cmp(&change.path))
            .is_ok_and(|at| undo.files[at].after == change.after)
    };
    let only_in = |one: &restore::Effect, other: &restore::Effect| -> Vec<BytePath> {
        let moves = one.refs.moves.iter().filter(|moved| !other.refs.moves.contains(moved));
        let switch = one.refs.switch.iter().filter(|_| one.head.branch != other.head.branch).map(|_| "HEAD".into());
        moves.map(|moved| moved.name.short_ref()).chain(switch).collect()
    };
    let mut also: Vec<_> =
        rewind.files.iter().filter(|change| !is_undos(change)).map(|change| change.path.clone()).collect();
    let children = rewind.children.iter().filter(|(path, effect)| {
        undo.children.iter().all(|(other, own)| other != path || own.all_paths() != effect.all_paths())
    });
    also.extend(children.map(|(path, _)| path.clone()).chain(only_in(&rewind, &undo)));
    let stays = only_in(&undo, &rewind);
    let passes_over =
        target.as_ref().is_none_or(|target| target.sequence() < Some(action.id.sequence) || !action.has_own_record());
    let is_surprise =
        !also.is_empty() || !stays.is_empty() || (passes_over && undo.refs != rewind.refs) || target.is_none();
    Ok(is_surprise.then(|| Surprise { word: action.word(), action: action.title, can_undo, target, also, stays }))
}
