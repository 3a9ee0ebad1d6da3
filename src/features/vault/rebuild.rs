//! Giving a restored git directory its worktrees again. Safe to repeat after an interruption.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::manifest::{Manifest, SavedWorktree, UNFINISHED};
use crate::base::files::{self, exists, files_in, is_directory, is_vacant};
use crate::base::{BytePath, Caller, words};
use crate::engine::children;
use crate::engine::restore::{LeftAlone, finish_interrupted, journal_path, restore_into_gaps, restore_missing_index};
use crate::engine::store::{AtRisk, Editor, Kind, Record, Timelines};
use crate::engine::workspace::{Workspace, load_settings};
use crate::features::session::{LinkedWorktree, Session, Sessions, linked_worktrees};
use crate::git::{Git, Location, Pathspec, Repo};

pub struct RebuiltWorktree {
    pub root: PathBuf,
    /// It was still there, so today's files stay as they are.
    pub kept_files: bool,
    pub left_alone: Vec<LeftAlone>,
}

pub fn rebuild(
    manifest: &Manifest,
    root: &Path,
    git_dir: &Path,
    caller: &Arc<Caller>,
) -> Result<(Repo, Vec<RebuiltWorktree>)> {
    // It would lead to the old place. This fails if it is not set.
    Git::plumbing(Path::new("/"))
        .args(["config", "--file"])
        .arg(git_dir.join("config"))
        .args(["--unset-all", "core.worktree"])
        .outcome()?;
    let location = Location::of_git_dir(git_dir, manifest.main().map(|_| root.to_owned()));
    let repo = Repo::open_for(location.context("the backup holds no git directory")?, caller)?;
    let sessions =
        Sessions::around(Repo::open_for(repo.location.clone(), caller)?, load_settings(&repo).settings.session)?;
    let mover = Mover { old: manifest.root.as_path(), new: root, sessions: &sessions };
    if git_dir.ends_with(".bare") && !exists(&git_dir.with_file_name(".git")) {
        fs::write(git_dir.with_file_name(".git"), "gitdir: ./.bare\n")?;
    }
    // No worktree of the original's may count as this copy's.
    let mut roots = Vec::new();
    for linked in linked_worktrees(&repo) {
        let linked = LinkedWorktree { root: mover.place_for(&linked)?, ..linked };
        if let Some(saved) = manifest.worktrees.iter().find(|saved| saved.git_dir(git_dir) == linked.git_dir) {
            if files_in(&linked.root).all(|file| file.ends_with(".git")) {
                mark_for_filling(git_dir, saved)?;
            }
            fs::create_dir_all(&linked.root)?;
        }
        linked.link()?;
        roots.push(linked);
    }
    for session in sessions.store().list()? {
        let own = roots.iter().find(|linked| linked.owner.as_ref() == Some(&session.id));
        let directory = own.map_or_else(|| mover.directory_of(&session), |linked| Ok(linked.root.clone()))?;
        if directory != session.path() {
            sessions.store().update_durably(&session.id, |session| session.directory = directory.as_path().into())?;
        }
    }

    let mut rebuilt = Vec::new();
    for saved in &manifest.worktrees {
        let linked = roots.iter().find(|linked| linked.git_dir == saved.git_dir(git_dir));
        let location = linked.map_or(Ok(repo.location.clone()), |linked| linked.location(&linked.root))?;
        let inner: Vec<_> = roots.iter().map(|linked| linked.root.as_path()).collect();
        rebuilt.push(fill(&Workspace::new(Repo::open_for(location, caller)?)?, saved, &inner)?);
    }
    files::remove(&git_dir.join(UNFINISHED))?;
    Ok((repo, rebuilt))
}

/// Finds the places for what lay in or around a repository that may have come back elsewhere.
struct Mover<'a> {
    old: &'a Path,
    new: &'a Path,
    sessions: &'a Sessions,
}

impl Mover<'_> {
    /// `None` for a path outside the repository, if that has moved.
    fn moved(&self, path: &Path) -> Option<PathBuf> {
        let inside = path.strip_prefix(self.old).ok().map(|inside| self.new.join(inside));
        inside.or_else(|| (self.old == self.new || path.starts_with(self.new)).then(|| path.to_owned()))
    }

    fn directory_of(&self, session: &Session) -> Result<PathBuf> {
        match self.moved(session.path()) {
            Some(path) => Ok(path.components().collect()),
            None if session.has_own_worktree() => self.sessions.directory_for(&session.name),
            None => Ok(self.new.to_owned()),
        }
    }

    fn place_for(&self, linked: &LinkedWorktree) -> Result<PathBuf> {
        let is_its = |root: &Path| Location::at(root).is_some_and(|found| found.git_dir == linked.git_dir);
        if is_its(&linked.root) {
            return Ok(linked.root.clone());
        }
        let session = linked.owner.as_ref().map(|id| self.sessions.store().get(id)).transpose()?.flatten();
        let name = linked.root.file_name().unwrap_or_default().to_string_lossy();
        let wanted = match (self.moved(&linked.root), session) {
            (Some(path), _) => path,
            (None, Some(session)) => self.sessions.directory_for(&session.name)?,
            (None, None) => with_ending(self.new, &name),
        };
        let is_usable =
            |root: &PathBuf| is_its(root) || !exists(root) || (is_directory(root) && files_in(root).count() == 0);
        let others = (2..1000).map(|number| with_ending(&wanted, &number.to_string()));
        std::iter::once(wanted.clone()).chain(others).find(is_usable).context("no place is free for a worktree")
    }
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!("-{ending}"));
    name.into()
}

/// Decides once, before anyone can have written there, that a worktree gets its files back.
pub fn mark_for_filling(git_dir: &Path, worktree: &SavedWorktree) -> Result<()> {
    let mark = note(git_dir, worktree, "to-fill");
    fs::create_dir_all(mark.parent().unwrap_or(&mark))?;
    Ok(fs::File::create(mark)?.sync_all()?)
}

fn note(git_dir: &Path, worktree: &SavedWorktree, what: &str) -> PathBuf {
    git_dir.join(UNFINISHED).join(worktree.files()).with_added_extension(what)
}

/// `worktrees` are the roots of all linked ones, which may lie inside this one.
fn fill(workspace: &Workspace, saved: &SavedWorktree, worktrees: &[&Path]) -> Result<RebuiltWorktree> {
    let (repo, root, git_dir) = (&workspace.repo, workspace.repo.root()?, &workspace.repo.location.common_dir);
    // What a command destroyed after this record stays gone.
    let record = Record { at_risk: AtRisk::default(), ..Record::load(repo, saved.record)? };
    let (waiting, filled) = (git_dir.join(UNFINISHED).join(saved.files()), note(git_dir, saved, "filled"));
    let is_ours = |file: PathBuf| file.ends_with(".git") || worktrees.iter().any(|other| other.starts_with(&file));
    let (is_empty, kept_files) = (files_in(root).all(is_ours), !exists(&note(git_dir, saved, "to-fill")));
    let mut left_alone = Vec::new();
    if kept_files {
        left_alone = missing_files(repo, &record, &waiting)?;
    } else {
        if journal_path(repo).exists() {
            finish_interrupted(workspace)?;
        } else if !exists(&filled) {
            let outcome = restore_into_gaps(workspace, record.clone())?;
            let is_worktree = |left: &LeftAlone| worktrees.contains(&&*root.join(left.path.as_path()));
            left_alone
                .extend(outcome.plan.left_alone.into_iter().chain(outcome.failed).filter(|left| !is_worktree(left)));
        }
        repo.scratch()?.replace(&filled, b"", true)?;
        place_files(&waiting, root, &BytePath::default())?;
        if let Some(original) = waiting.metadata().ok().filter(|_| is_empty) {
            let _ = fs::set_permissions(root, original.permissions());
        }
    }
    finish(workspace, &record, is_empty)?;
    Ok(RebuiltWorktree { root: root.to_owned(), kept_files, left_alone })
}

/// Names the backup's files that a worktree which stays as it is does not have.
fn missing_files(repo: &Repo, record: &Record, waiting: &Path) -> Result<Vec<LeftAlone>> {
    const REASON: &str = "it is in the backup, and missing here";
    let root = repo.root()?;
    let hint = words("to have one of them back, run there: ")
        .command(format!("milestone restore {} -- <path>", record.short_id()));
    let mut held = repo.leaves(record.state().files.disk, &Pathspec::all())?;
    held.retain(|(path, _)| {
        !exists(&root.join(path.as_path()))
            && repo.find(record.state().files.in_git_form, path).is_ok_and(|found| found.is_none())
    });
    let mut missing: Vec<_> =
        held.iter().map(|(path, _)| LeftAlone::new(path, REASON).with_hint(hint.clone())).collect();
    let hint = words("to have the large and ignored ones, restore beside it with ").option("to");
    let mut others: Vec<_> = files_in(waiting).collect();
    while let Some(file) = others.pop() {
        match file.strip_prefix(waiting)? {
            path if !exists(&root.join(path)) => {
                missing.push(LeftAlone::new(&path.into(), REASON).with_hint(hint.clone()))
            }
            _ => others.extend(is_directory(&file).then(|| files_in(&file)).into_iter().flatten()),
        }
    }
    Ok(missing)
}

/// Moves the large and ignored files in, wherever nothing is.
fn place_files(from: &Path, root: &Path, path: &BytePath) -> Result<()> {
    for file in files_in(from) {
        let path = path.join(file.file_name().unwrap_or_default().as_encoded_bytes());
        if is_vacant(root, &path) {
            files::relocate(&file, &root.join(path.as_path()))?;
        } else if is_directory(&file) {
            place_files(&file, root, &path)?;
        }
    }
    Ok(())
}

/// Makes sure of the index here and in each child. If the worktree `was_empty`, the checkpoint from before it was filled
/// holds nothing, and must not be the next step of a rewind.
fn finish(workspace: &Workspace, record: &Record, was_empty: bool) -> Result<()> {
    let repo = &workspace.repo;
    finish_interrupted(workspace)?;
    for link in &record.snapshot.children {
        if let Some(child) = children::find(repo, link).filter(|child| child.is_in_place) {
            finish(&Workspace::new(child.repo)?, &child.record, was_empty)?;
        }
    }
    restore_missing_index(repo, record)?;
    let newest = Timelines::load(repo)?.own_entries()?.next().transpose()?;
    if let Some(entry) =
        newest.filter(|entry| was_empty && entry.kind == Kind::Safety && Some(entry.position) > record.position)
    {
        let mut editor = Editor::begin(repo)?;
        editor.remove(&entry)?;
        editor.commit()?;
    }
    Ok(())
}
