//! The files as a command left them. The next record has them mixed with the user's later edits, but git
//! mostly writes what it puts into the index, and the index changes only by command.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use bstr::ByteSlice;

use super::Side;
use crate::base::BytePath;
use crate::engine::snapshot::{State, operation};
use crate::engine::store::{FileEffect, Writes};
use crate::git::{
    Change, ConflictChoice, Folding, IndexEntry, IndexState, Item, Layer, Mode, ObjectKind, Oid, Pathspec, Repo, TreeId,
};

/// The files as git would stage them, but with the edits that it has been told to overlook.
pub fn files_of(repo: &Repo, state: &State) -> Result<TreeId> {
    let (files, mut hidden) = (state.files, Vec::new());
    if state.index.get(Layer::AssumeUnchanged).or(state.index.get(Layer::SkipWorktree)).is_some() {
        for Change { path, after, .. } in repo.diff_trees(files.staged, files.disk, &Pathspec::all())? {
            if repo.index_entry(&state.index, &path)?.is_overlooked() {
                hidden.push((path, after));
            }
        }
    }
    repo.edit_tree(files.staged, &hidden)
}

/// The entries that differ between two indexes, before and after.
pub fn index_changes(
    repo: &Repo,
    [before, after]: [&IndexState; 2],
    paths: &Pathspec,
) -> Result<BTreeMap<BytePath, [IndexEntry; 2]>> {
    let mut changes = BTreeMap::new();
    for layer in Layer::ALL {
        for Change { path, .. } in repo.diff_trees(before.get(layer), after.get(layer), paths)? {
            let entries = [repo.index_entry(before, &path)?, repo.index_entry(after, &path)?];
            changes.insert(path, entries);
        }
    }
    Ok(changes)
}

/// `index` is the one that the command left, and `next` the first state that is known after it.
pub fn after(repo: &Repo, effect: &FileEffect, before: &Side, index: &IndexState, next: &State) -> Result<TreeId> {
    if effect.writes == Writes::Nothing {
        return Ok(before.files);
    }
    let paths = Pathspec::new(repo, &effect.paths).unwrap_or_default();
    let changes = repo.diff_trees(before.files, files_of(repo, next)?, &Pathspec::all())?;
    let (writes, source) = match effect.source.filter(|_| !changes.is_empty()) {
        // `git gc` may have removed it.
        Some(oid) => {
            written_by(repo, effect.writes, oid, before).map_or((Writes::Anything, None), |tree| (effect.writes, tree))
        }
        None => (effect.writes, None),
    };
    // A rebase or merge puts edits away when it starts, and applies them again when it ends.
    let [put_away, still_away] = [before.operation, next.operation].map(|files| operation::autostash(repo, files));
    let (put_away, still_away) = (put_away?, still_away?);
    let writes =
        if writes == Writes::Checkout && put_away.is_none() && still_away.is_some() { Writes::Edits } else { writes };
    let mut reapplied = Vec::new();
    if let Some(entry) = put_away.filter(|_| still_away.is_none()).and_then(|entry| repo.commit(entry).ok()) {
        reapplied = repo.diff_trees(repo.tree_of(entry.parents.first().copied())?, entry.tree, &Pathspec::all())?;
    }
    // `git mv` takes a file's edits along.
    let mut moved = HashMap::new();
    for change in changes.iter().filter(|change| change.after.is_none() && writes == Writes::Checkout) {
        moved.extend(repo.find_leaf(before.index.get(Layer::Staged), &change.path)?.map(|item| (item, change.before)));
    }
    let carried = match writes {
        Writes::Checkout => {
            carried_along(repo, &changes, [&before.index, index].map(|index| index.get(Layer::Staged)))?
        }
        _ => HashMap::new(),
    };

    // Whether the command deleted an untracked file, whatever is there now.
    let is_deleted = |path: &BytePath, found: Option<Item>| {
        let directory = path.split_name().0;
        let is_repository = found.is_some_and(|item| item.mode == Mode::Gitlink);
        anyhow::Ok(match writes {
            Writes::Untracked | Writes::EditsAndUntracked => !is_repository,
            Writes::LooseUntracked => {
                found.is_none()
                    || directory.is_empty()
                    || repo.find(before.index.get(Layer::Staged), directory)?.is_some()
            }
            Writes::SomeUntracked => found.is_none(),
            _ => false,
        })
    };
    let (mut edits, mut arrivals, mut vanished) = (Vec::new(), Vec::new(), Vec::new());
    for Change { path, before: old, after: found } in changes {
        let (was, is) = (repo.index_entry(&before.index, &path)?, repo.index_entry(index, &path)?);
        let (staged, is_meant) = (is.get(Layer::Staged), paths.matches(&path));
        let (was_tracked, was_edited) = (was.item().is_some(), old != was.get(Layer::Staged));
        let has_conflict = staged.is_none() && is.item().is_some();
        let found = if has_conflict && was != is { with_markers(repo, next, &path, &is, found)? } else { found };
        let has_twin = |index: &IndexState| {
            let spellings = repo.find_spellings(index.get(Layer::Staged), &path);
            spellings.is_ok_and(|all| all.len() > 1)
        };
        let twin_in_source =
            || anyhow::Ok(repo.find_spellings(source, &path)?.pop().and_then(|(_, item)| item.as_leaf()));
        // A snapshot has the index's spelling of a file, whichever one was written.
        let in_source = || {
            let twin = if found.is_some() { twin_in_source()? } else { None };
            anyhow::Ok(repo.find_leaf(source, &path)?.or(twin))
        };
        let written = match writes {
            _ if reapplied.iter().any(|change| change.path == path) => found,
            _ if carried.contains_key(&path) => carried[&path],
            // Outside a sparse checkout's cone, git need not have written the file.
            _ if is.is_overlooked() && was != is => found,
            Writes::Anything if is_meant => found,
            Writes::SomeEdits if is_meant && (was_edited || was != is) => found,
            Writes::Planned => in_source()?,
            // Two tracked names share one file on disk, so writing either changes both.
            _ if is_meant && repo.folding() != Folding::None && (has_twin(index) || has_twin(&before.index)) => found,
            Writes::Stash if has_conflict => found,
            Writes::Stash => in_source()?,
            Writes::Source if is_meant && found.is_some() && repo.find(source, &path)?.is_none() => {
                twin_in_source()?.or(old.filter(|_| !was_tracked))
            }
            Writes::Source if is_meant => repo.find_leaf(source, &path)?.or(old.filter(|_| !was_tracked)),
            _ if is_meant && !was_tracked && old.is_some() && is_deleted(&path, found)? => None,
            // With edits in the way, git has merged them with the new version.
            Writes::Checkout if was != is && (has_conflict || (was_tracked && was_edited)) => found,
            Writes::Checkout if was != is => {
                staged.and_then(|item| moved.get(&item).copied()).filter(|_| !was_tracked).unwrap_or(staged)
            }
            Writes::Edits | Writes::EditsAndUntracked if was != is || (is_meant && was_tracked && was_edited) => {
                if has_conflict {
                    found
                } else {
                    staged
                }
            }
            // Putting edits away brings a tracked file back over whatever had taken its place.
            _ if is_meant && old.is_none() && found == staged && is_in_the_way(repo, &path, before.files)? => found,
            _ => old,
        };
        if old.is_none() && written.is_some() {
            arrivals.push((path.clone(), written));
        } else if written.is_some() && written == old && found.is_none() {
            vanished.push((edits.len(), is_meant));
        }
        edits.push((path, written));
    }
    // Git also deletes whatever stands in the way of a file that it writes, even if only for a moment.
    let (arrivals, tracked) = (repo.edit_tree(None, &arrivals)?, index.get(Layer::Staged));
    for (position, is_meant) in vanished {
        let (path, written) = &mut edits[position];
        if is_in_the_way(repo, path, arrivals)? || (is_meant && is_in_the_way(repo, path, tracked)?) {
            *written = None;
        }
    }
    repo.edit_tree(before.files, &edits)
}

/// What `git mv` left at the old and the new paths of the untracked files in a directory that it moved.
fn carried_along(
    repo: &Repo,
    changes: &[Change],
    [tracked_before, tracked_after]: [TreeId; 2],
) -> Result<HashMap<BytePath, Option<Item>>> {
    // A file's path from each directory above it that only the first tree has.
    let inner_paths = |file: &BytePath, [has, lacks]: [TreeId; 2]| {
        let mut inner = Vec::new();
        for parent in file.parents() {
            if repo.find(has, parent)?.is_some() && repo.find(lacks, parent)?.is_none() {
                inner.push(BytePath::from(&file[parent.len()..]));
            }
        }
        anyhow::Ok(inner)
    };
    let mut departed = HashMap::<_, Vec<&Change>>::new();
    for change in changes.iter().filter(|change| change.after.is_none()) {
        if repo.find(tracked_before, &change.path)?.is_none() {
            for inner in inner_paths(&change.path, [tracked_before, tracked_after])? {
                departed.entry(inner).or_default().push(change);
            }
        }
    }
    let mut carried = HashMap::new();
    for change in changes.iter().filter(|change| change.before.is_none() && !departed.is_empty()) {
        let inner = inner_paths(&change.path, [tracked_after, tracked_before])?;
        let origins = inner.iter().filter_map(|inner| departed.get(inner)).flatten();
        // Several directories may have moved, each with a file of this name.
        let unclaimed = origins.filter(|origin| !carried.contains_key(&origin.path));
        if let Some(origin) = unclaimed.min_by_key(|origin| origin.before != change.after) {
            carried.extend([(origin.path.clone(), None), (change.path.clone(), origin.before)]);
        }
    }
    Ok(carried)
}

/// Whether a tree needs a file's place for something else: a directory, another spelling, or a file above it.
fn is_in_the_way(repo: &Repo, file: &BytePath, tree: TreeId) -> Result<bool> {
    for parent in file.parents() {
        if repo.find_spellings(tree, parent)?.iter().any(|(_, item)| item.mode != Mode::Tree) {
            return Ok(true);
        }
    }
    Ok(repo.find_spellings(tree, file)?.iter().any(|(other, item)| other != file || item.mode == Mode::Tree))
}

/// A conflicted file as git wrote it, where the one that was `found` may have been edited since.
fn with_markers(
    repo: &Repo,
    next: &State,
    path: &BytePath,
    entry: &IndexEntry,
    found: Option<Item>,
) -> Result<Option<Item>> {
    let sides = [Layer::Ours, Layer::Theirs].map(|layer| entry.get(layer).filter(|item| item.mode.is_regular()));
    let Some(file) = found.filter(|_| !sides.contains(&found)) else { return Ok(found) };
    // Where only one side has the file, git writes that version without markers.
    if sides.contains(&None) {
        return Ok(sides[0].or(sides[1]).filter(|_| file.mode.is_regular()).or(found));
    }
    let noted = repo.find_leaf(next.operation, b"AUTO_MERGE")?.map(|file| repo.read(file.oid)).transpose()?;
    let merged =
        noted.and_then(|text| Oid::parse(text.trim_ascii())).and_then(|tree| repo.find_leaf(Some(tree), path).ok()?);
    // Without git's own note, a file that has lost its markers is at least known to be the user's work.
    let is_resolved = || anyhow::Ok(!repo.read(file.oid)?.contains_str("<<<<<<<"));
    Ok(match merged.filter(|item| repo.has(item.oid)) {
        None if is_resolved()? => sides[1],
        merged => merged.or(found),
    })
}

/// The files that a command makes of its source.
fn written_by(repo: &Repo, writes: Writes, source: Oid, before: &Side) -> Result<TreeId> {
    if repo.header(source).is_some_and(|(kind, _)| kind == ObjectKind::Tree) {
        return Ok(repo.tree_id(source));
    }
    let commit = repo.commit(source)?;
    if writes != Writes::Stash {
        return Ok(commit.tree);
    }
    // A stash entry's parents are the commit that it was made on, the index, and the untracked files.
    let [base, untracked] = [0, 2].map(|parent| repo.tree_of(commit.parents.get(parent).copied()));
    let merged = repo.merge_trees(base?, before.files, commit.tree, ConflictChoice::Keep)?;
    let mut restored = Vec::new();
    for (path, item) in repo.leaves(untracked?, &Pathspec::all())? {
        // Git refuses to put an untracked file over another, and goes on with the rest.
        if repo.find_spellings(before.files, &path)?.is_empty() {
            restored.push((path, Some(item)));
        }
    }
    repo.edit_tree(merged.tree, &restored)
}
