//! The public types, built from the operations' results. The commands print the same types as their JSON.

use std::path::Path;

use anyhow::Result;
use chrono::SecondsFormat;

use super::{FileChange, Omission, Patch, RefChange, Restored, RestoredFile, RestoredRepository, Session, Snapshot};
use crate::base::{BytePath, Message};
use crate::engine::history::{Summary, summarize_one};
use crate::engine::restore::{Outcome, Plan};
use crate::engine::store::RefChanges;
use crate::features::session::{self, Overview, Presence};
use crate::git::{FileDiff, FileStatus, Oid, Repo, StashEntry};
use crate::ops::diff::Hunks;
use crate::ops::target::{MAIN, Target, TargetKind};

fn text(path: &BytePath) -> String {
    path.lossy().into_owned()
}

fn hex(oid: Option<Oid>) -> Option<String> {
    oid.map(|oid| oid.to_string())
}

impl Snapshot {
    pub(crate) fn of(summary: &Summary) -> Snapshot {
        let Summary { record, name, oid, stats, worktree, number: _ } = summary;
        let skipped = record.snapshot.not_held().into_iter();
        Snapshot {
            id: record.id.clone(),
            oid: hex(*oid).unwrap_or_default(),
            name: name.clone(),
            kind: summary.kind().to_string(),
            message: record.meta.message.clone(),
            timestamp: record.meta.time.to_rfc3339_opts(SecondsFormat::Millis, false),
            session: record.meta.session.clone(),
            message_index: record.meta.message_index,
            files_changed: stats.files_changed,
            insertions: stats.insertions,
            deletions: stats.deletions,
            branch: summary.branch(),
            head: hex(record.state().head.commit),
            worktree: worktree.as_ref().map(text),
            skipped: skipped
                .map(|one| Omission { path: text(&one.path), reason: one.reason.to_string(), hint: None })
                .collect(),
            warnings: Vec::new(),
        }
    }

    pub(crate) fn all(summaries: &[Summary]) -> Vec<Snapshot> {
        summaries.iter().map(Snapshot::of).collect()
    }
}

impl FileChange {
    pub(crate) fn of(file: &FileDiff) -> FileChange {
        FileChange {
            path: text(&file.path),
            old_path: file.old_path.as_ref().map(text),
            status: file.status.to_string(),
            insertions: file.insertions,
            deletions: file.deletions,
            binary: file.is_binary,
            old_blob: hex(file.blobs[0]),
            new_blob: hex(file.blobs[1]),
        }
    }
}

impl Patch {
    pub(super) fn of(hunks: Hunks) -> Patch {
        match hunks {
            Hunks::Text { lines, is_cut_off } => Patch { patch: lines, truncated: is_cut_off, binary: false },
            Hunks::Binary => Patch { binary: true, ..Patch::default() },
        }
    }
}

impl RefChange {
    fn all(changes: &RefChanges) -> Vec<RefChange> {
        let change = |name: &str, from, to| RefChange { name: name.to_owned(), from: hex(from), to: hex(to) };
        let top = |stash: &[StashEntry]| stash.last().map(|entry| entry.commit);
        let mut refs: Vec<_> = changes.moves.iter().map(|one| change(&one.name.lossy(), one.from, one.to)).collect();
        refs.extend(changes.switch.iter().map(|(from, to)| change("HEAD", from.commit, to.commit)));
        refs.extend(changes.stash.iter().map(|(from, to)| change("refs/stash", top(from), top(to))));
        refs
    }
}

impl Restored {
    pub(crate) fn of(repo: &Repo, outcome: &Outcome) -> Result<Restored> {
        let (plan, effect) = (&outcome.plan, &outcome.plan.effect);
        let (mut files, mut index, mut repositories) = (Vec::new(), Vec::new(), Vec::new());
        for (start, Plan { effect, leaving, .. }) in plan.with_children() {
            let mut add = |path: &BytePath, status: FileStatus| {
                files.push(RestoredFile { path: text(&start.join(path)), status: status.to_string() })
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

        let left_alone = plan.left_alone.iter();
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
            left_alone: left_alone
                .map(|one| Omission {
                    path: text(&one.path),
                    reason: one.reason.clone(),
                    hint: one.hint.as_ref().map(Message::as_typed),
                })
                .collect(),
            warnings: Vec::new(),
        })
    }

    /// The command that returns to the state before, if anything was changed.
    pub(crate) fn undo_of(outcome: &Outcome) -> Option<String> {
        outcome.safety.as_ref().map(|safety| format!("git rewind --undo {}", safety.short_id()))
    }
}

impl Session {
    pub(super) fn of(overview: Overview, opened_in: Option<&Path>) -> Session {
        Session {
            current: overview.worktree == Presence::Present && opened_in == Some(Path::new(&overview.path)),
            id: overview.id,
            name: overview.name,
            kind: "session".to_owned(),
            path: overview.path,
            branch: overview.branch,
            head: hex(overview.head),
            worktree: overview.worktree.to_string(),
            changed_files: overview.changed_files,
            task: overview.task,
            agent: overview.agent,
            phase: Some(overview.phase.to_string()),
            started: overview.started,
            completed: overview.completed,
            merged: overview.merged,
            ahead: overview.ahead,
            behind: overview.behind,
            last_activity: Some(overview.last_activity),
            error: overview
                .error
                .or(overview.damaged.then(|| "its record is damaged, so details may be missing".into())),
        }
    }

    pub(super) fn unreadable((id, error): (String, anyhow::Error)) -> Session {
        let (kind, worktree) = ("session".to_owned(), Presence::Missing.to_string());
        Session { name: id.clone(), id, kind, worktree, error: Some(format!("{error:#}")), ..Session::default() }
    }

    /// The main checkout, or a worktree that is no session's.
    pub(super) fn of_checkout(target: &Target<'_>, opened_in: Option<&Path>) -> Session {
        let (kind, root) = match &target.kind {
            TargetKind::Worktree(linked) => ("worktree", linked.root.as_path()),
            _ => (MAIN, target.sessions.home_directory()),
        };
        let mut session = Session {
            id: target.id(),
            name: target.name(),
            kind: kind.to_owned(),
            path: root.to_string_lossy().into_owned(),
            current: opened_in == Some(root),
            worktree: Presence::Present.to_string(),
            ..Session::default()
        };
        let mut look_closer = || {
            let repo = target.repo()?;
            let head = repo.refs.head()?;
            (session.branch, session.head) = (head.branch.map(|branch| text(&branch.short_ref())), hex(head.commit));
            session.changed_files = repo.root().and_then(|_| session::uncommitted(&repo))?.len();
            anyhow::Ok(())
        };
        let error = look_closer().err().map(|error| format!("{error:#}"));
        Session { error, ..session }
    }
}
