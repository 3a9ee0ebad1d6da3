//! The record that holds a removed worktree: files, index, small ignored files, and commits as data.

use anyhow::Result;

use super::linked::LinkedWorktree;
use super::moved_aside;
use crate::base::{BytePath, Fault};
use crate::engine::snapshot::{Files, Limits, Skipped, Snapshot, State, operation};
use crate::engine::spare::listing::save_small_files;
use crate::engine::store::{AtRisk, Editor, Kind, Record, RecordMeta, RefAt, Timelines, commits_as_data};
use crate::features::session::{Session, Sessions};
use crate::git::{Layer, Oid, Pathspec, Repo};

const MAX_COMMITS: usize = 50_000;
/// Keys of an archive's details: the paths that were moved aside, as JSON, and that it has edits.
const KEPT: &str = "kept";
const UNCOMMITTED: &str = "uncommitted";

pub struct Archived {
    pub record: Record,
    /// Ignored paths that it has no room for.
    pub dropped: Vec<Skipped>,
}

impl Record {
    pub fn branch_at_risk(&self, branch: &BytePath) -> Option<Oid> {
        self.at_risk.refs.iter().find(|saved_ref| saved_ref.name == *branch)?.commit
    }

    pub fn kept_paths(&self) -> Vec<BytePath> {
        self.meta.details.get(KEPT).and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
    }

    pub fn has_uncommitted_work(&self) -> bool {
        self.meta.details.contains_key(UNCOMMITTED)
    }

    /// HEAD and the session's branch, which differ after a switch or in a rebase.
    pub fn tips(&self) -> Vec<Oid> {
        let branches = self.at_risk.refs.iter().filter_map(|saved_ref| saved_ref.commit);
        self.state().head.commit.into_iter().chain(branches).collect()
    }
}

impl Sessions {
    /// The newest archive. If the session's file was damaged, the timelines still know it.
    pub fn archive_of(&self, session: &Session) -> Result<Option<Record>> {
        let Some(own) = &session.checkout else { return Ok(None) };
        match own.archive {
            Some(position) => Timelines::load(&self.home)?.record(position),
            None => Ok(archives(&self.home, &session.id)?.into_iter().max_by_key(|record| record.meta.time)),
        }
    }

    pub fn archive(&self, session: &Session, linked: &LinkedWorktree) -> Result<Archived> {
        if !linked.is_on_disk() {
            return Ok(Archived { record: self.archive_remains(session, linked)?, dropped: Vec::new() });
        }
        let workspace = self.workspace(session)?;
        let locked = workspace.lock()?;
        let scanned = locked.scan(Limits::NONE)?;
        let ignored = scanned.ignored.iter().map(|(path, _)| path.clone());
        let (repositories, ignored): (Vec<BytePath>, Vec<BytePath>) =
            ignored.partition(|path| moved_aside::holds_repository(&linked.root, path));
        let (largest, mut at_risk) = (self.settings.ignored_max_file_size, AtRisk::default());
        let dropped = save_small_files(&workspace.repo, &workspace.settings, &ignored, largest, &mut at_risk)?;
        let kept: Vec<BytePath> =
            scanned.snapshot.skipped.iter().map(|skipped| skipped.path.clone()).chain(repositories).collect();
        if kept.iter().any(|path| path.is_empty()) {
            return Err(Fault::Failed
                .error(format!("cannot read {}", session.directory), "make it readable; nothing was removed"));
        }
        let mut meta = describe(session, &workspace.repo, &scanned.snapshot.state)?;
        if kept.iter().any(|path| moved_aside::holds_work(&linked.root.join(path.as_path()))) {
            meta.details.insert(UNCOMMITTED.to_owned(), "true".to_owned());
        }
        meta.details.extend((!kept.is_empty()).then_some((KEPT.to_owned(), serde_json::to_string(&kept)?)));
        self.add_history(session, &workspace.repo, &scanned.snapshot.state, &mut at_risk)?;
        Ok(Archived { record: locked.record(scanned, meta, at_risk)?, dropped })
    }

    /// For a worktree that is about to be cleared because the command that made it was killed.
    pub fn archive_if_checked_out(&self, session: &Session) -> Result<Option<Record>> {
        let linked = self.linked(session).filter(|linked| linked.is_on_disk() && linked.git_dir.join("index").exists());
        linked.map(|linked| Ok(self.archive(session, &linked)?.record)).transpose()
    }

    /// The directory is gone. Its last checkpoint stands in for it, or its index if that is newer.
    fn archive_remains(&self, session: &Session, linked: &LinkedWorktree) -> Result<Record> {
        let stand_in = self.home.scratch()?.directory()?;
        let root = stand_in.path().join(linked.root.file_name().unwrap_or_default());
        std::fs::create_dir(&root)?;
        // Only a worktree that exists can be opened.
        LinkedWorktree { root: root.clone(), ..linked.clone() }.link()?;
        let opened = linked.location(&root).and_then(Repo::open);
        linked.link()?;
        let repo = &opened?;
        let head = repo.refs.head()?;
        let committed = repo.tree_of(head.commit)?;
        let index = repo.index_path().exists().then(|| repo.read_index()?.to_trees(repo, committed)).transpose()?;
        let is_current = |record: &Record| {
            record.state().head.commit == head.commit && index.is_none_or(|index| index == record.state().index)
        };
        let (mut snapshot, mut at_risk) = (Snapshot::default(), AtRisk::default());
        match Timelines::load(repo)?.newest()?.filter(is_current) {
            Some(Record { snapshot: last, at_risk: AtRisk { files, private, held, .. }, .. }) => {
                (snapshot, at_risk.files, at_risk.private, at_risk.held) = (last, files, private, held);
            }
            None => {
                snapshot.state.index.0[Layer::Staged as usize] = committed;
                snapshot.state.index = index.unwrap_or(snapshot.state.index);
                snapshot.state.files = Files::in_git_form(snapshot.state.index.get(Layer::Staged));
            }
        }
        // Ordinary checkpoints hold no ignored files; the last archive's are better than none.
        if let Some(earlier) = self.archive_of(session)?.filter(|_| at_risk.files.is_none()) {
            (at_risk.files, at_risk.private) = (earlier.at_risk.files, earlier.at_risk.private);
        }
        snapshot.state.head = head;
        self.add_history(session, repo, &snapshot.state, &mut at_risk)?;
        let mut record = Record::new(describe(session, repo, &snapshot.state)?, snapshot, at_risk);
        let mut editor = Editor::begin(repo)?;
        editor.append(&mut record)?;
        editor.commit()?;
        Ok(record)
    }

    /// Adds the session's branches and commits. Commits that another branch reaches are kept too, unless
    /// it is the base: a pushed or renamed branch is often deleted soon after.
    fn add_history(&self, session: &Session, repo: &Repo, state: &State, at_risk: &mut AtRisk) -> Result<()> {
        let own = session.checkout.as_ref().map(|own| own.branch.clone());
        for name in own.into_iter().chain(repo.branch_being_rebased()) {
            if let Some(commit) = repo.refs.get(&name)?.filter(|_| at_risk.refs.iter().all(|known| known.name != name))
            {
                at_risk.refs.push(RefAt { name, commit: Some(commit) });
            }
        }
        let mut tips = operation::commits(repo, state.operation)?;
        tips.extend(state.head.commit.into_iter().chain(at_risk.refs.iter().filter_map(|saved_ref| saved_ref.commit)));
        let lasting = self.targets(session)?.into_iter().filter(|(name, _)| !name.starts_with(b"refs/heads/session"));
        let lasting: Vec<Oid> = lasting.map(|(_, commit)| commit).chain(self.home.refs.head()?.commit).collect();
        let mut commits = repo.commits_only_in(&tips, &lasting, MAX_COMMITS + 1)?;
        if commits.len() > MAX_COMMITS {
            let moving: Vec<BytePath> = at_risk.refs.iter().map(|saved_ref| saved_ref.name.clone()).collect();
            commits = repo.commits_left_behind(&tips, &lasting, &moving, MAX_COMMITS + 1)?;
        }
        if commits.len() > MAX_COMMITS {
            return Err(Fault::Conflict.error(
                format!("{} has over {MAX_COMMITS} commits of its own, too many for an archive", session.name),
                "put them on a branch with git branch <name> in its worktree, then run the command again",
            ));
        }
        // The base's last commit may yet be amended.
        commits.extend(tips.into_iter().chain(session.base).filter(|commit| repo.has(*commit)));
        at_risk.commits = commits_as_data(repo, &commits)?;
        Ok(())
    }
}

/// Every archive of a session, on any timeline.
pub fn archives(repo: &Repo, session_id: &str) -> Result<Vec<Record>> {
    let (timelines, mut found) = (Timelines::load(repo)?, Vec::new());
    for entry in timelines.ids()?.into_iter().flat_map(|timeline| timelines.entries(timeline)) {
        let entry = entry?;
        if entry.kind == Kind::Archive {
            found.extend(Some(entry.load(repo)?).filter(|record| record.meta.session.as_deref() == Some(session_id)));
        }
    }
    Ok(found)
}

fn describe(session: &Session, repo: &Repo, state: &State) -> Result<RecordMeta> {
    let mut meta = RecordMeta {
        session: Some(session.id.clone()),
        message_index: session.message_index,
        ..RecordMeta::now(Kind::Archive, format!("archive of the session {}", session.name))
    };
    let committed = repo.tree_of(state.head.commit)?;
    let mut has_edits =
        state.files.staged != committed || state.index.get(Layer::Staged) != committed || state.operation.is_some();
    for layer in [Layer::AssumeUnchanged, Layer::SkipWorktree] {
        for (path, item) in repo.leaves(state.index.get(layer), &Pathspec::all())? {
            has_edits |= repo.find_leaf(state.files.disk, &path)?.is_some_and(|on_disk| on_disk != item);
        }
    }
    meta.details.extend(has_edits.then(|| (UNCOMMITTED.to_owned(), "true".to_owned())));
    Ok(meta)
}
