//! The operations, in this process. Each opens the repository anew, as a command would, so that it
//! sees what other programs did and takes the same locks.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rayon::prelude::*;
use strum::VariantNames;

use super::*;
use crate::base::{Access, Caller, Fault, Notice, printable};
use crate::engine::history::Summary;
use crate::engine::milestone::SaveRequest;
use crate::engine::restore::{HeadChoice, RestoreOptions};
use crate::engine::store::Kind;
use crate::features::agents::prompt_of;
use crate::features::session::{self, AddRequest, RemoveOptions, Sessions};
use crate::git::{Location, PathPatterns, Repo};
use crate::ops::log::{LogQuery, Worktrees};
use crate::ops::restore::Way;
use crate::ops::save::Owner;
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
        Ok(Repository { home: home.location, opened_in: here.location.work_dir })
    }

    pub(crate) fn home(&self) -> &Location {
        &self.home
    }

    fn run<T>(&self, access: Access, operation: impl FnOnce(Repo) -> anyhow::Result<T>) -> Warned<T> {
        let (sender, heard) = mpsc::channel();
        let caller = Caller::new(access, move |(Notice::Warning(message) | Notice::Done(message))| {
            let _ = sender.send(wording::spelled(&message));
        });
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

    fn go_back(&self, id: &str, snapshot: &str, way: Way, options: RestoreOptions) -> Result<Restored> {
        let access = if options.dry_run { Access::Read } else { Access::Write };
        let (restored, warnings) = self.run_in(access, id, |target| {
            let workspace = target.workspace()?;
            Restored::of(&workspace.repo, &ops::restore::files(&workspace, snapshot, way, &options)?)
        })?;
        Ok(Restored { warnings, ..restored })
    }
}

impl Api for Repository {
    fn sessions(&self, all: bool) -> Result<Vec<Session>> {
        self.read(MAIN, |main| {
            let (sessions, opened_in) = (main.sessions, self.opened_in.as_deref());
            let list = ops::sessions::list(sessions, all)?;
            let mut listed =
                Vec::from_iter(sessions.home.root().is_ok().then(|| Session::of_checkout(main, opened_in)));
            listed.extend(list.shown.into_iter().filter(|one| one.id != MAIN).map(|one| Session::of(one, opened_in)));
            listed.extend(list.unreadable.into_iter().map(Session::unreadable));
            let others = Target::other_worktrees(sessions);
            listed.par_extend(others.par_iter().map(|other| Session::of_checkout(other, opened_in)));
            Ok(listed)
        })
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
        let (removed, warnings) = self.run_in(Access::Write, session, |target| {
            ops::sessions::remove(target.sessions, target.session()?, RemoveOptions::default())
        })?;
        Ok(Removed {
            path: removed.session.directory.lossy().into_owned(),
            id: removed.session.id,
            archive: removed.archive.map(|archive| archive.id),
            not_archived: removed.dropped.iter().map(|skipped| skipped.path.lossy().into_owned()).collect(),
            warnings,
        })
    }

    fn resume_session(&self, session: &str) -> Result<SessionDetails> {
        self.change_session(|sessions| sessions.resume(Target::find(sessions, session)?.session()?, false))
    }

    fn save(&self, session: &str, request: &Save) -> Result<Snapshot> {
        let Save { message, name, force } = request.clone();
        refuse_nul([&message, &name].into_iter().flatten())?;
        let request = SaveRequest { words: name.filter(|name| !name.is_empty()), message, force, ..Default::default() };
        self.change_milestone(session, |target| {
            let owner = target.session().map_or(Owner::Nobody, Owner::Named);
            Ok(ops::save::save(&target.workspace()?, request, owner)?.summary)
        })
    }

    fn name(&self, session: &str, request: &Name) -> Result<Snapshot> {
        let Name { oid, name, force } = request;
        refuse_nul([name])?;
        self.change_milestone(session, |target| Ok(ops::names::name(&target.repo()?, oid, name, *force)?.summary))
    }

    fn delete_milestone(&self, session: &str, milestone: &str) -> Result<Snapshot> {
        self.change_milestone(session, |target| Ok(ops::names::delete(&target.repo()?, &[milestone.into()])?.remove(0)))
    }

    fn milestones(&self, session: &str, limit: usize) -> Result<Vec<Snapshot>> {
        self.read(session, |target| Ok(Snapshot::all(&ops::log::milestones_of(target, limit)?)))
    }

    fn timeline(&self, session: &str, query: &TimelineQuery) -> Result<Vec<Snapshot>> {
        let kinds = given(query.kind.as_deref()).into_iter().flat_map(|words| words.split(','));
        self.read(session, |target| {
            let query = LogQuery {
                count: query.limit.unwrap_or(DEFAULT_LIMIT),
                worktrees: target.timeline().map_or(Worktrees::Own, Worktrees::One),
                before: given(query.before.as_deref()).map(str::to_owned),
                kinds: kinds.map(parse_kind).collect::<anyhow::Result<_>>()?,
                session: target.guest_id().map(str::to_owned),
                search: query.search.clone().unwrap_or_default(),
                ..LogQuery::default()
            };
            Ok(Snapshot::all(&ops::log::log(&target.repo()?, &query)?))
        })
    }

    fn prompt(&self, session: &str, snapshot: &str) -> Result<Prompt> {
        let (asked, answered) = self.read(session, |target| ops::log::prompt(&target.repo()?, snapshot))?;
        Ok(Prompt { text: prompt_of(&asked.meta).to_owned(), answered })
    }

    fn diff(&self, session: &str, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>> {
        let files = |repo: &Repo, (from, to)| Ok(repo.file_diffs(from, to, true)?.iter().map(FileChange::of).collect());
        self.read(session, |target| match given(to) {
            Some(to) => target.repo().and_then(|repo| files(&repo, ops::diff::between(&repo, given(from), to)?)),
            None => target.workspace().and_then(|here| files(&here.repo, ops::diff::with_disk(&here, given(from))?)),
        })
    }

    fn patch(&self, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Patch> {
        Ok(Patch::of(self.run(Access::Read, |repo| ops::diff::patch(&repo, given(old_blob), given(new_blob)))?.0))
    }

    fn restore(&self, session: &str, request: &Restore) -> Result<Restored> {
        let Restore { oid, dry_run, head, merge, paths } = request;
        refuse_nul(paths)?;
        if *head && (*merge || !paths.is_empty()) {
            return Err(ErrorKind::Invalid.error("head excludes merge and paths", "leave one of them out"));
        }
        // Git refuses it too: a variable that was empty by mistake should not restore everything.
        if paths.iter().any(String::is_empty) {
            return Err(ErrorKind::Invalid.error("one of the paths is empty", "for every file, leave out paths"));
        }
        let options = RestoreOptions {
            head: if *head { HeadChoice::Force } else { HeadChoice::Keep },
            paths: PathPatterns {
                patterns: paths.iter().map(|path| path.as_str().into()).collect(),
                ..Default::default()
            },
            dry_run: *dry_run,
        };
        self.go_back(session, oid, if *merge { Way::Merge(None) } else { Way::Restore }, options)
    }

    fn rewind(&self, session: &str, request: &Rewind) -> Result<Restored> {
        let options = RestoreOptions { head: HeadChoice::WithSteps, dry_run: request.dry_run, ..Default::default() };
        self.go_back(session, &request.oid, Way::Rewind, options)
    }

    fn revision(&self) -> Result<String> {
        Ok(self.run(Access::Read, |repo| ops::log::revision(&repo))?.0)
    }
}

/// An empty word is none, as in `?from=&to=`.
fn given(word: Option<&str>) -> Option<&str> {
    word.filter(|word| !word.is_empty())
}

fn parse_kind(word: &str) -> anyhow::Result<Kind> {
    let hint = format!("use: {}", Kind::VARIANTS.join(", "));
    word.trim().parse().map_err(|_| Fault::Invalid.error(format!("there is no kind \"{}\"", printable(word)), hint))
}

/// A command line cannot hold a NUL, and neither can a commit message or an argument for git.
fn refuse_nul<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<()> {
    match texts.into_iter().any(|text| text.contains('\0')) {
        true => Err(ErrorKind::Invalid.error("the request holds a NUL character", "leave it out")),
        false => Ok(()),
    }
}
