use std::path::Path;

use super::{hex, text};
use crate::api::{Activity, Conflicts, Merged, Rival, Session, Synced};
use crate::base::shell_word;
use crate::features::session::{self, Landed, Overview, Presence, Sessions, Undo};
use crate::ops::target::{MAIN, Target, TargetKind};

impl Session {
    pub(crate) fn of(overview: Overview, opened_in: Option<&Path>) -> Session {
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
            activity: overview.activity.map(|activity| Activity {
                state: activity.state.to_string(),
                since: activity.since.to_rfc3339(),
                asks_permission: activity.asks_permission,
            }),
            base_branch: overview.base_branch,
            resume_command: overview.resume_command,
            conflicts: overview.conflicts.map(|found| Conflicts {
                base: found.base,
                sessions: found
                    .sessions
                    .into_iter()
                    .map(|one| Rival { id: one.id, name: one.name, files: one.files })
                    .collect(),
            }),
            last_activity: Some(overview.last_activity),
            error: overview
                .error
                .or(overview.damaged.then(|| "its record is damaged, so details may be missing".into())),
        }
    }

    pub(crate) fn unreadable((id, error): (String, anyhow::Error)) -> Session {
        let (kind, worktree) = ("session".to_owned(), Presence::Missing.to_string());
        Session { name: id.clone(), id, kind, worktree, error: Some(format!("{error:#}")), ..Session::default() }
    }

    /// The main checkout, or a worktree that is no session's.
    pub(crate) fn of_checkout(target: &Target<'_>, opened_in: Option<&Path>) -> Session {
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

impl Synced {
    pub(crate) fn of(sessions: &Sessions, session: &session::Session, synced: session::Synced) -> Synced {
        let (id, name, undo) =
            (session.id.clone(), session.name.clone(), synced.undo.map(|undo| undo_command(sessions, &undo)));
        Synced { id, name, from: synced.from, commits: synced.commits, undo, warnings: Vec::new() }
    }
}

impl Merged {
    pub(crate) fn of(
        sessions: &Sessions,
        session: &session::Session,
        landed: &Landed,
        was_undo: bool,
        dry_run: bool,
    ) -> Merged {
        let Landed { branch, from, to, files_changed, tree, takes_back, undo } = landed;
        let git = format!("git -C {}", shell_word(sessions.home_directory()));
        let undo = (from != to).then(|| match undo {
            // The session's own worktree may be gone by then.
            Some(undo) if undo.directory != sessions.path(session) => undo_command(sessions, undo),
            _ if was_undo => {
                format!("{git} update-ref {} {} {}", shell_word(branch.as_path()), from.short(), to.short())
            }
            _ => format!("{git} session-worktree merge --undo {}", session.name),
        });
        Merged {
            id: session.id.clone(),
            name: session.name.clone(),
            branch: text(&branch.short_ref()),
            from: from.to_string(),
            to: to.to_string(),
            tree: tree.to_string(),
            takes_back: takes_back.map(|commit| commit.to_string()),
            files_changed: *files_changed,
            dry_run,
            undo,
            warnings: Vec::new(),
        }
    }
}

/// The rewind that takes a step back, to be typed where the caller is.
fn undo_command(sessions: &Sessions, undo: &Undo) -> String {
    let is_here = sessions.here.location.work_dir.as_ref().is_some_and(|here| *here == undo.directory && here.exists());
    let place = if is_here { String::new() } else { format!("-C {} ", shell_word(&undo.directory)) };
    format!("git {place}rewind --undo {}", undo.checkpoint.short_id())
}
