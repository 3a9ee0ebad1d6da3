//! The operations, in this process. Each opens the repository anew, as a command would, so that it
//! sees what other programs did and takes the same locks.

mod going_back;
mod reading;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::*;
use crate::base::{Access, Caller, Fault, Notice, ProgressPhase, printable};
use crate::engine::history::Summary;
use crate::engine::milestone::SaveRequest;
use crate::engine::restore;
use crate::engine::store::{Kind, RecordMeta};
use crate::engine::workspace::Workspace;
use crate::features::session::{self, AddRequest, RemoveOptions, Sessions};
use crate::git::{Location, Repo};
use crate::ops::restore::Way;
use crate::ops::save::Owner;
use crate::ops::sessions::SessionList;
use crate::ops::target::Target;
use crate::ops::{self, open};

/// A git repository with all of its worktrees. It needs `git` on the `PATH`, and no server.
///
/// ```no_run
/// use git_milestone::api::{Api, MAIN, Repository, Restore, Save};
///
/// let repository = Repository::open(".")?;
/// let milestone = repository.save(MAIN, &Save::new("Before the refactor"))?;
/// // Later:
/// repository.restore(MAIN, &Restore::new(milestone.oid))?;
/// # Ok::<(), git_milestone::api::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Repository {
    /// The main checkout or the bare repository, which no operation removes.
    home: Location,
    opened_in: Option<PathBuf>,
    /// Of the calls that may still be running.
    callers: Arc<Mutex<Vec<Weak<Caller>>>>,
}

/// An answer, and the warnings that came up on the way to it.
type Warned<T> = Result<(T, Vec<String>)>;

impl Repository {
    /// Opens the repository around a directory, which may be in any of its worktrees.
    /// [`MAIN`] is the main checkout even then.
    pub fn open(directory: impl AsRef<Path>) -> Result<Repository> {
        let location = Location::discover(directory.as_ref());
        let missing = |error| Error { kind: ErrorKind::NotFound, ..Error::of(error) };
        Repository::at(location.map_err(missing)?).map_err(Error::of)
    }

    pub(crate) fn at(location: Location) -> anyhow::Result<Repository> {
        let Sessions { here, home, .. } = open::sessions(open::quietly(location)?)?;
        Ok(Repository { home: home.location, opened_in: here.location.work_dir, callers: Arc::default() })
    }

    pub(crate) fn home(&self) -> &Location {
        &self.home
    }

    /// The phase that a running call is in, if it is a long one, and how much of it is done.
    pub(crate) fn progress(&self) -> Option<(ProgressPhase, u64)> {
        let callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        callers.iter().filter_map(Weak::upgrade).find_map(|caller| caller.progress.current())
    }

    fn run<T>(&self, access: Access, operation: impl FnOnce(Repo) -> anyhow::Result<T>) -> Warned<T> {
        let (sender, heard) = mpsc::channel();
        let caller = Caller::new(access, move |(Notice::Warning(message) | Notice::Done(message))| {
            let _ = sender.send(wording::spelled(&message));
        });
        let mut callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        callers.retain(|other| other.strong_count() > 0);
        callers.extend((access == Access::Write).then(|| Arc::downgrade(&caller)));
        drop(callers);
        let result = open::repository(self.home.clone(), &caller).and_then(operation);
        let mut warnings: Vec<_> = heard.try_iter().collect();
        warnings.dedup();
        match result {
            Ok(answer) => Ok((answer, warnings)),
            Err(error) => Err(Error { warnings, ..Error::of(error) }),
        }
    }

    fn run_in<T>(
        &self,
        access: Access,
        id: &str,
        operation: impl FnOnce(&Target<'_>) -> anyhow::Result<T>,
    ) -> Warned<T> {
        self.run(access, |repo| operation(&Target::find(&open::sessions(repo)?, id)?))
    }

    fn read<T>(&self, id: &str, operation: impl FnOnce(&Target<'_>) -> anyhow::Result<T>) -> Result<T> {
        Ok(self.run_in(Access::Read, id, operation)?.0)
    }

    fn change_milestone(
        &self,
        id: &str,
        change: impl FnOnce(&Target<'_>) -> anyhow::Result<Summary>,
    ) -> Result<Snapshot> {
        let (summary, warnings) = self.run_in(Access::Write, id, change)?;
        Ok(Snapshot { warnings, ..Snapshot::of(&summary) })
    }

    /// Adds the milestone that has a name to the error which says that it is taken.
    fn with_holder(&self, mut error: Error, words: Option<&str>) -> Error {
        if let Some(words) =
            words.filter(|_| error.kind == ErrorKind::Conflict && error.message.ends_with("already exists"))
        {
            let holder =
                self.run(Access::Read, |repo| ops::names::holder_of(&repo, words)).ok().and_then(|(found, _)| found);
            error.existing = holder.as_ref().map(Snapshot::of).map(Box::new);
        }
        error
    }

    fn list_sessions(
        &self,
        all: bool,
        list: fn(&Sessions, bool) -> anyhow::Result<SessionList>,
    ) -> Result<Vec<Session>> {
        self.read(MAIN, |main| {
            let (sessions, opened_in) = (main.sessions, self.opened_in.as_deref());
            let list = list(sessions, all)?;
            let mut listed =
                Vec::from_iter(sessions.home.root().is_ok().then(|| Session::of_checkout(main, opened_in)));
            listed.extend(list.shown.into_iter().filter(|one| one.id != MAIN).map(|one| Session::of(one, opened_in)));
            listed.extend(list.unreadable.into_iter().map(Session::unreadable));
            let others = Target::other_worktrees(sessions);
            listed.par_extend(others.par_iter().map(|other| Session::of_checkout(other, opened_in)));
            Ok(listed)
        })
    }

    fn remove(&self, session: &str, options: RemoveOptions) -> Result<Removed> {
        let (removed, warnings) = self.run_in(Access::Write, session, |target| {
            ops::sessions::remove(target.sessions, target.session()?, options)
        })?;
        Ok(Removed {
            path: removed.session.directory.lossy().into_owned(),
            id: removed.session.id,
            archive: removed.archive.map(|archive| archive.id),
            not_archived: removed.dropped.iter().map(|skipped| skipped.path.lossy().into_owned()).collect(),
            warnings,
        })
    }

    /// Changes a session, then describes it.
    fn change_session(
        &self,
        change: impl FnOnce(&Sessions) -> anyhow::Result<session::Session>,
    ) -> Result<SessionDetails> {
        let (details, warnings) = self.run(Access::Write, |repo| {
            let sessions = open::sessions(repo)?;
            self.details(&Target::of_session(&sessions, change(&sessions)?))
        })?;
        Ok(SessionDetails { warnings, ..details })
    }

    fn details(&self, target: &Target<'_>) -> anyhow::Result<SessionDetails> {
        let mut session = match target.session() {
            Ok(session) => Session::of(target.sessions.overview(session)?, self.opened_in.as_deref()),
            Err(_) => Session::of_checkout(target, self.opened_in.as_deref()),
        };
        // The rest is still worth knowing, above all after a change that succeeded.
        let files = ops::diff::uncommitted(target).unwrap_or_else(|error| {
            session.error.get_or_insert(format!("{error:#}"));
            Vec::new()
        });
        Ok(SessionDetails { session, files: files.iter().map(FileChange::of).collect(), warnings: Vec::new() })
    }

    fn go_back(
        &self,
        id: &str,
        dry_run: bool,
        go: impl FnOnce(&Target<'_>, &Workspace) -> anyhow::Result<Restored>,
    ) -> Result<Restored> {
        let (restored, warnings) = self.run_in(access(dry_run), id, |target| go(target, &target.workspace()?))?;
        Ok(Restored { warnings, ..restored })
    }
}

impl Api for Repository {
    fn sessions(&self, all: bool) -> Result<Vec<Session>> {
        self.list_sessions(all, ops::sessions::list)
    }

    fn session(&self, session: &str) -> Result<SessionDetails> {
        let (details, warnings) = self.run_in(Access::Read, session, |target| self.details(target))?;
        Ok(SessionDetails { warnings, ..details })
    }

    fn create_session(&self, request: &NewSession) -> Result<SessionDetails> {
        let NewSession { id, task, from, carry, no_worktree } = request.clone();
        refuse_nul([&task, &from].into_iter().flatten())?;
        if no_worktree && (carry || from.is_some()) {
            return Err(ErrorKind::Invalid.error("no_worktree excludes from and carry", "leave one of them out"));
        }
        let request = AddRequest { id, from, task, carry, no_worktree, no_setup: false };
        self.change_session(|sessions| {
            if carry {
                // Half a restore must not be carried over.
                Target::find(sessions, MAIN)?.workspace()?;
            }
            Ok(ops::sessions::add(sessions, &request)?.0.session)
        })
    }

    fn enable_worktree(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions.enable(Target::find(sessions, session)?.session()?, false))
    }

    fn disable_worktree(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions.disable(Target::find(sessions, session)?.session()?))
    }

    fn remove_session(&self, session: &str) -> Result<Removed> {
        self.remove(session, RemoveOptions::default())
    }

    fn resume_session(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions.resume(Target::find(sessions, session)?.session()?, false))
    }

    fn save(&self, session: &str, request: &Save) -> Result<Snapshot> {
        let Save { message, name, force } = request.clone();
        refuse_nul([&message, &name].into_iter().flatten())?;
        let words = name.filter(|name| !name.is_empty());
        let request = SaveRequest { words: words.clone(), message, force, ..Default::default() };
        self.change_milestone(session, |target| {
            let owner = target.session().map_or(Owner::Nobody, Owner::Named);
            Ok(ops::save::save(&target.workspace()?, request, owner)?.summary)
        })
        .map_err(|error| self.with_holder(error, words.as_deref()))
    }

    fn name(&self, session: &str, request: &Name) -> Result<Snapshot> {
        let Name { oid, name, force } = request;
        refuse_nul([name])?;
        self.change_milestone(session, |target| {
            Ok(ops::names::name(&target.repo_for([oid.as_str()])?, oid, name, *force)?.summary)
        })
        .map_err(|error| self.with_holder(error, Some(name)))
    }

    fn delete_milestone(&self, session: &str, milestone: &str) -> Result<Snapshot> {
        self.change_milestone(session, |target| Ok(ops::names::delete(&target.repo()?, &[milestone.into()])?.remove(0)))
    }

    fn milestones(&self, session: &str, limit: usize) -> Result<Vec<Snapshot>> {
        self.read(session, |target| Ok(Snapshot::all(&ops::log::milestones_of(target, limit)?)))
    }

    fn timeline(&self, session: &str, query: &TimelineQuery) -> Result<Vec<Snapshot>> {
        refuse_nul(&query.path)?;
        self.read(session, |target| reading::timeline(target, query))
    }

    fn prompt(&self, session: &str, snapshot: &str) -> Result<Prompt> {
        self.read(session, |target| reading::prompt(target, snapshot))
    }

    fn diff(&self, session: &str, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>> {
        let query = DiffQuery { from: from.map(str::to_owned), to: to.map(str::to_owned), ..DiffQuery::default() };
        Ok(self.compare(session, &query)?.files)
    }

    fn patch(&self, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Patch> {
        Ok(Patch::of(self.run(Access::Read, |repo| ops::diff::patch(&repo, given(old_blob), given(new_blob)))?.0))
    }

    fn restore(&self, session: &str, request: &Restore) -> Result<Restored> {
        refuse_nul(&request.paths)?;
        self.go_back(session, request.dry_run, |_, workspace| going_back::restore(workspace, request))
    }

    fn rewind(&self, session: &str, request: &Rewind) -> Result<Restored> {
        self.go_back(session, request.dry_run, |_, workspace| {
            let options = going_back::with_steps(request.dry_run);
            Restored::of(&workspace.repo, &ops::restore::files(workspace, &request.oid, Way::Rewind, &options)?)
        })
    }

    fn revision(&self) -> Result<String> {
        Ok(self.run(Access::Read, |repo| ops::log::revision(&repo))?.0)
    }

    fn sessions_with_conflicts(&self, all: bool) -> Result<Vec<Session>> {
        self.list_sessions(all, ops::sessions::list_with_conflicts)
    }

    fn force_remove_session(&self, session: &str) -> Result<Removed> {
        self.remove(session, RemoveOptions { force: true, purge: false })
    }

    fn complete_session(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| ops::sessions::complete(sessions, Target::find(sessions, session)?.session()?))
    }

    fn work(&self, session: &str, query: &WorkQuery) -> Result<Diff> {
        self.read(session, |target| sessions::work(target, query))
    }

    fn sync(&self, session: &str, request: &SyncSession) -> Result<Synced> {
        refuse_nul(&request.from)?;
        let (synced, warnings) = self.run_in(Access::Write, session, |target| sessions::sync(target, request))?;
        Ok(Synced { warnings, ..synced })
    }

    fn merge(&self, session: &str, request: &Merge) -> Result<Merged> {
        refuse_nul([&request.into, &request.message].into_iter().flatten())?;
        let (merged, warnings) =
            self.run_in(access(request.dry_run), session, |target| sessions::merge(target, request))?;
        Ok(Merged { warnings, ..merged })
    }

    fn state(&self, session: &str, at: Option<&str>) -> Result<String> {
        self.read(session, |target| {
            let state = match given(at) {
                Some(milestone) => ops::sessions::state_at(target.sessions, milestone)?,
                None => target.sessions.store().state(target.session()?)?,
            };
            Ok(serde_json::to_string(&state)?)
        })
    }

    fn save_state(&self, session: &str, json: &str) -> Result<SessionDetails> {
        if session == MAIN {
            return Err(ErrorKind::Conflict.error("main is a checkout, not a session", "name a session, or a new id"));
        }
        self.change_session(|sessions| ops::sessions::save_state(sessions, session, json.as_bytes()))
    }

    fn post_event(&self, session: &str, agent: Option<&str>, json: &str) -> Result<EventReply> {
        let post = |target: &Target<'_>| ops::events::post(target, given(agent).unwrap_or("generic"), json.as_bytes());
        let (reply, warnings) = self.run_in(Access::Read, session, post)?;
        Ok(EventReply { reply, warnings })
    }

    fn checkpoint(&self, session: &str, request: &Checkpoint) -> Result<Checkpointed> {
        refuse_nul(&request.message)?;
        let (taken, warnings) = self.run_in(Access::Write, session, |target| {
            let (workspace, mut meta) =
                (target.workspace()?, RecordMeta::now(Kind::Checkpoint, request.message.clone().unwrap_or_default()));
            meta.session = target.guest_id().map(str::to_owned);
            let taken = workspace.checkpoint(meta)?;
            Checkpointed::of(&workspace.repo, taken.record, taken.is_new)
        })?;
        Ok(Checkpointed { snapshot: Snapshot { warnings, ..taken.snapshot }, ..taken })
    }

    fn status(&self, session: &str) -> Result<Status> {
        self.read(session, |target| Ok(Status::of(&ops::status::status(&target.workspace()?)?, wording::spelled)))
    }

    fn compare(&self, session: &str, query: &DiffQuery) -> Result<Diff> {
        self.read(session, |target| reading::compare(target, query))
    }

    fn grep(&self, session: &str, query: &Grep) -> Result<Matches> {
        refuse_nul([&query.pattern].into_iter().chain(&query.path))?;
        self.read(session, |target| reading::grep(target, query))
    }

    fn tree(&self, session: &str, query: &Listing) -> Result<Entries> {
        self.read(session, |target| reading::entries(target, query, false))
    }

    fn files(&self, session: &str, query: &Listing) -> Result<Entries> {
        self.read(session, |target| reading::entries(target, query, true))
    }

    fn file(&self, session: &str, query: &FileQuery) -> Result<FileContent> {
        self.read(session, |target| reading::file(target, query))
    }

    fn git_status(&self, session: &str, page: &Page) -> Result<GitStatus> {
        self.read(session, |target| reading::git_status(target, page))
    }

    fn actions(&self, session: &str, limit: usize) -> Result<Vec<Action>> {
        self.read(session, |target| {
            Ok(ops::undo::in_force(&target.workspace()?, limit)?.iter().map(Action::of).collect())
        })
    }

    fn undo(&self, session: &str, request: &Undo) -> Result<Restored> {
        self.go_back(session, request.dry_run, |target, workspace| going_back::undo(target, workspace, request))
    }

    fn redo(&self, session: &str, request: &Redo) -> Result<Restored> {
        self.go_back(session, request.dry_run, |_, workspace| {
            Restored::of(&workspace.repo, &restore::redo(workspace, &going_back::with_steps(request.dry_run))?)
        })
    }

    fn rewind_prompts(&self, session: &str, request: &RewindPrompts) -> Result<Restored> {
        self.go_back(session, request.dry_run, |target, workspace| {
            going_back::rewind_prompts(target, workspace, request)
        })
    }

    fn wait_for_change(&self, known: &str, patience: Duration) -> Result<String> {
        let started = Instant::now();
        loop {
            let revision = self.revision()?;
            if revision != known || started.elapsed() >= patience {
                return Ok(revision);
            }
            std::thread::sleep(LOOK_EVERY.min(patience));
        }
    }
}

/// An empty word is none, as in `?from=&to=`.
fn given(word: Option<&str>) -> Option<&str> {
    word.filter(|word| !word.is_empty())
}

fn access(dry_run: bool) -> Access {
    if dry_run { Access::Read } else { Access::Write }
}

/// The value that goes with the word in a field. `None` if the field is empty.
fn one_of<T: Copy>(field: &str, word: Option<&str>, choices: &[(&str, T)]) -> anyhow::Result<Option<T>> {
    let Some(word) = given(word) else { return Ok(None) };
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|(_, value)| Some(*value)).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        Fault::Invalid
            .error(format!("there is no {field} \"{}\"", printable(word)), format!("use: {}", names.join(", ")))
    })
}

/// A command line cannot hold a NUL, and neither can a commit message or an argument for git.
fn refuse_nul<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<()> {
    match texts.into_iter().any(|text| text.contains('\0')) {
        true => Err(ErrorKind::Invalid.error("the request holds a NUL character", "leave it out")),
        false => Ok(()),
    }
}
