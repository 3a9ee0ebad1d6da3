//! Making a session, and switching it between its own worktree and the main checkout.

use std::fs;

use anyhow::{Context, Result};

use super::linked;
use crate::base::files;
use crate::base::platform::Uninterrupted;
use crate::base::{BytePath, Fault, printable, some_of, words};
use crate::engine::restore::{Planner, RefPlan, Step};
use crate::engine::snapshot::{Limits, operation};
use crate::engine::store::{Kind, Record, RecordMeta, TimelineId};
use crate::engine::workspace::Workspace;
use crate::features::session::Sessions;
use crate::features::session::record::model::{Checkout, Session, Stage};
use crate::features::session::record::names;
use crate::git::{ConflictChoice, Head, Oid, PathPatterns, RefMove};

#[derive(Clone, Debug, Default)]
pub struct AddRequest {
    /// Made up if there is none.
    pub id: Option<String>,
    /// The base. By default, the caller's HEAD.
    pub from: Option<String>,
    pub task: Option<String>,
    /// Copy the caller's uncommitted changes.
    pub carry: bool,
    pub no_worktree: bool,
    pub no_setup: bool,
}

pub struct Added {
    pub session: Session,
    /// False if the session existed. One that had been removed is back.
    pub is_new: bool,
}

impl Sessions {
    pub fn add(&self, request: &AddRequest) -> Result<Added> {
        let id = match &request.id {
            Some(word) => self.store().named(word)?.map_or_else(|| word.clone(), |known| known.id),
            None => uuid::Uuid::new_v4().to_string(),
        };
        names::check(&id)?;
        if id == "main" && self.store().get(&id)?.is_none() {
            return Err(Fault::Invalid.error(
                "the id \"main\" stands for the main checkout",
                words("give the session another id")
                    .words("; to start it from the branch main, add: ")
                    .option("from main"),
            ));
        }
        let (busy, known) = self.claim(&id)?;
        if let Some(mut session) = known {
            drop(busy);
            if request.from.is_some() || request.carry || (request.no_worktree && session.has_own_worktree()) {
                let exists = words(format!("{} exists, so ", session.name)).option("from").words(", ").option("carry");
                self.warn(exists.words(" and ").option("no-worktree").words(" do not apply"));
            }
            if session.has_own_worktree() && self.workspace(&session).is_err() {
                session = self.resume(&session, request.no_setup)?;
            }
            if let Some(task) = &request.task {
                session = self.store().update(&id, |session| session.set_task(task))?;
            }
            return Ok(Added { session, is_new: false });
        }

        let (base, base_branch) = self.base_named(request.from.as_deref())?;
        let describe = |session: &mut Session| {
            (session.base, session.base_branch) = (Some(base), base_branch.clone());
            session.set_task(request.task.as_deref().unwrap_or_default());
        };
        let session = if request.no_worktree {
            let (root, head) = (self.home.root()?, self.home.refs.head()?);
            self.store().upsert(&id, |session| {
                describe(session);
                (session.directory, session.base, session.base_branch) = (root.into(), head.commit, head.branch);
            })?
        } else {
            let carried = request.carry.then(|| self.uncommitted_here()).transpose()?;
            self.make_worktree(&id, describe, carried, request.no_setup)?
        };
        Ok(Added { session, is_new: true })
    }

    /// Gives a session that has not started a worktree of its own.
    pub fn enable(&self, session: &Session, no_setup: bool) -> Result<Session> {
        let (_busy, session) = self.claim_existing(session)?;
        if session.has_own_worktree() {
            return Ok(session);
        }
        refuse_if_started(&session, "get a worktree")?;
        // Its base has moved on with the checkout that it shared.
        let tip = session.base_branch.as_ref().map(|branch| self.home.refs.get(branch)).transpose()?.flatten();
        let base = tip.or(session.base).map_or_else(|| self.base_named(None).map(|(commit, _)| commit), Ok)?;
        self.make_worktree(&session.id, |session| session.base = Some(base), None, no_setup)
    }

    /// Moves a session that has not started to the main checkout.
    pub fn disable(&self, session: &Session) -> Result<Session> {
        let (_busy, session) = self.claim_existing(session)?;
        if !session.has_own_worktree() {
            return Ok(session);
        }
        refuse_if_started(&session, "leave its worktree")?;
        let root = self.home.root()?;
        if self.overview(&session)?.has_unmerged_work() {
            return Err(Fault::Conflict.error(
                format!("{} has changes or commits in its worktree, which it would leave behind", session.name),
                words("land them with ")
                    .command(format!("session-worktree merge {}", session.name))
                    .words(", or archive them with ")
                    .command(format!("session-worktree remove {}", session.name)),
            ));
        }
        self.remove_worktree(&session, false)?;
        self.store().update_durably(&session.id, |session| (session.checkout, session.directory) = (None, root.into()))
    }

    fn base_named(&self, revision: Option<&str>) -> Result<(Oid, Option<BytePath>)> {
        let Some(revision) = revision else {
            let Head { branch, commit } = self.here.refs.head()?;
            let hint = || {
                words("a session starts from a commit: make the first one").words(", or name one with ").option("from")
            };
            return Ok((commit.ok_or_else(|| Fault::Conflict.error("there is no commit here yet", hint()))?, branch));
        };
        let commit = self.here.resolve_commit(revision)?.ok_or_else(|| {
            Fault::NotFound.error(
                format!("\"{}\" names no commit", printable(revision)),
                words("give ").option("from").words(" a branch, a tag or a commit"),
            )
        })?;
        let git = self.here.git(["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", revision]);
        let name = BytePath::from(git.outcome()?.stdout.trim_ascii_end());
        Ok((commit, (name.is_within(b"refs/heads") || name.is_within(b"refs/remotes")).then_some(name)))
    }

    /// All of it or nothing. Hold the session's claim.
    fn make_worktree(
        &self,
        id: &str,
        describe: impl FnOnce(&mut Session),
        carried: Option<Record>,
        no_setup: bool,
    ) -> Result<Session> {
        let uninterrupted = Uninterrupted::begin();
        let session = self.reserve(id, describe)?;
        let build = || {
            let (branch, base) = session.checkout.clone().map(|own| own.branch).zip(session.base).context("no base")?;
            self.create_branch(&branch, base)?;
            let head = Head { branch: Some(branch), commit: Some(base) };
            let workspace = self.check_out(&self.register(&session, session.path(), &head, base)?)?;
            carried.map(|source| carry(&workspace, source)).transpose()?;
            self.prepare(&session, &workspace, no_setup, &uninterrupted)?;
            self.update_checkout(&session, |own| (own.stage, own.shared_before) = (Stage::Present, None))
        };
        build().inspect_err(|_| {
            if let Err(error) = self.unmake(&session) {
                self.warn(format!("the next command will clear up {}: {error:#}", session.directory));
            }
        })
    }

    /// Picks a free name, branch and directory, and records them before anything else is made.
    fn reserve(&self, id: &str, describe: impl FnOnce(&mut Session)) -> Result<Session> {
        let (store, registered) = (self.store(), linked::all(&self.home));
        let _lock = store.lock()?;
        let mut place = None;
        let fresh = store.fresh(id, |name| {
            let directory = self.directory_for(name)?;
            let is_free = !files::exists(&directory) && registered.iter().all(|other| other.root != directory);
            place = self.free_branch(name)?.filter(|_| is_free).map(|branch| (branch, directory));
            Ok(place.is_some())
        })?;
        let ((branch, directory), before) = (place.context("no name is free")?, store.get(id)?);
        let checkout = Checkout {
            branch,
            stage: Stage::Adding,
            timeline: Some(TimelineId::random()),
            shared_before: before.as_ref().map(|session| session.directory.clone()),
            ..Checkout::default()
        };
        let mut session = Session {
            name: fresh.name.clone(),
            directory: directory.as_path().into(),
            checkout: Some(checkout),
            ..before.clone().unwrap_or(fresh)
        };
        describe(&mut session);
        store.write(before.as_ref(), session, true)
    }

    /// Undoes an `add` or a `resume` that did not finish.
    pub fn unmake(&self, session: &Session) -> Result<()> {
        let own = session.checkout.clone().unwrap_or_default();
        match self.linked(session) {
            Some(linked) => {
                if linked.is_on_disk() {
                    files::remove(&linked.root)?;
                }
                self.unregister(&linked)?;
            }
            // Remove the directory only if it is empty: nothing shows that we made it.
            None => _ = fs::remove_dir(session.path()),
        }
        // A branch that has moved since holds someone's commits, so it stays.
        let created_at = match own.stage {
            Stage::Adding => session.base,
            _ => self.archive_of(session)?.and_then(|archive| archive.branch_at_risk(&own.branch)),
        };
        if let Some(commit) =
            created_at.filter(|&commit| self.home.refs.get(&own.branch).is_ok_and(|now| now == Some(commit)))
            && self.is_our_branch(&own.branch)?
            && self.worktree_on(&own.branch)?.is_none()
        {
            self.home.move_refs(&[RefMove { name: own.branch, from: Some(commit), to: None }], "milestone: session")?;
        }
        match (own.stage, own.shared_before) {
            (Stage::Adding, None) => self.store().delete(session),
            (Stage::Adding, Some(directory)) => self
                .store()
                .update_durably(&session.id, |session| (session.checkout, session.directory) = (None, directory))
                .map(drop),
            _ => self.set_stage(session, Stage::Removed).map(drop),
        }
    }

    pub fn set_stage(&self, session: &Session, stage: Stage) -> Result<Session> {
        self.update_checkout(session, |own| own.stage = stage)
    }

    /// Like [`Sessions::set_stage`], for a step that works from this archive.
    pub fn begin_stage(&self, session: &Session, stage: Stage, archive: &Record) -> Result<Session> {
        let timeline = archive.position.map(|position| position.timeline);
        self.update_checkout(session, |own| {
            (own.stage, own.archive, own.timeline) = (stage, archive.position, timeline)
        })
    }

    pub fn update_checkout(&self, session: &Session, change: impl FnMut(&mut Checkout)) -> Result<Session> {
        self.store().update_durably(&session.id, |session| session.checkout.iter_mut().for_each(change))
    }

    fn uncommitted_here(&self) -> Result<Record> {
        let workspace = self.workspace_at(self.here.location.clone())?;
        let snapshot = workspace.lock()?.scan_own_files(Limits::NONE)?.snapshot;
        if let Some(operation) = operation::name(&workspace.repo, snapshot.state.operation)? {
            return Err(Fault::Conflict.error(
                format!("cannot carry changes in the middle of a {operation}"),
                words("finish or abort it first").words(", or leave out ").option("carry"),
            ));
        }
        if !snapshot.skipped.is_empty() {
            self.warn(format!("not carried: {}", some_of(snapshot.skipped.iter().map(|skipped| &skipped.path))));
        }
        workspace.repo.flush()?;
        Ok(Record::new(RecordMeta::now(Kind::Checkpoint, ""), snapshot, Default::default()))
    }
}

/// On the same commit the index comes along too. On another, the changes are merged.
fn carry(workspace: &Workspace, source: Record) -> Result<()> {
    let planner = Planner::new(workspace, &PathPatterns::default())?;
    let (head, source_commit) = (&planner.current().state.head, source.state().head.commit);
    let plan = match head.commit == source_commit {
        true => planner.plan(&source, &[], RefPlan::none(head))?,
        false => planner.plan_merge(workspace.repo.tree_of(source_commit)?, &source, Some(ConflictChoice::Markers))?,
    };
    if !plan.conflicts.is_empty() {
        return Err(Fault::Conflict.error(
            format!("the changes to carry conflict with the base in {}", some_of(&plan.conflicts)),
            words("leave out ").option("from").words(" or ").option("carry").words("; no session was made"),
        ));
    }
    planner
        .execute(source, plan, Step { action: "carrying changes over".into(), dry_run: false, landing: None })
        .map(drop)
}

fn refuse_if_started(session: &Session, change: &str) -> Result<()> {
    if !session.started {
        return Ok(());
    }
    Err(Fault::Conflict.error(
        format!(
            "{} has started in {}, so it cannot {change}: its conversation refers to that path",
            session.name, session.directory
        ),
        words("make a new session instead; ")
            .command("session-worktree add --carry")
            .words(" brings the changes along"),
    ))
}
