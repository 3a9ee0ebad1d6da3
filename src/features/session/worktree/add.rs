//! Making a session, and switching it between its own worktree and the main checkout.

use std::fs;

use anyhow::{Context, Result};

use super::archive::Archived;
use super::linked;
use super::start::Start;
use crate::base::files;
use crate::base::platform::Uninterrupted;
use crate::base::{Fault, some_of, words};
use crate::engine::store::{Record, TimelineId};
use crate::features::session::Sessions;
use crate::features::session::record::model::{Checkout, Session, Stage};
use crate::features::session::record::names;
use crate::git::{Head, Pathspec, RefMove};

#[derive(Clone, Debug, Default)]
pub struct AddRequest {
    /// Made up if there is none.
    pub id: Option<String>,
    /// A revision or a snapshot. By default, the caller's HEAD.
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
    /// The one that it was made from.
    pub snapshot: Option<Record>,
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
            return Ok(Added { session, is_new: false, snapshot: None });
        }

        let start = self.start_named(request.from.as_deref(), request.carry)?;
        let describe = |session: &mut Session| {
            (session.base, session.base_branch) = (Some(start.commit), start.branch.clone());
            session.set_task(request.task.as_deref().unwrap_or_default());
        };
        let session = if request.no_worktree {
            let (root, head) = (self.home.root()?, self.home.refs.head()?);
            self.store().upsert(&id, |session| {
                describe(session);
                (session.directory, session.base, session.base_branch) = (root.into(), head.commit, head.branch);
            })?
        } else {
            self.make_worktree(&id, describe, &start, request.no_setup)?
        };
        Ok(Added { session, is_new: true, snapshot: start.files.filter(|_| !request.carry) })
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
        let base = tip.or(session.base).map_or_else(|| self.start_named(None, false).map(|start| start.commit), Ok)?;
        self.make_worktree(&session.id, |session| session.base = Some(base), &Start::at(base, None), no_setup)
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
        if let Some(Archived { record, dropped }) = self.remove_worktree(&session, false)? {
            let small = self.home.leaves(record.at_risk.files, &Pathspec::all())?.into_iter().map(|(path, _)| path);
            let kept: Vec<_> = small.chain(record.at_risk.held.iter().map(|file| file.path.clone())).collect();
            if !kept.is_empty() {
                let lead = format!("ignored files went with the worktree: {}; to get one back: ", some_of(&kept));
                self.warn(words(lead).command(format!("milestone restore {} -- <path>", record.short_id())));
            }
            if !dropped.is_empty() {
                self.warn(format!(
                    "deleted and not archived: {}",
                    some_of(dropped.iter().map(|skipped| &skipped.path))
                ));
            }
        }
        self.store().update_durably(&session.id, |session| (session.checkout, session.directory) = (None, root.into()))
    }

    /// All of it or nothing. Hold the session's claim.
    fn make_worktree(
        &self,
        id: &str,
        describe: impl FnOnce(&mut Session),
        start: &Start,
        no_setup: bool,
    ) -> Result<Session> {
        let uninterrupted = Uninterrupted::begin();
        let session = self.reserve(id, describe)?;
        let build = || {
            let (branch, base) = session.checkout.clone().map(|own| own.branch).zip(session.base).context("no base")?;
            self.create_branch(&branch, base)?;
            let head = Head { branch: Some(branch), commit: Some(base) };
            let workspace = self.check_out(&self.register(&session, session.path(), &head, base)?)?;
            let started_with = self.fill(&workspace, start)?;
            self.set_up(&session, &workspace.repo, no_setup, &uninterrupted)?;
            // What its parent had landed by then is not this session's to land again.
            let inherited = start.parent.iter().flat_map(|parent| parent.landings());
            let landings: Vec<_> = inherited
                .filter(|landing| self.home.is_ancestor(landing.has, base).unwrap_or(false))
                .cloned()
                .collect();
            self.update_checkout(&session, |own| {
                (own.stage, own.shared_before, own.started_with) = (Stage::Present, None, started_with);
                own.landings.clone_from(&landings);
            })
        };
        build().inspect_err(|_| {
            if let Err(error) = self.unmake(&session) {
                self.warn(format!("the next command will clear up {}: {error:#}", session.directory));
            }
        })
    }

    /// Picks a free name, branch and directory, and records them before anything else is made.
    pub(super) fn reserve(&self, id: &str, describe: impl FnOnce(&mut Session)) -> Result<Session> {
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
