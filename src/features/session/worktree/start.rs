//! What a new session starts from: a commit, and perhaps files that were not committed.

use anyhow::Result;

use super::mirror::Mirror;
use crate::base::{BytePath, Fault, printable, some_of, words};
use crate::engine::history::{self, shareable_tree};
use crate::engine::restore::{Planner, RefPlan, Step};
use crate::engine::snapshot::{Limits, operation};
use crate::engine::store::{AtRisk, Kind, Record, RecordMeta, Timelines, revive_commits};
use crate::engine::workspace::Workspace;
use crate::features::session::{Session, Sessions};
use crate::git::{ConflictChoice, Head, IndexState, Layer, Location, Oid, PathPatterns, Repo};

pub struct Start {
    pub commit: Oid,
    pub branch: Option<BytePath>,
    /// The snapshot that has the uncommitted files.
    pub files: Option<Record>,
    /// The session that the snapshot was taken in.
    pub parent: Option<Session>,
}

impl Start {
    pub fn at(commit: Oid, branch: Option<BytePath>) -> Start {
        Start { commit, branch, files: None, parent: None }
    }
}

impl Sessions {
    /// `word` is a revision, or else a snapshot. By default it is the caller's HEAD.
    pub(super) fn start_named(&self, word: Option<&str>, carry: bool) -> Result<Start> {
        let start = match word {
            None => {
                let Head { branch, commit } = self.here.refs.head()?;
                let hint = || {
                    words("a session starts from a commit: make the first one")
                        .words(", or name one with ")
                        .option("from")
                };
                Start::at(commit.ok_or_else(|| Fault::Conflict.error("there is no commit here yet", hint()))?, branch)
            }
            Some(word) => match self.here.resolve_commit(word)? {
                Some(commit) => Start::at(commit, self.branch_named(word)?),
                None => self.start_at_snapshot(word)?,
            },
        };
        match (carry, &start.files) {
            (false, _) => Ok(start),
            (true, None) => Ok(Start { files: Some(self.uncommitted_here()?), ..start }),
            (true, Some(_)) => Err(Fault::Invalid
                .error("a snapshot brings its own uncommitted files", words("leave out ").option("carry"))),
        }
    }

    fn branch_named(&self, revision: &str) -> Result<Option<BytePath>> {
        let git = self.here.git(["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", revision]);
        let name = BytePath::from(git.outcome()?.stdout.trim_ascii_end());
        Ok((name.is_within(b"refs/heads") || name.is_within(b"refs/remotes")).then_some(name))
    }

    fn start_at_snapshot(&self, word: &str) -> Result<Start> {
        let repo = &self.here;
        let mut record = history::resolve(repo, word).map_err(|error| match Fault::of(&error) {
            Fault::NotFound => Fault::NotFound.error(
                format!("\"{}\" names no commit, and no snapshot", printable(word)),
                words("give ")
                    .option("from")
                    .words(" a branch, a tag, a commit, or a snapshot from: ")
                    .command("milestone log"),
            ),
            _ => error,
        })?;
        let Head { branch, commit } = record.state().head.clone();
        let commit = commit.ok_or_else(|| {
            Fault::Conflict
                .error(format!("{} is from before the first commit", record.short_id()), "name a later snapshot")
        })?;
        revive_commits(repo, [commit])?;
        repo.flush()?;
        if let Some(operation) = operation::name(repo, record.state().operation)? {
            self.warn(format!("a {operation} was in progress then; the session gets only the files"));
            let state = &mut record.snapshot.state;
            (state.operation, state.index) = (None, IndexState::default());
            state.index.0[Layer::Staged as usize] = repo.tree_of(Some(commit))?;
        }
        let is_parent = |session: &Session| {
            session
                .checkout
                .as_ref()
                .is_some_and(|own| own.timeline.is_some() && own.timeline == record.position.map(|at| at.timeline))
        };
        let parent = self.store().list()?.into_iter().find(is_parent);
        let branch = parent.as_ref().map_or(branch, |parent| parent.base_branch.clone());
        Ok(Start { commit, branch, files: Some(record), parent })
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

    /// Gives a new worktree the uncommitted files, in its submodules too, and then its included files.
    pub(super) fn fill(&self, workspace: &Workspace, start: &Start) -> Result<Option<Oid>> {
        let repo = &workspace.repo;
        let Some(record) = &start.files else { return self.furnish(repo, None).map(|()| None) };
        let mut own_files = record.clone();
        own_files.snapshot.drop_links();
        own_files.at_risk =
            AtRisk { files: record.at_risk.files, private: record.at_risk.private.clone(), ..AtRisk::default() };
        carry(workspace, own_files)?;
        let source = self.worktree_of(record)?;
        self.furnish(repo, source.as_ref())?;
        if record.position.is_some() {
            let mut missing = Mirror::show_submodules(repo, source.as_ref().unwrap_or(&self.here), &record.snapshot)?;
            missing.extend(record.snapshot.not_held().into_iter().map(|skipped| skipped.path));
            if !missing.is_empty() {
                self.warn(format!("not in the new session: {}", some_of(&missing)));
            }
        }
        // This keeps the tree from `git gc`.
        workspace.checkpoint(RecordMeta::now(Kind::Checkpoint, "the session's start"))?;
        let tree = shareable_tree(repo, record)?;
        repo.flush()?;
        Ok(Some(repo.tree_oid(tree)))
    }

    /// The worktree that a snapshot was taken in, if that is still there.
    fn worktree_of(&self, record: &Record) -> Result<Option<Repo>> {
        let info = record.position.map(|at| Timelines::load(&self.home)?.info(at.timeline)).transpose()?;
        let location = info.and_then(|info| Location::at(info.worktree.as_path()));
        let location = location.filter(|found| found.common_dir == self.home.location.common_dir);
        location.map(|location| Repo::open_for(location, &self.here.caller)).transpose()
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
