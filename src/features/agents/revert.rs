//! A plan that reverses some changes and keeps everything else that happened since.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::attribution::Span;
use super::changes::{Changes, Removal, Run};
use super::revert_children;
use crate::base::platform::FileStat;
use crate::base::{BytePath, Fault, count, some_of, words};
use crate::engine::actions::index_changes;
use crate::engine::restore::{HeadChoice, LeftAlone, Plan, Planner, RefPlan, RefPlanner, name_pushes, overlap_hint};
use crate::engine::snapshot::{Snapshot, State, store_file};
use crate::engine::store::{AtRisk, HeldFile, Record, RefAt};
use crate::git::{
    Change, ConflictChoice, Head, IndexEntry, Item, Layer, Mode, Pathspec, RefMove, Repo, StashEntry, TreeId,
};

/// `start` is the record from before the changes. Without a `choice`, an overlap is an error.
pub fn plan(
    planner: &Planner<'_>,
    start: &Record,
    changes: &Changes,
    head: HeadChoice,
    choice: Option<ConflictChoice>,
) -> Result<Plan> {
    let (repo, now) = (planner.repo(), planner.current());
    let mut left_alone = changes.left_alone.clone();
    let (today, pending) = todays_files(planner, changes, &mut left_alone)?;
    let (reverted, conflicts) = revert_files(repo, today, pending, changes.last_tree, choice)?;
    if choice.is_none() && !conflicts.is_empty() {
        return Err(Fault::Conflict.error(
            format!("later changes overlap with these in {}: {}", count(conflicts.len(), "file"), some_of(&conflicts)),
            overlap_hint(),
        ));
    }

    let refs = match head {
        HeadChoice::Force => RefPlanner::new(repo, &now.state.head).forcing(start)?,
        HeadChoice::WithSteps if planner.paths().is_all() => revert_refs(repo, now, start, changes, &mut left_alone)?,
        _ => RefPlan::none(&now.state.head),
    };
    let mut state = State { head: refs.head.clone(), ..now.state.clone() };
    if head == HeadChoice::Force && refs.head == start.state().head {
        (state.index, state.operation) = (start.state().index, start.state().operation);
    } else {
        revert_index(repo, &mut state, changes, planner.paths())?;
    }

    let (mut at_risk, mut held, mut disk, mut in_git_form) = (AtRisk::default(), Vec::new(), Vec::new(), Vec::new());
    for Change { path, after, .. } in repo.diff_trees(today, reverted, &Pathspec::all())? {
        // A snapshot holds no ignored file.
        if after.is_some() && changes.ignored.contains(&path) && repo.find(now.state.files.disk, &path)?.is_none() {
            held.push((path, after));
            continue;
        }
        at_risk.absent.extend(after.is_none().then(|| path.clone()));
        in_git_form.push((path.clone(), after.filter(|item| changes.in_git_form.contains(&(path.clone(), *item)))));
        disk.push((path, after));
    }
    at_risk.files = repo.edit_tree(None, &held)?;
    at_risk.private.extend(changes.private.iter().cloned());
    state.files.disk = repo.edit_tree(state.files.disk, &disk)?;
    state.files.staged = repo.edit_tree(state.files.staged, &disk)?;
    state.files.in_git_form = repo.edit_tree(state.files.in_git_form, &in_git_form)?;

    at_risk.held = large_files(repo, changes, &mut left_alone)?;

    let mut target = Record::new(start.meta.clone(), Snapshot { state, ..now.clone() }, at_risk);
    let changed_children = revert_children::move_children(repo, now, changes, &mut target, &mut left_alone)?;
    let destroyed = destroyed_files(repo, changes)?;
    let mut plan = planner.plan(&target, &destroyed.iter().collect::<Vec<_>>(), refs)?;
    for (path, Removal { span, .. }) in
        changes.children.iter().filter_map(|(path, child)| Some((path, child.removed.as_ref()?)))
    {
        plan.keep_later_files(path, span.ends[1].meta.time);
    }
    for path in changed_children {
        planner.plan_child(path, &mut plan, |child| {
            let Some((changes, start)) = changes.in_child(path, child.repo(), child.paths())? else { return Ok(None) };
            Ok(Some((self::plan(child, &start, &changes, head, choice)?, start)))
        })?;
    }
    left_alone.retain(|left| !plan.changes(&left.path));
    plan.left_alone.extend(left_alone);
    plan.conflicts.extend(conflicts);
    if let Some((first, last)) = changes.stretches.first().zip(changes.stretches.last()) {
        plan.left_alone.extend(name_pushes(repo, &first.ends[0].snapshot.refs, &last.ends[1].snapshot.refs)?);
    }
    Ok(plan)
}

/// The held files whose place nobody has written to since.
fn large_files(repo: &Repo, changes: &Changes, left_alone: &mut Vec<LeftAlone>) -> Result<Vec<HeldFile>> {
    let (root, mut files) = (repo.root()?, Vec::new());
    for (path, (file, record)) in &changes.held {
        match FileStat::of_path(&root.join(path.as_path())) {
            Ok(found) if found.modified > changes.ended => {
                let command = format!("milestone restore {record} -- {}", shell_words::quote(&path.lossy()));
                let hint = words("to have the earlier one, move it away, then: ").command(command);
                left_alone.push(LeftAlone::new(path, "a large file that has changed since").with_hint(hint))
            }
            _ => files.push(file.clone()),
        }
    }
    Ok(files)
}

type Pending = BTreeMap<BytePath, Vec<Run>>;

/// Today's snapshot with the ignored files that are to change, and the runs that can be reversed.
fn todays_files(
    planner: &Planner<'_>,
    changes: &Changes,
    left_alone: &mut Vec<LeftAlone>,
) -> Result<(TreeId, Pending)> {
    let (repo, disk) = (planner.repo(), planner.current().state.files.disk);
    let size_limit = planner.locked.workspace.automatic_limits().file_size;
    let (mut unscanned, mut pending) = (Vec::new(), Pending::new());
    // A child's ignored files take the place of its commit.
    let is_commit = |place: &&[u8]| {
        repo.find_leaf(disk, place).is_ok_and(|found| found.is_some_and(|item| item.mode == Mode::Gitlink))
    };
    let commits = changes.files.keys().flat_map(|path| path.parents().find(is_commit));
    let disk = repo.edit_tree(disk, &commits.map(|place| (place.into(), None)).collect::<Vec<_>>())?;
    let is_left_there = |runs: &Vec<Run>| runs.last().is_some_and(|run| run.after.is_some());
    let left_there = changes.files.iter().filter(|(_, runs)| is_left_there(runs));
    let taken: HashSet<_> = left_there.map(|(path, _)| repo.folding().key(path)).collect();
    for (path, runs) in &changes.files {
        let full = repo.root()?.join(path.as_path());
        // After a rename to another spelling, the old name still leads to the file.
        let is_renamed = !is_left_there(runs) && taken.contains(&repo.folding().key(path));
        if !is_renamed
            && repo.find_leaf(disk, &repo.spelling_in(disk, path)?)?.is_none()
            && let Some(stat) = FileStat::of_path(&full).ok().filter(|stat| !stat.is_dir())
        {
            let is_behind_link = path
                .parents()
                .try_fold(false, |found, parent| repo.find_leaf(disk, parent).map(|leaf| found || leaf.is_some()))?;
            let stored = (stat.size <= size_limit && !is_behind_link).then(|| store_file(repo, &full)).transpose()?;
            let Some(Ok(stored)) = stored else {
                left_alone.push(LeftAlone::new(path, "what is there now cannot be saved"));
                continue;
            };
            unscanned.push((path.clone(), Some(stored.item)));
        }
        pending.insert(path.clone(), runs.iter().copied().filter(|run| run.before != run.after).collect());
    }
    Ok((repo.edit_tree(disk, &unscanned)?, pending))
}

/// Reverses each file's newest run, then the one before, and so on. `then` lets git follow renames.
pub(super) fn revert_files(
    repo: &Repo,
    mut tree: TreeId,
    mut pending: Pending,
    then: TreeId,
    choice: Option<ConflictChoice>,
) -> Result<(TreeId, Vec<BytePath>)> {
    let mut conflicts = Vec::new();
    loop {
        let round: Vec<(&BytePath, Run)> =
            pending.iter_mut().filter_map(|(path, runs)| Some((path, runs.pop()?))).collect();
        if round.is_empty() {
            conflicts.sort();
            conflicts.dedup();
            return Ok((tree, conflicts));
        }
        let mut touched = Vec::new();
        // Deletions first: they decide whether a file can take a directory's place.
        for is_deletion in [true, false] {
            let mut edits = Vec::new();
            for &(path, run) in round.iter().filter(|(_, run)| run.before.is_none() == is_deletion) {
                let found = repo.find(tree, path)?;
                if found == run.after && (found.is_some() || has_room_for(repo, tree, path)?) {
                    edits.push((path.clone(), run.before));
                } else if found != run.before || is_deletion {
                    touched.push((path, run));
                }
            }
            tree = repo.edit_tree(tree, &edits)?;
        }
        if !touched.is_empty() {
            let side = |pick: fn(&Run) -> Option<Item>| -> Vec<_> {
                touched.iter().map(|(path, run)| ((*path).clone(), pick(run))).collect()
            };
            let base = repo.edit_tree(then, &side(|run| run.after))?;
            let earlier = repo.edit_tree(base, &side(|run| run.before))?;
            // Markers from one round would be merged as text in the next, so a mere check keeps today's lines.
            let merged = repo.merge_in_place(base, tree, earlier, choice.unwrap_or(ConflictChoice::Keep))?;
            conflicts.extend(merged.conflicts);
            tree = merged.tree;
        }
    }
}

fn has_room_for(repo: &Repo, tree: TreeId, path: &BytePath) -> Result<bool> {
    path.parents().try_fold(true, |is_free, parent| Ok(is_free && repo.find_leaf(tree, parent)?.is_none()))
}

/// Takes HEAD back for as long as it stands where a tool call left it, and revives the branches and
/// stash entries that those calls destroyed.
fn revert_refs(
    repo: &Repo,
    now: &Snapshot,
    start: &Record,
    changes: &Changes,
    left_alone: &mut Vec<LeftAlone>,
) -> Result<RefPlan> {
    let (mut goal, mut returned): (&Head, HashMap<&BytePath, _>) = (&now.state.head, HashMap::new());
    for Span { ends: [from, to], .. } in changes.stretches.iter().rev() {
        let (before, after) = (&from.state().head, &to.state().head);
        if before == after {
            continue;
        }
        let is_free = |branch: &BytePath| {
            let moved_last = repo.refs.reflog(branch)?.last().map(|entry| entry.time);
            let tip = returned.get(branch).map_or_else(|| repo.refs.get(branch), |tip| Ok(*tip))?;
            anyhow::Ok(
                tip.is_none()
                    || tip == before.commit
                    || moved_last.is_some_and(|time| time <= to.meta.time.timestamp()),
            )
        };
        let left_branch = before.branch.as_ref().filter(|_| before.branch != after.branch);
        if goal != after || !left_branch.map_or(Ok(true), is_free)? {
            let name = after.branch.as_ref().map_or_else(|| "HEAD".into(), BytePath::short_ref);
            left_alone
                .push(LeftAlone::new(&name, "it has moved since, so the agent's commits stay; --head drops them all"));
            break;
        }
        returned.extend(before.branch.as_ref().map(|branch| (branch, before.commit)));
        goal = before;
    }

    let mut wish = Record::default();
    wish.snapshot.state.head = goal.clone();
    wish.at_risk.refs.extend(returned.into_iter().map(|(name, commit)| RefAt { name: name.clone(), commit }));
    wish.at_risk.refs.sort_by(|a, b| a.name.cmp(&b.name));
    let (mut moves, mut dropped) = (BTreeMap::<BytePath, RefMove>::new(), Vec::new());
    for Span { ends: [from, to], guarded, .. } in &changes.stretches {
        let (before, after) = (&from.snapshot.refs, &to.snapshot.refs);
        // The first release noted no refs, but its guard did.
        let saved = guarded.iter().flat_map(|record| &record.at_risk.refs).filter(|_| before.tree.is_none());
        let saved = saved.map(|at| RefMove { name: at.name.clone(), from: at.commit, to: None });
        for moved in before.changes(repo, after)?.into_iter().chain(saved) {
            moves.entry(moved.name.clone()).and_modify(|known| known.to = moved.to).or_insert(moved);
        }
        let (stash, left) = (before.stash(repo)?, after.stash(repo)?);
        if after.tree.is_some() && stash.iter().any(|entry| !left.contains(entry)) {
            dropped.extend(stash);
        }
        dropped.extend(
            guarded
                .iter()
                .filter(|_| before.tree.is_none())
                .flat_map(|record| record.at_risk.stash.iter().flatten().cloned()),
        );
    }
    for RefMove { name, from, to } in moves.into_values().filter(|moved| moved.from.is_some()) {
        // Other worktrees share the branches, and their commits are not the agent's.
        let was_forced = || {
            repo.refs
                .reflog(&name)
                .is_ok_and(|log| log.last().is_some_and(|last| last.message.starts_with(b"branch: ")))
        };
        let is_destroyed =
            name.is_within(b"refs/tags") || (name.is_within(b"refs/heads") && (to.is_none() || was_forced()));
        if is_destroyed && repo.refs.get(&name)? == to {
            wish.at_risk.refs.push(RefAt { name, commit: from });
        }
    }
    // What the agent stashed and popped again was not there at the start.
    let at_start = start.snapshot.refs.stash(repo)?;
    dropped.retain(|entry| match start.snapshot.refs.tree {
        Some(_) if at_start.contains(entry) => true,
        Some(_) => !changes.stretches.iter().any(|span| has_stashed(repo, span, entry)),
        None => entry.time <= start.meta.time.timestamp(),
    });
    wish.at_risk.stash = Some(dropped);
    RefPlanner::new(repo, &now.state.head).forcing(&wish)
}

fn has_stashed(repo: &Repo, span: &Span, entry: &StashEntry) -> bool {
    span.ends.each_ref().map(|end| end.snapshot.refs.stash(repo).is_ok_and(|stash| stash.contains(entry)))
        == [false, true]
}

/// Reverses what was staged on the commit that HEAD ends up on, where nobody has staged since.
fn revert_index(repo: &Repo, state: &mut State, changes: &Changes, paths: &Pathspec) -> Result<()> {
    let since = changes
        .stretches
        .iter()
        .map(|span| &span.ends)
        .skip_while(|[from, _]| from.state().head.commit != state.head.commit);
    let mut entries: BTreeMap<BytePath, IndexEntry> = BTreeMap::new();
    for [from, to] in since.collect::<Vec<_>>().into_iter().rev() {
        for (path, [before, after]) in index_changes(repo, [&from.state().index, &to.state().index], paths)? {
            let current =
                entries.get(&path).map_or_else(|| repo.index_entry(&state.index, &path), |entry| Ok(*entry))?;
            if current == after {
                entries.insert(path, before);
            }
        }
        if state.operation == to.state().operation {
            state.operation = from.state().operation;
        }
    }
    for layer in Layer::ALL {
        let edits: Vec<_> = entries.iter().map(|(path, entry)| (path.clone(), entry.get(layer))).collect();
        state.index.0[layer as usize] = repo.edit_tree(state.index.get(layer), &edits)?;
    }
    Ok(())
}

/// The guard's records, less the files whose fate the agent's own checkpoints know.
fn destroyed_files(repo: &Repo, changes: &Changes) -> Result<Vec<Record>> {
    let known: Vec<_> = changes.files.keys().map(|path| (path.clone(), None)).collect();
    let without_known = |guarded: &Record| {
        let at_risk = AtRisk { files: repo.edit_tree(guarded.at_risk.files, &known)?, ..guarded.at_risk.clone() };
        Ok(Record { at_risk, ..Record::default() })
    };
    changes.stretches.iter().flat_map(|span| &span.guarded).map(without_known).collect()
}
