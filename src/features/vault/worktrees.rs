//! A backup's checkpoint of each worktree, and the files that it takes beside those.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::manifest::{Manifest, NotSaved, SavedWorktree};
use crate::base::platform::FileStat;
use crate::base::{BytePath, shown};
use crate::engine::children::{self, copy};
use crate::engine::snapshot::{Scanned, SkipReason, Snapshot};
use crate::engine::spare::listing::{Budget, Lister, by_likely_value};
use crate::engine::store::{AtRisk, Kind, Record, RecordMeta, Timelines};
use crate::engine::workspace::{Workspace, upkeep};
use crate::features::session::{LinkedWorktree, linked_worktrees};
use crate::git::{Head, Location, Repo};

/// An ignored directory with more than this is build output or dependencies.
const ONE_IGNORED_PLACE: Budget = Budget { entries: 100, bytes: 1 << 20 };
const ALL_IGNORED: Budget = Budget { entries: 1000, bytes: 16 << 20 };
const MAX_IGNORED_PLACES: usize = 500;
const MAX_NAMES: usize = 40;
const MAX_NOT_SAVED: usize = 100;

pub struct Checkpoints {
    pub manifest: Manifest,
    /// The large and ignored files: each one's path in the backup, and on disk.
    pub files: Vec<(PathBuf, PathBuf)>,
    /// The git directories whose index is in a record.
    pub covered: HashSet<PathBuf>,
    heads: Vec<(Location, Head)>,
}

/// The main worktree of a git directory, if it has one.
pub fn main_location(git_dir: &Path) -> Option<Location> {
    let location = Location::of_git_dir(git_dir, None)?;
    let is_its = |found: &Location| found.git_dir == location.git_dir;
    // A separate git directory does not say where its worktree is, but the timeline does.
    let noted = || {
        let repo = Repo::open(location.clone()).ok()?;
        let timelines = Timelines::load(&repo).ok()?;
        let roots = timelines.ids().ok()?.into_iter().filter_map(|id| timelines.info(id).ok());
        let roots = roots.map(|info| info.worktree.as_path().to_owned()).chain(repo.location.work_dir.clone());
        roots.filter_map(|root| Location::at(&root)).find(is_its)
    };
    Some(git_dir.parent().and_then(Location::at).filter(is_its).or_else(noted).unwrap_or(location))
}

pub fn root_of(repo: &Repo) -> &Path {
    repo.location.work_dir.as_deref().unwrap_or(&repo.location.git_dir)
}

impl Checkpoints {
    pub fn take(main: &Repo) -> Result<Checkpoints> {
        let manifest = Manifest::new(root_of(main));
        let mut all = Checkpoints { manifest, files: Vec::new(), covered: HashSet::new(), heads: Vec::new() };
        if main.root().is_ok() {
            all.add(main, main.location.clone(), None)?;
        }
        let mut linked = linked_worktrees(main);
        linked.sort_by(|a, b| a.git_dir.cmp(&b.git_dir));
        for worktree in &linked {
            if !worktree.is_on_disk() {
                all.leave_out(
                    &worktree.root,
                    "a worktree that is not there; if it was moved, run git worktree repair in it",
                );
                continue;
            }
            let name = worktree.git_dir.file_name().map(|name| shown(Path::new(name)));
            if let Err(error) = worktree.location(&worktree.root).and_then(|location| all.add(main, location, name)) {
                all.leave_out(&worktree.root, format!("{error:#}"));
            }
        }
        if let Some(store) = main.config_text("lfs.storage").map(|store| main.location.common_dir.join(store))
            && !crate::base::files::resolve(&store).starts_with(&main.location.common_dir)
        {
            all.leave_out(&store, "LFS content outside the repository");
        }
        all.manifest.not_saved.truncate(MAX_NOT_SAVED);
        Ok(all)
    }

    /// Whether no commit or switch has come since.
    pub fn are_current(&self) -> bool {
        let head_in = |location: &Location| Repo::open(location.clone())?.refs.head();
        self.heads.iter().all(|(location, head)| head_in(location).is_ok_and(|now| now == *head))
    }

    pub fn leave_out(&mut self, path: &Path, reason: impl Into<String>) {
        let path = path.strip_prefix(self.manifest.root.as_path()).unwrap_or(path).into();
        self.manifest.not_saved.push(NotSaved { path, reason: reason.into() });
    }

    fn add(&mut self, main: &Repo, location: Location, name: Option<BytePath>) -> Result<()> {
        let workspace = Workspace::new(Repo::open_for(location, &main.caller)?)?;
        let (repo, root) = (&workspace.repo, workspace.repo.root()?);
        let head = repo.refs.head()?.commit;
        ensure!(head.is_none_or(|commit| repo.has(commit)), "HEAD's commit is missing from {}", root.display());
        let mut unscanned = Unscanned::default();
        let record = match checkpoint(&workspace, &mut unscanned) {
            Ok(record) => {
                self.heads.push((repo.location.clone(), record.state().head.clone()));
                record
            }
            // A full disk is a good reason for a backup.
            Err(error) => {
                self.leave_out(&root.join("*"), format!("what changed since the last checkpoint: {error:#}"));
                workspace.timelines()?.newest()?.ok_or(error)?
            }
        };
        let top = repo.tree(record.state().files.disk)?;
        let names = top.keys().take(MAX_NAMES).cloned().collect();
        let oid = record.oid.ok_or_else(|| anyhow::anyhow!("the checkpoint is not stored"))?;
        let saved = SavedWorktree { name, root: root.into(), record: oid, names };
        self.cover(repo, &record.snapshot, &main.location.common_dir)?;
        self.add_files(repo, &saved, unscanned)?;
        self.manifest.worktrees.push(saved);
        Ok(())
    }

    /// Notes a worktree's git directory and its children's, and names the children that the backup cannot hold.
    fn cover(&mut self, repo: &Repo, snapshot: &Snapshot, backed_up: &Path) -> Result<()> {
        self.covered.insert(repo.location.git_dir.clone());
        for link in &snapshot.children {
            let child = children::find(repo, link);
            let is_apart =
                |other: &LinkedWorktree| other.is_on_disk() && !other.root.starts_with(self.manifest.root.as_path());
            let apart: Vec<_> = child.iter().flat_map(|child| linked_worktrees(&child.repo)).filter(is_apart).collect();
            apart.iter().for_each(|other| self.leave_out(&other.root, "a worktree of a repository inside this one"));
            match child {
                Some(child) if child.repo.location.common_dir.starts_with(backed_up) => {
                    self.cover(&child.repo, &child.record.snapshot, backed_up)?
                }
                _ if link.git_dir.is_none() && copy::is_safe(repo, link) => {}
                _ => self.leave_out(&repo.root()?.join(link.path.as_path()), SkipReason::Repository.explanation()),
            }
        }
        Ok(())
    }

    fn add_files(&mut self, repo: &Repo, saved: &SavedWorktree, unscanned: Unscanned) -> Result<()> {
        let (root, lister, mut left) = (repo.root()?, Lister::new(repo, u64::MAX)?, ALL_IGNORED);
        let mut files = Vec::new();
        let worktrees: Vec<_> = linked_worktrees(repo).into_iter().map(|linked| linked.root).collect();
        let is_worktree = |path: &BytePath| worktrees.contains(&root.join(path.as_path()));
        for (path, reason) in unscanned.skipped.into_iter().filter(|(path, _)| !is_worktree(path)) {
            let found = FileStat::of_path(&root.join(path.as_path())).ok().filter(|found| !found.is_dir());
            match found {
                Some(found)
                    if matches!(reason, SkipReason::TooLarge | SkipReason::OverBudget | SkipReason::Restless) =>
                {
                    files.push((path, found))
                }
                _ => self.leave_out(&root.join(path.as_path()), reason.explanation()),
            }
        }
        for (rank, path) in by_likely_value(&unscanned.ignored).into_iter().enumerate() {
            let listing = (rank < MAX_IGNORED_PLACES).then(|| lister.list(path, ONE_IGNORED_PLACE));
            match listing.filter(|listing| listing.fits && listing.bytes <= ONE_IGNORED_PLACE.bytes) {
                Some(listing) if listing.passed_over.is_empty() && left.spend(&listing) => files.extend(listing.files),
                _ if worktrees.iter().any(|worktree| worktree.starts_with(root.join(path.as_path()))) => {}
                _ => self.leave_out(&root.join(path.as_path()), "ignored"),
            }
        }
        let placed = |(path, _): (BytePath, _)| (saved.files().join(path.as_path()), root.join(path.as_path()));
        self.files.extend(files.into_iter().map(placed).chain([(saved.files(), root.to_owned())]));
        Ok(())
    }
}

/// What a scan passed over, in children too.
#[derive(Default)]
struct Unscanned {
    ignored: Vec<(BytePath, bool)>,
    skipped: Vec<(BytePath, SkipReason)>,
}

fn checkpoint(workspace: &Workspace, unscanned: &mut Unscanned) -> Result<Record> {
    upkeep::require_room(workspace, Kind::Background)?;
    let locked = workspace.lock()?;
    let scanned = locked.scan(workspace.automatic_limits())?;
    let Scanned { snapshot, ignored, ignored_in_children, skipped_in_children, .. } = &scanned;
    let skipped = snapshot.not_held().into_iter().chain(skipped_in_children.iter().cloned());
    unscanned.skipped = skipped.map(|skipped| (skipped.path, skipped.reason)).collect();
    unscanned.ignored = [&ignored[..], ignored_in_children].concat();
    Ok(locked.record_unless_held(scanned, RecordMeta::now(Kind::Background, ""), AtRisk::default())?.record)
}
