use std::path::Path;

use anyhow::Result;

use super::{hex, text};
use crate::api::{
    Conversation, Omission, OperationChange, RefChange, Restored, RestoredFile, RestoredRepository, Snapshot,
};
use crate::base::BytePath;
use crate::engine::history::summarize_one;
use crate::engine::restore::{Outcome, Plan, count_lines};
use crate::engine::store::RefChanges;
use crate::features::agents::{self, Prompt};
use crate::git::{FileStatus, Head, Oid, Repo, StashEntry};
use crate::ops::undo::Undone;

const MAX_SUBJECTS: usize = 200;

impl RefChange {
    fn all(changes: &RefChanges) -> Vec<RefChange> {
        let change = |name: &str, from, to| RefChange {
            name: name.to_owned(),
            from: hex(from),
            to: hex(to),
            ..RefChange::default()
        };
        let branch = |head: &Head| head.branch.as_ref().map(|branch| text(&branch.short_ref()));
        let top = |stash: &[StashEntry]| stash.last().map(|entry| entry.commit);
        let mut refs: Vec<_> = changes.moves.iter().map(|one| change(&one.name.lossy(), one.from, one.to)).collect();
        refs.extend(changes.switch.iter().map(|(from, to)| RefChange {
            from_branch: branch(from),
            to_branch: branch(to),
            ..change("HEAD", from.commit, to.commit)
        }));
        refs.extend(changes.stash.iter().map(|(from, to)| RefChange {
            from_entries: Some(from.len()),
            to_entries: Some(to.len()),
            ..change("refs/stash", top(from), top(to))
        }));
        refs
    }
}

impl Restored {
    pub(crate) fn of(repo: &Repo, outcome: &Outcome) -> Result<Restored> {
        let (plan, effect) = (&outcome.plan, &outcome.plan.effect);
        let (mut files, mut index, mut repositories) = (Vec::new(), Vec::new(), Vec::new());
        let counts = count_lines(repo, &effect.files);
        for (start, Plan { effect, leaving, .. }) in plan.with_children() {
            let mut add = |path: &BytePath, status: FileStatus| {
                let counted = counts.get(path).filter(|_| start.is_empty());
                files.push(RestoredFile {
                    path: text(&start.join(path)),
                    status: status.to_string(),
                    insertions: counted.map(|file| file.insertions),
                    deletions: counted.map(|file| file.deletions),
                })
            };
            effect.files.iter().for_each(|change| add(&change.path, change.status()));
            effect.held.iter().for_each(|held| add(&held.path, FileStatus::Added));
            for [now, wanted] in &effect.outside {
                add(&now.path, FileStatus::between(now.version.is_some(), wanted.version.is_some()));
            }
            index.extend(effect.index.iter().map(|change| text(&start.join(&change.path))));
            let moved = |path: &BytePath, status: &str| RestoredRepository {
                path: text(&start.join(path)),
                status: status.to_owned(),
                refs: Vec::new(),
                commits_leaving: Vec::new(),
            };
            if !start.is_empty() {
                let commits_leaving = leaving.iter().map(Oid::to_string).collect();
                repositories.push(RestoredRepository {
                    refs: RefChange::all(&effect.refs),
                    commits_leaving,
                    ..moved(&BytePath::default(), "modified")
                });
            }
            repositories.extend(effect.departures.iter().map(|one| moved(&one.child(), "moved-aside")));
            repositories.extend(effect.arrivals.iter().map(|one| moved(&one.link.path, "added")));
        }

        let heads = effect.refs.switch.iter().flat_map(|(from, to)| [from.commit, to.commit]);
        let tips = effect.refs.moves.iter().flat_map(|moved| [moved.from, moved.to]).chain(heads).flatten();
        let commits = plan.leaving.iter().copied().take(MAX_SUBJECTS).chain(tips);
        Ok(Restored {
            target: Snapshot::of(&summarize_one(repo, outcome.target.clone())?),
            dry_run: outcome.dry_run,
            changed: !effect.is_empty(),
            safety: outcome.safety.as_ref().map(|safety| safety.id.clone()),
            undo: Restored::undo_of(outcome),
            files,
            index,
            files_only: plan.is_files_only,
            refs: RefChange::all(&effect.refs),
            repositories,
            commits_leaving: plan.leaving.iter().map(Oid::to_string).collect(),
            conflicts: plan.conflicts.iter().map(text).collect(),
            left_alone: plan.left_alone.iter().map(Omission::of).collect(),
            worktree: text(&repo.root()?.into()),
            operation: plan
                .operations(repo, &outcome.target)?
                .map(|[from, to]| OperationChange { from: from.map(str::to_owned), to: to.map(str::to_owned) }),
            subjects: commits
                .filter_map(|commit| Some((commit.to_string(), repo.commit(commit).ok()?.subject().to_owned())))
                .collect(),
            action: None,
            prompts: Vec::new(),
            conversation: None,
            elsewhere: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub(crate) fn of_undo(repo: &Repo, undone: Undone) -> Result<Restored> {
        Ok(Restored { action: Some(undone.action), ..Restored::of(repo, &undone.outcome)? })
    }

    /// The command that returns to the state before, if anything was changed.
    pub(crate) fn undo_of(outcome: &Outcome) -> Option<String> {
        outcome.safety.as_ref().map(|safety| format!("git rewind --undo {}", safety.short_id()))
    }
}

impl Conversation {
    /// For someone who is in the directory `here`.
    pub(crate) fn of(prompt: &Prompt, conversation: &agents::Conversation, here: &Path) -> Conversation {
        let (fork, error) = match conversation {
            agents::Conversation::Untouched => (None, None),
            agents::Conversation::Forked(fork) => (Some(fork), None),
            agents::Conversation::Failed(error) => (None, Some(format!("{error:#}"))),
        };
        Conversation {
            session: prompt.session.clone(),
            agent: prompt.agent().to_owned(),
            prompt: prompt.text().to_owned(),
            fork: fork.map(|fork| fork.id.clone()),
            resume_command: fork.map(|fork| fork.command_from(here)),
            error,
        }
    }
}
